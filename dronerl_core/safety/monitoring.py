"""All the monitors as one: the events that hold now, and the position that can be flown by."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

from dronerl_core.common.messages import BodyState, Odometry
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.command_mux import Terminals
from dronerl_core.safety.events import Event
from dronerl_core.safety.geofence.keeper import FenceKeeper
from dronerl_core.safety.manoeuvres import ManoeuvreMonitor, that_apply
from dronerl_core.safety.messages import State
from dronerl_core.safety.monitors.bridge import BridgeMonitor
from dronerl_core.safety.monitors.consistency import ConsistencyMonitor
from dronerl_core.safety.monitors.inputs import InputMonitor
from dronerl_core.safety.monitors.streams import Clock, Tick
from dronerl_core.safety.monitors.tracking import TrackingMonitor
from dronerl_core.safety.state_machine import ENGAGED, FLYING
from dronerl_core.vehicle.observer import VehicleObserver

FASTEST_ENGAGEMENT = 1.5  # m/s; the pilot's speed has passed no check that it can be shed in time
# After these, odometry may be steering the aircraft wrongly, so it gets plain zeros.
DISTRUSTING = (
    Event.ODOMETRY_AXES,
    Event.ODOMETRY_JUMPED,
    Event.ODOMETRY_FROZEN,
    Event.ODOMETRY_DRIFTS,
    Event.DEPTH_DISAGREES,
    Event.COMPASS_DISAGREES,
)


class Trusted(NamedTuple):
    """The aircraft's state for each use, or None. Each falls back on something less sure than the one before."""

    tracked: BodyState | None = None  # odometry's own, by which the response to commands is judged
    steered: BodyState | None = None  # or else the autopilot's reckoning, which is good enough to hold by
    guarded: BodyState | None = None  # or else where the commands lead: the guard may still steer a stop by that


class Monitors:
    """Takes odometry and the clock, keeps each monitor and what has just happened, and gives all their events."""

    def __init__(self, settings: Settings, vehicle: VehicleObserver, keeper: FenceKeeper, terminals: Terminals) -> None:
        self._limits, self._vehicle, self._keeper, self._terminals = settings.safety, vehicle, keeper, terminals
        self.inputs = InputMonitor(settings)
        self.bridge = BridgeMonitor(settings.safety)
        self.consistency = ConsistencyMonitor(settings)
        self.tracking = TrackingMonitor(settings, vehicle)
        self.manoeuvre = ManoeuvreMonitor(settings.safety.grant_timeout)
        self.last_tracked: BodyState | None = None
        self.momentary: list[Event] = []  # happened since the last step
        self.duplicates = self.shutting_down = False
        self._clock = Clock()

    def on_odometry(self, odometry: Odometry, state: State, now: float) -> None:
        body = self.inputs.on_odometry(odometry, now)
        if body is None or not body.tracking:
            return
        self.tracking.pose.on_position(odometry.position.tolist())
        before, self.last_tracked = self.last_tracked, body
        if before and body.resets != before.resets:
            self.momentary.append(Event.ODOMETRY_JUMPED)
            self.consistency.restart()
            self.consistency.on_body(body, engaged=False)
        else:
            self.consistency.on_body(body, state in ENGAGED)

    def tick(self, now: float, steady: float | None) -> Tick:
        """After a jump of the clock, no stored stamp means anything."""
        tick = self._clock.tick(now, steady)
        if tick.elapsed > self._limits.peer_timeout:
            self.momentary.append(Event.FROZE)
        if tick.jump:
            self.momentary = [event for event in self.momentary if event is not Event.ODOMETRY_JUMPED]
            self.momentary.append(Event.CLOCK_JUMPED)
            self.inputs.discard()
            self.consistency.discard()
            self.last_tracked = None
            self.bridge.peer.follow_jump(tick.jump, now)
            self._terminals.follow_jump(tick.jump, now)
        return tick

    def events(self, state: State, engagement: int, now: float) -> list[Event]:
        engaged, body = state in ENGAGED, self.last_tracked
        events = self.momentary + self.inputs.events(now) + self.bridge.events(state, engagement, now)
        if self.shutting_down:
            events.append(Event.SHUTDOWN)
        if self.duplicates:
            events.append(Event.DUPLICATE_PUBLISHER)
        if engaged and self._terminals.any_lost(now):
            events.append(Event.OPERATOR_LOST)
        if body:
            events += self._keeper.events(body.position.tolist(), engaged)
        if not self._limits.shadow:  # A carried or piloted aircraft follows none of our commands, and may be off.
            events += self.consistency.events() + self.tracking.events()
            if not engaged and body and math.hypot(*body.velocity.tolist()) > FASTEST_ENGAGEMENT:
                events.append(Event.MOVING)
        events = that_apply(events, state)
        return events + self.manoeuvre.events(state, self.bridge.telemetry, events)

    def trusted(self, events: Sequence[Event | None], state: State, now: float) -> Trusted:
        if any(event in DISTRUSTING for event in events):
            return Trusted()
        tracked = None if self.inputs.odometry_events(now) else self.inputs.body
        steered = tracked or self.consistency.reckoned()
        return Trusted(tracked, steered, steered or (self._vehicle.dead_reckoned(now) if state in FLYING else None))
