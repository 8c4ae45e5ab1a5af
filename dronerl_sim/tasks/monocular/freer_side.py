"""Which way to dodge in a real picture, derived from the depth that was measured with it."""

from __future__ import annotations

import numpy as np

LEFT, NEITHER, RIGHT = 1, 0, -1  # the sign of a speed to the left
NEAR = 5.0  # m
STANDING_OUT = 0.7  # of its row's background; the ground is near too, but is as near all along a row
LEAST_SHARE = 0.01  # of the measured pixels, for an obstacle
ONE_SIDED = 4  # times as many of its pixels in one half of the picture as in the other


def freer_side(metres: np.ndarray) -> int:
    """The half away from a near obstacle, or `NEITHER` if there is none or both halves have one. Unknown depth is 0."""
    known = metres > 0
    backgrounds = np.array([np.percentile(row[row > 0], 90) if row.any() else 0.0 for row in metres])
    obstacle = known & (metres < np.minimum(NEAR, STANDING_OUT * backgrounds[:, None]))
    half = metres.shape[1] // 2
    left, right = int(obstacle[:, :half].sum()), int(obstacle[:, -half:].sum())
    if max(left, right) <= max(LEAST_SHARE * known.sum(), ONE_SIDED * min(left, right)):
        return NEITHER
    return RIGHT if left > right else LEFT
