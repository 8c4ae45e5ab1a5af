"""Puts the simulated DJI aircraft on its topics. It lives in the simulator's process."""

from __future__ import annotations

from typing import Any

from dronerl_nodes.autopilots.sim import COMMAND, REPORT
from dronerl_nodes.ros import convert, topics
from dronerl_nodes.ros.runtime import GraphNode
from dronerl_nodes.simulation.changes import accept_changes

# JSON with the arguments of `SimulatedDji.change`, such as {"mode_switch": 1} for a takeover.
CHANGE = topics.Topic("simulated_dji/change", "std_msgs/msg/String", topics.EVENT)
RECEIVED = topics.Topic("simulated_dji/received", "dronerl/msg/DjiCommand", topics.EVENT._replace(depth=200))


class SimulatedAircraft:
    def __init__(self, node: GraphNode, dji: Any) -> None:
        self._node = node
        self.dji = dji
        self._reports = node.publisher(REPORT)
        self._received = node.publisher(RECEIVED)
        node.subscribe(COMMAND, self._on_command)
        accept_changes(node, CHANGE, dji.change)

    def publish(self) -> None:
        if not self.dji.circumstances.telemetry_muted:
            self._reports.publish(convert.to_message(self.dji.report()))

    def _on_command(self, message: Any) -> None:
        message.time, message.authority = self._node.now(), self.dji.authority
        if message.kind == "joystick":
            self.dji.joystick(*message.joystick)
        elif message.kind == "obtain":
            self.dji.obtain_authority()
        elif message.kind == "release":
            self.dji.release_authority()
        elif message.kind in ("take_off", "land", "cancel_landing"):
            getattr(self.dji, message.kind)()
        if self._received.get_subscription_count():
            self._received.publish(message)
