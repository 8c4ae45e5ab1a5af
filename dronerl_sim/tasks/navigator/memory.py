"""Training's use of the onboard obstacle memory."""

from __future__ import annotations

import numpy as np

from dronerl_core.common.jit import strict_jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM
from dronerl_core.perception.confirmation import CONFIRMED, SurfaceConfirmer
from dronerl_core.perception.obstacles import NO_POINTS, SIGHT, STEREO_NOISE, remember
from dronerl_core.perception.unmeasured import free_depths


class TrainingMemory:
    """Takes each view's cells, and keeps the obstacle `points`.

    Where the camera gives false returns, surfaces are confirmed as on board. Elsewhere that is skipped, for speed.
    """

    def __init__(self, shape: tuple[int, int], radius: float, far: float, confirms: bool) -> None:
        self.points, self._radius, self._far = NO_POINTS, radius, far
        self._confirmer, self._hidden = SurfaceConfirmer(shape) if confirms else None, np.zeros(shape, bool)

    def add(self, cells: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray, centre: np.ndarray) -> None:
        free = cells
        if self._confirmer:
            verdicts = self._confirmer.verdicts(cells, pose, intrinsics)
            free = free_depths(cells, verdicts, self._hidden, pose, intrinsics, self._far)
            cells[verdicts != CONFIRMED] = UNKNOWN_MM
        # Every argument is given: Numba takes longer to fill in a default than this call takes to run.
        view = cells, free, pose, intrinsics
        self.points = remember(self.points, *view, centre, self._radius, None, STEREO_NOISE, SIGHT)


@strict_jit
def cells_of(metres: np.ndarray, near: float) -> np.ndarray:
    """`metres` has one pixel for each cell of a reduced depth frame."""
    cells = np.empty(metres.shape, np.uint16)
    for row in range(metres.shape[0]):
        for column in range(metres.shape[1]):
            depth = metres[row, column]
            cells[row, column] = UNKNOWN_MM if depth != depth else min(max(depth, near / 2) * 1000, FAR_MM)
    return cells
