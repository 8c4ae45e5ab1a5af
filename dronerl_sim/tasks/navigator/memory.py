"""Training's one use of the onboard obstacle memory."""

from __future__ import annotations

import numpy as np

from dronerl_core.common.jit import strict_jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM
from dronerl_core.perception.obstacles import NO_POINTS, remember

EMPTY_MEMORY = NO_POINTS


@strict_jit
def remember_view(
    memory: np.ndarray,
    metres: np.ndarray,
    near: float,
    pose: np.ndarray,
    intrinsics: np.ndarray,
    centre: np.ndarray,
    radius: float,
) -> np.ndarray:
    """The memory after one more view. `metres` has one pixel for each cell of a reduced depth frame."""
    cells = np.empty(metres.shape, np.uint16)
    for row in range(metres.shape[0]):
        for column in range(metres.shape[1]):
            depth = metres[row, column]
            cells[row, column] = UNKNOWN_MM if depth != depth else min(max(depth, near / 2) * 1000, FAR_MM)
    return remember(memory, cells, cells, pose, intrinsics, centre, radius)
