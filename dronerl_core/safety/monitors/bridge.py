"""The bridge, as the supervisor hears it: whether it is alive, and what it says of the aircraft."""

from __future__ import annotations

from dronerl_core.parameters.safety import Safety
from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import AircraftState, State
from dronerl_core.safety.monitors.aircraft import UNHEARD, aircraft_events
from dronerl_core.safety.monitors.streams import Peer
from dronerl_core.safety.state_machine import ENGAGED, FLYING
from dronerl_core.vehicle.link import Telemetry


class BridgeMonitor:
    """Takes each `AircraftState`, keeps the latest and how things stood on engaging, and gives events."""

    def __init__(self, limits: Safety) -> None:
        self._limits = limits
        self.peer = Peer()
        self.aircraft: AircraftState | None = None
        self.engaged_sender = self._engaged_switch = 0

    @property
    def telemetry(self) -> Telemetry:
        return self.aircraft.telemetry if self.aircraft else UNHEARD

    def accept(self, aircraft: AircraftState, now: float) -> bool:
        if not self.peer.accept(aircraft.sender, aircraft.sequence, aircraft.time, now):
            return False
        self.aircraft = aircraft
        return True

    def on_engaging(self) -> None:
        self.engaged_sender, self._engaged_switch = self.peer.sender or 0, self.telemetry.mode_switch

    def events(self, state: State, engagement: int, now: float) -> list[Event]:
        aircraft, engaged = self.aircraft, state in ENGAGED
        if aircraft is None or now - self.peer.stamp > self._limits.peer_timeout:
            return [Event.BRIDGE_SILENT]
        if self.peer.changed(now) or aircraft.second_supervisor:
            return [Event.PEER_CHANGED]
        if self._limits.shadow:
            return []
        if engaged and aircraft.ended_engagement == engagement:
            return [Event[aircraft.ended_by]]
        return aircraft_events(self.telemetry, self._limits, self._engaged_switch if engaged else None, state in FLYING)
