"""Passes our odometry to the MAVLink link process, as the autopilot's external vision source."""

from __future__ import annotations

from typing import Any

from dronerl_core.estimation.estimator import Estimator
from dronerl_nodes.links import mavlink_vision, protocol
from dronerl_nodes.ros import convert, runtime, topics


class VisionNode(runtime.FlightNode):
    """A process of its own, since an aircraft without GPS needs its position even after the others have died."""

    def __init__(self) -> None:
        super().__init__("vision")
        hardware = self.settings.hardware
        self._estimator = Estimator(self.settings.camera)
        self._endpoint = protocol.Endpoint()
        self._address = protocol.address_of(mavlink_vision.socket_name(hardware.link_name))
        self.subscribe(topics.ODOMETRY.named(hardware.odometry_topic), self._on_odometry)

    def _on_odometry(self, message: Any) -> None:
        body = self._estimator.update(convert.odometry_from(message))
        if body and (pose := mavlink_vision.vision_pose(body, self.now())):
            self._endpoint.send(self._address, "pose", pose=pose)


def main() -> int:
    return runtime.run(VisionNode)
