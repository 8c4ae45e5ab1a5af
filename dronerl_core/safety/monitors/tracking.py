"""The aircraft's motion against its commands."""

from __future__ import annotations

import functools
import math
from collections import deque

from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import ZERO, Vector, vector_of
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event
from dronerl_core.safety.monitors.frozen import FrozenPoseMonitor
from dronerl_core.vehicle.identification import UNPROVEN
from dronerl_core.vehicle.link import Telemetry
from dronerl_core.vehicle.model import Motion, VehicleModel, follow
from dronerl_core.vehicle.observer import VehicleObserver

OFF_MODEL_SPEED = 1.5
OFF_MODEL_TIME = 1.5
SHORTFALL = 2.3  # m for each root of a second that it lasts, which is how a gust's displacement grows
SHORTFALL_SHARE = 0.6  # of the speed, that must be missing
ANSWER_TIME = 1.0  # s
LEAST_CHANGE, LEAST_ANSWER = 0.95, 0.3  # m/s expected in that time, which few gusts cancel; the share to show
CHANGE_UNDER_LOW_CAP = 0.65  # of a cap that allows no such change, down to 1 m/s
SLUGGISH = 1.3  # times the declared delay and lag
LIVELY = VehicleModel(delay=0.0, lag=0.1, acceleration=12.0, vertical_acceleration=12.0, jerk=200.0)


class TrackingMonitor:
    """Takes the commands sent and the body's states, keeps what any sound aircraft might do, and gives events.

    An aircraft fails if it goes the wrong way, falls far or long behind, or does not answer a change at all. `pose`
    tells when it is odometry that does not answer.
    """

    def __init__(self, settings: Settings, vehicle: VehicleObserver) -> None:
        self._vehicle = vehicle
        self._scale = min(1.0, settings.flight.speed)  # under a low cap, a reversed axis also moves slowly
        self._least_change = min(LEAST_CHANGE, CHANGE_UNDER_LOW_CAP * max(settings.flight.speed, 1.0))
        self.pose = FrozenPoseMonitor()
        self.restart()

    def restart(self) -> None:
        self.pose.restart()
        self._failed = False
        self._stamp: float | None = None
        self._yaw_rate = self._off_for = self._short_for = self._shortfall = 0.0
        self._recent: deque[tuple[float, Vector, Vector, Vector]] = deque()

    def update(self, body: BodyState | None, yaw_rate: float, telemetry: Telemetry) -> None:
        """`yaw_rate` is the one last sent. `body` is None while odometry cannot be trusted."""
        if body is None:
            self.restart()
            return
        velocity, since = vector_of(body.velocity), self._stamp
        self._stamp = body.stamp
        if since is None or body.stamp < since:
            self._motions: list[Motion] = [(ZERO, velocity, ZERO)] * 3
            self.pose.restart()
            return
        elapsed, airframe, sent = body.stamp - since, self._vehicle.airframe, self._vehicle.sent
        self._motions = [
            follow(motion, ZERO, sent.rows, model, since, body.stamp)
            for motion, model in zip(self._motions, _span_of_models(airframe))
        ]
        self._yaw_rate += (yaw_rate - self._yaw_rate) * (1 - math.exp(-elapsed / (airframe.delay + airframe.yaw_lag)))
        self.pose.update(body.stamp, self._motions, telemetry.roll, telemetry.pitch)

        sluggish, usual, lively = (motion[1] for motion in self._motions)
        expected = _nearest_between(sluggish, usual, lively, velocity)
        gap, speed = math.dist(velocity, expected), max(math.hypot(*velocity), math.hypot(*expected))
        off = gap > OFF_MODEL_SPEED or self._goes_the_wrong_way(velocity, expected)
        does_not_turn = abs(self._yaw_rate) > 0.3 and body.yaw_rate / self._yaw_rate < 0.2
        self._off_for = self._off_for + elapsed if off or does_not_turn else 0.0
        if gap > max(SHORTFALL_SHARE * speed, 0.3 * self._scale):
            self._short_for, self._shortfall = self._short_for + elapsed, self._shortfall + gap * elapsed
        else:
            self._short_for = self._shortfall = 0.0
        self._failed = (
            self._does_not_answer(body.stamp, velocity, gap)
            or self._off_for >= OFF_MODEL_TIME
            or self._shortfall > SHORTFALL * math.sqrt(max(self._short_for, OFF_MODEL_TIME))
        )

    def events(self) -> list[Event]:
        if self.pose.frozen:
            return [Event.ODOMETRY_FROZEN]
        return [Event.NOT_FOLLOWING] if self._failed else []

    def _goes_the_wrong_way(self, velocity: Vector, expected: Vector) -> bool:
        """Plainly enough that a gust does not explain it."""
        (vx, vy, vz), (x, y, z), scale = velocity, expected, self._scale
        level = math.hypot(x, y)
        return (level > 0.7 * scale and vx * x + vy * y < -0.4 * scale * level) or (
            abs(z) > 0.3 * scale and vz * z < -0.25 * scale * abs(z)
        )

    def _does_not_answer(self, stamp: float, velocity: Vector, gap: float) -> bool:
        recent, (sluggish, usual, _) = self._recent, self._motions
        recent.append((stamp, velocity, sluggish[1], usual[1]))
        while stamp - recent[0][0] > ANSWER_TIME + 1e-6:
            recent.popleft()
        _, was, was_sluggish, was_usual = recent[0]
        change = min(math.dist(sluggish[1], was_sluggish), math.dist(usual[1], was_usual))
        if change < self._least_change or gap < 0.8 * self._least_change:
            return False
        return max(math.dist(each[1], was) for each in recent) < LEAST_ANSWER * change


@functools.lru_cache(maxsize=4)
def _span_of_models(airframe: Airframe) -> tuple[VehicleModel, ...]:
    """A sluggish aircraft, a usual one and a lively one."""
    declared = VehicleModel.declared(airframe)
    delay, lag = declared.delay, declared.lag
    sluggish = declared.no_better_than(UNPROVEN)._replace(delay=delay * SLUGGISH, lag=lag * SLUGGISH)
    return sluggish, declared._replace(delay=delay * 0.7, lag=lag * 0.7), LIVELY


def _nearest_between(a: Vector, b: Vector, c: Vector, point: Vector) -> Vector:
    """The nearest point of the line from a through b to c."""
    first, second = _nearest_on(b, a, point), _nearest_on(b, c, point)
    return first if math.dist(first, point) <= math.dist(second, point) else second


def _nearest_on(start: Vector, end: Vector, point: Vector) -> Vector:
    x, y, z = start
    dx, dy, dz = end[0] - x, end[1] - y, end[2] - z
    along = (point[0] - x) * dx + (point[1] - y) * dy + (point[2] - z) * dz
    share = min(max(along / max(dx * dx + dy * dy + dz * dz, 1e-9), 0.0), 1.0)
    return x + share * dx, y + share * dy, z + share * dz
