"""A pose that has frozen, but jitters or was at rest, so that its samples alone do not show it."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple, Sequence

from dronerl_core.common.vectors import Vector
from dronerl_core.vehicle.model import Motion

STILL_WITHIN = 0.03  # m; several sigmas of odometry's noise
WINDOW = 2.0  # s
LEAST_TRAVEL = 0.3  # m
LEAST_LEAN = math.radians(1.5)


class _Moment(NamedTuple):
    stamp: float
    position: Vector  # and velocity, of a sluggish aircraft that follows the commands
    velocity: Vector
    tilt: tuple[float, float]


class FrozenPoseMonitor:
    """Takes odometry's positions, the motion commanded and the autopilot's tilt, and gives `frozen`.

    The pose has frozen if it stands still while a change of command should have moved the aircraft, and the aircraft
    leans to follow it. Only a change counts, since a steady command may just be holding it against the wind.
    """

    def __init__(self) -> None:
        self._place: Sequence[float] = (math.inf,) * 3
        self._since_still: deque[_Moment] = deque()
        self.frozen = False

    def on_position(self, position: Sequence[float]) -> None:
        """As reported: the estimator's own would follow the tilt."""
        if not math.dist(position, self._place) < STILL_WITHIN:
            self._place = position
            self.restart()

    def restart(self) -> None:
        self._since_still.clear()
        self.frozen = False

    def update(self, stamp: float, expected: Motion, roll: float, pitch: float) -> None:
        moments, now = self._since_still, _Moment(stamp, expected[0], expected[1], (roll, pitch))
        moments.append(now)
        while stamp - moments[0].stamp > WINDOW:
            moments.popleft()
        first = moments[0]
        coasted = [place + speed * (stamp - first.stamp) for place, speed in zip(first.position, first.velocity)]
        travel = min(math.dist(now.position, first.position), math.dist(now.position, coasted))
        self.frozen = travel > LEAST_TRAVEL and any(math.dist(each.tilt, first.tilt) > LEAST_LEAN for each in moments)
