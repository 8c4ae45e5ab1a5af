"""Angles, rotations and small vectors. Axes are forward, left, up; quaternions are x, y, z, w, as in ROS."""

from __future__ import annotations

import math

import numpy as np
from transforms3d.quaternions import mat2quat, quat2mat


def wrap(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


def rotation_of(quaternion: np.ndarray) -> np.ndarray:
    x, y, z, w = quaternion.tolist()
    return quat2mat((w, x, y, z))


def quaternion_of(rotation: np.ndarray) -> np.ndarray:
    return np.roll(mat2quat(rotation), -1)


def yaw_of(rotation: np.ndarray) -> float:
    return math.atan2(rotation[1, 0], rotation[0, 0])


def turned(vector: np.ndarray, yaw: float) -> np.ndarray:
    """The vector turned counter-clockwise about the vertical."""
    x, y, z = vector.tolist()
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([cos * x - sin * y, sin * x + cos * y, z])


def turned_axes(rotation: np.ndarray, yaw: float) -> np.ndarray:
    return np.column_stack([turned(axis, yaw) for axis in rotation.T])


def length(vector: np.ndarray) -> float:
    """Several times quicker than `np.linalg.norm` on three numbers."""
    return math.hypot(*vector.tolist())


def at_most(vector: np.ndarray, size: float) -> np.ndarray:
    """The same direction, shortened if need be."""
    return vector * min(1.0, size / max(length(vector), 1e-9))
