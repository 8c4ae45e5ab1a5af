"""A lidar's scan as it arrives, checked: from an array, or from a PointCloud2."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError

MOST_POINTS = 128 * 2048
LONGEST_SCAN = 0.25  # s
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
