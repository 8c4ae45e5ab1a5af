"""The newest odometry, depth and policy command, and whether each can be flown on."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from dronerl_core.common.frames import wrap
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, BodyState, Command, Odometry, Perception
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event
from dronerl_core.safety.monitors.depth import DepthMonitor
from dronerl_core.safety.monitors.streams import Peer, Sensor

NOMINAL_PERIOD = 0.05  # `input_timeout` is for this frame period; a slower camera is allowed two of its own
STUCK_DISTANCE = 0.1
STUCK_TURN = 0.1
LEAST_CONTRAST = 10  # of 255, from the darkest green of a colour image to the brightest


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


class InputMonitor:
    """Takes odometry, perception and commands, keeps the newest of each, and gives the events that they show."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._limits = settings.safety
        self._longest_period = 1 / settings.safety.min_depth_rate + 1e-3
        self._policy = Peer()
        self._perceiver = Peer()
        self._depth_monitor = DepthMonitor(settings)
        self.discard()

    def discard(self) -> None:
        """After a jump of the clock, when no stored stamp means anything."""
        self._estimator = Estimator(self._settings.camera)
        self._odometry = Sensor()
        self.depth = Sensor()
        self.body: BodyState | None = None
        self.perception: Perception | None = None
        self.command: Command | None = None
        self._command_valid = False
        self._depth_repeats = Repeats(_has_features)
        self._colour_repeats = Repeats(lambda _: True)

    @property
    def depth_in_doubt(self) -> bool:
        return self._depth_monitor.in_doubt

    @property
    def frame_period(self) -> float:
        return min(self.depth.period, self._longest_period)

    def on_odometry(self, odometry: Odometry, now: float) -> BodyState | None:
        body = self._estimator.update(odometry) if self._odometry.accept(odometry.stamp, now) else None
        self.body = body or self.body
        return body

    def on_perception(self, perception: Perception, height: float, now: float) -> None:
        if not self.depth.accept(perception.depth.stamp, now):
            return
        # A newer frame under an older number: the depth node restarted, and its memory of obstacles is gone.
        if self.perception and perception.sequence <= self.perception.sequence:
            self._perceiver.note_change(now)
        self.perception = perception
        self._estimator.on_localization(perception.localization)
        if self._settings.camera.depth:
            self._depth_monitor.on_perception(perception, height)
        self._depth_repeats.note(perception.depth.millimetres, perception.body)
        self._colour_repeats.note(perception.colour, perception.body)

    def on_command(self, command: Command, now: float) -> bool:
        """Whether it is new and fit to use."""
        if not self._policy.accept(command.sender, command.sequence, command.capture_stamp, now):
            return False
        self.command = command
        self._command_valid = _is_valid(command)
        return self._command_valid

    def odometry_events(self, now: float) -> list[Event]:
        if self._longest_period < self._odometry.period < math.inf:
            return [Event.ODOMETRY_SLOW]
        if self.body is None or now - self.body.stamp > self._oldest(self._odometry):
            return [Event.ODOMETRY_STALE]
        return [] if self.body.tracking else [Event.TRACKING_LOST]

    def events(self, now: float) -> list[Event]:
        events = self.odometry_events(now)
        oldest = self._oldest(self.depth)
        if self.perception is None or now - self.depth.stamp > oldest:
            events.append(Event.DEPTH_STALE)
        else:
            if self.depth.period > self._longest_period:
                events.append(Event.DEPTH_SLOW)
            if self._depth_repeats.stuck:
                events.append(Event.DEPTH_STUCK)
            events += self._depth_monitor.events()
            if self._colour_repeats.stuck or _is_blank(self.perception.colour):
                events.append(Event.COLOUR_UNUSABLE)
        if self.command is None or now - self.command.capture_stamp > oldest:
            events.append(Event.COMMAND_STALE)
        elif not self._command_valid:
            events.append(Event.COMMAND_INVALID)
        if self.depth.on_another_clock or self._odometry.on_another_clock:
            events.append(Event.CLOCK_OFFSET)
        if self._policy.changed(now) or self._perceiver.changed(now):
            events.append(Event.PEER_CHANGED)
        return events

    def _oldest(self, sensor: Sensor) -> float:
        slower_by = min(sensor.period, self._longest_period) - NOMINAL_PERIOD
        return self._limits.input_timeout + 2 * max(0.0, slower_by)


def _is_valid(command: Command) -> bool:
    vectors = command.velocity, command.leg_start, command.leg_end
    if any(np.shape(vector) != (3,) for vector in vectors):
        return False
    return math.isfinite(
        math.hypot(*command.velocity.tolist(), *vectors[1].tolist(), *vectors[2].tolist(), command.yaw_rate)
    )


def _moved(before: BodyState, after: BodyState) -> bool:
    return math.dist(before.position, after.position) > STUCK_DISTANCE or abs(wrap(after.yaw - before.yaw)) > STUCK_TURN


def _is_blank(colour: np.ndarray) -> bool:
    """A lens cap, the dark, or the sun."""
    return bool(colour.size and np.ptp(colour[..., 1]) < LEAST_CONTRAST)


def _has_features(millimetres: np.ndarray) -> bool:
    """Open sky and level ground look the same from everywhere: every row has one depth, or none."""
    measured = (millimetres != UNKNOWN_MM) & (millimetres != FAR_MM)
    nearest = np.where(measured, millimetres, FAR_MM).min(axis=1).astype(int)
    farthest = np.where(millimetres != UNKNOWN_MM, millimetres, 0).max(axis=1)
    return bool((farthest > 1.05 * nearest).any())
