"""Depth and odometry in, one Perception out."""

from __future__ import annotations

import math
from typing import Any, Callable

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import NO_COLOUR, Intrinsics, Perception
from dronerl_core.common.records import Frame, Movers
from dronerl_core.perception.depth import decode
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.pipeline import Pipeline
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
        self._intrinsics: Intrinsics | None = None
        self._last: Perception | None = None
        self._colour: Any = None
        self._aircraft: Any = None
        self._problem = ""
        self._dropped = 0  # in a row
        warm_up_scene(self.settings)

        self._perception = self.publisher(topics.PERCEPTION)
        self._frame = self.publisher(topics.FRAME)
        self._movers = self.publisher(topics.MOVERS)
        self.diagnose("frames", self._diagnosis)

    def listen(self, with_colour: bool) -> None:
        """The executor takes these in order, so a frame finds the odometry and all else that came with it."""
        hardware = self.settings.hardware
        self.subscribe(topics.ODOMETRY.named(hardware.odometry_topic), self._on_odometry)
        self.subscribe(topics.CAMERA_INFO.named(hardware.info_topic), self._on_info)
        self.subscribe(topics.AIRCRAFT_STATE, self._on_aircraft)
        if with_colour:
            from dronerl_nodes.stages.colour import NewestColour  # OpenCV is slow to load.

            self._colour = NewestColour(hardware.colour_topic)
            self.subscribe(topics.COLOUR.named(hardware.colour_topic), self._on_colour)
        if self.settings.camera.depth:
            self.subscribe(topics.DEPTH.named(hardware.depth_topic), self._on_frame)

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

    def _on_info(self, message: Any) -> None:
        self._intrinsics = convert.intrinsics_from(message)

    def _on_colour(self, image: Any) -> None:
        self._colour.on_image(image)
        if not self.settings.camera.depth:
            self._on_frame(image)

    def _on_frame(self, image: Any) -> None:
        try:
            perception = self._perceive(image)
        except InputError as error:  # The supervisor sees depth go stale; this says why.
            self._problem, self._dropped = str(error), self._dropped + 1
            if self._dropped > QUIETLY_DROPPED:
                self.get_logger().warning(f"Dropping depth: {error}", throttle_duration_sec=5.0)
            return
        self._last, self._problem, self._dropped = perception, "", 0
        self._perception.publish(convert.to_message(perception))
        self._on_perception(perception)
        self._frame.publish(convert.to_message(Frame.of(perception)))
        if self._movers.get_subscription_count():
            self._movers.publish(convert.to_message(Movers(perception.time, perception.movers)))
        self._transforms.publish(perception.body, perception.localization)

    def _perceive(self, image: Any) -> Perception:
        hardware = self.settings.hardware
        if self._intrinsics is None:
            raise InputError(f"no CameraInfo has come on {hardware.info_topic}")
        stamp = convert.seconds_from(image.header.stamp)
        metres = None
        if self.settings.camera.depth:
            metres = decode(image.data, image.encoding, image.width, image.height, image.step, bool(image.is_bigendian))
        colour = self._colour.near(stamp) if self._colour else NO_COLOUR
        if self._aircraft:
            self.pipeline.depth.on_aircraft(convert.from_message(self._aircraft))
        perception = self.pipeline.depth.perceive(metres, self._intrinsics, stamp, self.now(), colour)
        if perception is None:
            raise InputError(f"{hardware.odometry_topic} has no tracked odometry near the frame's stamp")
        return perception

    def _diagnosis(self) -> runtime.Diagnosis:
        last = self._last
        age = self.now() - last.depth.stamp if last else math.inf
        if last is None or self._problem or age > 1.0:
            hardware, has_depth = self.settings.hardware, self.settings.camera.depth
            absent = f"depth on {hardware.depth_topic}" if has_depth else f"colour on {hardware.colour_topic}"
            return runtime.ERROR, self._problem or f"no fresh {absent}", {}
        values = {"age": age, "known share": last.depth.known_share, "obstacle points": len(last.obstacles)}
        values["movers"] = len(last.movers)
        values["position uncertainty"] = last.localization.uncertainty
        return runtime.OK, "receiving", values
