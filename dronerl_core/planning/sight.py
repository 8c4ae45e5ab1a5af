"""Which way the policy and the guard would let the aircraft set off, by what this frame's perception holds."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.jit import jit, writeable
from dronerl_core.common.messages import Perception
from dronerl_core.common.vectors import Vector, vector_of
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.free_space import KnownSpace, is_free, known_space
from dronerl_core.policy.observation import free_run
from dronerl_core.safety.guard.stopping import OVERHANG_VERTICAL

CLEARANCE = 0.2  # m beside the airframe, on a clear line
RESERVE = 0.05  # m of seen space to keep in hand while climbing or sinking
CHECKED = 2.5  # m ahead
STOPPED = 0.4  # m/s


class Sight:
    def __init__(self, settings: Settings) -> None:
        self._radius = settings.airframe.radius
        self._guarded = settings.guarded

    def first_clear(self, perception: Perception, offsets: np.ndarray) -> tuple[int, float]:
        """The first of these that can be flown straight to, or the one with the longest free run; and that run."""
        obstacles, centre = writeable(perception.obstacles), perception.body.position
        return _first_clear(np.ascontiguousarray(offsets), obstacles, vector_of(centre), self._radius + CLEARANCE)

    def visible_rise(self, perception: Perception, offset: np.ndarray) -> float:
        """As much of the offset's height as has been seen along. The guard would stop the aircraft dead for more."""
        x, y, z = offset.tolist()
        body, level = perception.body, math.hypot(x, y)
        is_stopped = length(body.velocity) < STOPPED
        if not self._guarded or level < 0.5 or (abs(z) < 0.1 * level and not is_stopped):
            return z
        known = known_space(perception.free)
        way = x / level, y / level, min(max(z / level, -1.0), 1.0)
        # Stopped before a way whose top it cannot see, it gets on by sinking a little; and the reverse.
        may_yield = is_stopped and way[0] * math.cos(body.yaw) + way[1] * math.sin(body.yaw) > 0.85
        edge = max(self._radius - OVERHANG_VERTICAL, 0.0)
        return level * _slope_in_view(known, vector_of(body.position), way, edge, min(level, CHECKED), may_yield)


@jit
def _slope_in_view(known: KnownSpace, start: Vector, way: Vector, edge: float, reach: float, may_yield: bool) -> float:
    """The nearest to `way`'s that keeps `edge` above and below in seen space. The level part of `way` is a unit."""
    wanted, best, least = way[2], 0.0, 1e9
    for choice in range(13 if may_yield else 9):
        slope = wanted * (8 - choice) / 8 if choice <= 8 else (-0.25, 0.25, -0.5, 0.5)[choice - 9]
        cost = 0.01 * choice if choice <= 8 else 0.5
        for step in range(6):
            along = 0.5 + (reach - 0.5) * (step / 5) ** 1.5
            x, y, z = start[0] + way[0] * along, start[1] + way[1] * along, start[2] + slope * along
            for side in (1.0, -1.0):
                spare = RESERVE * (side * slope > 0)
                cost += (1.0 + abs(slope)) * (not is_free(x, y, z + side * (edge + spare), known))
        if cost < least:
            best, least = slope, cost
        if least < 0.5:
            break
    return best


@jit
def _first_clear(offsets: np.ndarray, obstacles: np.ndarray, centre: Vector, radius: float) -> tuple[int, float]:
    points = np.empty((4, len(obstacles)), np.float32)
    for i in range(len(obstacles)):
        x, y, z = obstacles[i, 0] - centre[0], obstacles[i, 1] - centre[1], obstacles[i, 2] - centre[2]
        points[0, i], points[1, i], points[2, i], points[3, i] = x, y, z, x * x + y * y + z * z
    best, longest = 0, -1.0
    for i in range(len(offsets)):
        away = math.sqrt(offsets[i, 0] ** 2 + offsets[i, 1] ** 2 + offsets[i, 2] ** 2) + 1e-9
        run = free_run(points, len(obstacles), offsets[i, 0] / away, offsets[i, 1] / away, offsets[i, 2] / away, radius)
        if run >= away:
            return i, run
        if run > longest:
            best, longest = i, run
    return best, longest
