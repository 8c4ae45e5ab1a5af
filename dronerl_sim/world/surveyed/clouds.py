"""What a point cloud needs before it is solid: its strays dropped, and a voxel size that closes its surfaces."""

from __future__ import annotations

import itertools

import numpy as np
from scipy.spatial import KDTree

from dronerl_core.common.jit import jit
from dronerl_sim.world.surveyed.voxels import BRICK

BLOCK, LEAST_COMPANY = 2.0, 4  # m; a point is a stray if its block and the 26 about it hold fewer points than this
SIZES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5)  # m
MOST_BRICKS = 32_000_000
SAMPLE = 50_000  # points whose spacing is measured
KEY_BITS = 20  # for each axis of a block's number


def without_strays(points: np.ndarray, bulk: np.ndarray) -> np.ndarray:
    """Drops what is isolated, not a number, or farther from the bulk (its two corners) than the bulk is wide."""
    margin = max(float((bulk[1] - bulk[0]).max()), 100.0)
    inside = np.ones(points.shape[1], np.bool_)
    for row, low, high in zip(points, *bulk):
        inside &= (row > low - margin) & (row < high + margin)
    points = points if inside.all() else points.compress(inside, axis=1)
    keys = _block_keys(points)
    blocks, counts = np.unique(keys, return_counts=True)
    thin = blocks[counts < LEAST_COMPANY]
    company = np.zeros(len(thin), np.int64)
    for i, j, k in itertools.product((-1, 0, 1), repeat=3):
        wanted = thin + (((i << KEY_BITS) + j << KEY_BITS) + k)
        found = np.minimum(np.searchsorted(blocks, wanted), len(blocks) - 1)
        company += counts[found] * (blocks[found] == wanted)
    lonely = thin[company < LEAST_COMPANY]
    if not len(lonely):
        return points
    return points.compress(lonely[np.minimum(np.searchsorted(lonely, keys), len(lonely) - 1)] != keys, axis=1)


def voxel_grid(points: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, float]:
    """A corner and a size. A cloud that was thinned to the centres of voxels gets those same voxels back."""
    keys, share = _block_keys(points), points.shape[1] // SAMPLE | 1
    sample = points[:, np.flatnonzero(keys % share == keys[len(keys) // 2] % share)[: 4 * SAMPLE]].T  # whole blocks
    gaps = KDTree(sample, balanced_tree=False).query(sample[:: len(sample) // 5000 + 1], 2)[0][:, 1]
    spacing = float(np.median(gaps[gaps > 1e-4])) if (gaps > 1e-4).any() else 0.0
    least = float(np.prod(bounds[1] - bounds[0] + 1) / MOST_BRICKS) ** (1 / 3) / BRICK
    size = round(min(spacing, SIZES[-1]), 3)
    steps = (sample - bounds[0]) / max(size, 1e-3)
    if size < max(least, 0.8 * SIZES[0]) or np.abs(steps - steps.round()).max() > 0.05:
        size = max(next((size for size in SIZES if size >= max(spacing, least)), SIZES[-1]), least)
    return bounds[0] - size / 2, size


@jit
def _block_keys(points: np.ndarray) -> np.ndarray:
    keys = np.zeros(points.shape[1], np.int64)
    for axis in range(3):
        for n in range(points.shape[1]):
            keys[n] = (keys[n] << KEY_BITS) + int(points[axis, n] / BLOCK + 2 ** (KEY_BITS - 1))
    return keys
