"""Depth, points and odometry in, one Perception out."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

from dronerl_core.common.errors import InputError, UnplacedError
from dronerl_core.common.messages import FIRST_CAMERA, LIDAR, NO_COLOUR, Intrinsics, Perception
from dronerl_core.common.records import Movers
from dronerl_core.perception.depth import decode
from dronerl_core.perception.scan import decode_cloud
from dronerl_core.pipeline import Pipeline
from dronerl_core.safety.events import Event
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.stages.transforms import Transforms

QUIETLY_DROPPED = 5  # the first frames usually come before odometry and CameraInfo


class DepthNode(runtime.FlightNode):
    """Hosts the process, and holds the `pipeline` that the mission and policy nodes share."""

    def __init__(self, on_perception: Callable[[Perception], None]) -> None:
        super().__init__("depth")
        self._on_perception = on_perception
        self.pipeline = Pipeline(self.settings)
        self._transforms = Transforms(self)
        self._intrinsics: dict[str, Intrinsics] = {}
        self._last: Perception | None = None
        self._colour: Any = None
        self._aircraft: Any = None
        self._problems: dict[str, str] = {}  # why each sensor's last message was dropped
        self._dropped = dict.fromkeys(self.settings.sensors, 0)  # in a row

        self._perception = self.publisher(topics.PERCEPTION)
        self._frame = self.publisher(topics.FRAME)
        self._movers = self.publisher(topics.MOVERS)
        self.diagnose("frames", self._diagnosis)

    def listen(self, colour_size: tuple[int, int] | None) -> None:
        """The executor takes these in order, so a frame finds the odometry and all else that came with it."""
        hardware = self.settings.hardware
        self.subscribe(topics.ODOMETRY.named(hardware.odometry_topic), self._on_odometry)
        cameras = {name: topics.of_camera(name, self.settings) for name in self._dropped if name != LIDAR}
        for name, (_, info) in cameras.items():
            self.subscribe(info, functools.partial(self._on_info, name))
        self.subscribe(topics.AIRCRAFT_STATE, self._on_aircraft)
        if colour_size:
            from dronerl_nodes.stages.colour import NewestColour  # OpenCV is slow to load.

            self._colour = NewestColour(hardware.colour_topic, colour_size)
            self.subscribe(topics.COLOUR.named(hardware.colour_topic), self._on_colour)
        for name, (depth, _) in cameras.items():
            if getattr(self.settings, name).depth:
                self.subscribe(depth, functools.partial(self._on_measurement, name))
        if LIDAR in self._dropped:
            self.subscribe(
                topics.POINTS.named(self.settings.lidar.topic), functools.partial(self._on_measurement, LIDAR)
            )

    def on_engagement(self, engagement: int) -> None:
        self.pipeline.depth.on_engagement(engagement)

    def _on_odometry(self, message: Any) -> None:
        self.pipeline.depth.on_odometry(convert.odometry_from(message))
        self._transforms.note_odometry_frame(message.child_frame_id)

    def _on_aircraft(self, message: Any) -> None:
        """Telemetry comes faster than frames, so it waits to be converted until one comes, unless it has landed."""
        before, self._aircraft = self._aircraft, message
        if before is None or before.telemetry.in_air != message.telemetry.in_air:
            self.pipeline.depth.on_aircraft(convert.from_message(message))

    def _on_info(self, camera: str, message: Any) -> None:
        self._intrinsics[camera] = convert.intrinsics_from(message)

    def _on_colour(self, image: Any) -> None:
        self._colour.on_image(image)
        if not self.settings.camera.depth:
            self._on_measurement(FIRST_CAMERA, image)

    def _on_measurement(self, sensor: str, message: Any) -> None:
        try:
            perception = self._perceive(sensor, message)
        except InputError as error:  # The supervisor sees it go stale; this says why.
            problem, odometry = str(error), self.settings.hardware.odometry_topic
            if isinstance(error, UnplacedError):
                problem = f"{odometry} has no tracked odometry near the frame's stamp"
            self._problems[sensor], self._dropped[sensor] = problem, self._dropped[sensor] + 1
            if self._dropped[sensor] > QUIETLY_DROPPED:
                self.get_logger().warning(f"Dropping {_subject(sensor)}: {problem}", throttle_duration_sec=5.0)
            return
        self._dropped[sensor] = 0
        self._problems.pop(sensor, None)
        if perception is None:
            return
        self._last = perception
        self._perception.publish(convert.to_message(perception))
        self._on_perception(perception)
        self._frame.publish(convert.to_message(self.pipeline.depth.frame_of(perception)))
        if self._movers.get_subscription_count():
            self._movers.publish(convert.to_message(Movers(perception.time, perception.movers)))
        self._transforms.publish(perception.body, perception.localization)

    def _perceive(self, sensor: str, message: Any) -> Perception | None:
        stage, stamp = self.pipeline.depth, convert.seconds_from(message.header.stamp)
        if self._aircraft:
            stage.on_aircraft(convert.from_message(self._aircraft))
        if sensor == LIDAR:
            return stage.perceive_scan(decode_cloud(message, stamp), self.now())
        if sensor not in self._intrinsics:
            raise InputError(f"no CameraInfo has come on {topics.of_camera(sensor, self.settings)[1].name}")
        metres, image = None, message
        if getattr(self.settings, sensor).depth:
            metres = decode(image.data, image.encoding, image.width, image.height, image.step, bool(image.is_bigendian))
        colour = self._colour.near(stamp) if self._colour else NO_COLOUR
        return stage.perceive(metres, self._intrinsics[sensor], stamp, self.now(), colour, sensor)

    def _diagnosis(self) -> runtime.Diagnosis:
        last, problems = self._last, self._problems
        age = self.now() - last.depth.stamp if last else math.inf
        if last is None or len(problems) == len(self._dropped) or age > 1.0:
            return runtime.ERROR, "; ".join(problems.values()) or f"no fresh {self._awaited()}", {}
        values = {"age": age, "known share": last.depth.known_share, "obstacle points": len(last.obstacles)}
        values["movers"] = len(last.movers)
        values["position uncertainty"] = last.localization.uncertainty
        failed = [
            f"without {each.sensor}: {problems.get(each.sensor, Event[each.event].words)}" for each in last.failed
        ]
        return runtime.WARN if failed else runtime.OK, "; ".join(["receiving", *failed]), values

    def _awaited(self) -> str:
        settings, first = self.settings, next(iter(self._dropped))
        if first == LIDAR:
            return f"points on {settings.lidar.topic}"
        if getattr(settings, first).depth:
            return f"depth on {topics.of_camera(first, settings)[0].name}"
        return f"colour on {settings.hardware.colour_topic}"


def _subject(sensor: str) -> str:
    return {FIRST_CAMERA: "depth", LIDAR: "points"}.get(sensor, f"the depth of {sensor}")
