"""Places along a route, which is an array of corners."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit


@jit
def lengths_to(corners: np.ndarray) -> np.ndarray:
    """From the first corner to each."""
    lengths = np.zeros(len(corners))
    for i in range(1, len(corners)):
        dx, dy, dz = (
            corners[i, 0] - corners[i - 1, 0],
            corners[i, 1] - corners[i - 1, 1],
            corners[i, 2] - corners[i - 1, 2],
        )
        lengths[i] = lengths[i - 1] + math.sqrt(dx * dx + dy * dy + dz * dz)
    return lengths


def points_along(corners: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """A distance past the end gives the end."""
    lengths = lengths_to(corners)
    return np.column_stack([np.interp(distances, lengths, axis) for axis in corners.T])  # in the kernels' row order


@jit
def progress_along(corners: np.ndarray, x: float, y: float, z: float, within: float) -> float:
    """How far along the route its nearest place to a point lies, of the segments that begin `within` its start."""
    lengths, least, progress = lengths_to(corners), 1e18, 0.0
    for i in range(len(corners) - 1):
        if lengths[i] > within:
            break
        px, py, pz = x - corners[i, 0], y - corners[i, 1], z - corners[i, 2]
        ex, ey, ez = (
            corners[i + 1, 0] - corners[i, 0],
            corners[i + 1, 1] - corners[i, 1],
            corners[i + 1, 2] - corners[i, 2],
        )
        span = lengths[i + 1] - lengths[i]
        share = min(max((px * ex + py * ey + pz * ez) / (span * span + 1e-12), 0.0), 1.0)
        away = (px - share * ex) ** 2 + (py - share * ey) ** 2 + (pz - share * ez) ** 2
        if away < least:
            least, progress = away, lengths[i] + share * span
    return progress
