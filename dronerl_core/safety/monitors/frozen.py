"""A pose that has frozen, but jitters or was at rest, so that its samples alone do not show it."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple, Sequence

from dronerl_core.vehicle.model import Motion

STILL_WITHIN = 0.03  # m; several sigmas of odometry's noise
WINDOW = 2.0  # s
LEAST_TRAVEL = 0.3  # m
LEAST_LEAN = math.radians(1.5)


class _Moment(NamedTuple):
    stamp: float
    motions: Sequence[Motion]  # of aircraft from sluggish to lively that follow the commands
    tilt: tuple[float, float]


class FrozenPoseMonitor:
    """Takes odometry's positions, the motion commanded and the autopilot's tilt, and gives `frozen`.

    The pose has frozen if it stands still while a change of command should have moved any aircraft, and this one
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

    def update(self, stamp: float, expected: Sequence[Motion], roll: float, pitch: float) -> None:
        moments, now = self._since_still, _Moment(stamp, expected, (roll, pitch))
        moments.append(now)
        while stamp - moments[0].stamp > WINDOW:
            moments.popleft()
        first = moments[0]
        travel = min(_new_travel(*ends, stamp - first.stamp) for ends in zip(first.motions, expected))
        self.frozen = travel > LEAST_TRAVEL and any(math.dist(each.tilt, first.tilt) > LEAST_LEAN for each in moments)


def _new_travel(before: Motion, after: Motion, elapsed: float) -> float:
    """Less what going on as before would explain."""
    coasted = [place + speed * elapsed for place, speed in zip(before[0], before[1])]
    return min(math.dist(after[0], before[0]), math.dist(after[0], coasted))
