"""Turns another estimator's pose into the depth camera's odometry."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Pose
from dronerl_core.estimation.mount import mount_of
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.ros.endpoints import AnyOf
from dronerl_nodes.sensors import odometry
from dronerl_nodes.sensors.mount import CameraLocator

SHORTEST_PERIOD = 0.015  # an estimator may run at its IMU's rate, which would only load every node downstream


class OdometryNode(runtime.FlightNode):
    """Takes `hardware.odometry_source` and `tracking_topic`, and gives nav_msgs/Odometry on `hardware.odometry_topic`.

    While it cannot, it gives nothing, which the supervisor sees, and says why in its log and on /diagnostics.
    """

    def __init__(self) -> None:
        super().__init__("odometry")
        hardware = self.settings.hardware
        self._locator = CameraLocator(self, hardware.info_topic) if hardware.odometry_of == "tf" else None
        self._camera = mount_of(self.settings.camera) if hardware.odometry_of == "airframe" else None
        self._last_stamp = -math.inf
        self._trouble = f"nothing has come on {hardware.odometry_source}"
        self._output = self.publisher(topics.ODOMETRY.named(hardware.odometry_topic))
        self._source = AnyOf(self, hardware.odometry_source, odometry.POSE_TYPES, self._on_pose)
        self._gate = odometry.TrackingGate()
        self._status = None
        if hardware.tracking_topic:
            self._status = AnyOf(self, hardware.tracking_topic, odometry.TRACKING_TYPES, self._on_status)
        self.diagnose("source", self._diagnosis)

    def _on_status(self, status: Any) -> None:
        self._gate.on_status(odometry.is_tracking(status), self.steady())

    def _on_pose(self, message: Any) -> None:
        hardware, stamp = self.settings.hardware, odometry.stamp_of(message)
        if self._source.trouble or abs(stamp - self._last_stamp) < SHORTEST_PERIOD:
            return
        if self._locator and self._camera is None:
            self._camera = self._locate(
                self._locator, hardware.odometry_frame or getattr(message, "child_frame_id", "")
            )
            if self._camera is None:
                return
        self._last_stamp, self._trouble = stamp, ""
        pose = odometry.read_odometry(message, hardware.odometry_axes, self._camera)
        judged = self._gate.judge(pose, self.steady()) if self._status else pose
        if judged:
            timed = dataclasses.replace(judged, stamp=stamp - hardware.odometry_delay)
            self._output.publish(convert.odometry_message(timed))

    def _locate(self, locator: CameraLocator, frame: str) -> Pose | None:
        if not frame:
            raise InputError(
                f"{self.settings.hardware.odometry_source} does not say what it is the pose of: "
                "set hardware.odometry_of to camera or airframe, or hardware.odometry_frame to its frame in TF"
            )
        camera = locator.pose_in(frame)
        self._trouble = "" if camera else locator.why_not(frame)
        return camera and odometry.along_ros_axes(camera, self.settings.hardware.odometry_axes)

    def _diagnosis(self) -> runtime.Diagnosis:
        trouble = self._source.trouble or self._trouble
        if not trouble and self._status and self._gate.is_silent(self.steady()):
            trouble = self._status.trouble or f"nothing comes on {self.settings.hardware.tracking_topic}"
        if trouble:
            self.get_logger().warning(trouble, throttle_duration_sec=5.0, skip_first=True)
        return runtime.ERROR if trouble else runtime.OK, trouble or "heard", {}


def main() -> int:
    return runtime.run(OdometryNode)
