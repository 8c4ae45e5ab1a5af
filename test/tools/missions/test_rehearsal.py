"""Whole missions through the onboard code in the simulator, judged by where the aircraft truly was."""

import json
import math

import numpy as np
import pyproj
import pytest
from plans import item, offset, plan, waypoint
from routes import itinerary
from scenes import settings_for, stand
from sites import UTM, write_las

from dronerl_core.common.frames import wrap
from dronerl_sim.sensors.gps import ORIGIN
from dronerl_sim.world.primitives import trunks, world_of
from dronerl_tools.cli import main
from dronerl_tools.missions.rehearsal import Rehearsal

HOME = ORIGIN[:2]
SETTINGS = settings_for("m300", speed=3.0).updated({"fence.radius": 80, "fence.ceiling": 16})


def at(east, north, up, hold=0, radius=0, heading=None, frame=3):
    return item(16, [hold, radius, 0, heading, *offset(east, north, HOME), up], frame)


def command(number, *params):
    return item(number, [*params, *[0] * (7 - len(params))], frame=2)


def flown(tmp_path, written, world, conditions="field", number=0, settings=SETTINGS):
    """The result; rows of time, x, y, z, yaw and speed; and where each trigger came."""
    rows, pictures = [], []

    def watch(loop):
        airframe = loop.simulation.airframe
        rows.append((loop.simulation.time, *airframe.position, airframe.yaw, np.linalg.norm(airframe.velocity)))
        pictures.extend([rows[-1][1:5]] * bool(loop.onboard.mission.trigger))

    rehearsal = Rehearsal(itinerary(tmp_path, plan(written, origin=HOME)), world, np.zeros(2), settings, conditions)
    return rehearsal.fly(number, watch), np.array(rows), np.array(pictures)


def inspection(tmp_path, **options):
    """A building of 12 by 10 m hides the first waypoint, from which its far wall is faced. The mast is 5 m off."""
    site = world_of(trunks(*np.array([[34.0], [14.0], [0.25]])), np.array([(16, 0, 4, 6, 5, 4, 0)]))
    written = [
        item(22, [0, 0, 0, None, 0, 0, 3]),
        item(195, [0, 0, 0, 0, *offset(22, 0, HOME), 3]),
        at(28, 0, 3, hold=5),
    ]
    written += [command(203, 0, 0, 0, 0, 1), command(197), at(29, 14, 3), at(29, 14, 13, heading=90), command(20)]
    return flown(tmp_path, written, site, **options)


@pytest.mark.exhaustive
@pytest.mark.parametrize("number", range(5))
def test_the_inspection_goes_round_a_building_faces_it_climbs_beside_a_mast_and_lands_at_home(tmp_path, number):
    result, rows, pictures = inspection(tmp_path, number=number)
    assert (result.flight.outcome, result.flight.reason, result.missed) == ("arrived", "", [])
    times, places, yaws = rows[:, 0], rows[:, 1:4], rows[:, 4]
    facing = (np.linalg.norm(places - (28, 0, 3), axis=1) < 1.2) & (np.abs(wrap(yaws - math.pi)) < math.radians(6))
    (picture,), top = pictures, np.linalg.norm(places - (29, 14, 13), axis=1) < 1.2
    assert np.count_nonzero(facing) * (times[1] - times[0]) >= 5 and abs(wrap(picture[3] - math.pi)) < 0.1
    assert np.abs(yaws[top]).min() < math.radians(6) and math.dist(places[-1], (0, 0, 0.3)) < 1.2
    off = math.dist(places[-1, :2], (0, 0))
    print(f"{result.flight.time:.0f} s, clearance {result.flight.least_clearance:.2f} m, landed {off:.2f} m off")


def test_pictures_come_at_their_spacing_and_a_wide_radius_cuts_the_corner(tmp_path):
    written = [at(6, 0, 3), command(206, 2.5), at(26, 0, 3), command(206, 0), at(36, 0, 3, radius=5), at(36, 14, 3)]
    result, rows, pictures = flown(tmp_path, written, stand((10, 9, 0.3), (30, -7, 0.3)))
    assert not result.missed and len(pictures) in (8, 9) and pictures[0, 0] == pytest.approx(6, abs=1.5)
    np.testing.assert_allclose(np.diff(pictures[:, 0]), 2.5, atol=0.25)
    assert np.hypot(rows[:, 1] - 36, rows[:, 2]).min() > 2


def test_a_heading_is_kept_in_flight_only_while_the_camera_sees_the_way(tmp_path):
    _, rows, _ = flown(tmp_path, [at(16, 0, 3, heading=70), at(32, 0, 3, heading=0)], stand((10, 9, 0.3)))
    yaws = [np.degrees(np.median(rows[np.abs(rows[:, 1] - x) < 2, 4])) for x in (10, 15, 26)]
    assert yaws == pytest.approx([20, 20, 0], abs=7) and math.degrees(rows[-1, 4]) == pytest.approx(90, abs=5)
    assert rows[np.abs(rows[:, 1] - 16) < 2, 5].min() > 1


def test_a_turn_on_the_spot_is_made_to_any_heading(tmp_path):
    written = [at(0, 8, 3), command(115, 90), command(203, 0, 0, 0, 0, 1), at(0, 14, 3)]
    _, _, (picture,) = flown(tmp_path, written, stand((10, 9, 0.3)))
    assert math.dist(picture[:2], (0, 8)) < 1.2 and abs(picture[3]) < 0.1


def test_a_last_waypoint_in_a_trunk_is_missed_and_the_mission_still_ends(tmp_path):
    result, _, _ = flown(tmp_path, [at(6, 0, 3), at(14, 0, 3)], stand((14, 0, 0.3)))
    ((number, metres),) = result.missed
    assert (result.flight.outcome, number) == ("arrived", 2) and 1 < metres < 2.5


@pytest.mark.parametrize("slope", [0.2, -0.2])
def test_it_keeps_its_height_above_sloping_ground(tmp_path, slope):
    x = np.arange(4.0, 56.0, 3.0)
    hill = world_of(trunks(x, 3.5 * (-1) ** np.arange(len(x)), np.full(len(x), 0.3)), slope=(slope, 0.0))
    result, rows, _ = flown(tmp_path, [at(42, 0, 4, frame=10)], hill, settings=SETTINGS.updated({"fence.floor": 16}))
    heights = (rows[:, 3] - slope * rows[:, 1])[rows[:, 1] > 8]
    print(f"{heights.min():.2f} to {heights.max():.2f} m")
    assert (result.flight.outcome, result.flight.reason) == ("arrived", "") and np.abs(heights - 4).max() < 1


def test_eval_lines_a_plan_up_with_a_georeferenced_scan_and_names_the_waypoint_in_a_trunk(tmp_path, capsys):
    random = np.random.default_rng(0)
    ground = np.column_stack([random.uniform(0, 24, (40_000, 2)), np.zeros(40_000)])
    angle = random.uniform(0, math.tau, 20_000)
    trunk = np.column_stack([12 + 0.3 * np.cos(angle), 12 + 0.3 * np.sin(angle), random.uniform(0, 9, 20_000)])
    scan = write_las(tmp_path / "site.las", np.vstack([ground, trunk]) + UTM, "EPSG:32612")
    to_degrees = pyproj.Transformer.from_crs("EPSG:32612", "EPSG:4326")
    home, *places = (to_degrees.transform(*(UTM[:2] + place)) for place in ((4, 4), (12, 12), (19, 12)))
    (tmp_path / "site.plan").write_text(json.dumps(plan([waypoint(0, 0, 3, place) for place in places], origin=home)))
    words = ["--mission", tmp_path / "site.plan", "--world", scan, "--flights", 1, "--speed", 2, "--out", tmp_path]
    assert main(["eval", *map(str, words)]) == 0
    told = capsys.readouterr().out
    assert "by its georeference" in told and "1 arrived" in told and "Missed item 1 in 1 of 1" in told, told
    end = np.array((tmp_path / "paths.csv").read_text().splitlines()[-1].split(",")[-3:], float)
    assert math.dist(end, UTM + (19, 12, 3)) < 1.2
