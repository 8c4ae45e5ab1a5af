"""Puts a simulation's depth, colour and odometry on the camera's topics, with the faults that a test asks for."""

from __future__ import annotations

import dataclasses
import json
from typing import Any, Sequence

import numpy as np

from dronerl_nodes.ros import convert, topics
from dronerl_nodes.ros.runtime import GraphNode

# JSON with fields of `CameraFaults`, such as {"depth_muted": true}.
CHANGE = topics.Topic("simulated_camera/change", "std_msgs/msg/String", topics.EVENT)


@dataclasses.dataclass(frozen=True)
class CameraFaults:
    depth_muted: bool = False
    depth_blind: bool = False
    depth_stuck: bool = False  # the same picture under new stamps
    depth_delay: float = 0.0  # taken off the stamps
    odometry_muted: bool = False
    tracking_lost: bool = False
    odometry_offset: Sequence[float] = (0.0, 0.0, 0.0)


class SimulatedCamera:
    """`epoch` is the stamp of the simulation's time 0."""

    def __init__(self, node: GraphNode, simulation: Any, epoch: float, depth_rate: float = 20.0) -> None:
        self._node, self._simulation, self._epoch = node, simulation, epoch
        self._depth_period = 1 / depth_rate
        self._next_depth = 0.0
        self._metres: np.ndarray | None = None
        self.faults = CameraFaults()
        self._odometry = node.publisher(topics.ODOMETRY)
        self._info = node.publisher(topics.CAMERA_INFO)
        self._colour = node.publisher(topics.COLOUR)
        self._depth = node.publisher(topics.DEPTH)
        node.subscribe(CHANGE, self._on_change)

    def publish(self) -> None:
        """Odometry, and depth if a frame is due."""
        self._publish_odometry()
        now = self._simulation.time + 1e-6
        if now >= self._next_depth:
            self._next_depth = max(self._next_depth + self._depth_period, now - self._depth_period / 2)
            self._publish_depth()

    def _publish_odometry(self) -> None:
        faults, true = self.faults, self._simulation.odometry()
        if not faults.odometry_muted:
            stamp, position = self._epoch + true.stamp, true.position + faults.odometry_offset
            odometry = dataclasses.replace(true, stamp=stamp, position=position, tracking=not faults.tracking_lost)
            self._odometry.publish(convert.odometry_message(odometry))

    def _publish_depth(self) -> None:
        faults, (captured, metres) = self.faults, self._simulation.depth()
        if self._metres is None or not faults.depth_stuck:
            self._metres = np.full_like(metres, np.nan) if faults.depth_blind else metres.copy()
        if not faults.depth_muted:
            stamp = self._epoch + captured - faults.depth_delay
            self._info.publish(convert.camera_info_message(self._simulation.intrinsics, stamp))
            if self._colour.get_subscription_count():
                self._colour.publish(convert.colour_message(self._simulation.colour()[1], stamp))
            self._depth.publish(convert.depth_message(self._metres, stamp))

    def _on_change(self, message: Any) -> None:
        try:
            self.faults = dataclasses.replace(self.faults, **json.loads(message.data))
        except (TypeError, ValueError) as error:
            self._node.get_logger().error(f"{CHANGE.name} ignored {message.data!r}: {error}")
