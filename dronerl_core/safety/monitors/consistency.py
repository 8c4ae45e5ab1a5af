"""Odometry against the autopilot, and the aircraft's motion against its commands."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple, Sequence

from dronerl_core.common.frames import wrap
from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import ZERO, Vector
from dronerl_core.estimation.estimator import LARGEST_ABSORBED_STEP
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event
from dronerl_core.safety.limits import turned
from dronerl_core.vehicle.link import Telemetry

DRIFT_SPEED = 1.0
DRIFT_WINDOW = 0.5
COMPASS_TOLERANCE = math.radians(20)
HEADING_TIME = 0.3  # of the two headings disagreeing
COURSE_TIME = 1.5  # of the two directions of travel disagreeing, each taken over `DRIFT_WINDOW`
COURSE_SPEED = 0.5  # below this a direction of travel is mostly noise
NORTH_TIME_ENGAGED = 10.0  # follows odometry's slow drift in yaw, but not a fault
SMOOTHING_TIME = 1.0

OFF_MODEL_SPEED = 1.5
OFF_MODEL_TIME = 1.5
ODOMETRY_LAG = 0.08  # of a velocity differenced from late poses


def is_jump(before: BodyState, after: BodyState, acceleration: float) -> bool:
    """Whether `after` lies farther from `before` than its velocity, and any braking during an outage, explain."""
    gap = after.stamp - before.stamp
    expected = [p + v * gap for p, v in zip(before.position.tolist(), before.velocity.tolist())]
    position = after.position.tolist()
    restarted = math.hypot(*position) < LARGEST_ABSORBED_STEP  # a driver that was out comes back at its origin
    return math.dist(expected, position) > LARGEST_ABSORBED_STEP + (0 if restarted else acceleration * gap * gap / 2)


class _Reckoning(NamedTuple):
    """The autopilot's account of one moment. Every field can be interpolated."""

    stamp: float
    heading: float  # unwrapped
    north: float  # this and the next two integrate its velocity
    west: float
    up: float
    roll: float
    pitch: float


class ConsistencyMonitor:
    """Compares odometry with what the autopilot said at the same moment, and so learns where north lies."""

    def __init__(self, settings: Settings) -> None:
        self._tilt_tolerance = math.radians(settings.safety.tilt_tolerance)
        self.north = 0.0  # its yaw in the odometry frame
        self._history: deque[_Reckoning] = deque(maxlen=40)
        self._velocity: Sequence[float] = ZERO
        self._valid_since = math.inf
        self._course_off_for = 0.0
        self.restart()

    def restart(self) -> None:
        """Odometry is in a new frame."""
        self._window: deque[tuple[Sequence[float], _Reckoning]] = deque(maxlen=256)
        self._samples = 0
        self._stamp = -math.inf
        self._heading_off_for = 0.0
        self._drifting = False
        self._tilt_error = (0.0, 0.0)

    def discard(self) -> None:
        """After a jump of the clock."""
        self._history.clear()
        self._valid_since = math.inf
        self.restart()

    def on_telemetry(self, telemetry: Telemetry, stamp: float) -> None:
        north, east, down = telemetry.velocity_ned.tolist()
        valid = telemetry.velocity_valid and math.isfinite(north + east + down)
        velocity = (north, -east, -down) if valid else ZERO
        last = self._history[-1] if self._history else None
        if last is None or stamp - last.stamp > DRIFT_WINDOW:
            self._history.clear()
            self._window.clear()
            last = _Reckoning(stamp, telemetry.heading, 0.0, 0.0, 0.0, 0.0, 0.0)
        elif stamp - last.stamp < 0.01:  # too close to give a slope
            return
        self._valid_since = min(self._valid_since, stamp) if valid else math.inf
        half, before = (stamp - last.stamp) / 2, self._velocity
        self._history.append(
            _Reckoning(
                stamp,
                last.heading + wrap(telemetry.heading - last.heading),
                last.north + (before[0] + velocity[0]) * half,
                last.west + (before[1] + velocity[1]) * half,
                last.up + (before[2] + velocity[2]) * half,
                telemetry.roll,
                telemetry.pitch,
            )
        )
        self._velocity = velocity

    def on_body(self, body: BodyState, engaged: bool) -> None:
        autopilot = self._at(body.stamp)
        if autopilot is None:
            return
        elapsed = min(body.stamp - self._stamp, DRIFT_WINDOW)
        self._stamp = body.stamp
        self._samples += 1
        self._compare_headings(body, autopilot, elapsed, engaged)
        self._compare_travel(body, autopilot, elapsed)
        if not engaged:
            self._compare_tilts(body, autopilot, elapsed)

    def events(self) -> list[Event]:
        events = []
        if self._drifting:
            events.append(Event.ODOMETRY_DRIFTS)
        if self._heading_off_for > HEADING_TIME or self._course_off_for >= COURSE_TIME:
            events.append(Event.COMPASS_DISAGREES)
        if math.hypot(*self._tilt_error) > self._tilt_tolerance:
            events.append(Event.TILT_DISAGREES)
        return events

    def _at(self, stamp: float) -> _Reckoning | None:
        history = self._history
        if len(history) < 2 or not history[0].stamp - 0.1 <= stamp <= history[-1].stamp + 0.1:
            return None
        index = len(history) - 1
        while index > 1 and history[index - 1].stamp > stamp:
            index -= 1
        before, after = history[index - 1], history[index]
        share = (stamp - before.stamp) / (after.stamp - before.stamp)
        return _Reckoning._make([a + (b - a) * share for a, b in zip(before, after)])

    def _weight(self, elapsed: float, time_constant: float) -> float:
        """Of a new sample in a running mean, which starts as a plain average."""
        return max(1 / self._samples, elapsed / time_constant)

    def _compare_headings(self, body: BodyState, autopilot: _Reckoning, elapsed: float, engaged: bool) -> None:
        error = wrap(body.yaw + autopilot.heading - self.north)
        off = self._samples > 1 and abs(error) > COMPASS_TOLERANCE
        self._heading_off_for = self._heading_off_for + elapsed if off else 0.0
        if not (off and engaged):
            weight = self._weight(elapsed, NORTH_TIME_ENGAGED if engaged else SMOOTHING_TIME)
            self.north = wrap(self.north + error * weight)

    def _compare_travel(self, body: BodyState, autopilot: _Reckoning, elapsed: float) -> None:
        window = self._window
        if body.stamp < self._valid_since:  # poor GPS proves nothing about odometry
            window.clear()
            self._drifting, self._course_off_for = False, 0.0
            return
        position = body.position.tolist()
        window.append((position, autopilot))
        while len(window) > 1 and body.stamp - window[1][1].stamp >= DRIFT_WINDOW - 1e-6:
            window.popleft()
        start, then = window[0]
        span = body.stamp - then.stamp
        if span < DRIFT_WINDOW - 1e-6:
            return
        seen = position[0] - start[0], position[1] - start[1], position[2] - start[2]
        told = turned((autopilot.north - then.north, autopilot.west - then.west, autopilot.up - then.up), self.north)
        self._drifting = math.dist(seen, told) > DRIFT_SPEED * span
        if min(math.hypot(seen[0], seen[1]), math.hypot(told[0], told[1])) > COURSE_SPEED * span:
            off = abs(wrap(math.atan2(seen[1], seen[0]) - math.atan2(told[1], told[0]))) > COMPASS_TOLERANCE
            self._course_off_for = self._course_off_for + elapsed if off else 0.0

    def _compare_tilts(self, body: BodyState, autopilot: _Reckoning, elapsed: float) -> None:
        forward, left, up = body.rotation[2].tolist()  # the vertical, in the body's axes
        roll_error = math.atan2(left, up) - autopilot.roll
        pitch_error = math.atan2(forward, math.hypot(left, up)) - autopilot.pitch
        weight = self._weight(elapsed, SMOOTHING_TIME)
        roll, pitch = self._tilt_error
        self._tilt_error = roll + (roll_error - roll) * weight, pitch + (pitch_error - pitch) * weight


class TrackingMonitor:
    """Predicts the velocity that the setpoints should give, and times how long the aircraft is far from it."""

    def __init__(self, settings: Settings) -> None:
        airframe = settings.airframe
        self._delay = sum(airframe.delay_range) / 2 + ODOMETRY_LAG
        self._lag = sum(airframe.lag_range) / 2
        self._acceleration = airframe.acceleration
        self._scale = min(1.0, settings.flight.speed)  # under a low cap, a reversed axis also moves slowly
        self.restart(ZERO)

    def restart(self, velocity: Sequence[float]) -> None:
        self._time = 0.0
        self._expected = [*velocity, 0.0]  # x, y, z, yaw rate
        self._setpoints = deque([(0.0, self._expected)])  # and when each starts to show; the first is acting
        self._off_for = 0.0

    @property
    def failed(self) -> bool:
        return self._off_for >= OFF_MODEL_TIME

    def update(self, sent: Vector, yaw_rate: float, body: BodyState | None, elapsed: float) -> None:
        """`sent` has been in force for `elapsed`. `body` is None while odometry cannot be trusted."""
        self._setpoints.append((self._time + self._delay, [*sent, yaw_rate]))
        while self._setpoints[1][0] <= self._time + elapsed / 2 and len(self._setpoints) > 2:
            self._setpoints.popleft()
        self._time += elapsed
        share = 1 - math.exp(-elapsed / self._lag)
        dx, dy, dz, turn = [(target - old) * share for old, target in zip(self._expected, self._setpoints[0][1])]
        reached = min(1.0, self._acceleration * elapsed / (math.hypot(dx, dy, dz) or 1.0))
        x, y, z, rate = self._expected
        self._expected = [x + dx * reached, y + dy * reached, z + dz * reached, rate + turn]
        self._off_for = self._off_for + elapsed if body and self._is_off(body) else 0.0

    def _is_off(self, body: BodyState) -> bool:
        x, y, z, rate = self._expected
        vx, vy, vz = body.velocity.tolist()
        target = self._setpoints[0][1][:3]
        behind = math.dist((vx, vy, vz), target) > math.dist((x, y, z), target)  # livelier than modelled is no fault
        level = math.hypot(x, y)
        # Going the wrong way must be plain enough that a gust does not explain it.
        return (
            (behind and math.hypot(vx - x, vy - y, vz - z) > OFF_MODEL_SPEED)
            or (level > 0.7 * self._scale and vx * x + vy * y < -0.4 * self._scale * level)
            or (abs(z) > 0.3 * self._scale and vz * z < -0.25 * self._scale * abs(z))
            or (abs(rate) > 0.3 and body.yaw_rate * rate < -0.15 * abs(rate))
        )
