"""Keeps the navigator's nose steady on an aircraft that yaws more briskly than it changes velocity.

The navigator ends a turn early by commanding against the yaw rate, as hard as suits a yaw with `airframe.lag`.
A brisk aircraft obeys before the odometry shows it, and the nose then swings to and fro at full rate.
"""

from __future__ import annotations

from dronerl_core.common.messages import BodyState
from dronerl_core.parameters.airframe import Airframe

BRISK_SHARE = 0.3  # of the yaw rate that the navigator is then shown


class YawDamping:
    def __init__(self, airframe: Airframe) -> None:
        self.brisk = False
        self._sharpest = 2 * airframe.yaw_rate / airframe.lag_range[0]  # rad/s², from full left to full right
        self._last: BodyState | None = None

    def heeded_rate(self, body: BodyState) -> float:
        """The yaw rate itself, until the aircraft has once turned more sharply than the declared airframe can."""
        last, self._last = self._last, body
        if last is not None and body.stamp > last.stamp:
            self.brisk |= abs(body.yaw_rate - last.yaw_rate) > self._sharpest * (body.stamp - last.stamp)
        return body.yaw_rate * BRISK_SHARE if self.brisk else body.yaw_rate
