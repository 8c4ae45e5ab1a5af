"""The yaw rules that stand outside any model."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import wrap
from dronerl_core.common.messages import BodyState
from dronerl_core.parameters.airframe import Airframe

LONGEST_COMMAND = 0.25  # s, after which the supervisor has stopped the turn


def turn_towards(goal: np.ndarray, body: BodyState, airframe: Airframe) -> float:
    x, y, _ = (goal - body.position).tolist()
    return turn_to(math.atan2(y, x), body, airframe, min(1.0, math.hypot(x, y)))


def turn_to(yaw: float, body: BodyState, airframe: Airframe, gain: float = 0.6) -> float:
    """The usual gain settles without swinging past."""
    turn = wrap(yaw - body.yaw) / (airframe.delay + airframe.yaw_lag) * gain
    return min(max(turn, -airframe.yaw_rate), airframe.yaw_rate)


class YawPredictor:
    """Takes the yaw rates commanded, and gives the rate that the declared yaw lag has reached by now.

    A navigator ends a turn in time by commanding against the yaw rate. It is shown this rate and never the measured
    one, which is noisy and late: fed back, that would swing the nose of an aircraft that yaws briskly.
    """

    def __init__(self, airframe: Airframe) -> None:
        # The declared values are bounds, so the usual response is a little quicker.
        self._time_constant = 0.75 * (airframe.delay + airframe.yaw_lag)
        self._rate = self._commanded = 0.0
        self._time = -math.inf

    def rate_at(self, now: float) -> float:
        elapsed, self._time = now - self._time, now
        if not 0 <= elapsed <= LONGEST_COMMAND:
            self._rate = self._commanded = 0.0
        else:
            self._rate += (self._commanded - self._rate) * (1 - math.exp(-elapsed / self._time_constant))
        return self._rate

    def on_command(self, yaw_rate: float) -> None:
        self._commanded = yaw_rate if math.isfinite(yaw_rate) else 0.0
