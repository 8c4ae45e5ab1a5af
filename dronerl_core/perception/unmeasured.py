"""How far the cells that hold no depth are free: plain sky is, and a plain wall is not.

A wall stands on the ground and hides all that lies behind its foot. So an unmeasured cell is free as far as the
farthest thing measured beneath it on the same bearing, and no farther. Something unmeasured that hangs in the air with
a clear view beneath it cannot be told from sky.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM
from dronerl_core.perception.confirmation import CONFIRMED, DOUBTED
from dronerl_core.perception.pinhole import ray

# A plain wall gives no points to keep a margin from, so free space ends short of its foot: by a share, and metres.
SHORT_OF, FOOT_MARGIN = 0.94, 0.3


@jit
def free_depths(
    depth: np.ndarray, verdicts: np.ndarray, hidden: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray, far: float
) -> np.ndarray:
    """For each cell, in millimetres. Nothing is inferred of a cell that is `hidden`; `far` is the camera's range."""
    rows, columns = depth.shape
    free = np.full((rows, columns), UNKNOWN_MM, np.uint16)
    farthest = np.zeros(3 * columns)  # level distance, on bearings one cell apart
    level = max(math.hypot(pose[3], pose[6]), 1e-6)
    cos, sin = pose[3] / level, pose[6] / level
    upward = range(rows - 1, -1, -1) if pose[11] > 0 else range(0, rows, 1)  # The camera may be upside down.
    for row in upward:
        for column in range(columns):
            x, y, _ = ray(row, column, pose, intrinsics)
            ahead, left = x * cos + y * sin, y * cos - x * sin
            bearing = int(len(farthest) / 2 + intrinsics[0] * left / max(ahead, 0.05))
            on_a_bearing = ahead > 0.05 and 0 <= bearing < len(farthest)
            if verdicts[row, column] == CONFIRMED:
                free[row, column] = depth[row, column]
                if on_a_bearing:
                    metres = (
                        far if depth[row, column] == FAR_MM else depth[row, column] * 0.001 * SHORT_OF - FOOT_MARGIN
                    )
                    farthest[bearing] = max(farthest[bearing], metres * ahead)
            elif verdicts[row, column] == DOUBTED:  # Real or not, the way to it is free.
                free[row, column] = depth[row, column]
            elif on_a_bearing and not hidden[row, column]:
                free[row, column] = min(farthest[bearing] / ahead, far) * 1000
    return free
