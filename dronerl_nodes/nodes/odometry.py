"""Moves another driver's odometry from the point that it describes to the depth camera."""

from __future__ import annotations

import math
from typing import Any

from dronerl_core.common.frames import quaternion_of, rotation_of
from dronerl_core.common.messages import Odometry
from dronerl_core.estimation.mount import mount_of
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.sensors.mount import CameraLocator

SHORTEST_PERIOD = 0.015  # an estimator may run at its IMU's rate, which would only load every node downstream


class OdometryNode(runtime.FlightNode):
    def __init__(self) -> None:
        super().__init__("odometry")
        hardware = self.settings.hardware
        self._locator = CameraLocator(self, hardware.info_topic) if hardware.odometry_of == "tf" else None
        self._camera = None if self._locator else mount_of(self.settings.camera)
        self._last_stamp = -math.inf
        self._trouble = f"nothing has come on {hardware.odometry_source}"
        self._moved = self.publisher(topics.ODOMETRY.named(hardware.odometry_topic))
        self.subscribe(topics.ODOMETRY.named(hardware.odometry_source), self._on_odometry)
        self.diagnose("source", lambda: (runtime.ERROR if self._trouble else runtime.OK, self._trouble or "heard", {}))

    def _on_odometry(self, message: Any) -> None:
        if self._camera is None:
            assert self._locator is not None
            self._camera = self._locator.pose_in(message.child_frame_id)
            if self._camera is None:
                self._trouble = self._locator.why_not(message.child_frame_id)
                self.get_logger().warning(self._trouble, throttle_duration_sec=5.0, skip_first=True)
                return
        source = convert.odometry_from(message)
        # An unset quaternion is all zeros, which must not come out as a level aircraft.
        if abs(source.stamp - self._last_stamp) < SHORTEST_PERIOD or not 0.9 < math.hypot(*source.orientation) < 1.1:
            return
        self._last_stamp, self._trouble = source.stamp, ""
        rotation = rotation_of(source.orientation)
        moved = Odometry(
            stamp=source.stamp - self.settings.hardware.odometry_delay,
            position=source.position + rotation @ self._camera.position,
            orientation=quaternion_of(rotation @ self._camera.rotation),
            tracking=source.tracking,
        )
        self._moved.publish(convert.odometry_message(moved))


def main() -> int:
    return runtime.run(OdometryNode)
