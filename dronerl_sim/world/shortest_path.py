"""The shortest path for a sphere among primitives: a grid search picks the way, then the path is pulled taut."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_sim.world.geometry import Solids, around, from_box, from_capsule, ground_height, nearest_surface
from dronerl_sim.world.grid_search import BLOCKED, LEVEL_MOVES, SPATIAL_MOVES, cheapest_path

CEILING = 8.0  # m above the ground
LEVEL_CELL, SPATIAL_CELL = 0.12, 0.25  # m
MOST_CELLS = 20_000_000


def shortest_path(world: Solids, start: np.ndarray, goal: np.ndarray, radius: float) -> np.ndarray | None:
    """Points from start to goal, or None if the sphere cannot get through."""
    level = _is_level(world)
    for aside in (5.0, 20.0):  # The narrow strip is quick, and its answer stands unless the path runs along its edge.
        path = _search(world, start, goal, radius, aside, level)
        if path is not None and _widest_swing(path) < aside - 1.5:
            break
    return None if path is None else _pull_taut(world, path, radius)


def path_length(path: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def _is_level(world: Solids) -> bool:
    """Is it the same at every height that may be flown?"""
    capsules, boxes = world.capsules, world.boxes
    upright = (capsules[:, :2] == capsules[:, 3:5]).all() and (capsules[:, 5] - capsules[:, 2] > 100).all()
    tall = ((boxes[:, 2] - boxes[:, 5] <= 0) & (boxes[:, 2] + boxes[:, 5] >= CEILING)).all()
    return bool(upright and tall and world.slope == (0.0, 0.0))


def _widest_swing(path: np.ndarray) -> float:
    ahead, offsets = path[-1] - path[0], path - path[0]
    return float(np.abs(offsets[:, 0] * ahead[1] - offsets[:, 1] * ahead[0]).max() / max(math.hypot(*ahead[:2]), 1e-9))


def _search(
    world: Solids, start: np.ndarray, goal: np.ndarray, radius: float, aside: float, level: bool
) -> np.ndarray | None:
    """On a grid whose first axis runs from the start to the goal, so that its metric is exact along the route."""
    distance = math.hypot(*(goal - start)[:2])
    above_or_below = 0.0 if level else min(aside, CEILING) - 1
    cell = LEVEL_CELL if level else SPATIAL_CELL
    while (distance + 2 * aside) * 2 * aside * max(2 * above_or_below, cell) / cell**3 > MOST_CELLS:
        cell *= 1.2
    steps, side, half_height = max(round(distance / cell), 1), round(aside / cell), round(above_or_below / cell)
    ahead = (goal - start) / steps if distance > cell else np.array([cell, 0.0, goal[2] - start[2]])
    axes = np.array([ahead, np.array([-ahead[1], ahead[0], 0.0]) * cell / math.hypot(*ahead[:2]), [0.0, 0.0, cell]])
    first = (side // 2, side, half_height)
    origin = start - np.array(first) @ axes
    cost = np.ones((steps + side + 1, 2 * side + 1, 2 * half_height + 1), np.float32)
    _block(cost, world, origin, axes, np.linalg.inv(axes), radius)
    cells = cheapest_path(cost, first, (first[0] + steps, side, half_height), LEVEL_MOVES if level else SPATIAL_MOVES)
    if not len(cells):
        return None
    path = origin + cells @ axes
    path[-1] = goal
    return path


@jit
def _block(
    cost: np.ndarray, world: Solids, origin: np.ndarray, axes: np.ndarray, inverse: np.ndarray, radius: float
) -> None:
    nx, ny, nz = cost.shape
    solids = np.concatenate((world.capsules, world.boxes))
    for index in range(len(solids)):
        solid, is_box = solids[index], index >= len(world.capsules)
        reach = radius + (math.hypot(solid[3], solid[4]) if is_box else solid[6])
        low, high = np.empty(2), np.empty(2)
        for axis in range(2):
            a = (solid[0] - origin[0]) * inverse[0, axis] + (solid[1] - origin[1]) * inverse[1, axis]
            b = a if is_box else (solid[3] - origin[0]) * inverse[0, axis] + (solid[4] - origin[1]) * inverse[1, axis]
            cells = reach * math.hypot(inverse[0, axis], inverse[1, axis])
            low[axis], high[axis] = min(a, b) - cells, max(a, b) + cells
        for i in range(max(int(low[0]), 0), min(int(high[0]) + 2, nx)):
            for j in range(max(int(low[1]), 0), min(int(high[1]) + 2, ny)):
                x, y = origin[0] + i * axes[0, 0] + j * axes[1, 0], origin[1] + i * axes[0, 1] + j * axes[1, 1]
                k = 0
                while k < nz:
                    z = origin[2] + i * axes[0, 2] + k * axes[2, 2]
                    clearance = (from_box(solid, x, y, z) if is_box else from_capsule(solid, x, y, z))[0] - radius
                    if clearance < 0:
                        cost[i, j, k] = BLOCKED
                    k += max(int(clearance / axes[2, 2]), 1)
    for i in range(nx if nz > 1 else 0):
        for j in range(ny):
            x, y = origin[0] + i * axes[0, 0] + j * axes[1, 0], origin[1] + i * axes[0, 1] + j * axes[1, 1]
            for k in range(nz):
                if not radius < origin[2] + i * axes[0, 2] + k * axes[2, 2] - ground_height(world, x, y) < CEILING:
                    cost[i, j, k] = BLOCKED


@jit
def _pull_taut(world: Solids, path: np.ndarray, radius: float) -> np.ndarray:
    """Over-relaxes each point toward the middle of its neighbours, then pushes it back out of what it entered."""
    path = path.copy()
    nearby = [around(world, point[0], point[1], 4.0) for point in path]
    slack = np.zeros(len(path))  # how far each point may still move before it must be checked again
    for _ in range(400):
        for i in range(1, len(path) - 1):
            moved = 0.0
            for axis in range(3):
                shift = (1.9 if slack[i] > 0.02 else 1.0) * (
                    (path[i - 1, axis] + path[i + 1, axis]) / 2 - path[i, axis]
                )
                path[i, axis] += shift
                moved += abs(shift)
            slack[i] -= moved
            if slack[i] <= 0.0:
                clearance, nx, ny, nz = nearest_surface(nearby[i], path[i, 0], path[i, 1], path[i, 2])
                slack[i] = clearance - radius
                if clearance < radius:
                    path[i, 0] += (radius - clearance) * nx
                    path[i, 1] += (radius - clearance) * ny
                    path[i, 2] += (radius - clearance) * nz
    return path
