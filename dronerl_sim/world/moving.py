"""Movers, and the world that they make together with a still one. They pass through everything and never give way."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_sim.world import geometry, raycast
from dronerl_sim.world.geometry import ENDLESS, Solids
from dronerl_sim.world.interface import Nearest, Point, World

ROUND, BOX = 0.0, 1.0  # A round mover is an upright capsule, or a sphere if it is no taller than it is wide.
VELOCITY_STEP = 0.01  # s


class Movers(ABC):
    """Takes a time, and gives where each mover is. Rows of `shapes` are half length, width and height, yaw and kind."""

    shapes: np.ndarray
    wait = 0.0  # s for which the aircraft hovers among them before it is given its goal

    @abstractmethod
    def centres(self, time: float) -> np.ndarray: ...

    def follow(self, time: float, position: np.ndarray, yaw: float) -> None:  # noqa: B027 (most take no notice)
        """Told the aircraft's place after each step, for a mover that is aimed at it."""

    def velocities(self, time: float) -> np.ndarray:
        return (self.centres(time) - self.centres(time - VELOCITY_STEP)) / VELOCITY_STEP

    def solids(self, time: float) -> Solids:
        return _solids(self.centres(time), self.shapes)

    def clearance_along(self, start: np.ndarray, end: np.ndarray, began: float, ended: float) -> float:
        """The least distance from any of them to a point that goes from `start` to `end` in that time."""
        return _clearance(self.centres(began), self.centres(ended), self.shapes, start, end)


class KeyframedMovers(Movers):
    """Each has its own rows of t, x, y, z, which it plays forward and back for ever."""

    def __init__(self, paths: list[np.ndarray], shapes: np.ndarray) -> None:
        self.shapes, self._keyframes = shapes, np.concatenate(paths)
        self._ends = np.cumsum([0, *map(len, paths)])

    def centres(self, time: float) -> np.ndarray:
        return _played(self._keyframes, self._ends, time)


class MovingWorld(World):
    """A still world with movers in it. Its ground, bounds and paths are the still one's."""

    def __init__(self, still: World, movers: Movers) -> None:
        self._still, self._movers = still, movers
        self.coordinates, self.summary, self.ceiling = still.coordinates, still.summary, still.ceiling

    def render_depth(
        self,
        position: np.ndarray,
        rotation: np.ndarray,
        intrinsics: np.ndarray,
        far: float,
        depth: np.ndarray,
        time: float = 0.0,
    ) -> None:
        self._still.render_depth(position, rotation, intrinsics, far, depth, time)
        raycast.draw_solids(self._movers.solids(time), position, rotation, intrinsics, far, 0.0, depth, None)

    def cast_rays(self, origin: np.ndarray, directions: np.ndarray, far: float, time: float = 0.0) -> np.ndarray:
        ranges = self._still.cast_rays(origin, directions, far, time)
        raycast.shorten_rays(self._movers.solids(time), origin, directions, far, ranges)
        return ranges

    def nearest_surface(self, point: Point, time: float = 0.0) -> Nearest:
        distance, *outward = geometry.nearest_obstacle(self._movers.solids(time), *map(float, point))
        still = self._still.nearest_surface(point, time)
        return Nearest(distance, np.array(outward)) if distance < still.distance else still

    def clearance_along(self, start: np.ndarray, end: np.ndarray, time: float = 0.0) -> float:
        return min(self._still.clearance_along(start, end, time), self._movers.clearance_along(start, end, time, time))

    def ground_height(self, x: float, y: float) -> float:
        return self._still.ground_height(x, y)

    def bounds(self) -> np.ndarray:
        return self._still.bounds()

    def shortest_path(self, start: np.ndarray, goal: np.ndarray, radius: float) -> np.ndarray | None:
        return self._still.shortest_path(start, goal, radius)


@jit
def _solid(centre: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """A row of `Solids.boxes` or of `Solids.capsules`."""
    x, y, z = centre
    if shape[4] == BOX:
        return np.array([x, y, z, shape[0], shape[1], shape[2], shape[3]])
    straight = max(shape[2] - shape[0], 0.0)
    return np.array([x, y, z - straight, x, y, z + straight, shape[0]])


@jit
def _solids(centres: np.ndarray, shapes: np.ndarray) -> Solids:
    rows, order = np.empty((len(shapes), 7)), np.argsort(centres[:, 0])
    for row, mover in enumerate(order):
        rows[row] = _solid(centres[mover], shapes[mover])
    is_box = shapes[order, 4] == BOX
    return Solids(rows[~is_box], rows[is_box], (0.0, 0.0), shapes[:, 0].max())


@jit
def _clearance(before: np.ndarray, after: np.ndarray, shapes: np.ndarray, start: np.ndarray, end: np.ndarray) -> float:
    """Each is held where it ends up, and the segment is moved instead."""
    least = ENDLESS
    for mover in range(len(shapes)):
        if math.hypot(after[mover, 0] - end[0], after[mover, 1] - end[1]) > least + 2 * shapes[mover, 0] + 2.0:
            continue
        solid, moved = _solid(after[mover], shapes[mover]), after[mover] - before[mover]
        way = end - start - moved * (np.abs(moved).max() < 2.0)  # Any more is a walker coming back in at the edge.
        steps = int(np.abs(way).sum() / 0.04) + 1
        for step in range(steps + 1):
            x, y, z = end[0] - way[0] * step / steps, end[1] - way[1] * step / steps, end[2] - way[2] * step / steps
            found = geometry.from_box(solid, x, y, z) if shapes[mover, 4] else geometry.from_capsule(solid, x, y, z)
            least = min(least, found[0])
    return least


@jit
def _played(keyframes: np.ndarray, ends: np.ndarray, time: float) -> np.ndarray:
    centres = np.empty((len(ends) - 1, 3))
    for mover in range(len(centres)):
        path = keyframes[ends[mover] : ends[mover + 1]]
        first, span = path[0, 0], max(path[-1, 0] - path[0, 0], 1e-9)
        at = first + span - abs(max(time - first, 0.0) % (2 * span) - span)
        later = min(np.searchsorted(path[:, 0], at), len(path) - 1)
        earlier = max(later - 1, 0)
        share = (at - path[earlier, 0]) / max(path[later, 0] - path[earlier, 0], 1e-9)
        for axis in range(1, 4):
            centres[mover, axis - 1] = path[earlier, axis] + share * (path[later, axis] - path[earlier, axis])
    return centres
