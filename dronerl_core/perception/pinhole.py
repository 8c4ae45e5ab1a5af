"""The pinhole camera in compiled code, which takes a pose and intrinsics as flat arrays."""

from __future__ import annotations

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import Intrinsics, Pose
from dronerl_core.common.vectors import Vector


def pack_pose(pose: Pose) -> np.ndarray:
    """Twelve numbers for compiled code: the position, then the rotation row by row."""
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
def ray(row: int, column: int, pose: np.ndarray, intrinsics: np.ndarray) -> Vector:
    """Where a cell looks, in the odometry frame, for each metre of depth."""
    left, up = (intrinsics[2] - column) / intrinsics[0], (intrinsics[3] - row) / intrinsics[1]
    return (
        pose[3] + pose[4] * left + pose[5] * up,
        pose[6] + pose[7] * left + pose[8] * up,
        pose[9] + pose[10] * left + pose[11] * up,
    )


@jit
def unproject(depth: float, row: int, column: int, pose: np.ndarray, intrinsics: np.ndarray) -> Vector:
    x, y, z = ray(row, column, pose, intrinsics)
    return pose[0] + depth * x, pose[1] + depth * y, pose[2] + depth * z
