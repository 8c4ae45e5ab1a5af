"""The supervisor's checks of depth units and odometry axes, over a whole bag."""

from __future__ import annotations

import math

from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event
from dronerl_core.safety.monitors.aircraft import is_usable
from dronerl_core.safety.monitors.consistency import WRONG_AXES_TILT, ConsistencyMonitor
from dronerl_core.safety.monitors.sensors import SensorMonitor
from dronerl_tools.bags.flight import RecordedFlight

# Causes before their consequences.
REFUSED = (
    Event.DEPTH_IN_MILLIMETRES,
    Event.DEPTH_IN_METRES,
    Event.ODOMETRY_AXES,
    Event.DEPTH_TOO_FAR,
    Event.DEPTH_EMPTY,
    Event.DEPTH_DISAGREES,
)
LASTING = 1.0  # s


class SensorCheck:
    """Takes each perception of a bag in turn, and gives the reason why its data could not be flown on.

    A wrong unit or axis does not go away, so a fault counts if it holds for most of the bag, or lasts until its end.
    """

    def __init__(self, flight: RecordedFlight, settings: Settings) -> None:
        self._settings, self._start = settings, flight.start
        self._sensors = {name: SensorMonitor(settings, name) for name in settings.sensors}
        self._consistency = ConsistencyMonitor(settings)
        self._aircraft = (state for state in flight.aircraft if is_usable(state.telemetry, settings.safety))
        self._next_state = next(self._aircraft, None)
        self._has_autopilot = self._next_state is not None
        self._height, self._resets = math.nan, 0
        self._frames, self._now, self._measured = 0, 0.0, False
        self._counts = dict.fromkeys(REFUSED, 0)
        self._since: dict[Event, float] = {}

    def on_perception(self, seen: Perception) -> None:
        while (state := self._next_state) and state.time <= seen.time:
            self._next_state = next(self._aircraft, None)
            self._consistency.on_telemetry(state.telemetry, state.time - state.telemetry.age)
            self._height = state.telemetry.height
        if seen.body.resets != self._resets:
            self._resets = seen.body.resets
            self._consistency.restart()
        self._consistency.on_body(seen.body, engaged=False)
        self._sensors[seen.sensor].on_perception(seen, self._height)
        events = self._sensors[seen.sensor].events() + self._consistency.events()
        if (
            not self._has_autopilot
        ):  # With no attitude or height to compare, a multirotor is about level, near something.
            cells = seen.depth.millimetres
            self._measured = self._measured or bool(((cells != UNKNOWN_MM) & (cells != FAR_MM)).any())
            events += [Event.ODOMETRY_AXES] * bool(seen.body.rotation[2, 2] < math.cos(WRONG_AXES_TILT))
        self._frames, self._now = self._frames + 1, seen.time
        self._since = {event: self._since.get(event, seen.time) for event in REFUSED if event in events}
        for event in self._since:
            self._counts[event] += 1

    def refusal(self) -> str:
        """Or ""."""
        for event in REFUSED:
            if 2 * self._counts[event] > self._frames:
                return event.words
            if self._now - self._since.get(event, math.inf) >= LASTING:
                return f"from {self._since[event] - self._start:.1f} s on, {event.words}"
        blank = self._frames and self._settings.camera.depth and not (self._has_autopilot or self._measured)
        return Event.DEPTH_EMPTY.words if blank else ""
