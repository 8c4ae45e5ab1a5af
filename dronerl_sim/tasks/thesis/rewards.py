"""Tables 2.2 and 2.3 of the thesis. Each term has its weight; docs/methods.md lists the signs that were corrected."""

from __future__ import annotations

import math
from typing import NamedTuple

REACHED, CRASHED, TIMED_OUT, OUT_OF_BOUNDS = "reached", "crashed", "timed_out", "out_of_bounds"
ENDING_REWARDS = {REACHED: 2.0, CRASHED: -1.0, TIMED_OUT: -0.08, OUT_OF_BOUNDS: -0.16}
GOAL_RADIUS, BOUNDS, TIME_LIMIT = 0.75, 30.0, 50.0  # m, m from the goal, s


class Situation(NamedTuple):
    first_distance: float  # from the start to the goal
    distance: float
    heading_error: float
    off_reference: float  # to the nearest point of the reference trajectory
    depth_ahead: float  # the least in the centre of the image
    closing_speed: float
    yaw_rate: float
    height_error: float

    @property
    def progress(self) -> float:
        return (self.first_distance - self.distance) / self.first_distance


def distance(now: Situation) -> float:
    return 6e-3 * now.progress


def heading(now: Situation) -> float:
    error = abs(now.heading_error)
    return 5e-4 * (math.exp(-16 * error**2) + (0.5 if error < 0.26 else -4.0 if error > 1.3 else 0.0))


def trajectory(now: Situation) -> float:
    strayed = -0.4 * now.off_reference if now.off_reference > 3 else 0.0
    return 3e-4 * max(now.progress, 0.0) * (math.exp(-2 * now.off_reference) + strayed)


def obstacle(now: Situation) -> float:
    return 2.5e-4 * min(now.depth_ahead - 1, 0.0)


def velocity(now: Situation) -> float:
    return 4e-5 * now.closing_speed


def heading_rate(now: Situation) -> float:
    return -3e-4 * abs(now.yaw_rate)


def height(now: Situation) -> float:
    return -8e-5 * now.height_error**2


TERMS = {term.__name__: term for term in (distance, heading, trajectory, obstacle, velocity, heading_rate, height)}


def ending(collided: bool, goal_distance: float, time: float) -> str:
    """Or "" while the flight goes on."""
    if collided:
        return CRASHED
    if goal_distance < GOAL_RADIUS:
        return REACHED
    if goal_distance > BOUNDS:
        return OUT_OF_BOUNDS
    return TIMED_OUT if time > TIME_LIMIT + 1e-6 else ""
