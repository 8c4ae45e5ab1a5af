"""`cmd_vel` in, and `operator_input` out: a joystick or another planner steers as the keyboard does."""

from __future__ import annotations

import math
from typing import Any

from dronerl_core.common.messages import Horizon
from dronerl_core.safety.velocity_input import VelocityInput
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.ros.endpoints import AnyOf

TYPES = (topics.CMD_VEL.type, "geometry_msgs/msg/TwistStamped")
PERIOD = 0.05  # s; a joystick may send a thousand a second, and the supervisor is spared them
WARNING_PERIOD = 2.0
# teleop_twist_joy writes its own name by default.
BODY_FRAMES = ("", topics.BODY_FRAME, "teleop_twist_joy")


class CmdVel:
    """Converts for a `VelocityInput`. The supervisor journals what it sends, so a replay needs nothing of its own."""

    def __init__(self, host: runtime.FlightNode) -> None:
        self._host, self._input = host, VelocityInput(host.sender)
        self._publisher = host.publisher(topics.OPERATOR_INPUT)
        self._timer = host.every(PERIOD, self._send)
        self._warned_at = -math.inf
        self._source = AnyOf(host, topics.CMD_VEL.name, TYPES, self._on_twist, self._warn)

    def on_horizon(self, horizon: Horizon) -> None:
        self._input.on_availability(horizon.hover and bool(horizon.engagement), horizon.time)

    def _on_twist(self, message: Any) -> None:
        header, twist = getattr(message, "header", None), getattr(message, "twist", message)
        if header and header.frame_id not in BODY_FRAMES:
            self._warn(f"it is in the frame {header.frame_id!r}, and must be in {topics.BODY_FRAME}")
        elif not self._source.trouble:
            velocity = twist.linear.x, twist.linear.y, twist.linear.z, twist.angular.z
            stamp = convert.seconds_from(header.stamp) if header else 0.0
            self._warn(self._input.on_velocity(velocity, stamp, self._host.now()))
            if self._timer.is_canceled():
                self._timer.reset()
                self._send()

    def _send(self) -> None:
        report = self._input.poll(self._host.now())
        if report:
            self._publisher.publish(convert.to_message(report))
        else:
            self._timer.cancel()

    def _warn(self, reason: str) -> None:
        if reason and self._host.steady() - self._warned_at >= WARNING_PERIOD:
            self._warned_at = self._host.steady()
            self._host.get_logger().warning(f"cmd_vel is ignored: {reason}")
