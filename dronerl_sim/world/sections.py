"""Level sections of a world of primitives, for a teacher that plans in the plane."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_sim.world.geometry import Solids, from_box, from_capsule, ground_height


@jit
def distance_map(
    world: Solids,
    skipped_boxes: int,
    height: float,
    corner: tuple[float, float],
    cell: float,
    shape: tuple[int, int],
    reach: float,
) -> np.ndarray:
    """The distance to the nearest obstacle, up to `reach`, at `corner + cell * (i, j)` and `height` above the ground.

    Branches, which are passed over or under, are left out, and so are the first `skipped_boxes` boxes.
    """
    distances = np.full(shape, reach)
    solids = np.concatenate((world.capsules, world.boxes[skipped_boxes:]))
    for index in range(len(solids)):
        solid, is_box = solids[index], index >= len(world.capsules)
        x, y, rise = solid[0], solid[1], solid[5] - solid[2]
        if not is_box and (solid[0] != solid[3] or solid[1] != solid[4]):
            if rise < 1.0:
                continue
            share = (ground_height(world, x, y) + height - solid[2]) / rise
            x, y = x + share * (solid[3] - x), y + share * (solid[4] - y)
        z = ground_height(world, x, y) + height
        cells = int((reach + (math.hypot(solid[3], solid[4]) if is_box else solid[6])) / cell) + 1
        middle_i, middle_j = round((x - corner[0]) / cell), round((y - corner[1]) / cell)
        for i in range(max(middle_i - cells, 0), min(middle_i + cells + 1, shape[0])):
            for j in range(max(middle_j - cells, 0), min(middle_j + cells + 1, shape[1])):
                x, y = corner[0] + i * cell, corner[1] + j * cell
                away = (from_box(solid, x, y, z) if is_box else from_capsule(solid, x, y, z))[0]
                distances[i, j] = min(distances[i, j], away)
    return distances
