"""Odometry's orientation against the autopilot's, from one sample to the next."""

from __future__ import annotations

import math
from typing import NamedTuple

from dronerl_core.common.frames import wrap
from dronerl_core.common.messages import BodyState
from dronerl_core.safety.events import Event

LARGEST_UNTOLD_TURN = math.radians(5)  # beyond twice the turning under way, as the two streams differ in latency
LONGEST_GAP = 0.12  # s between two samples that are compared; a repeat may last as long
LEAST_MOTION = math.radians(3)
REPORTED_FOR = 0.5  # s


class Attitude(NamedTuple):
    """The autopilot's, in radians. The heading is clockwise, and unwrapped."""

    roll: float
    pitch: float
    heading: float


class OrientationMonitor:
    """Takes each body state with the autopilot's attitude at that moment, and gives events.

    Depth is placed by odometry's orientation. If that steps or sticks, a wall seems to veer away as it comes closer.
    The estimator has only odometry to go by, so it can tell a step from a turn only if it is several times as large.
    """

    def __init__(self) -> None:
        self._last: tuple[BodyState, Attitude] | None = None  # when the orientation last changed
        self._stepped_at, self._stamp, self._stuck = -math.inf, 0.0, False
        self._last_turn = 0.0

    def update(self, body: BodyState, attitude: Attitude) -> None:
        self._stamp = body.stamp
        if self._last:
            before, then = self._last
            is_recent = body.stamp - before.stamp <= LONGEST_GAP
            if body.yaw == before.yaw and (body.rotation == before.rotation).all():
                self._stuck = not is_recent and math.dist(attitude, then) > LEAST_MOTION
                return
            turn, told = abs(wrap(body.yaw - before.yaw)), abs(attitude.heading - then.heading)
            if is_recent and turn > LARGEST_UNTOLD_TURN + 2 * max(told, self._last_turn):
                self._stepped_at = body.stamp
            self._last_turn = max(turn, told)
        self._last, self._stuck = (body, attitude), False

    def events(self) -> list[Event]:
        if self._stuck:
            return [Event.ODOMETRY_FROZEN]
        return [Event.ODOMETRY_JUMPED] if 0 <= self._stamp - self._stepped_at < REPORTED_FOR else []
