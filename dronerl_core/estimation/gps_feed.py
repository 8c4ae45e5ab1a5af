"""Which fixes reach the position filter."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length, turned
from dronerl_core.common.geodesy import east_north
from dronerl_core.common.localization import AutopilotFix
from dronerl_core.common.messages import BodyState
from dronerl_core.estimation.fusion import YAW, PositionFilter

GPS_LAG = 0.05  # s by which the age of a fix may vary
UNSTATED_ACCURACY, BEST_ACCURACY, WORST_ACCURACY = 1.5, 0.3, 50.0  # m; DJI's drivers state none
OUTAGE = 3.0  # s without a believable fix
DISBELIEF = 10.0  # s of fixes that cannot be believed, after which the earlier ones were the wrong ones
STUCK_WITHIN, STUCK_OVER = 0.2, 0.8  # m that the fixes move, while odometry moves this far


class GpsFeed:
    """Takes each fix, keeps the datum that turns degrees into metres, and passes on those that are alive and sane."""

    def __init__(self) -> None:
        self.datum: tuple[float, float] | None = None
        self._believed_at, self._doubted_since = -math.inf, math.inf
        self._mark = np.full(2, math.inf), np.zeros(3)  # where the fixes last moved, and where odometry was then

    def is_believed(self, now: float) -> bool:
        return abs(now - self._believed_at) <= OUTAGE

    def feed(self, estimate: PositionFilter, body: BodyState, fix: AutopilotFix, engaged: bool) -> None:
        place = fix.latitude, fix.longitude
        accuracy = max(fix.accuracy, BEST_ACCURACY) if 0 < fix.accuracy < math.inf else UNSTATED_ACCURACY
        # A receiver with no fix may report 0, 0.
        if not (abs(place[0]) <= 90 and abs(place[1]) <= 180 and any(place) and accuracy <= WORST_ACCURACY):
            return
        since_fix = turned(body.velocity, estimate.mean[YAW])[:2] * (body.stamp - fix.stamp)
        if self.datum:
            metres = east_north(np.array([place]), self.datum)[0]
            if self._is_stuck(metres, body.position):
                return
            if estimate.on_gps(metres + since_fix, accuracy, GPS_LAG * length(body.velocity)):
                self._believed_at, self._doubted_since = body.stamp, math.inf
                return
            self._doubted_since = min(self._doubted_since, body.stamp)
            if engaged or body.stamp < self._doubted_since + DISBELIEF:  # Starting again would move the goal.
                return
        self.datum, self._believed_at, self._doubted_since = place, body.stamp, math.inf
        self._mark = np.zeros(2), body.position
        estimate.start_gps(since_fix, accuracy)

    def _is_stuck(self, metres: np.ndarray, position: np.ndarray) -> bool:
        if math.dist(metres, self._mark[0]) > STUCK_WITHIN:
            self._mark = metres, position
        return math.dist(position[:2], self._mark[1][:2]) > STUCK_OVER
