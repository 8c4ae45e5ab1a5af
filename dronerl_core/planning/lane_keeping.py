"""Back to the planned line after a swerve. Heading straight for the waypoint would leave a survey's lane unflown."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import turned, wrap

LOOK_AHEAD, LOOK_AHEAD_TIME = 5.0, 2.5  # m at the least, and s of flight, to the point of the line to head for
STEEPEST_RETURN = math.radians(30)
DETOUR = math.radians(12)  # An aim this far from the waypoint is leading round something, and is left alone.


def kept_to_lane(
    aim: np.ndarray, position: np.ndarray, start: np.ndarray, goal: np.ndarray, speed: float
) -> np.ndarray:
    """The aim, turned about the aircraft towards the line from `start` to `goal`."""
    here, end, towards, origin = (complex(point[0], point[1]) for point in (position, goal, aim, start))
    left = abs(end - here) - max(LOOK_AHEAD, LOOK_AHEAD_TIME * speed)
    if left <= 0 or abs(end - origin) < left or towards == here:
        return aim
    bearing, carrot = _angle(end - here), end + (origin - end) * left / abs(origin - end)
    if abs(wrap(_angle(towards - here) - bearing)) > DETOUR:
        return aim
    turn = min(max(wrap(_angle(carrot - here) - bearing), -STEEPEST_RETURN), STEEPEST_RETURN)
    return position + turned(aim - position, turn)


def _angle(offset: complex) -> float:
    return math.atan2(offset.imag, offset.real)
