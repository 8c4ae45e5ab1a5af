"""Puts a simulation's depth, colour, odometry and points on the sensors' topics."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from dronerl_core.common.messages import FIRST_CAMERA, LIDAR
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.ros import convert, topics
from dronerl_nodes.ros.runtime import GraphNode
from dronerl_nodes.simulation.changes import accept_changes

# JSON with fields of `CameraFaults`, such as {"depth_muted": true}.
CHANGE = topics.Topic("simulated_camera/change", "std_msgs/msg/String", topics.EVENT)


class SimulatedCamera:
    """`epoch` is the stamp of the simulation's time 0. `settings` names any further sensors."""

    def __init__(
        self,
        node: GraphNode,
        simulation: Any,
        epoch: float,
        depth_rate: float = 20.0,
        colour: bool = True,
        settings: Settings | None = None,
    ) -> None:
        self._simulation, self._epoch = simulation, epoch
        self._depth_period = 1 / depth_rate
        self._next_depth = 0.0
        self._odometry = node.publisher(topics.ODOMETRY)
        self._info = node.publisher(topics.CAMERA_INFO)
        self._colour = node.publisher(topics.COLOUR) if colour else None
        self._depth = node.publisher(topics.DEPTH)
        settings = settings or Settings()
        simulation.fit(settings.further_sensors)
        self._has_camera = FIRST_CAMERA in settings.sensors
        self._points = node.publisher(topics.POINTS.named(settings.lidar.topic)) if simulation.lidar else None
        self._further = {
            name: [node.publisher(topic) for topic in topics.of_camera(name, settings)]
            for name in simulation.further_cameras
        }
        accept_changes(node, CHANGE, simulation.change_camera)

    def publish(self) -> None:
        """Odometry, and depth and points if they are due."""
        self._publish_odometry()
        now = self._simulation.time + 1e-6
        if now >= self._next_depth:
            self._next_depth = max(self._next_depth + self._depth_period, now - self._depth_period / 2)
            if self._has_camera:
                self._publish_depth()
            for name, captured, metres, intrinsics in self._simulation.further_depths():
                depth, info = self._further[name]
                info.publish(convert.camera_info_message(intrinsics, self._epoch + captured))
                depth.publish(convert.depth_message(metres, self._epoch + captured))
        if self._points and (scan := self._simulation.scan()):
            self._points.publish(
                convert.cloud_message(scan.points, self._epoch + scan.stamp, topics.frame_of(LIDAR), scan.times)
            )

    def _publish_odometry(self) -> None:
        odometry = self._simulation.odometry()  # Also while muted, since a reset may fall in the silence.
        if not self._simulation.camera_faults.odometry_muted:
            stamped = dataclasses.replace(odometry, stamp=self._epoch + odometry.stamp)
            self._odometry.publish(convert.odometry_message(stamped))

    def _publish_depth(self) -> None:
        faults, (captured, metres) = self._simulation.camera_faults, self._simulation.depth()
        if faults.depth_muted:
            return
        stamp = self._epoch + captured
        self._info.publish(convert.camera_info_message(self._simulation.intrinsics, stamp))
        if self._colour and self._colour.get_subscription_count():
            self._colour.publish(convert.colour_message(self._simulation.colour()[1], stamp))
        if faults.depth_whole_metres:
            self._depth.publish(convert.colour_message(np.rint(1000 * metres).astype("<u2"), stamp, "16UC1"))
        else:
            self._depth.publish(convert.depth_message(metres, stamp))
