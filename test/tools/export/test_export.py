"""`dronerl export`, read back by GDAL (through pyogrio), laspy and, where it is installed, PDAL."""

import csv
import json
import math
import shutil
import struct
import subprocess
import tracemalloc
from xml.etree import ElementTree

import laspy
import numpy as np
import pyogrio
import pyproj
import pytest
import trimesh
from bags import RECORDED, another_stacks
from rosbags import rosbag2
from rosbags.highlevel import AnyReader
from scipy.spatial import KDTree

from dronerl_sim.sensors.gps import ORIGIN
from dronerl_sim.world.files import read_world
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main

OLD = RECORDED.parent / "0.2.0" / "bag"
TRUNKS = np.array([(3.5, -1), *((9.5, y / 2) for y in range(-8, 9))])  # of RECORDED, each 0.3 m in radius
TRACKS, MAPS = ("gpx", "geojson", "kml", "csv"), ("laz", "las", "ply")
SYDNEY, NOON = (-33.86, 151.21), 1_782_907_200.0  # 2026-07-01 12:00 UTC
DRIFT = 0.3  # m; the recorded GPS is exact, and its odometry is not


def export(bag, folder, tracks=(), maps=(), *others):
    words = [
        f"--{option}={folder}/out.{kind}" for option, kinds in (("track", tracks), ("map", maps)) for kind in kinds
    ]
    return main(["export", str(bag), *words, *others])


def in_world(points, crs, origin=ORIGIN):
    """The simulator's east, north and up, by another library than the export's."""
    local = f"+proj=aeqd +lat_0={origin[0]} +lon_0={origin[1]} +datum=WGS84"
    east, north = pyproj.Transformer.from_crs(crs, local, always_xy=True).transform(points[:, 0], points[:, 1])
    return np.column_stack([east, north, points[:, 2] - ORIGIN[2]])


def read_by_gdal(path):
    """Longitude, latitude and altitude of every vertex, and the fields by name."""
    options = {
        ".gpx": {"layer": "track_points"},
        ".csv": {"X_POSSIBLE_NAMES": "longitude", "Y_POSSIBLE_NAMES": "latitude"},
    }
    meta, _, geometries, fields = pyogrio.raw.read(path, datetime_as_string=True, **options.get(path.suffix, {}))
    named = dict(zip(meta["fields"], fields))
    if meta["geometry_type"] == "Point":
        places = [struct.unpack("<dd", point[5:]) for point in geometries]
        return np.column_stack([places, named["ele" if "ele" in named else "altitude"].astype(float)]), named
    assert pyproj.CRS(meta["crs"]).is_geographic
    return np.vstack([np.frombuffer(line[9:]).reshape(-1, 3) for line in geometries]), named


def assert_on_the_true_path(points, bag=RECORDED):
    with open_flight(bag) as flight:
        true = np.array([truth.position for truth in flight.truths])
    assert KDTree(true).query(points)[0].max() < DRIFT and KDTree(points).query(true)[0].max() < DRIFT + 0.2


def assert_on_the_true_surfaces(points):
    trunks = KDTree(TRUNKS).query(points[:, :2])[0] - 0.3
    assert np.percentile(np.minimum(np.abs(trunks), np.abs(points[:, 2])), 95) < DRIFT
    standing = points[points[:, 2] > 1, :2]
    assert min(map(len, KDTree(standing).query_ball_point([TRUNKS[0], TRUNKS[9]], 0.6))) > 30


def rewritten(target, change, laps=1):
    """The recorded frames, each passed through `change(frame, seconds to add)`, which may return False to drop it."""
    with AnyReader([RECORDED]) as reader, rosbag2.Writer(target, version=9) as writer:
        kept = [each for each in reader.connections if each.topic.endswith(("/frame", "/recording"))]
        added = {old.id: writer.add_connection(old.topic, old.msgtype, typestore=reader.typestore) for old in kept}
        for shift in range(0, laps * (reader.duration + 10**8), reader.duration + 10**8):
            for old, nanoseconds, data in reader.messages(kept):
                message = reader.deserialize(data, old.msgtype)
                if not old.topic.endswith("/frame") or change(message, shift / 1e9) is not False:
                    writer.write(
                        added[old.id], nanoseconds + shift, reader.typestore.serialize_cdr(message, old.msgtype)
                    )
    return target


def delay(frame, seconds):
    frame.time += seconds
    for part in (frame.depth, frame.body, frame.autopilot):
        part.stamp += seconds


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    assert export(RECORDED, folder, TRACKS, MAPS) == 0
    return folder


@pytest.mark.parametrize("kind", TRACKS)
def test_gdal_reads_the_track_back_to_where_the_aircraft_truly_was(exported, kind):
    points, fields = read_by_gdal(exported / f"out.{kind}")
    assert_on_the_true_path(in_world(points, "EPSG:4326"))
    assert not any(fields.get("time", []))  # A simulated clock gives no date.


def test_the_track_tells_who_flew_and_which_way(exported):
    assert read_by_gdal(exported / "out.geojson")[1]["flown_by"].tolist()[:2] == ["pilot", "computer"]
    rows = list(csv.DictReader((exported / "out.csv").read_text().splitlines()))
    assert (
        float(rows[0]["heading"]) == pytest.approx(90, abs=2) and 1.5 < max(float(row["speed"]) for row in rows) < 2.5
    )


def test_the_map_lies_on_the_true_surfaces_in_every_format(exported):
    packed, plain = (laspy.read(exported / f"out.{kind}") for kind in ("laz", "las"))
    assert packed.header.parse_crs().to_epsg() == 32617
    assert packed.header.are_points_compressed and not plain.header.are_points_compressed
    assert_on_the_true_surfaces(in_world(packed.xyz, packed.header.parse_crs()))
    assert trimesh.load(exported / "out.ply").vertices == pytest.approx(plain.xyz, abs=0.001, rel=0)


def test_the_map_opens_as_a_world(exported):
    world = read_world(exported / "out.laz")
    local = f"+proj=aeqd +lat_0={ORIGIN[0]} +lon_0={ORIGIN[1]} +datum=WGS84"
    beside_the_trunk = (*pyproj.Transformer.from_crs(local, "EPSG:32617").transform(2.0, -1.0), ORIGIN[2] + 3)
    assert world.nearest_surface(world.coordinates.from_file(beside_the_trunk)).distance == pytest.approx(1.1, abs=0.3)


@pytest.mark.skipif(not shutil.which("pdal"), reason="PDAL is not installed")
@pytest.mark.parametrize("kind", MAPS)
def test_pdal_reads_the_map_back_to_the_true_surfaces(exported, tmp_path, kind):
    reader = {"filename": str(exported / f"out.{kind}"), **({"override_srs": "EPSG:32617"} if kind == "ply" else {})}
    writer = {"filename": str(tmp_path / "out.csv"), "order": "X:9,Y:9,Z:3", "keep_unspecified": False}
    stages = [reader, {"type": "filters.reprojection", "out_srs": "EPSG:4326"}, {"type": "writers.text", **writer}]
    subprocess.run(["pdal", "pipeline", "--stdin"], input=json.dumps(stages), text=True, check=True)
    assert_on_the_true_surfaces(in_world(np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1), "EPSG:4326"))


def test_a_bag_from_before_the_map_frame_is_placed_by_its_fixes(tmp_path):
    assert export(OLD, tmp_path, ["gpx"]) == 0
    assert_on_the_true_path(in_world(read_by_gdal(tmp_path / "out.gpx")[0], "EPSG:4326"), OLD)


def test_a_real_flight_down_under_keeps_its_date_its_gap_and_its_name(tmp_path):
    def moved(frame, _):
        fix, dropped = frame.autopilot, 104 < frame.time < 106.5
        stretch = math.cos(math.radians(ORIGIN[0])) / math.cos(math.radians(SYDNEY[0]))
        fix.latitude, fix.longitude = (
            fix.latitude - ORIGIN[0] + SYDNEY[0],
            (fix.longitude - ORIGIN[1]) * stretch + SYDNEY[1],
        )
        delay(frame, NOON - 100)  # The simulator's clock starts at 100 s.
        return not dropped

    name = '<b>Müller & "Söhne" ]]>\x01'
    assert export(rewritten(tmp_path / name, moved), tmp_path, TRACKS, ["laz"]) == 0
    shown = name.replace("\x01", "\ufffd")
    points, fields = read_by_gdal(tmp_path / "out.gpx")
    assert fields["time"][0].startswith("2026-07-01T12:00:0") and set(fields["track_seg_id"]) == {0, 1}
    assert in_world(points, "EPSG:4326", SYDNEY)[0] == pytest.approx((0, 0, 3), abs=DRIFT)
    assert set(read_by_gdal(tmp_path / "out.geojson")[1]["name"]) == {shown}
    for kind in ("gpx", "kml"):
        assert ElementTree.parse(tmp_path / f"out.{kind}").find(".//{*}name").text == shown
    cloud = laspy.read(tmp_path / "out.laz")
    assert cloud.header.parse_crs().to_epsg() == 32756
    assert_on_the_true_surfaces(in_world(cloud.xyz, cloud.header.parse_crs(), SYDNEY))


def test_without_gps_there_are_metres_and_no_degrees(tmp_path, capsys):
    def unplaced(frame, _):
        frame.autopilot.latitude = frame.autopilot.longitude = frame.autopilot.altitude = math.nan

    bag = rewritten(tmp_path / "bag", unplaced)
    assert export(bag, tmp_path, ["csv", "gpx"]) == 2 and "had no GPS" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [bag]
    assert export(bag, tmp_path, ["csv"], ["laz"]) == 0 and "east, north and up" in capsys.readouterr().out
    rows, cloud = (
        list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines())),
        laspy.read(tmp_path / "out.laz"),
    )
    assert {row["latitude"] for row in rows} == {""} and cloud.header.parse_crs() is None
    assert_on_the_true_path(np.array([[float(row[axis]) for axis in "xyz"] for row in rows]))
    assert_on_the_true_surfaces(cloud.xyz)


@pytest.mark.exhaustive
def test_memory_does_not_grow_with_the_bag(tmp_path, monkeypatch):
    def further_on(frame, seconds):
        delay(frame, seconds)
        frame.body.position, frame.camera.position = frame.body.position + seconds, frame.camera.position + seconds

    def peak(laps):
        bag = rewritten(tmp_path / str(laps), further_on, laps)
        tracemalloc.start()
        try:
            assert export(bag, tmp_path, TRACKS, MAPS) == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr("dronerl_tools.export.cloud.CHUNK", 2000)
    monkeypatch.setattr("dronerl_tools.export.track.CHUNK", 50)
    peak(1)  # The first sqlite3 bag loads what the others reuse.
    short, long = peak(2), peak(12)
    assert long < 1.2 * short


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "say what to write"),
        (["--track", "flight.mcap"], "--track must end in .gpx or"),
        (["--map", "map.pcd"], "--map must end in .laz or"),
        (["--map", "map.laz", "--range", "nan"], "--range must be from 1 to 15"),
        (["--map", "map.laz", "--range", "1"], "measured nothing within 1 m"),
        (["--track", "folder.gpx"], "cannot write folder.gpx: Is a directory"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder.gpx").mkdir()
    assert main(["export", str(RECORDED), *words]) == 2 and message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["folder.gpx"]


def test_another_stacks_bag_is_refused(tmp_path, capsys):
    assert export(another_stacks(tmp_path / "theirs.bag", "thesis", seconds=0.2), tmp_path, ["gpx"]) == 2
    assert "the bags that dronerl records" in capsys.readouterr().err
