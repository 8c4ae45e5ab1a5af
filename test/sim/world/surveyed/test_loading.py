"""One site, saved in many ways, is one world; a file that is not a site is refused by its cause."""

import struct

import numpy as np
import pytest
import trimesh
from pypcd4 import Encoding, PointCloud
from sites import UTM, hillside, room, wooded_hill, write_las

from dronerl_core.common.errors import InputError
from dronerl_sim.world.files import read_world

HILL = wooded_hill()
US_FOOT = 1200 / 3937
Y_UP = trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0))


def write_pcd(path, points, encoding=Encoding.BINARY, kind=np.float32):
    PointCloud.from_points(points, ("x", "y", "z"), (kind,) * 3).save(path, encoding)
    return path


def write_ply(path, points, encoding="binary"):
    trimesh.PointCloud(points).export(path, encoding=encoding)
    return path


def assert_is_the_hill(world, saved):
    """`saved` takes a point of the hill to the file's coordinates."""
    for x, y in ((2, 2), (28, 6), (15, 17), (27, 27), (6, 20)):
        place = world.coordinates.from_file(saved(np.array([x, y, hillside(x, y)])))
        assert np.abs(place).max() < 200
        assert world.ground_height(*place[:2]) == pytest.approx(place[2], abs=0.45)
    beside = world.coordinates.from_file(saved(np.array([13.0, 15, hillside(15, 15) + 4])))
    distance, outward = world.nearest_surface(beside)
    assert distance == pytest.approx(1.7, abs=0.1) and outward[0] < -0.99
    assert world.cast_rays(beside, np.eye(3), 20.0)[0] == pytest.approx(1.7, abs=0.15)


@pytest.mark.parametrize(
    "name, write, options",
    [
        ("hill.las", write_las, {"version": "1.2"}),
        ("hill.LAZ", write_las, {}),
        ("hill.ply", write_ply, {}),
        ("text.ply", write_ply, {"encoding": "ascii"}),
        ("hill.pcd", write_pcd, {}),
        ("text.pcd", write_pcd, {"encoding": Encoding.ASCII}),
        ("small.pcd", write_pcd, {"encoding": Encoding.BINARY_COMPRESSED}),
    ],
)
def test_every_cloud_format(tmp_path, name, write, options):
    assert_is_the_hill(read_world(write(tmp_path / name, HILL, **options)), lambda point: point)


@pytest.mark.parametrize(
    "system, version, units",
    [
        ("EPSG:26912", "1.4", 1.0),
        ("EPSG:2227", "1.2", US_FOOT),
        ("EPSG:2227+6360", "1.4", US_FOOT),
        ("EPSG:2227+5703", "1.4", (US_FOOT, US_FOOT, 1.0)),
    ],
)
def test_map_coordinates_in_metres_and_feet(tmp_path, system, version, units):
    world = read_world(write_las(tmp_path / "hill.laz", (HILL + UTM) / units, system, version))
    assert_is_the_hill(world, lambda point: (point + UTM) / units)


def test_strays_change_nothing(tmp_path):
    bird, under, pit, far = (8, 8, 15), (20, 9, -12), (6, 20, hillside(6, 20) - 1.5), (900, 15, 5)
    points = np.vstack([np.vstack([HILL, bird, under, pit, far]) + UTM, np.zeros((3000, 3)), np.full((9, 3), np.nan)])
    world = read_world(write_pcd(tmp_path / "hill.pcd", points, kind=np.float64))
    assert_is_the_hill(world, lambda point: point + UTM)
    assert world.nearest_surface(world.coordinates.from_file(UTM + bird)).distance > 3


def test_points_classed_as_noise_are_left_out(tmp_path):
    mist = np.random.default_rng(0).normal((5, 5, 8), 0.2, (200, 3))
    world = read_world(write_las(tmp_path / "hill.las", np.vstack([HILL, mist]), classes=[1] * len(HILL) + [18] * 200))
    assert world.nearest_surface((5, 5, 8)).distance > 3


def test_a_ceiling_is_not_taken_for_a_missing_floor(tmp_path):
    points = trimesh.sample.sample_surface(room(), 100_000, seed=0)[0]
    world = read_world(write_ply(tmp_path / "room.ply", points[points[:, 2] > 0.01]))
    assert max(abs(world.ground_height(x, y)) for x in range(17) for y in range(9)) < 0.15


@pytest.mark.parametrize(
    "name, hints, matrix",
    [
        ("room.obj", "", np.eye(4)),
        ("room.stl", "", np.eye(4)),
        ("room.ply", "", np.eye(4)),
        ("room.glb", "", Y_UP),
        ("room.glb", "@z-up", np.eye(4)),
        ("room.obj", "", trimesh.transformations.translation_matrix(UTM)),
        ("room.obj", "@ft@Y-up", Y_UP @ trimesh.transformations.scale_matrix(1 / 0.3048)),
        ("room.stl", "@mm", trimesh.transformations.scale_matrix(1000)),
    ],
)
def test_every_mesh_format(tmp_path, name, hints, matrix):
    if name.endswith("glb"):  # Exporters leave the vertices alone, and turn the node.
        scene = trimesh.Scene()
        scene.add_geometry(room(), transform=matrix)
        scene.export(tmp_path / name)
    else:
        room().apply_transform(matrix).export(tmp_path / name)
    world = read_world(f"{tmp_path / name}{hints}")
    saved = trimesh.transform_points([(3.0, 2.0, 1.5)], matrix)[0]
    point = world.coordinates.from_file(saved)
    ranges = world.cast_rays(point, np.vstack([np.eye(3), -np.eye(3)]), 20.0)
    assert ranges == pytest.approx([4.95, 6, 2, 3, 2, 1.5], abs=1e-3)
    assert world.coordinates.to_file(point) == pytest.approx(saved, abs=1e-6)


@pytest.mark.parametrize("head", [b"\xef\xbb\xbf", "# Größe\r\nmtllib gone.mtl\r\n".encode("cp1252")])
def test_an_obj_from_windows(tmp_path, head):
    (tmp_path / "roof.obj").write_bytes(head + b"v 0 0 0\r\nv 9 0 0\r\nv 9 9 3\r\nv 0 9 3\r\nf 1 2 3 4")
    ranges = read_world(tmp_path / "roof.obj").cast_rays(np.array([1.0, 3.0, 5.0]), -np.eye(3), 20.0)
    assert ranges[2] == pytest.approx(4.0, abs=1e-4)


def refusal(name):
    with pytest.raises(InputError) as raised:
        read_world(name)
    return str(raised.value)


@pytest.mark.parametrize("suffix", ["las", "laz", "ply", "pcd", "obj", "stl", "glb"])
def test_empty_and_foreign_files_are_refused(tmp_path, suffix):
    (tmp_path / f"empty.{suffix}").touch()
    assert f"empty.{suffix} is empty" in refusal(tmp_path / f"empty.{suffix}")
    (tmp_path / f"page.{suffix}").write_text("<html><body>Please sign in to download this file</body></html>\n" * 9)
    assert any(cause in refusal(tmp_path / f"page.{suffix}") for cause in (f"not in {suffix.upper()} ", "holds no"))


@pytest.mark.parametrize(
    "name, write",
    [
        *((name, lambda path: write_las(path, HILL)) for name in ("cut.las", "cut.laz")),
        ("cut.ply", lambda path: write_ply(path, HILL)),
        ("text.ply", lambda path: write_ply(path, HILL, "ascii")),
        *(("cut.pcd", lambda path, encoding=encoding: write_pcd(path, HILL, encoding)) for encoding in Encoding),
        *((name, lambda path: room().export(path)) for name in ("cut.obj", "cut.stl", "cut.glb", "mesh.ply")),
    ],
)
def test_a_truncated_file_is_refused(tmp_path, name, write):
    write(tmp_path / name)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) * 4 // 5].rstrip(b"\n"))
    assert "truncated" in refusal(tmp_path / name)


@pytest.mark.parametrize("system", ["EPSG:4326", None])
def test_degrees_are_refused(tmp_path, system):
    degrees = HILL / (90_000, 111_000, 1) + (-111.3, 34.4, 2280)
    assert "in degrees" in refusal(write_las(tmp_path / "hill.laz", degrees, system, scale=1e-8))


def test_too_many_points_are_refused_from_the_header(tmp_path):
    header = bytearray(write_las(tmp_path / "big.las", HILL, version="1.2").read_bytes())
    struct.pack_into("<I", header, 107, 50_000_001)
    (tmp_path / "big.las").write_bytes(header)
    (tmp_path / "big.ply").write_text("ply\nformat ascii 1.0\nelement vertex 50000001\nend_header\n")
    (tmp_path / "big.pcd").write_text("VERSION 0.7\nPOINTS 50000001\nDATA binary\n")
    for name in ("big.las", "big.ply", "big.pcd"):
        assert "50,000,001 points, more than the supported 50,000,000" in refusal(tmp_path / name)


def test_what_would_be_misread_is_refused(tmp_path):
    assert "32-bit floats" in refusal(write_ply(tmp_path / "hill.ply", HILL + UTM))
    room().apply_scale(1000).export(tmp_path / "room.stl")
    assert "@mm" in refusal(tmp_path / "room.stl")
    assert "not by @yards" in refusal(f"{tmp_path / 'room.stl'}@yards")
    room().apply_transform(Y_UP).export(tmp_path / "room.obj")
    assert "@y-up" in refusal(tmp_path / "room.obj")


@pytest.mark.parametrize("name, voxel", [("corridor.ply", 8), ("theatre.pcd", 10), ("as_surveyed.laz", 10)])
def test_real_scans(test_data, name, voxel):
    assert f" as {voxel} cm voxels" in read_world(test_data / "scans" / name).summary
