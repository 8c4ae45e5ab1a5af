"""The obstacle memory: a bounded cloud of points, dense near the aircraft and sparse far away.

What the camera sees now replaces what was remembered there. What it cannot see, beside, behind or hidden, is kept.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import UNKNOWN_MM, Intrinsics, Pose

CAPACITY = 6000
SIGHT = 15.0  # m; stereo error past this is over a metre
RANGE = 22.0  # m; points farther from the aircraft are forgotten
FINEST_VOXEL = 0.1  # m; doubles at 2.5, 5 and 10 m
_SLOTS = 16384

NO_POINTS = np.empty((0, 4), np.float32)  # the memory before the first view


def pack_pose(pose: Pose) -> np.ndarray:
    """Twelve numbers for the kernels: the position, then the rotation row by row."""
    packed = np.empty(12, np.float32)
    packed[:3], packed[3:] = pose.position, pose.rotation.ravel()
    return packed


def pack_intrinsics(intrinsics: Intrinsics) -> np.ndarray:
    return np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy], np.float32)


@jit
def project(x: float, y: float, z: float, pose: np.ndarray, intrinsics: np.ndarray) -> tuple[float, int, int]:
    """A point's depth, row and column in a view. Row and column are -1 or less if it is behind, above or left of it."""
    dx, dy, dz = x - pose[0], y - pose[1], z - pose[2]
    ahead = pose[3] * dx + pose[6] * dy + pose[9] * dz
    if ahead < 0.05:
        return ahead, -1, -1
    left = pose[4] * dx + pose[7] * dy + pose[10] * dz
    up = pose[5] * dx + pose[8] * dy + pose[11] * dz
    return (
        ahead,
        int(intrinsics[3] - intrinsics[1] * up / ahead + 1.5) - 1,
        int(intrinsics[2] - intrinsics[0] * left / ahead + 1.5) - 1,
    )


@jit
def _depth_error(depth: float) -> float:
    """Three sigma of a ZED's, or near it."""
    return 0.05 + 0.012 * depth * depth


@jit
def remember(
    points: np.ndarray, depth: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray, centre: np.ndarray, radius: float
) -> np.ndarray:
    """The memory after one more view. A point is x, y, z and its depth error; the sphere given is the airframe."""
    rows, columns = depth.shape
    found = np.empty((len(points) + depth.size, 4), np.float32)
    count = 0
    for i in range(len(points)):
        x, y, z, error = points[i, 0], points[i, 1], points[i, 2], points[i, 3]
        ahead, row, column = project(x, y, z, pose, intrinsics)
        # At the rim of the view or of a hole, a thin obstacle may have just slipped from sight: trust only the inside.
        if 0 < row < rows - 1 and 0 < column < columns - 1 and ahead < depth[row, column] * 0.001 + error:
            beside = min(depth[row, column - 1], depth[row, column + 1], depth[row - 1, column], depth[row + 1, column])
            # Nor does a look from far off undo a close one, which may have seen a twig that it cannot.
            if min(beside, depth[row, column]) != UNKNOWN_MM and _depth_error(ahead) < 0.1 + 1.5 * error:
                continue
        away = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2
        if (0.6 * radius) ** 2 < away < RANGE**2:  # A point deep inside the airframe was never there.
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = x, y, z, error
            count += 1
    for row in range(rows):
        up = (intrinsics[3] - row) / intrinsics[1]
        for column in range(columns):
            millimetres = depth[row, column]
            if not UNKNOWN_MM < millimetres <= SIGHT * 1000:
                continue
            ahead, left = millimetres * 0.001, (intrinsics[2] - column) / intrinsics[0]
            for axis in range(3):
                towards = pose[3 + 3 * axis] + pose[4 + 3 * axis] * left + pose[5 + 3 * axis] * up
                found[count, axis] = pose[axis] + ahead * towards
            found[count, 3] = _depth_error(ahead)
            count += 1
    voxel = FINEST_VOXEL
    kept = _thin(found[:count], centre, voxel)
    while len(kept) > CAPACITY:  # Coarsen everything rather than lose a direction.
        voxel *= 1.5
        kept = _thin(found[:count], centre, voxel)
    return kept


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

    slots = np.full(_SLOTS, -1, np.int16)
    winners = np.empty(len(points), np.int32)
    count = 0
    for i in range(len(points)):
        slot = ((keys[i] * 2654435761) >> 18) & (_SLOTS - 1)
        while slots[slot] >= 0 and keys[winners[slots[slot]]] != keys[i]:
            slot = (slot + 1) & (_SLOTS - 1)
        if slots[slot] < 0:
            slots[slot], winners[count] = count, i
            count += 1
        elif away[i] < away[winners[slots[slot]]]:
            winners[slots[slot]] = i
    kept = np.empty((count, 4), np.float32)
    for i in range(count):
        for field in range(4):
            kept[i, field] = points[winners[i], field]
    return kept
