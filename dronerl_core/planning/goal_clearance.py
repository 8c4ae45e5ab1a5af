"""A goal that lies in an obstacle or too close to one, and the nearest place to stop instead."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.jit import jit, writeable
from dronerl_core.common.messages import Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.sight import Sight
from dronerl_core.safety.guard.guard import safety_margin

JUDGED_WITHIN = 6.0  # m; from farther off, depth is too rough to tell
REACH = 4.5  # m
OCCUPIED = 0.42  # m from a surface, where no airframe could hover
SPARE = 0.12  # m more than the guard's margin, so that it need not act
LEEWAY = 0.25  # m beyond the arrival radius that still count, where the guard's margin allows no nearer
RINGS = np.arange(0.15, 3.0, 0.15)  # m from the goal
DETOUR_COST = 0.35  # for each metre from the aircraft; the far side of an obstacle has not been seen


class GoalClearance:
    """Takes the goal and the obstacles, keeps the place chosen, and gives it and whether the goal is occupied."""

    def __init__(self, settings: Settings) -> None:
        airframe = settings.airframe
        self._needed = airframe.radius + safety_margin(airframe.delay, airframe.lag)
        self._arrival_radius, self._sight = settings.flight.arrival_radius, Sight(settings)
        self.reset()

    def reset(self) -> None:
        self.occupied = False
        self._place: np.ndarray | None = None

    def place_to_stop(self, goal: np.ndarray, position: np.ndarray, obstacles: np.ndarray) -> np.ndarray:
        if self._place is None and length(goal - position) > JUDGED_WITHIN:
            return goal
        obstacles = writeable(obstacles)
        clearance = _clearance(obstacles, *goal.tolist())
        if clearance >= self._needed + (0.0 if self._place is None else SPARE):
            self.reset()
            return goal
        if self._place is None or _clearance(obstacles, *self._place.tolist()) < self._needed + SPARE / 3:
            near = obstacles[np.abs(obstacles - goal).max(axis=1) < RINGS[-1] + self._needed + SPARE]
            self._place = _nearest_clear(near, np.array(goal), np.array(position), self._needed + SPARE)
        self.occupied = clearance < OCCUPIED or length(self._place - goal) > self._arrival_radius + LEEWAY
        return self._place

    def is_clear(self, place: np.ndarray, perception: Perception) -> bool:
        """Whether the airframe could be there."""
        return _clearance(writeable(perception.obstacles), *place.tolist()) >= self._needed

    def is_in_reach(self, place: np.ndarray, perception: Perception) -> bool:
        """Whether nothing remembered lies by the straight way to a place that is near."""
        offset = place - perception.body.position
        distance = length(offset)
        return distance < REACH and self._sight.first_clear(perception, offset[None])[1] >= distance


@jit
def _clearance(points: np.ndarray, x: float, y: float, z: float) -> float:
    least = 1e6
    for i in range(len(points)):
        least = min(least, (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2)
    return math.sqrt(least)


def _nearest_clear(points: np.ndarray, goal: np.ndarray, position: np.ndarray, needed: float) -> np.ndarray:
    """On the aircraft's side: level with the goal, under it, or on the line between. Failing those, the aircraft's."""
    back = position - goal
    angles = math.atan2(back[1], back[0]) + np.arange(-5, 6) * math.pi / 8
    level = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    down = np.array([0.0, 0.0, -1.0])
    directions = np.vstack([level, (level[1::2] + down) / math.sqrt(2), down, back / (length(back) + 1e-9)])
    places = (goal + RINGS[:, None, None] * directions).reshape(-1, 3)
    costs = np.linalg.norm(places - goal, axis=1) + DETOUR_COST * np.linalg.norm(places - position, axis=1)
    return next(
        (place for place in places[np.argsort(costs)] if _clearance(points, *place.tolist()) >= needed), position
    )
