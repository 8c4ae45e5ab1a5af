"""A* on a dense grid, for the benchmark's shortest paths."""

from __future__ import annotations

import heapq
import itertools
import math

import numpy as np

from dronerl_core.common.jit import jit

BLOCKED = 1e6

# Knight's moves bring a level path's length within 3 % of the true one.
LEVEL_MOVES = np.array([(x, y, 0) for x, y in itertools.product(range(-2, 3), repeat=2) if math.gcd(x, y) == 1])
SPATIAL_MOVES = np.array([move for move in itertools.product((-1, 0, 1), repeat=3) if any(move)])


@jit
def cheapest_path(
    cost: np.ndarray, start: tuple[int, int, int], goal: tuple[int, int, int], moves: np.ndarray
) -> np.ndarray:
    """The cells from start to goal, or none. `cost` is per cell of length flown: 1 or more, or BLOCKED."""
    nx, ny, nz = cost.shape
    spent = np.full(cost.shape, 1e30, np.float32)
    came_by = np.full(cost.shape, -1, np.int8)
    settled = np.zeros(cost.shape, np.bool_)
    lengths = np.sqrt((moves**2).sum(axis=1))
    spent[start] = 0.0
    frontier = [(0.0, (start[0] * ny + start[1]) * nz + start[2])]
    while frontier and not settled[goal]:
        index = heapq.heappop(frontier)[1]
        x, y, z = index // (ny * nz), index // nz % ny, index % nz
        if settled[x, y, z]:
            continue
        settled[x, y, z] = True
        for move in range(len(moves)):
            i, j, k = x + moves[move, 0], y + moves[move, 1], z + moves[move, 2]
            if not (0 <= i < nx and 0 <= j < ny and 0 <= k < nz) or settled[i, j, k] or cost[i, j, k] >= BLOCKED:
                continue
            total = spent[x, y, z] + lengths[move] * cost[i, j, k]
            if total < spent[i, j, k]:
                spent[i, j, k], came_by[i, j, k] = total, move
                left = math.sqrt((i - goal[0]) ** 2 + (j - goal[1]) ** 2 + (k - goal[2]) ** 2)
                heapq.heappush(frontier, (total + left, (i * ny + j) * nz + k))
    if not settled[goal]:
        return np.empty((0, 3), np.int64)
    cells = [goal]
    while cells[-1] != start:
        x, y, z = cells[-1]
        back = moves[came_by[x, y, z]]
        cells.append((x - back[0], y - back[1], z - back[2]))
    return np.array(cells[::-1])
