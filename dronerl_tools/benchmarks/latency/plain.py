"""The baseline, after the thesis: full frames over DDS, bilinear resizing, its network in torch, a process a stage.

Run as a module, with a stage's name. It has our transport and lean nodes, rclpy's executor, and no guard or recorder.
"""

from __future__ import annotations

import math
import os
import sys
from typing import Any, Callable

import cv2
import numpy as np

from dronerl_core.common.frames import rotation_of, turned, yaw_of
from dronerl_core.perception.depth import COLUMNS, ROWS, decode
from dronerl_core.policy.adapters import thesis_state
from dronerl_core.policy.model import find_model
from dronerl_nodes.ros import convert, runtime, spinning, topics
from dronerl_sim.sensors.depth import HEIGHT, WIDTH
from dronerl_tools.benchmarks.latency.rig import PLAIN_SETPOINT

SMALL = topics.DEPTH.named("plain/depth")
ASKED, ALLOWED = PLAIN_SETPOINT.named("plain/asked"), PLAIN_SETPOINT.named("plain/allowed")
GOAL = np.array([20.0, 0.0, 3.0])


class Stage(runtime.GraphNode):
    def __init__(self, name: str) -> None:
        super().__init__(f"plain_{name}", topics.SIMULATION)
        source, result, work = {
            "depth": (topics.DEPTH, SMALL, self._resize),
            "policy": (SMALL, ASKED, self._decide),
            "supervisor": (ASKED, ALLOWED, self._check),
            "bridge": (ALLOWED, PLAIN_SETPOINT, self._turn),
        }[name]
        self._position, self._rotation = np.zeros(3), np.eye(3)
        if name == "policy":
            from dronerl_learn.thesis.network import in_torch

            self._network: Callable[..., np.ndarray] = in_torch(find_model("thesis-1ms"))
        if name != "depth":
            self.subscribe(topics.ODOMETRY, self._on_odometry)
        publisher = self.publisher(result)
        self.subscribe(source, lambda message: publisher.publish(work(message)))

    def _on_odometry(self, message: Any) -> None:
        odometry = convert.odometry_from(message)
        self._position, self._rotation = odometry.position, rotation_of(odometry.orientation)

    def _resize(self, image: Any) -> Any:
        small = cv2.resize(_metres(image), (WIDTH, HEIGHT), interpolation=cv2.INTER_LINEAR)
        return convert.depth_message(
            np.nan_to_num(small, nan=100, posinf=100, neginf=0), convert.seconds_from(image.header.stamp)
        )

    def _decide(self, image: Any) -> Any:
        pooled = _metres(image).reshape(ROWS, HEIGHT // ROWS, COLUMNS, -1).min(axis=(1, 3))
        state = thesis_state(GOAL - self._position, self._rotation, yaw_of(self._rotation), 0.0)
        twist = convert.ros_type(ASKED.type)(header=image.header)
        linear, command = twist.twist.linear, self._network(pooled.reshape(1, -1), np.array([state], np.float32))
        linear.x, linear.y, linear.z, twist.twist.angular.z = command[0].tolist()
        return twist

    def _check(self, twist: Any) -> Any:
        if math.dist(self._position, GOAL) > 30:  # the thesis's one rule
            twist.twist = type(twist.twist)()
        return twist

    def _turn(self, twist: Any) -> Any:
        linear = twist.twist.linear
        linear.x, linear.y, linear.z = turned(np.array([linear.x, linear.y, linear.z]), yaw_of(self._rotation)).tolist()
        return twist


def _metres(image: Any) -> np.ndarray:
    return decode(image.data, image.encoding, image.width, image.height, image.step)


if __name__ == "__main__":
    with spinning.ros_context([]):
        stage, parent = Stage(sys.argv[1]), os.getppid()
        while not spinning.interrupted() and os.getppid() == parent:
            stage.executor.spin_once()
