"""The adapter for an autopilot that a link process owns; see `dronerl_nodes.links`."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Any

from dronerl_core.parameters.settings import Settings
from dronerl_core.vehicle.link import Manoeuvre, NedSetpoint, Telemetry
from dronerl_nodes.autopilots.link import AutopilotLink
from dronerl_nodes.links import protocol
from dronerl_nodes.links.inbox import unheard

if TYPE_CHECKING:
    from rclpy.node import Node

LISTEN_PERIOD = 0.2


class RelayedLink(AutopilotLink):
    def __init__(self, node: Node, settings: Settings, reads_telemetry: bool) -> None:
        super().__init__(node, settings, reads_telemetry)
        self._endpoint = protocol.Endpoint()
        self._address = protocol.address_of(settings.hardware.link_name)
        self._report: dict[str, Any] | None = None
        self._next_listen = -math.inf

    def telemetry(self) -> Telemetry:
        for report, _ in self._endpoint.receive():
            self._report = report
        if self._report is None:
            telemetry = unheard(f"the {self.settings.hardware.autopilot} link process is not running: see its log")
        else:
            telemetry = protocol.unpack(self._report)
        if time.monotonic() >= self._next_listen:
            self._next_listen = time.monotonic() + LISTEN_PERIOD
            self._endpoint.send(self._address, protocol.LISTEN, in_control=telemetry.in_control)
        return telemetry

    def send(self, setpoint: NedSetpoint) -> None:
        self._endpoint.send(self._address, protocol.SETPOINT, setpoint=[float(value) for value in setpoint])

    def acquire(self) -> None:
        self._endpoint.send(self._address, protocol.ACQUIRE)

    def begin(self, manoeuvre: Manoeuvre) -> None:
        self._endpoint.send(self._address, protocol.BEGIN, manoeuvre=manoeuvre)

    def trigger_camera(self) -> None:
        self._endpoint.send(self._address, protocol.TRIGGER)

    def release(self) -> None:
        self._endpoint.send(self._address, protocol.RELEASE)

    def inspect(self) -> dict[str, float]:
        """Asks for the aircraft's failsafe and avoidance settings, and returns those that have come so far."""
        self._endpoint.send(self._address, protocol.INSPECT)
        return self._report["facts"] if self._report else {}

    def close(self) -> None:
        self._endpoint.socket.close()
