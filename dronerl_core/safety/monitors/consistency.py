"""Odometry against the autopilot's own attitude, velocity and height."""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from typing import NamedTuple, Sequence

import numpy as np

from dronerl_core.common.frames import wrap
from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import ZERO, Vector
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event
from dronerl_core.safety.limits import clamped, turned
from dronerl_core.safety.monitors.orientation import Attitude, OrientationMonitor
from dronerl_core.vehicle.link import Telemetry

DRIFT_SPEED = 1.0
DRIFT_WINDOW = 0.5
# A slower drift: m, m for each second, and a share of the distance, within so many seconds.
CREEP, CREEP_SPEED, SCALE_TOLERANCE, CREEP_WINDOW = 0.55, 0.04, 0.35, 10.0
STANDING_WITHIN, STANDING_WINDOW = 1.0, 120.0  # m and s
HEIGHT_TOLERANCE, HEIGHT_WINDOW, HOVER_SPEED = 1.2, 20.0, 1.0  # m against the height above take-off, in s, under m/s
COMPASS_TOLERANCE = math.radians(20)
HEADING_TIME = 0.3  # of the two headings disagreeing
COURSE_TIME = 1.5  # of the two directions of travel disagreeing, each taken over `DRIFT_WINDOW`
COURSE_SPEED = 0.5  # below this a direction of travel is mostly noise
COURSE_GAP = 0.3  # m/s between the two velocities; less may be the autopilot's own error
# A course counts by its length squared. These are the weights of the compass, and of all earlier courses at most.
COMPASS_WEIGHT, COURSES_WEIGHT = 0.1, 20.0  # m²
WRONG_AXES_TILT = math.radians(45)
AXES_TURN, AXES_CLIMB = 0.25, 0.8  # rad and m, over which the directions of turning and of climbing are compared
NORTH_TIME_ENGAGED = 10.0  # follows odometry's slow drift in yaw, but not a fault
SMOOTHING_TIME = 1.0


class _Reckoning(NamedTuple):
    """The autopilot's account of one moment. Every field can be interpolated."""

    stamp: float
    heading: float  # unwrapped
    north: float  # this and the next two integrate its velocity
    west: float
    up: float
    roll: float
    pitch: float
    height: float


class ConsistencyMonitor:
    """Takes telemetry and the body's states, and compares the two at the same moment. It keeps where north lies.

    It gives events, and while odometry is out, the state that the autopilot's velocity leads to.
    """

    def __init__(self, settings: Settings) -> None:
        self._tilt_tolerance = math.radians(settings.safety.tilt_tolerance)
        self.north = 0.0  # its yaw in the odometry frame, by the compass
        self._compass_error = 0.0  # by which travel shows north to lie farther counter-clockwise
        self._course_weight = COMPASS_WEIGHT
        self._history: deque[_Reckoning] = deque(maxlen=40)
        self._velocity: Vector = ZERO
        self._valid_since = math.inf
        self._course_off_for = 0.0
        self._wrong_axes = False
        self.restart()

    @property
    def true_north(self) -> float:
        """That of the autopilot's velocities, which GPS keeps true whatever the compass says."""
        return self.north + self._compass_error

    def restart(self) -> None:
        """Odometry is in a new frame."""
        self._window: deque[tuple[Sequence[float], _Reckoning]] = deque(maxlen=256)
        self._orientation = OrientationMonitor()
        self._samples = 0
        self._stamp = -1e18
        self._heading_off_for = 0.0
        self._drifting = False
        self._crept_at = -math.inf
        self._tilt_error = ZERO  # between the two verticals, in the body's axes
        self._last: tuple[BodyState, _Reckoning] | None = None
        self._marks: dict[str, tuple[BodyState, _Reckoning]] = {}  # where each slower comparison began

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
            self._marks, self._last = {}, None
            last = _Reckoning(stamp, telemetry.heading, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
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
                telemetry.height,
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
        self._last = body, autopilot
        self._orientation.update(body, Attitude(autopilot.roll, autopilot.pitch, autopilot.heading))
        self._compare_axes(body, autopilot)
        self._compare_slow_travel(body, autopilot)
        self._compare_headings(body, autopilot, elapsed, engaged)
        self._compare_travel(body, autopilot, elapsed)
        if not engaged:
            self._compare_tilts(body, autopilot, elapsed)

    def events(self) -> list[Event]:
        events = self._orientation.events()
        tilt = 2 * math.asin(min(1.0, math.hypot(*self._tilt_error) / 2))
        if self._wrong_axes or tilt > WRONG_AXES_TILT:
            return [Event.ODOMETRY_AXES]
        if self._drifting or self._stamp < self._crept_at + DRIFT_WINDOW:
            events.append(Event.ODOMETRY_DRIFTS)
        if self._heading_off_for > HEADING_TIME or self._course_off_for >= COURSE_TIME:
            events.append(Event.COMPASS_DISAGREES)
        if tilt > self._tilt_tolerance:
            events.append(Event.TILT_DISAGREES)
        return events

    def reckoned(self) -> BodyState | None:
        """The last tracked state, carried on by the autopilot's velocity; None unless that has been good ever since."""
        if self._last is None or self._last[1].stamp < self._valid_since:
            return None
        (body, then), now = self._last, self._history[-1]
        return dataclasses.replace(
            body,
            stamp=now.stamp,
            position=body.position + self._travel(then, now),
            velocity=np.array(turned(self._velocity, self.true_north)),
            yaw=wrap(self.north - now.heading),
        )

    def _travel(self, then: _Reckoning, now: _Reckoning) -> Vector:
        return turned((now.north - then.north, now.west - then.west, now.up - then.up), self.true_north)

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
        told = self._travel(then, autopilot)
        # A wrong scale is the localizer's to learn, and at speed it makes a large difference along the way.
        scale = min(max(math.hypot(*seen) / max(math.hypot(*told), 1e-6), 1 - SCALE_TOLERANCE), 1 + SCALE_TOLERANCE)
        rescaled = math.dist(seen, [scale * each for each in told]) > DRIFT_SPEED * span / 2
        self._drifting = rescaled and math.dist(seen, told) > DRIFT_SPEED * span
        if min(math.hypot(seen[0], seen[1]), math.hypot(told[0], told[1])) > COURSE_SPEED * span:
            error = wrap(math.atan2(seen[1], seen[0]) - math.atan2(told[1], told[0]) + self._compass_error)
            off = abs(error) > COMPASS_TOLERANCE
            plainly = math.dist(seen, turned(told, -self._compass_error)) > COURSE_GAP * span
            self._course_off_for = self._course_off_for + elapsed * plainly if off else 0.0
            weight = (told[0] ** 2 + told[1] ** 2) * elapsed / span
            self._course_weight = min(self._course_weight, COURSES_WEIGHT) + weight
            change = clamped(error, COMPASS_TOLERANCE) - self._compass_error
            self._compass_error += change * weight / self._course_weight

    def _compare_slow_travel(self, body: BodyState, autopilot: _Reckoning) -> None:
        start, then = self._marks.setdefault("travel", (body, autopilot))
        span, allowed = body.stamp - then.stamp, CREEP + CREEP_SPEED * (body.stamp - then.stamp)
        seen, told = (
            math.dist(body.position.tolist(), start.position.tolist()),
            math.hypot(*self._travel(then, autopilot)),
        )
        # Lengths alone: a wrong compass turns the travel, and that has a check and a name of its own.
        creeps = then.stamp >= self._valid_since and abs(seen - told) > allowed + SCALE_TOLERANCE * min(
            told, seen / (1 - SCALE_TOLERANCE)
        )
        if creeps or span > CREEP_WINDOW or then.stamp < self._valid_since:
            self._marks["travel"] = body, autopilot

        # A hover follows odometry's drift, however slow, so there the comparison runs on.
        start, then = self._marks.setdefault("standing", (body, autopilot))
        span, seen = body.stamp - then.stamp, math.dist(body.position.tolist(), start.position.tolist())
        stands = then.stamp >= self._valid_since and seen < STANDING_WITHIN and span < STANDING_WINDOW
        creeps |= stands and math.hypot(*self._travel(then, autopilot)) - seen > CREEP + CREEP_SPEED * span
        if creeps or not stands:
            self._marks["standing"] = body, autopilot

        start, then = self._marks.setdefault("hover", (body, autopilot))
        sinks = abs(body.position[2] - start.position[2] - autopilot.height + then.height) > HEIGHT_TOLERANCE
        # A barometer reads wrong at speed, and drifts over minutes.
        if sinks or not body.stamp - then.stamp <= HEIGHT_WINDOW or math.hypot(*body.velocity.tolist()) > HOVER_SPEED:
            self._marks["hover"] = body, autopilot
        if creeps or sinks:
            self._crept_at = body.stamp

    def _compare_axes(self, body: BodyState, autopilot: _Reckoning) -> None:
        """In north-east-down or optical axes, odometry turns as far as the compass but about another axis."""
        start, then = self._marks.setdefault("turn", (body, autopilot))
        turn = then.heading - autopilot.heading
        if abs(turn) > AXES_TURN:
            self._marks["turn"] = body, autopilot
            (_, xy, xz), (yx, _, yz), (zx, zy, _) = (body.rotation @ start.rotation.T).tolist()
            angle, about_up = math.hypot(zy - yz, xz - zx, yx - xy) / 2, (yx - xy) / 2
            if 0.7 < angle / abs(turn) < 1.3:
                self._wrong_axes = about_up / turn < 0.2
        start, then = self._marks.setdefault("climb", (body, autopilot))
        climb = autopilot.height - then.height
        if not abs(climb) <= AXES_CLIMB:
            self._marks["climb"] = body, autopilot
            share = float(body.position[2] - start.position[2]) / climb
            if 0.7 < abs(share) < 1.3 and body.stamp - then.stamp < 5.0:  # Slower than that, a barometer drifts.
                self._wrong_axes = share < 0

    def _compare_tilts(self, body: BodyState, autopilot: _Reckoning, elapsed: float) -> None:
        level, weight = math.cos(autopilot.pitch), self._weight(elapsed, SMOOTHING_TIME)
        told = math.sin(autopilot.pitch), level * math.sin(autopilot.roll), level * math.cos(autopilot.roll)
        x, y, z = (
            old + (seen - each - old) * weight
            for old, seen, each in zip(self._tilt_error, body.rotation[2].tolist(), told)
        )
        self._tilt_error = x, y, z
