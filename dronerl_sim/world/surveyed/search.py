"""The shortest path for a sphere through a scan or a mesh, in three dimensions and with no height band."""

from __future__ import annotations

import math
from typing import Protocol

import numpy as np

from dronerl_sim.world.grid_search import BLOCKED, SPATIAL_MOVES, cheapest_path
from dronerl_sim.world.shortest_path import path_length

ASIDES = (4.0, 12.0, 40.0)  # m from the straight line, sideways, up and down, that are searched in turn
CELL = 0.2  # m, unless that makes too many
MOST_CELLS = 6_000_000
SWEEPS = 150


class Space(Protocol):
    def within(self, points: np.ndarray, distance: float) -> np.ndarray: ...

    def nearest_surfaces(self, points: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]: ...


def search_path(
    space: Space,
    start: np.ndarray,
    goal: np.ndarray,
    radius: float,
    heights: tuple[float, float],
    asides: tuple[float, ...] = ASIDES,
) -> np.ndarray | None:
    """Points from start to goal, or None. No path needs to go below or above `heights`."""
    if space.within(np.array([start, goal]), radius).any():
        return None
    paths = []
    for aside in asides:
        path = grid_path(space, start, goal, radius, aside, heights)
        if path is not None:
            paths.append(_pulled_taut(space, path, radius))
            # Any path that leaves the searched box is at least as long as two straight legs by way of its side.
            if path_length(paths[-1]) <= 1.05 * math.hypot(math.dist(start, goal), 2 * aside):
                break
    return min(paths, key=path_length, default=None)


def grid_path(
    space: Space,
    start: np.ndarray,
    goal: np.ndarray,
    radius: float,
    aside: float,
    heights: tuple[float, float],
    finest: float = CELL,
) -> np.ndarray | None:
    """On a level grid that is turned to the route, with a node at the start."""
    distance, bearing = math.hypot(*(goal - start)[:2]), math.atan2(*(goal - start)[1::-1])
    (lower, upper) = sorted((start[2], goal[2]))
    bottom, top = min(max(lower - aside, heights[0]), lower), max(min(upper + aside, heights[1]), upper)
    low, high = np.array([-aside, -aside, bottom - start[2]]), np.array([distance + aside, aside, top - start[2]])
    cell = max(finest, (np.prod(high - low) / MOST_CELLS) ** (1 / 3))
    cos, sin = math.cos(bearing), math.sin(bearing)
    axes = cell * np.array([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0]])
    first = np.ceil(-low / cell).astype(int)
    last = first + np.round(np.array([distance, 0.0, goal[2] - start[2]]) / cell).astype(int)
    cost = np.ones(first + np.ceil(high / cell).astype(int) + 1, np.float32)
    origin = start - first @ axes
    section = origin + np.indices((1, *cost.shape[1:])).reshape(3, -1).T @ axes
    keep_off = max(radius, 0.87 * cell)  # Half a diagonal, so that no move passes through a thin wall.
    for index, layer in enumerate(cost):
        layer[space.within(section + index * axes[0], keep_off).reshape(layer.shape)] = BLOCKED
    cost[tuple(last)] = 1.0
    cells = cheapest_path(cost, tuple(first.tolist()), tuple(last.tolist()), SPATIAL_MOVES)
    return np.vstack([start, origin + cells[1:-1] @ axes, goal]) if len(cells) else None


def _pulled_taut(space: Space, path: np.ndarray, radius: float) -> np.ndarray:
    """Odd and even points in turn move toward the middle of their neighbours, and back out of what they entered."""
    slack = np.zeros(len(path))
    for sweep in range(2 * SWEEPS if len(path) > 3 else 0):
        moving = np.arange(1 + sweep % 2, len(path) - 1, 2)
        pull = (path[moving - 1] + path[moving + 1]) / 2 - path[moving]
        path[moving] += np.where(slack[moving] > 0.02, 1.9, 1.0)[:, None] * pull
        distances, outward = space.nearest_surfaces(path[moving], radius + 0.05)
        slack[moving] = distances - radius
        path[moving] += np.maximum(-slack[moving], 0.0)[:, None] * outward
    return path
