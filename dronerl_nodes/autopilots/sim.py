"""`autopilot:=sim`: DJI's conventions, on topics that only the simulator listens to."""

from __future__ import annotations

from typing import Any

from dronerl_core.parameters.settings import Settings
from dronerl_core.vehicle.dji import DjiManoeuvres, DjiReport, to_joystick
from dronerl_core.vehicle.link import Manoeuvre, NedSetpoint, Telemetry
from dronerl_nodes.autopilots.link import AutopilotLink
from dronerl_nodes.ros import topics
from dronerl_nodes.ros.runtime import GraphNode

COMMAND = topics.Topic("simulated_dji/command", "dronerl/msg/DjiCommand", topics.EVENT._replace(depth=50))
REPORT = topics.Topic("simulated_dji/report", "dronerl/msg/DjiReport")


class Adapter(AutopilotLink):
    def __init__(self, node: GraphNode, settings: Settings, reads_telemetry: bool) -> None:
        super().__init__(node, settings, reads_telemetry)
        self._commands = node.publisher(COMMAND)
        self._heard: tuple[DjiReport, float] | None = None
        self._manoeuvres = DjiManoeuvres()
        if reads_telemetry:
            node.subscribe(REPORT, self._on_report)

    def telemetry(self) -> Telemetry | None:
        now = self.node.steady()
        return self._manoeuvres.telemetry(self._heard[0], now - self._heard[1], now) if self._heard else None

    def send(self, setpoint: NedSetpoint) -> None:
        if not self._manoeuvres.current:
            self._publish(kind="joystick", joystick=list(to_joystick(setpoint)))

    def acquire(self) -> None:
        self._publish(kind="obtain")

    def begin(self, manoeuvre: Manoeuvre) -> None:
        self._manoeuvres.begin(manoeuvre, self.node.steady())
        if manoeuvre is Manoeuvre.TAKE_OFF:
            self.acquire()
        self._publish(kind=manoeuvre.name.lower())

    def release(self) -> None:
        if self._manoeuvres.current is Manoeuvre.LAND:
            self._publish(kind="cancel_landing")
        self._publish(kind="release")

    def _publish(self, **fields: Any) -> None:
        self._commands.publish(self._commands.msg_type(**fields))

    def _on_report(self, message: Any) -> None:
        self._heard = DjiReport._make(getattr(message, name) for name in DjiReport._fields), self.node.steady()
