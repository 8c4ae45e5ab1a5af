"""The newest odometry, depth and policy command, and whether each can be flown on."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.messages import BodyState, Command, Odometry, Perception
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event
from dronerl_core.safety.monitors.sensors import Repeats, SensorMonitor, longest_period, oldest_usable
from dronerl_core.safety.monitors.streams import Peer, Sensor

LEAST_CONTRAST = 10  # of 255, from the darkest green of a colour image to the brightest


class InputMonitor:
    """Takes odometry, perception and commands, keeps the newest of each, and gives the events that they show."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._longest_period = longest_period(settings)
        self._policy = Peer()
        self._perceiver = Peer()
        self._sensors = {name: SensorMonitor(settings, name) for name in settings.sensors}
        self._sensor = next(iter(self._sensors.values()))  # the one that the newest perception was made for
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
        self._colour_repeats = Repeats(lambda _: True)

    @property
    def depth_in_doubt(self) -> bool:
        return self._sensor.depth.in_doubt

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
        self._sensor = self._sensors.get(perception.sensor, self._sensor)
        self._sensor.on_perception(perception, height)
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
        if self.body is None or now - self.body.stamp > oldest_usable(self._odometry, self._settings):
            return [Event.ODOMETRY_STALE]
        return [] if self.body.tracking else [Event.TRACKING_LOST]

    def events(self, now: float) -> list[Event]:
        events = self.odometry_events(now)
        oldest = oldest_usable(self.depth, self._settings)
        if self.perception is None or now - self.depth.stamp > oldest:
            events.append(Event.DEPTH_STALE)
        else:
            if self.depth.period > self._longest_period:
                events.append(Event.DEPTH_SLOW)
            events += self._sensor.events()
            # High over open ground a lidar has nothing to see, which is no reason not to fly by a camera.
            if any(failed.event != Event.LIDAR_BLIND.name for failed in self.perception.failed):
                events.append(Event.SENSOR_FAILED)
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


def _is_valid(command: Command) -> bool:
    vectors = command.velocity, command.leg_start, command.leg_end
    if any(np.shape(vector) != (3,) for vector in vectors):
        return False
    return math.isfinite(
        math.hypot(*command.velocity.tolist(), *vectors[1].tolist(), *vectors[2].tolist(), command.yaw_rate)
    )


def _is_blank(colour: np.ndarray) -> bool:
    """A lens cap, the dark, or the sun."""
    return bool(colour.size and np.ptp(colour[..., 1]) < LEAST_CONTRAST)
