"""The wayfinder's teacher, which knows the true world: what each bearing would cost, and how steeply to climb."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.safety.guard.guard import safety_margin
from dronerl_learn.navigator.curriculum import AREA, Episode
from dronerl_learn.navigator.wayfinder import CHORD, WAYS
from dronerl_sim.world.geometry import World, from_box, from_capsule, ground_height

ADVICE = len(WAYS) + 1  # a regret for each way, then the slope
CELL = 0.3  # m
SHAPE = (round((AREA[1] - AREA[0]) / CELL), round((AREA[3] - AREA[2]) / CELL))
UNREACHED = 1e6
CROWDED, BLOCKED = 0.5, 10.0  # what a metre costs extra, at the tightest room allowed and inside it
CLIMB_FROM, STEEPEST = 9.0, 0.6  # m before a barrier; a slope that the camera still sees
LOWEST, HIGHEST = 0.8, 6.5  # m of ground clearance under a barrier, and of height over one


class PrivilegedTeacher:
    """To one goal."""

    def __init__(self, episode: Episode, position: np.ndarray, goal: np.ndarray) -> None:
        radius, clearance, delay, lag = episode.vehicle[:4].tolist()
        tight = radius + safety_margin(delay, lag) + 0.04
        self._radius, self._roomy = radius, max(radius + clearance + 0.1, tight + 0.2)
        self._goal, self._barriers, world = goal, episode.barriers, episode.world
        height = sum(z - ground_height(world, x, y) for x, y, z in (position, goal)) / 2
        self._slowness = _slowness(world, len(self._barriers), height, tight, self._roomy)
        self._costs = _costs_to(goal, self._slowness)

    def advise(self, position: np.ndarray, speed: float, advice: np.ndarray) -> None:
        _regrets(self._costs, self._slowness, position, self._goal, CHORD[0] + CHORD[1] * speed, advice)
        advice[-1] = _slope(self._barriers, position, self._goal, self._radius, self._roomy)


@jit
def _slowness(world: World, barriers: int, height: float, tight: float, roomy: float) -> np.ndarray:
    """The cost of a level metre in each cell, leaving out branches and barriers, which are passed over or under."""
    slowness = np.ones(SHAPE, np.float32)
    solids = np.concatenate((world.capsules, world.boxes[barriers:]))
    for index in range(len(solids)):
        solid, is_box = solids[index], index >= len(world.capsules)
        x, y, rise = solid[0], solid[1], solid[5] - solid[2]
        if not is_box and (solid[0] != solid[3] or solid[1] != solid[4]):
            if rise < 1.0:
                continue
            share = (ground_height(world, x, y) + height - solid[2]) / rise
            x, y = x + share * (solid[3] - x), y + share * (solid[4] - y)
        z = ground_height(world, x, y) + height
        reach = int((roomy + (math.hypot(solid[3], solid[4]) if is_box else solid[6])) / CELL) + 1
        middle_i, middle_j = _cell(x, y)
        for i in range(max(middle_i - reach, 0), min(middle_i + reach + 1, SHAPE[0])):
            for j in range(max(middle_j - reach, 0), min(middle_j + reach + 1, SHAPE[1])):
                x, y = AREA[0] + i * CELL, AREA[2] + j * CELL
                away = (from_box(solid, x, y, z) if is_box else from_capsule(solid, x, y, z))[0]
                squeeze = max(roomy - away, 0.0) / (roomy - tight)
                extra = CROWDED * min(squeeze, 1.0) ** 2 + BLOCKED * min(max(squeeze - 1, 0.0) * 4, 1.0)
                slowness[i, j] = max(slowness[i, j], 1 + extra)
    return slowness


@jit
def _costs_to(goal: np.ndarray, slowness: np.ndarray) -> np.ndarray:
    """From every cell to the goal, by fast sweeping: unlike a grid search, it favours no direction."""
    costs = np.full(SHAPE, UNREACHED, np.float32)
    costs[_cell(goal[0], goal[1])] = 0.0
    for sweep in range(8):
        for row in range(1, SHAPE[0] - 1):
            i = row if sweep % 2 else SHAPE[0] - 1 - row
            for column in range(1, SHAPE[1] - 1):
                j = column if sweep // 2 % 2 else SHAPE[1] - 1 - column
                a, b = min(costs[i - 1, j], costs[i + 1, j]), min(costs[i, j - 1], costs[i, j + 1])
                step = slowness[i, j] * CELL
                if min(a, b) + 0.7 * step < costs[i, j]:
                    gap = abs(a - b)
                    cost = min(a, b) + step if gap >= step else (a + b + math.sqrt(2 * step * step - gap * gap)) / 2
                    costs[i, j] = min(costs[i, j], cost)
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
    """Beyond the straight line's, to clear the next barrier on the nearer side that has room."""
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
    i, j = int(u), int(v)
    u, v = u - i, v - j
    return (grid[i, j] * (1 - v) + grid[i, j + 1] * v) * (1 - u) + (
        grid[i + 1, j] * (1 - v) + grid[i + 1, j + 1] * v
    ) * u
