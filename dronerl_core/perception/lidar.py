"""From a lidar's points to the nearest surface in each cell of four pinhole views, as if it were four cameras.

A ray that meets nothing gives no point, so a cell in the lidar's view that holds none is far. That is believed only of
a scan that shows something.
"""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np
from transforms3d.euler import euler2mat

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Intrinsics, Pose, SmallDepth
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.perception.depth import COLUMNS, ROWS
from dronerl_core.perception.pinhole import pack_intrinsics, pack_pose
from dronerl_core.perception.scan import Scan

FARTHEST = 30.0  # m; beyond this a walker is narrower than half a cell
LEAST_RETURNS = 50
SKIN = 0.05  # m outside the airframe's sphere, to which noise carries its own returns
FACES = tuple(euler2mat(0.0, 0.0, quarter * math.pi / 2) for quarter in range(4))
_NOTHING, _OWN_BODY = FAR_MM, FAR_MM - 1  # ranked so that any return from the world wins


def sees_along(lidar: Lidar, directions: np.ndarray) -> np.ndarray:
    """For directions in its own frame, along the last axis."""
    x, y, z = np.moveaxis(directions, -1, 0)
    elevations, bearings = np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
    seen = (lidar.lowest <= elevations) & (elevations <= lidar.highest)
    for first, last in zip(lidar.blocked[::2], lidar.blocked[1::2]):
        seen &= (bearings - first) % 360 > (last - first) % 360
    return seen


def face_poses(pose: Pose) -> tuple[Pose, ...]:
    return tuple(Pose(pose.position, pose.rotation @ face) for face in FACES)


def points_of(views: Sequence[SmallDepth]) -> np.ndarray:
    """A scan that reduces to these cells again: one point for each surface."""
    clouds = []
    for view, face in zip(views, FACES):
        measured = (view.millimetres != UNKNOWN_MM) & (view.millimetres != FAR_MM)
        clouds.append((view.intrinsics.rays() * view.millimetres[..., None] * 0.001)[measured] @ face.T)
    return np.concatenate(clouds)


class ScanReducer:
    """Takes a scan and the lidar's poses during it, and gives four `SmallDepth`: ahead, left, behind and right."""

    def __init__(self, lidar: Lidar, radius: float) -> None:
        self._lidar, self.mount = lidar, mount_of(lidar)
        # A cone spreads toward a view's corners. Near the horizon that is followed, and steeply it is cut off.
        bottom, top = (
            math.copysign(max(abs(slope), min(math.sqrt(2) * abs(slope), 0.6)), slope)
            for slope in np.tan(np.radians([lidar.lowest, lidar.highest])).tolist()
        )
        fx, fy = COLUMNS / 2, ROWS / (top - bottom)
        self.cells = Intrinsics(COLUMNS, ROWS, fx, fy, (COLUMNS - 1) / 2, top * fy - 0.5)
        self._in_view = np.array([sees_along(lidar, self.cells.rays() @ face.T) for face in FACES])
        self._body = np.array([*(-self.mount.position @ self.mount.rotation), radius + SKIN])

    def reduce(self, scan: Scan, poses: Sequence[Pose]) -> tuple[SmallDepth, ...]:
        """`poses` are evenly spaced, from the scan's last point back to its first."""
        end, lidar = poses[0], self._lidar
        moves = [Pose((pose.position - end.position) @ end.rotation, end.rotation.T @ pose.rotation) for pose in poses]
        nearest = np.full(self._in_view.shape, _NOTHING, np.uint16)
        reach = lidar.min_range, min(lidar.max_range, FARTHEST)
        knots = np.array([pack_pose(move) for move in (*moves, moves[-1])])
        returns = _bin(scan.points, scan.ages, knots, self._body, *reach, pack_intrinsics(self.cells), nearest)
        cells = _completed(nearest, self._in_view & (returns >= LEAST_RETURNS))
        share = np.count_nonzero(cells) / max(int(self._in_view.sum()), 1)
        ranges = np.sort(np.abs(scan.points[:: len(scan.points) // 200 + 1]).max(axis=1))
        ranges = ranges[ranges > 0]
        decile = float(ranges[len(ranges) // 10]) if len(ranges) >= 10 else math.nan
        return tuple(SmallDepth(scan.stamp, face, self.cells, min(float(share), 1.0), decile) for face in cells)


@jit
def _bin(
    points: np.ndarray,
    ages: np.ndarray,
    knots: np.ndarray,
    body: np.ndarray,
    min_range: float,
    farthest: float,
    intrinsics: np.ndarray,
    nearest: np.ndarray,
) -> int:
    """Moves each point to where the lidar would have seen it at the scan's end. Gives how many were of the world."""
    knots_a_second, returns = (len(knots) - 2) / max(ages.max() if len(ages) else 0.0, 1e-6), 0
    for i in range(len(points)):
        x, y, z = float(points[i, 0]), float(points[i, 1]), float(points[i, 2])
        if x * x + y * y + z * z < min_range * min_range:
            continue
        is_own = (x - body[0]) ** 2 + (y - body[1]) ** 2 + (z - body[2]) ** 2 < body[3] ** 2
        if not is_own:  # The airframe moves with the lidar.
            knot = int(ages[i] * knots_a_second)
            share = ages[i] * knots_a_second - knot
            a, b = _moved(knots, knot, x, y, z), _moved(knots, knot + 1, x, y, z)
            x, y, z = a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])
            returns += 1
        if abs(x) >= abs(y):
            face, ahead, left = (0, x, y) if x > 0 else (2, -x, -y)
        else:
            face, ahead, left = (1, y, -x) if y > 0 else (3, -y, x)
        row = intrinsics[3] + 0.5 - intrinsics[1] * z / max(ahead, 1e-6)
        if 0 <= row < ROWS and ahead <= farthest:
            cell = face, int(row), min(int(intrinsics[2] + 0.5 - intrinsics[0] * left / max(ahead, 1e-6)), COLUMNS - 1)
            nearest[cell] = min(nearest[cell], _OWN_BODY if is_own else max(int(ahead * 1000 + 0.5), 2))
    return returns


@jit
def _moved(poses: np.ndarray, k: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        poses[k, 0] + poses[k, 3] * x + poses[k, 4] * y + poses[k, 5] * z,
        poses[k, 1] + poses[k, 6] * x + poses[k, 7] * y + poses[k, 8] * z,
        poses[k, 2] + poses[k, 9] * x + poses[k, 10] * y + poses[k, 11] * z,
    )


@jit
def _completed(nearest: np.ndarray, in_view: np.ndarray) -> np.ndarray:
    """What the airframe hides is unknown. A cell that the rays missed, between two of one surface, is of it too."""
    cells = np.empty_like(nearest)
    for face, row, column in np.ndindex(nearest.shape):
        own = int(nearest[face, row, column])
        if own == _OWN_BODY or (own == _NOTHING and not in_view[face, row, column]):
            own = UNKNOWN_MM
        elif own == _NOTHING:
            for down, right in ((1, 0), (0, 1)):
                if down <= row < ROWS - down and right <= column < COLUMNS - right:
                    a, b = (
                        int(nearest[face, row - down, column - right]),
                        int(nearest[face, row + down, column + right]),
                    )
                    if max(a, b) < _OWN_BODY and abs(a - b) < 150 + 0.03 * a and (down or a < 4000):
                        own = min(own, (a + b) // 2)
        cells[face, row, column] = own
    return cells
