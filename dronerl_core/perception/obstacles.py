"""The obstacle memory: a bounded cloud of points, dense near the aircraft and sparse far away.

What the camera measures again is replaced, and what it sees through several times is dropped. What it cannot see,
beside, behind or hidden, is kept.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import UNKNOWN_MM
from dronerl_core.perception.pinhole import project, unproject

CAPACITY = 6000
SIGHT = 15.0  # m; stereo error past this is over a metre
RANGE = 22.0  # m; points farther from the aircraft are forgotten
FINEST_VOXEL = 0.1  # m; doubles at 2.5, 5 and 10 m
MOST_MISSES = 5  # views; a stereo camera loses a thin branch in many of them
OWNER = 5  # the column
STEREO_NOISE = 0.004  # m of sigma for each m² of depth: a ZED's, or near it

NO_POINTS = np.empty((0, 6), np.float32)  # the memory before the first view


@jit
def depth_error(depth: float, noise: float = STEREO_NOISE) -> float:
    """Three sigma."""
    return 0.05 + 3 * noise * depth * depth


@jit
def remember(
    points: np.ndarray,
    surfaces: np.ndarray,
    free: np.ndarray,
    pose: np.ndarray,
    intrinsics: np.ndarray,
    centre: np.ndarray,
    radius: float,
    owners: np.ndarray | None = None,
    noise: float = STEREO_NOISE,
    sight: float = SIGHT,
) -> np.ndarray:
    """The memory after one more view, which gives for each cell a surface and how far it is free.

    A point is x, y, z, its depth error, how many views in a row have seen through it, and the track that its cell
    belonged to, by `owners`. The sphere is the airframe.
    """
    rows, columns = surfaces.shape
    found = np.empty((len(points) + surfaces.size, 6), np.float32)
    count = 0
    for i in range(len(points)):
        x, y, z, error, misses = points[i, 0], points[i, 1], points[i, 2], points[i, 3], points[i, 4]
        ahead, row, column = project(x, y, z, pose, intrinsics)
        # At the rim of the view or of a hole, a thin obstacle may have just slipped from sight: trust only the inside.
        if 0 < row < rows - 1 and 0 < column < columns - 1 and ahead < free[row, column] * 0.001 + error:
            beside = min(free[row, column - 1], free[row, column + 1], free[row - 1, column], free[row + 1, column])
            # Nor does a look from far off undo a close one, which may have seen a twig that it cannot.
            if min(beside, free[row, column]) != UNKNOWN_MM and depth_error(ahead, noise) < 0.1 + 1.5 * error:
                misses += 1
                if misses >= MOST_MISSES or _measured_again(surfaces, row, column, ahead, error + 0.1 * ahead):
                    continue
        away = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2
        if (0.6 * radius) ** 2 < away < RANGE**2:  # A point deep inside the airframe was never there.
            found[count, 0], found[count, 1], found[count, 2], found[count, 3], found[count, 4] = x, y, z, error, misses
            found[count, OWNER] = points[i, OWNER]
            count += 1
    for row in range(rows):
        for column in range(columns):
            millimetres = surfaces[row, column]
            if UNKNOWN_MM < millimetres <= sight * 1000:
                ahead = millimetres * 0.001
                found[count, 0], found[count, 1], found[count, 2] = unproject(ahead, row, column, pose, intrinsics)
                found[count, 3], found[count, 4] = depth_error(ahead, noise), 0.0
                found[count, OWNER] = 0 if owners is None else owners[row, column]
                count += 1
    voxel = FINEST_VOXEL
    kept = _thin(found[:count], centre, voxel)
    while len(kept) > CAPACITY:  # Coarsen everything rather than lose a direction.
        voxel *= 1.5
        kept = _thin(found[:count], centre, voxel)
    return kept


@jit
def without_owners(points: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Less what was remembered of these tracks before they proved to move."""
    kept = np.ones(len(points), np.bool_)
    for owner in owners:
        kept &= points[:, OWNER] != owner
    return points if kept.all() else points[kept]


@jit
def _measured_again(surfaces: np.ndarray, row: int, column: int, ahead: float, tolerance: float) -> bool:
    for down, right in ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0)):
        surface = surfaces[row + down, column + right]
        if surface != UNKNOWN_MM and abs(surface * 0.001 - ahead) < tolerance:
            return True
    return False


@jit
def hidden_by(points: np.ndarray, covers: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
    """Which points were made of something that proves to move with the camera. `covers` is its depth, or unknown."""
    rows, columns = covers.shape
    hidden = np.zeros(len(points), np.bool_)
    for point in range(len(points)):
        ahead, row, column = project(points[point, 0], points[point, 1], points[point, 2], pose, intrinsics)
        for i in range(max(row - 2, 0), min(row + 3, rows) if row >= 0 and column >= 0 else 0):
            for j in range(max(column - 2, 0), min(column + 3, columns)):
                hidden[point] |= covers[i, j] != UNKNOWN_MM and ahead < covers[i, j] * 0.001 + 0.5
    return hidden


@jit
def _thin(points: np.ndarray, centre: np.ndarray, finest: float) -> np.ndarray:
    """Of the points in each voxel, the one nearest the aircraft."""
    keys, away = np.empty(len(points), np.uint32), np.empty(len(points), np.float32)
    cx, cy, cz, per_metre = np.float32(centre[0]), np.float32(centre[1]), np.float32(centre[2]), np.float32(1 / finest)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        level, height = (x - cx) * (x - cx) + (y - cy) * (y - cy), (z - cz) * (z - cz)
        away[i] = level + height
        remote = level + np.float32(3) * height  # The ground is most of what is seen, and needs the least detail.
        doublings = np.int32(remote > 2.5**2) + np.int32(remote > 5.0**2) + np.int32(remote > 10.0**2)
        ix = (np.int32(math.floor(x * per_metre)) >> doublings) & 1023
        iy = (np.int32(math.floor(y * per_metre)) >> doublings) & 1023
        iz = (np.int32(math.floor(z * per_metre)) >> doublings) & 1023
        keys[i] = (doublings << 30) | (ix << 20) | (iy << 10) | iz

    last_slot = (2 << int(np.log2(1.5 * len(points) + 1))) - 1  # A hash table with room to spare.
    slots = np.full(last_slot + 1, -1, np.int32)
    winners = np.empty(len(points), np.int32)
    count = 0
    for i in range(len(points)):
        slot = ((keys[i] * 2654435761) >> 18) & last_slot
        while slots[slot] >= 0 and keys[winners[slots[slot]]] != keys[i]:
            slot = (slot + 1) & last_slot
        if slots[slot] < 0:
            slots[slot], winners[count] = count, i
            count += 1
        elif away[i] < away[winners[slots[slot]]]:
            winners[slots[slot]] = i
    kept = np.empty((count, 6), np.float32)
    for i in range(count):
        for field in range(6):
            kept[i, field] = points[winners[i], field]
    return kept
