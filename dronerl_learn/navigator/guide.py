"""The trainer's privileged sense of direction: which way the quickest level route to the goal sets off.

The policy never sees it. Progress is measured along it, so that backing out of a gap too narrow counts as progress.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.compiled import kernel
from dronerl_learn.navigator.curriculum import AREA
from dronerl_sim.geometry import World, from_box, from_capsule

CELL = 0.3  # m
SHAPE = (round((AREA[1] - AREA[0]) / CELL), round((AREA[3] - AREA[2]) / CELL))
TALL = 9.0  # m; anything shorter may be flown over or under, which a level route cannot judge
LOOK_AHEAD = 1.8  # m
IGNORED = 0.1  # rad of detour, which the grid alone can cause
UNREACHED = 1e6


@kernel
def slowness_of(world: World, tight: float, roomy: float) -> np.ndarray:
    """The cost of a metre in each cell: 1 from `roomy` m off a tall obstacle, and prohibitive within `tight`."""
    slowness = np.ones(SHAPE, np.float32)
    solids = np.concatenate((world.capsules, world.boxes))
    for index in range(len(solids)):
        solid, is_box = solids[index], index >= len(world.capsules)
        upright = is_box or (solid[0] == solid[3] and solid[1] == solid[4])
        if not upright or (2 * solid[5] if is_box else solid[5] - solid[2]) < TALL:
            continue
        reach = int((roomy + (math.hypot(solid[3], solid[4]) if is_box else solid[6])) / CELL) + 1
        middle_i, middle_j = _cell(solid[0], solid[1])
        for i in range(max(middle_i - reach, 0), min(middle_i + reach + 1, SHAPE[0])):
            for j in range(max(middle_j - reach, 0), min(middle_j + reach + 1, SHAPE[1])):
                x, y = AREA[0] + i * CELL, AREA[2] + j * CELL
                away = (from_box(solid, x, y, 3.0) if is_box else from_capsule(solid, x, y, 3.0))[0]
                squeeze = max(roomy - away, 0.0) / (roomy - tight)
                slowness[i, j] = max(slowness[i, j], 1 + 1.5 * squeeze**2 + 60 * min(max(squeeze - 1, 0.0), 0.5))
    return slowness


@kernel
def costs_to(goal: np.ndarray, slowness: np.ndarray) -> np.ndarray:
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


@kernel
def detour(costs: np.ndarray, position: np.ndarray, goal: np.ndarray) -> float:
    """How far the quickest route sets off to the left of the straight line, in radians."""
    ahead_x, ahead_y = goal[0] - position[0], goal[1] - position[1]
    if math.hypot(ahead_x, ahead_y) < LOOK_AHEAD + 0.5:
        return 0.0
    x, y = position[0], position[1]
    for _ in range(round(LOOK_AHEAD / CELL)):
        i, j = _cell(x, y)
        down_x, down_y = costs[i - 1, j] - costs[i + 1, j], costs[i, j - 1] - costs[i, j + 1]
        steepness = math.hypot(down_x, down_y) + 1e-9
        x, y = x + CELL * down_x / steepness, y + CELL * down_y / steepness
    x, y = x - position[0], y - position[1]
    angle = math.atan2(ahead_x * y - ahead_y * x, ahead_x * x + ahead_y * y)
    return math.copysign(min(2 * max(abs(angle) - IGNORED, 0.0), abs(angle)), angle)


@kernel
def _cell(x: float, y: float) -> tuple[int, int]:
    """The nearest whose neighbours all hold a cost."""
    i, j = round((x - AREA[0]) / CELL), round((y - AREA[2]) / CELL)
    return min(max(i, 2), SHAPE[0] - 3), min(max(j, 2), SHAPE[1] - 3)
