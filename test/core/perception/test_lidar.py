"""From PointCloud2, as Livox's and Ouster's drivers lay it out, to cells."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transforms3d.euler import euler2mat

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Pose
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.perception.lidar import ScanReducer, points_of
from dronerl_core.perception.scan import FIELD_TYPES, MOST_POINTS, decode_cloud, scan_of

STAMP = 1.8e9
STILL = Pose(np.zeros(3), np.eye(3))
XYZ = {"x": ("<f4", 0), "y": ("<f4", 4), "z": ("<f4", 8)}
LIVOX = {**XYZ, "intensity": ("<f4", 12), "tag": ("u1", 16), "line": ("u1", 17), "timestamp": ("<f8", 18)}, 26
OUSTER = {**XYZ, "intensity": ("<f4", 16), "t": ("<u4", 20), "ring": ("<u2", 26), "range": ("<u4", 32)}, 48
POINTS = np.arange(24.0).reshape(8, 3)
TIMES = np.linspace(0.0, 0.1, 8)


def cloud(layout, points=POINTS, height=1, dense=True, **columns):
    fields, step = layout
    formats, offsets = zip(*fields.values())
    rows = np.zeros(len(points), {"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": step})
    for name, values in {**dict(zip("xyz", points.T)), **columns}.items():
        if name in fields:
            rows[name] = values
    codes, width = {kind: code for code, kind in FIELD_TYPES.items()}, len(points) // height
    return SimpleNamespace(
        fields=[
            SimpleNamespace(name=name, offset=at, datatype=codes[kind[-2:]]) for name, (kind, at) in fields.items()
        ],
        width=width,
        height=height,
        point_step=step,
        row_step=step * width,
        data=rows.tobytes(),
        is_bigendian=fields["y"][0].startswith(">"),
        is_dense=dense,
    )


def ring(metres, count=20_000):
    """A round room, as a Mid-360 at its middle sees it."""
    bearings, ups = np.random.default_rng(0).uniform((0, -0.12), (math.tau, 0.9), (count, 2)).T
    return metres * np.column_stack([np.cos(bearings), np.sin(bearings), np.tan(ups)])


def cells_of(points, times=None, poses=(STILL,), **lidar):
    views = ScanReducer(Lidar(**lidar), 0.72).reduce(scan_of(0.0, points, times), poses)
    return np.array([view.millimetres for view in views]), views


@pytest.mark.parametrize(
    "message",
    [
        cloud(LIVOX, timestamp=(STAMP + TIMES) * 1e9),
        cloud(OUSTER, height=2, t=TIMES * 1e9),
        cloud(({**XYZ, "timestamp": ("<f8", 16)}, 32), timestamp=STAMP + TIMES),
        cloud(({"time": (">f4", 0), "z": (">f8", 4), "y": (">f8", 12), "x": (">f8", 20)}, 28), time=TIMES),
    ],
    ids=["livox", "ouster", "seconds", "big-endian"],
)
def test_each_layout_gives_the_points_and_their_ages(message):
    scan = decode_cloud(message, STAMP)
    np.testing.assert_array_equal(scan.points, POINTS)
    np.testing.assert_allclose(scan.ages, TIMES[::-1], atol=1e-5)
    assert scan.stamp - STAMP == pytest.approx(0.1, abs=1e-5)


def test_in_an_organised_cloud_nan_is_a_ray_that_met_nothing():
    points = np.where(np.arange(8)[:, None] % 2, POINTS, np.nan)
    scan = decode_cloud(cloud(OUSTER, points, height=2, dense=False, t=TIMES * 1e9), STAMP)
    np.testing.assert_array_equal(scan.points, POINTS[1::2])


@pytest.mark.parametrize(
    ("message", "changes", "words"),
    [
        (cloud(({"x": ("<f4", 0), "y": ("<f4", 4)}, 8)), {}, "no field z; it has x, y"),
        (cloud(({**XYZ, "z": ("<u4", 8)}, 12)), {}, "field z has the wrong type"),
        (cloud(LIVOX), {"point_step": 20}, "field timestamp .* lies outside"),
        (cloud(LIVOX, POINTS * np.nan), {}, "8 of 8 points are NaN"),
        (cloud(LIVOX), {"width": MOST_POINTS + 1}, "over the supported 262,144"),
        (cloud(LIVOX), {"data": bytes(100)}, "100 bytes .* cannot hold 8 points"),
        (cloud(OUSTER, t=TIMES * 1e10), {}, "from 0 to 1 s after the stamp"),
        (cloud(LIVOX, timestamp=np.nan), {}, "a scan may last"),
    ],
)
def test_a_bad_cloud_is_refused_with_its_cause(message, changes, words):
    with pytest.raises(InputError, match=words):
        decode_cloud(SimpleNamespace(**{**vars(message), **changes}), STAMP)


@given(st.floats(-math.pi, math.pi), st.floats(-0.1, 0.7), st.floats(1.0, 20.0))
def test_a_return_comes_back_within_a_cell(bearing, up, metres):
    point = metres * np.array([[math.cos(bearing), math.sin(bearing), math.tan(up)]])
    (found,) = points_of(cells_of(point)[1])
    assert np.linalg.norm(found - point) < 0.03 * metres


def test_no_return_is_far_only_in_view_and_only_if_the_scan_shows_something():
    ahead = ring(5.0)[ring(5.0)[:, 0] > 4]
    cells, views = cells_of(ahead, blocked=(60, 120))
    level = round(views[0].intrinsics.cy)
    assert cells[:, level, 32].tolist() == pytest.approx([5000, UNKNOWN_MM, FAR_MM, FAR_MM], abs=10)
    assert cells[2, -1, 32] == UNKNOWN_MM  # below 7 degrees down
    cells, views = cells_of(ahead[:30])
    assert not (cells == FAR_MM).any() and views[0].known_share < 0.01


def test_the_airframe_is_no_obstacle_and_what_it_hides_is_unknown():
    room = ring(5.0)
    on_an_arm = np.abs(room[:, 1] / room[:, 0] - 0.3) < 0.1
    room[on_an_arm] *= 0.4 / np.linalg.norm(room[on_an_arm], axis=1, keepdims=True)
    cells, views = cells_of(np.vstack([room, np.zeros((500, 3))]), up=0.2)
    assert np.linalg.norm(points_of(views), axis=1).min() > 4.5
    assert (cells[0, 25:33, 21:24] == UNKNOWN_MM).all() and (cells[0, 25:33, 30:] != UNKNOWN_MM).all()


def test_motion_during_a_scan_is_taken_out():
    def pose(age):
        return Pose(np.array([-10 * age, 0, 0]), euler2mat(0, 0, -2 * age))

    times = np.random.default_rng(1).uniform(0, 0.1, 2000)
    post = np.column_stack([np.full(2000, 6.0), np.full(2000, 2.0), np.linspace(0, 3, 2000)])
    seen = np.array([(point - pose(0.1 - t).position) @ pose(0.1 - t).rotation for point, t in zip(post, times)])
    straightened = points_of(cells_of(seen, times, [pose(age) for age in np.linspace(0, 0.1, 5)])[1])
    assert np.abs(straightened[:, :2] - (6, 2)).max() < 0.15
    assert np.abs(points_of(cells_of(seen)[1])[:, :2] - (6, 2)).max() > 1.0
