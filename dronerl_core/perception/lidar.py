"""From a lidar's points to the nearest surface in each cell of four pinhole views, as if it were four cameras.

A ray that meets nothing gives no point, so a cell in the lidar's view that holds none is far. That is believed only of
a scan that shows something.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple, Sequence

import numpy as np
from transforms3d.euler import euler2mat

from dronerl_core.common.errors import InputError
from dronerl_core.common.jit import jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Intrinsics, Pose, SmallDepth
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.perception.depth import COLUMNS, ROWS
from dronerl_core.perception.pinhole import pack_intrinsics, pack_pose

MOST_POINTS = 128 * 2048
LONGEST_SCAN = 0.25  # s
FARTHEST = 30.0  # m; beyond this a walker is narrower than half a cell
LEAST_RETURNS = 50
SKIN = 0.05  # m outside the airframe's sphere, to which noise carries its own returns
FACES = tuple(euler2mat(0.0, 0.0, quarter * math.pi / 2) for quarter in range(4))
_NOTHING, _OWN_BODY = FAR_MM, FAR_MM - 1  # ranked so that any return from the world wins

FIELD_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))  # by PointField's codes
TIME_FIELDS = ("t", "timestamp", "time")  # Ouster's, Livox's, and a common name for seconds after the stamp
LEAST_NANOSECONDS = 1e3  # Times that span less are in seconds.


class Scan(NamedTuple):
    stamp: float  # of its last point
    points: np.ndarray  # (N, 3) float32, each in the lidar's frame at its own moment
    ages: np.ndarray  # (N,) float32: seconds before the stamp


def scan_of(stamp: float, points: np.ndarray, times: np.ndarray | None = None) -> Scan:
    """`times` are seconds after `stamp`. Without them the scan is taken to be instantaneous."""
    if points.ndim != 2 or points.shape[1] != 3 or len(points) > MOST_POINTS:
        raise InputError(f"points must be up to {MOST_POINTS:,} rows of x, y, z, not an array of shape {points.shape}")
    with np.errstate(over="ignore"):
        points = np.array(points, np.float32, order="C")
    if not np.isfinite(points).all():
        bad = np.count_nonzero(~np.isfinite(points).all(axis=1))
        raise InputError(f"{bad:,} of {len(points):,} points are NaN or infinite: leave out a ray that met nothing")
    if times is not None and times.shape != (len(points),):
        raise InputError(f"times must be one for each of the {len(points):,} points, not of shape {times.shape}")
    if times is None or not len(points):
        return Scan(stamp, points, np.zeros(len(points), np.float32))
    first, last = float(times.min()), float(times.max())
    if not -LONGEST_SCAN <= first <= last <= min(first, 0.0) + LONGEST_SCAN:
        raise InputError(
            f"the points' times run from {first:.3g} to {last:.3g} s after the stamp, "
            f"and a scan may last {LONGEST_SCAN:g} s"
        )
    return Scan(stamp + last, points, (last - times).astype(np.float32))


def decode_cloud(cloud: Any, stamp: float) -> Scan:
    """A PointCloud2, by the fields that it declares. NaN is a ray that met nothing, unless it claims to be dense."""
    count, fields = cloud.width * cloud.height, {field.name: field for field in cloud.fields}
    if count > MOST_POINTS:
        raise InputError(f"a cloud of {count:,} points is over the supported {MOST_POINTS:,}")
    if missing := [axis for axis in "xyz" if axis not in fields]:
        raise InputError(f"the cloud has no field {', '.join(missing)}; it has {', '.join(fields) or 'none'}")
    raw = np.frombuffer(cloud.data, np.uint8)
    if not count:
        return scan_of(stamp, np.empty((0, 3)))
    if cloud.row_step < cloud.width * cloud.point_step or raw.size < cloud.row_step * cloud.height:
        raise InputError(f"{raw.size:,} bytes in rows of {cloud.row_step:,} cannot hold {count:,} points")

    def column(name: str) -> np.ndarray:
        field = fields[name]
        kind = np.dtype((">" if cloud.is_bigendian else "<") + FIELD_TYPES.get(field.datatype, "V"))
        if not kind.itemsize or field.offset + kind.itemsize > cloud.point_step or (name in "xyz" and kind.kind != "f"):
            raise InputError(f"the cloud's field {name} has the wrong type, or lies outside its point")
        strides = cloud.row_step, cloud.point_step
        return np.ndarray((cloud.height, cloud.width), kind, raw, field.offset, strides).ravel()

    points, times = np.column_stack([column(axis) for axis in "xyz"]), None
    if name := next((name for name in TIME_FIELDS if name in fields), None):
        times = column(name).astype(np.float64)
        if name == "timestamp":  # on the lidar's own clock, and the header has the first
            times -= times.min()
        times *= 1e-9 if times.max() > LEAST_NANOSECONDS or name == "t" else 1.0
    if not cloud.is_dense:
        returned = ~np.isnan(points.sum(axis=1))
        points, times = points[returned], None if times is None else times[returned]
    return scan_of(stamp, points, times)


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
        clouds.append((_rays(view.intrinsics) * view.millimetres[..., None] * 0.001)[measured] @ face.T)
    return np.concatenate(clouds)


def _rays(cells: Intrinsics) -> np.ndarray:
    down, across = np.indices((cells.height, cells.width))
    return np.dstack([np.ones(down.shape), (cells.cx - across) / cells.fx, (cells.cy - down) / cells.fy])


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
        self._in_view = np.array([sees_along(lidar, _rays(self.cells) @ face.T) for face in FACES])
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
