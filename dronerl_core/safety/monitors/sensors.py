"""Whether each sensor works, and which of them to fly by."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from dronerl_core.common.frames import wrap
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, BodyState, FailedSensor, Perception
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event, Response, in_order
from dronerl_core.safety.monitors.depth import DepthMonitor
from dronerl_core.safety.monitors.streams import Sensor

NOMINAL_PERIOD = 0.05  # `input_timeout` is for this frame period; a slower camera is allowed two of its own
STUCK_DISTANCE = 0.1
STUCK_TURN = 0.1
PROBATION = 0.5  # s without a fault, before a sensor that had one is used again
OVERDUE = 1.4  # of its periods, after which another sensor stands in for the one that sets the pace


class Repeats:
    """Notices a picture that stays the same while the aircraft moves, if it is one that ought to change."""

    def __init__(self, ought_to_change: Callable[[np.ndarray], bool]) -> None:
        self._ought_to_change = ought_to_change
        self._first: tuple[bytes, BodyState] | None = None
        self.stuck = False

    def note(self, picture: np.ndarray, body: BodyState) -> None:
        pixels = picture.tobytes()
        if self._first is None or self._first[0] != pixels:
            self._first, self.stuck = (pixels, body), False
        elif pixels and not self.stuck:
            self.stuck = _moved(self._first[1], body) and self._ought_to_change(picture)


def longest_period(settings: Settings) -> float:
    return 1 / settings.safety.min_depth_rate + 1e-3


def oldest_usable(stream: Sensor, settings: Settings) -> float:
    slower_by = min(stream.period, longest_period(settings)) - NOMINAL_PERIOD
    return settings.safety.input_timeout + 2 * max(0.0, slower_by)


class SensorMonitor:
    """Takes what one sensor shows, and gives the events that are its fault or odometry's."""

    def __init__(self, settings: Settings, name: str) -> None:
        sensor = settings.sensors[name]
        self._is_lidar, self._least_share, self._known_share = (
            isinstance(sensor, Lidar),
            settings.safety.min_known_share,
            1.0,
        )
        self._has_depth = isinstance(sensor, Lidar) or sensor.depth
        self.depth, self._repeats = DepthMonitor(settings, sensor.max_range), Repeats(_has_features)

    def on_perception(self, perception: Perception, height: float) -> None:
        if self._has_depth:
            self.depth.on_perception(perception, height)
        self._repeats.note(perception.depth.millimetres, perception.body)
        self._known_share = perception.depth.known_share

    def events(self) -> list[Event]:
        events = self.depth.events()
        if self._is_lidar:  # One of its views may well be empty, so it is judged by the whole scan.
            events = [event for event in events if event not in (Event.DEPTH_BLIND, Event.DEPTH_EMPTY)]
            events += [Event.LIDAR_BLIND] * (self._known_share < self._least_share)
        return [Event.DEPTH_STUCK] * self._repeats.stuck + events


class SensorRoster:
    """Takes what each of several sensors shows, keeps which have failed, and says which sets the pace.

    That is the first that works, in the order of `Settings.sensors`. The supervisor checks that one again for itself,
    and so holds once none is left.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._monitors = {name: SensorMonitor(settings, name) for name in settings.sensors}
        self._streams = {name: Sensor() for name in settings.sensors}
        self._faults: dict[str, tuple[Event, float]] = {}  # the last of each, and when
        self._heard = dict.fromkeys(settings.sensors, -math.inf)
        self._now = -math.inf

    def on_measurement(self, alone: Perception, height: float) -> None:
        """`alone` holds what one sensor has just measured."""
        name, now = alone.sensor, alone.time
        if now < self._now:  # The clock was set back.
            self._streams, self._faults = {each: Sensor() for each in self._streams}, {}
            self._heard = dict.fromkeys(self._heard, -math.inf)
        self._now, monitor, stream = now, self._monitors[name], self._streams[name]
        if stream.accept(alone.depth.stamp, now):
            self._heard[name] = now
            monitor.on_perception(alone, height)
        events = monitor.events() + [Event.DEPTH_SLOW] * (longest_period(self._settings) < stream.period < math.inf)
        failed = self.failed()
        if all(other in failed for other in list(self._monitors)[: list(self._monitors).index(name)]):
            # If this one disagrees with odometry, either may be wrong. It stays, and the supervisor stops the flight.
            events = [event for event in events if event.response is Response.HOLD]
        if events:
            self._faults[name] = in_order(events)[0], now

    def failed(self) -> dict[str, Event]:
        failed = {}
        for name, stream in self._streams.items():
            event, when = self._faults.get(name, (None, -math.inf))
            if self._now - stream.stamp > oldest_usable(stream, self._settings):
                failed[name] = Event.DEPTH_STALE
            elif event and self._now - when < PROBATION:
                failed[name] = event
        return failed

    def report(self) -> tuple[FailedSensor, ...]:
        return tuple(FailedSensor(name, event.name) for name, event in self.failed().items())

    def sets_the_pace(self, name: str) -> bool:
        """Whether the measurement just taken, from this sensor, is to be flown on."""
        failed = self.failed()
        usable = [each for each in self._streams if each not in failed or len(failed) == len(self._streams)]
        # Within `input_timeout` the supervisor would hold, so another stands in before a silent one counts as failed.
        prompt = (
            each
            for each in usable
            if self._now - self._heard[each] < OVERDUE * min(self._streams[each].period, longest_period(self._settings))
        )
        return name == next(prompt, None)


def _moved(before: BodyState, after: BodyState) -> bool:
    return math.dist(before.position, after.position) > STUCK_DISTANCE or abs(wrap(after.yaw - before.yaw)) > STUCK_TURN


def _has_features(millimetres: np.ndarray) -> bool:
    """Open sky and level ground look the same from everywhere: every row has one depth, or none."""
    measured = (millimetres != UNKNOWN_MM) & (millimetres != FAR_MM)
    nearest = np.where(measured, millimetres, FAR_MM).min(axis=1).astype(int)
    farthest = np.where(millimetres != UNKNOWN_MM, millimetres, 0).max(axis=1)
    return bool((farthest > 1.05 * nearest).any())
