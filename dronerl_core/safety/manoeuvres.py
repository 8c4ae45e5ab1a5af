"""Take-off and landing. The autopilot flies them; the supervisor decides when one may start, and when it must stop."""

from __future__ import annotations

import math
from typing import Iterable

import numpy as np

from dronerl_core.common.messages import Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event, Response, in_order
from dronerl_core.safety.messages import State
from dronerl_core.safety.state_machine import MANOEUVRING
from dronerl_core.vehicle.link import TAKE_OFF_HEIGHT, Telemetry

LONGEST_MANOEUVRE = 40.0  # s
CLIMB_ROOM = 0.7  # m beside the airframe; an autopilot wanders as it leaves the ground
GRASS_SLOPE = 0.4  # up from the airframe's rim; what is near shows only its foot, so no one height would do
FEWEST_POINTS = 3
FORESIGHT = 8.0  # s; about as long as either takes
APPROACHED = "something that moves is near, or is coming this way"
# The ground fills the view from a hand's breadth away. If depth is still unusable in the air, it holds and hands back.
USUAL_ON_THE_GROUND = (Event.ON_GROUND, Event.DEPTH_COVERED, Event.DEPTH_BLIND)
_OF_VELOCITY_FLIGHT = (Event.ON_GROUND, Event.PILOT_TOOK_CONTROL, Event.NOT_FOLLOWING)


def that_apply(events: Iterable[Event], state: State) -> list[Event]:
    """A manoeuvre needs neither camera nor policy, and stopping a landing would not help a low battery."""
    if state not in MANOEUVRING:
        return list(events)
    return [
        event
        for event in events
        if (event.response is Response.RELEASE and event not in _OF_VELOCITY_FLIGHT)
        or event in (Event.OPERATOR_RELEASED, Event.NO_POSITION_HOLD)
    ]


def take_off_refusals(
    events: Iterable[Event], telemetry: Telemetry, perception: Perception | None, settings: Settings
) -> list[str]:
    """All that would refuse an engagement, so that no motor starts for a flight that could not go on."""
    if settings.safety.shadow:
        return ["in shadow nothing is sent: take off by hand"]
    if telemetry.in_air:
        return ["the aircraft is already in the air"]
    usual = list(USUAL_ON_THE_GROUND)
    if perception and all(Event[failed.event] in (*usual, Event.LIDAR_BLIND) for failed in perception.failed):
        usual.append(Event.SENSOR_FAILED)
    counted = in_order([event for event in events if event not in usual])
    refusals = [event.words for event in counted]
    if Event.STICK_MOVED in counted:
        refusals.append("bring the throttle from the bottom to the centre, so that a takeover would not drop it")
    if telemetry.battery <= settings.home.reserve:
        refusals.append(f"the battery is at {telemetry.battery:.0%}, with {settings.home.reserve:.0%} to be left")
    if perception and math.isfinite(away := _nearest_to_the_climb(perception, settings.airframe.radius)):
        refusals.append(f"something stands {away:.1f} m from where it would climb")
    if perception and is_approached(perception, settings):
        refusals.append(APPROACHED)
    return [*refusals, *telemetry.refusals]


def is_approached(perception: Perception, settings: Settings) -> bool:
    """Whether a mover is, or soon will be, too near the column in which the autopilot would fly, avoiding nothing."""
    room = settings.airframe.radius + settings.flight.mover_clearance
    for mover in perception.movers:
        offset, velocity = (perception.body.position - mover.position)[:2], mover.velocity[:2]
        nearest_in = min(max(float(offset @ velocity) / max(float(velocity @ velocity), 1e-6), 0.0), FORESIGHT)
        if math.hypot(*(offset - velocity * nearest_in)) < room + max(mover.size[:2]) / 2:
            return True
    return False


def _nearest_to_the_climb(perception: Perception, radius: float) -> float:
    """Of what the camera has seen, which is not what is overhead. Infinite if that leaves room."""
    offsets = perception.obstacles - perception.body.position
    away, up = np.hypot(offsets[:, 0], offsets[:, 1]), offsets[:, 2]
    away = away[(up > GRASS_SLOPE * np.maximum(away - radius, 0.0)) & (up < TAKE_OFF_HEIGHT + radius + CLIMB_ROOM)]
    return float(away.min()) if np.count_nonzero(away < radius + CLIMB_ROOM) >= FEWEST_POINTS else math.inf


class ManoeuvreMonitor:
    """Takes the state and telemetry on each step, keeps how the manoeuvre has gone, and gives what ends it."""

    def __init__(self, grant_timeout: float) -> None:
        self._grant_timeout = grant_timeout
        self._state: State | None = None

    def update(self, state: State, telemetry: Telemetry, landing_wanted: bool, elapsed: float) -> None:
        if state is not self._state:
            self._state, self._lasted, self._idle, self._began = state, 0.0, 0.0, False
        self._lasted += elapsed
        self._began = self._began or bool(telemetry.manoeuvre)
        self._idle = 0.0 if telemetry.manoeuvre else self._idle + elapsed
        self._landing_wanted = landing_wanted

    def events(self, state: State, telemetry: Telemetry, others: list[Event]) -> list[Event]:
        """`others` are those that apply in this state."""
        if state is not self._state or state not in MANOEUVRING:
            return []
        late = self._lasted > LONGEST_MANOEUVRE or self._idle > self._grant_timeout
        if state is State.TAKING_OFF:
            return [Event.TAKE_OFF_FAILED] if late else []
        over = late or (self._began and not telemetry.manoeuvre)
        if telemetry.in_air:
            return [Event.LANDING_STOPPED] if over or not self._landing_wanted else []
        # Silence also reads as being on the ground. Pulling the throttle down on touchdown is no takeover.
        heard = Event.TELEMETRY_SILENT not in others and Event.BRIDGE_SILENT not in others
        return [Event.LANDED] if heard and (over or others) else []
