"""The wayfinder's teacher, which knows the true world: what each bearing would cost, and how steeply to climb."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.policy.observation import BEARINGS, RINGS
from dronerl_core.safety.guard.guard import safety_margin
from dronerl_sim.tasks.navigator.curriculum import Episode
from dronerl_sim.tasks.navigator.worlds import AREA
from dronerl_sim.world.sections import distance_map

WAYS = BEARINGS[: RINGS[0, 1]]  # the bearings judged: those of the first level ring
CHORD = (2.5, 0.7)  # m, and s at the speed cap: how far a bearing is followed to judge it
ADVICE = len(WAYS) + 1  # a regret for each way, then the slope
CELL = 0.3  # m
SHAPE = (round((AREA[1] - AREA[0]) / CELL), round((AREA[3] - AREA[2]) / CELL))
UNREACHED = 1e6
CROWDED, BLOCKED = 0.5, 10.0  # what a metre costs extra, at the least clearance allowed and inside it
CLIMB_FROM, STEEPEST = 9.0, 0.6  # m before a barrier; a slope that the camera still sees
LOWEST, HIGHEST = 0.8, 6.5  # m of ground clearance under a barrier, and of height over one


class PrivilegedTeacher:
    """Takes an episode and one goal, keeps the cost to it from everywhere, and gives advice at any position."""

    def __init__(self, episode: Episode, position: np.ndarray, goal: np.ndarray) -> None:
        radius, clearance, delay, lag = episode.vehicle[:4].tolist()
        tight = radius + safety_margin(delay, lag) + 0.04
        self._radius, self._ample = radius, max(radius + clearance + 0.1, tight + 0.2)
        self._goal, self._barriers, world = goal, episode.barriers, episode.world
        height = sum(z - world.ground_height(x, y) for x, y, z in (position, goal)) / 2
        # Branches and barriers are left out of the map, since they are passed over or under.
        distances = distance_map(world.solids, len(self._barriers), height, AREA[::2], CELL, SHAPE, self._ample)
        self._slowness = _slowness(distances, tight, self._ample)
        self._costs = _costs_to(goal, self._slowness)

    def advise(self, position: np.ndarray, speed: float, advice: np.ndarray) -> None:
        _regrets(self._costs, self._slowness, position, self._goal, CHORD[0] + CHORD[1] * speed, advice)
        advice[-1] = _slope(self._barriers, position, self._goal, self._radius, self._ample)


@jit
def _slowness(distances: np.ndarray, tight: float, ample: float) -> np.ndarray:
    """The cost of a level metre in each cell, from its distance to the nearest obstacle."""
    slowness = np.empty(SHAPE, np.float32)
    for i in range(SHAPE[0]):
        for j in range(SHAPE[1]):
            squeeze = (ample - distances[i, j]) / (ample - tight)
            slowness[i, j] = 1 + CROWDED * min(squeeze, 1.0) ** 2 + BLOCKED * min(max(squeeze - 1, 0.0) * 4, 1.0)
    return slowness


@jit
def _costs_to(goal: np.ndarray, slowness: np.ndarray) -> np.ndarray:
    """From every cell to the goal, by fast sweeping: unlike a grid search, it favours no direction."""
    costs = np.full(SHAPE, UNREACHED, np.float32)
    costs[_cell(goal[0], goal[1])] = 0.0
    cell, half = np.float32(CELL), np.float32(0.5)
    for sweep in range(8):
        # No cell of a diagonal waits for another's square root, which makes this five times quicker than going by rows.
        for diagonal in range(2, SHAPE[0] + SHAPE[1] - 3):
            for row in range(max(1, diagonal - SHAPE[1] + 2), min(diagonal, SHAPE[0] - 1)):
                i = np.uint32(row if sweep % 2 else SHAPE[0] - 1 - row)
                j = np.uint32(diagonal - row if sweep // 2 % 2 else SHAPE[1] - 1 - diagonal + row)
                a, b = min(costs[i - 1, j], costs[i + 1, j]), min(costs[i, j - 1], costs[i, j + 1])
                step = slowness[i, j] * cell
                gap = min(abs(a - b), step)
                costs[i, j] = min(costs[i, j], min(a, b) + half * (gap + np.sqrt((step + step) * step - gap * gap)))
    return costs


@jit
def _regrets(
    costs: np.ndarray, slowness: np.ndarray, position: np.ndarray, goal: np.ndarray, chord: float, regrets: np.ndarray
) -> None:
    """For each way, how much longer the journey gets for each metre flown along it: about 1 - cos in the open."""
    start_x, start_y = position[0], position[1]
    bearing = math.atan2(goal[1] - start_y, goal[0] - start_x)
    chord = min(chord, max(math.hypot(goal[0] - start_x, goal[1] - start_y), 0.5))
    steps = int(chord / CELL) + 1
    step, best = chord / steps, _at(costs, start_x, start_y)
    for way in range(len(WAYS)):
        dx, dy = step * math.cos(bearing + WAYS[way]), step * math.sin(bearing + WAYS[way])
        spent = wasted = total = 0.0
        for taken in range(1, steps + 1):
            spent += step * _at(slowness, start_x + dx * (taken - 0.5), start_y + dy * (taken - 0.5))
            wasted = max(wasted, spent + _at(costs, start_x + dx * taken, start_y + dy * taken) - best)
            total += min(wasted, 2 * step * taken + 1.5)  # It would stop short of a trunk, and not fly through it.
        regrets[way] = total / (step * steps * (steps + 1) / 2)


@jit
def _slope(barriers: np.ndarray, position: np.ndarray, goal: np.ndarray, radius: float, clearance: float) -> float:
    """Beyond the straight line's, to clear the next barrier on the nearer side that it fits through."""
    x, y, z = position[0], position[1], position[2]
    distance = max(math.hypot(goal[0] - x, goal[1] - y), 1e-6)
    ahead_x, ahead_y, straight = (goal[0] - x) / distance, (goal[1] - y) / distance, (goal[2] - z) / distance
    nearest, slope = CLIMB_FROM, straight
    for barrier in barriers:
        along_x, along_y = math.cos(barrier[6]), math.sin(barrier[6])
        squareness = along_x * ahead_x + along_y * ahead_y
        if abs(squareness) < 0.1:
            continue
        to_middle = ((barrier[0] - x) * along_x + (barrier[1] - y) * along_y) / squareness
        half = (barrier[3] + clearance) / abs(squareness)
        enters, leaves = to_middle - half, min(to_middle + half, distance)
        if leaves <= 0 or to_middle > distance or enters > nearest:
            continue
        over, under = barrier[2] + barrier[5] + clearance, barrier[2] - barrier[5] - clearance
        nearest, first, last = enters, max(enters, 1.5), max(leaves, 1.5)
        if under < radius + LOWEST or (over <= HIGHEST and z > barrier[2]):
            slope = max(straight, (over - z) / first, (over - z) / last)
        else:
            slope = min(straight, (under - z) / first, (under - z) / last)
    return min(max(slope - straight, -STEEPEST), STEEPEST)


@jit
def _cell(x: float, y: float) -> tuple[int, int]:
    """The nearest that holds a cost."""
    i, j = round((x - AREA[0]) / CELL), round((y - AREA[2]) / CELL)
    return min(max(i, 1), SHAPE[0] - 2), min(max(j, 1), SHAPE[1] - 2)


@jit
def _at(grid: np.ndarray, x: float, y: float) -> float:
    """Between cells. Off the grid, the value at its rim."""
    u = min(max((x - AREA[0]) / CELL, 1.0), SHAPE[0] - 2.01)
    v = min(max((y - AREA[2]) / CELL, 1.0), SHAPE[1] - 2.01)
    i, j, one = np.uint32(u), np.uint32(v), np.uint32(1)  # Unsigned, since then no index is tested for being negative.
    u, v = u - i, v - j
    low, high = grid[i, j], grid[i + one, j]
    low, high = low + v * (grid[i, j + one] - low), high + v * (grid[i + one, j + one] - high)
    return low + u * (high - low)
