"""Depth and odometry in, one Perception out."""

from __future__ import annotations

import math
from typing import Any, Callable

from dronerl_core.depth import DepthReducer, decode
from dronerl_core.errors import InputError
from dronerl_core.messages import Intrinsics, Perception
from dronerl_core.perception import Perceiver, rehearsal
from dronerl_core.records import Frame
from dronerl_nodes import convert, runtime, topics
from dronerl_nodes.stages.transforms import Transforms

QUIETLY_DROPPED = 5  # the first frames usually come before odometry and CameraInfo


class DepthNode(runtime.FlightNode):
    def __init__(self, on_perception: Callable[[Perception], None]) -> None:
        super().__init__("depth")
        self._on_perception = on_perception
        self._reducer = DepthReducer(self.settings.camera)
        self._perceiver = Perceiver(self.settings)
        self._transforms = Transforms(self)
        self._intrinsics: Intrinsics | None = None
        self._last: Perception | None = None
        self._problem = ""
        self._dropped = 0  # in a row
        rehearsal(self.settings)

        self._perception = self.publisher(topics.PERCEPTION)
        self._frame = self.publisher(topics.FRAME)
        # The executor takes these in order, so a frame finds the odometry and the calibration that came with it.
        hardware = self.settings.hardware
        self.subscribe(topics.ODOMETRY.named(hardware.odometry_topic), self._on_odometry)
        self.subscribe(topics.CAMERA_INFO.named(hardware.info_topic), self._on_info)
        self.subscribe(topics.DEPTH.named(hardware.depth_topic), self._on_depth)
        self.diagnose("frames", self._diagnosis)

    def on_engagement(self, engagement: int) -> None:
        self._perceiver.on_engagement(engagement)

    def _on_odometry(self, message: Any) -> None:
        self._perceiver.on_odometry(convert.odometry_from(message))
        self._transforms.note_odometry_frame(message.child_frame_id)

    def _on_info(self, message: Any) -> None:
        self._intrinsics = convert.intrinsics_from(message)

    def _on_depth(self, image: Any) -> None:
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
        self._transforms.publish(perception.body)

    def _perceive(self, image: Any) -> Perception:
        hardware = self.settings.hardware
        if self._intrinsics is None:
            raise InputError(f"no CameraInfo has come on {hardware.info_topic}")
        metres = decode(image.data, image.encoding, image.width, image.height, image.step, bool(image.is_bigendian))
        small = self._reducer.reduce(metres, self._intrinsics, convert.seconds_from(image.header.stamp))
        perception = self._perceiver.perceive(small, self.now())
        if perception is None:
            raise InputError(f"{hardware.odometry_topic} has no tracked odometry near the frame's stamp")
        return perception

    def _diagnosis(self) -> runtime.Diagnosis:
        last = self._last
        age = self.now() - last.depth.stamp if last else math.inf
        if last is None or self._problem or age > 1.0:
            return runtime.ERROR, self._problem or f"no fresh depth on {self.settings.hardware.depth_topic}", {}
        values = {"age": age, "known share": last.depth.known_share, "obstacle points": len(last.obstacles)}
        return runtime.OK, "receiving", values
