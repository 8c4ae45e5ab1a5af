"""Routes and flights in scans and meshes."""

import csv
import math

import numpy as np
import pytest
import trimesh
from PIL import Image
from sites import UTM, hillside, room, wooded_hill, write_las

from dronerl_core.common.errors import InputError
from dronerl_sim.scenarios import ROUTE_COLUMNS, draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.files import read_world
from dronerl_tools.cli import main

START, GOAL = (3.0, 3.5, 1.5), (13.0, 3.5, 1.5)


def saved(mesh, path):
    mesh.export(path)
    return path


def flown(tmp_path, world, start, goal):
    """The outcome and the path of `dronerl eval`."""
    np.savetxt(tmp_path / "routes.csv", [[*start, *goal]], delimiter=",", header=",".join(ROUTE_COLUMNS), comments="")
    options = ["--airframe", "small", "--speed", "2", "--routes", str(tmp_path / "routes.csv"), "--out", str(tmp_path)]
    assert main(["eval", "--world", str(world), *options]) == 0
    with (tmp_path / "flights.csv").open() as file:
        return next(csv.DictReader(file))["outcome"], np.loadtxt(tmp_path / "paths.csv", delimiter=",", skiprows=1)[
            :, 2:
        ]


def test_a_mesh_room_is_crossed_by_its_door(tmp_path):
    outcome, path = flown(tmp_path, saved(room(), tmp_path / "room.obj"), START, GOAL)
    _, y, z = path[np.abs(path[:, 0] - 8).argmin()]
    assert outcome == "arrived" and 4.9 < y < 6.1 and 0.3 < z < 2.3
    picture = np.asarray(Image.open(tmp_path / "flights.png").convert("RGB"))
    assert (picture == (0x5B, 0x4A, 0x3A)).all(axis=2).sum() > 500  # the walls


def test_a_hillside_is_flown_in_map_coordinates(tmp_path):
    start, goal = (UTM + np.array([x, 15, hillside(x, 15) + 3]) for x in (8, 22))
    outcome, path = flown(tmp_path, write_las(tmp_path / "hill.laz", wooded_hill() + UTM), start, goal)
    assert outcome == "arrived" and math.dist(path[0], start) < 0.3 and math.dist(path[-1], goal) < 1.5
    assert np.hypot(*(path - UTM - (15, 15, 0))[:, :2].T).min() > 0.6  # round the trunk


def test_the_shortest_path_takes_the_door_if_it_fits(tmp_path):
    world = read_world(saved(room(door=1.2), tmp_path / "room.stl"))
    through = draw_scenario(world, "small", "clean", 0, route=(START, GOAL))
    assert through.shortest_path == pytest.approx(2 * math.hypot(5, 1.7), rel=0.01)
    assert min(world.clearance_along(*pair) for pair in zip(through.path, through.path[1:])) > 0.27
    assert world.shortest_path(np.array(START), np.array(GOAL), 0.72) is None


def test_the_shortest_path_has_no_height_band(tmp_path):
    wall = trimesh.creation.box(bounds=[(7.9, -100, 0), (8.1, 100, 12)])
    world = read_world(saved(wall, tmp_path / "wall.obj"))
    path = world.shortest_path(np.array([3.0, 0, 10]), np.array([13.0, 0, 10]), 0.3)
    assert path[:, 2].max() == pytest.approx(12.3, abs=0.05)


def test_a_drawn_route_is_indoors_blocked_and_passable(tmp_path):
    world = saved(room(), tmp_path / "room.stl")
    for flight in range(3):
        scenario = draw_scenario(world, "small", "field", 0, flight)
        for end in (scenario.start, scenario.goal):
            assert (end > 0.8).all() and (end < (15.2, 7.2, 2.7)).all()
        assert scenario.world.clearance_along(scenario.start, scenario.goal) < 0.3
        assert scenario.shortest_path < 20


def test_a_route_in_other_coordinates_is_refused_with_the_files_own(tmp_path):
    world = write_las(tmp_path / "hill.laz", wooded_hill() + UTM)
    with pytest.raises(InputError, match=r"far outside the world.*\[470615\.0, 3810215\.0, 228\d"):
        draw_scenario(world, "small", "field", 0, route=(START, GOAL))
    with pytest.raises(InputError, match=r"the ground, which is at \[470603\.0, 3810203\.5, 2281\."):
        draw_scenario(world, "small", "field", 0, route=np.array([START, GOAL]) + UTM * (1, 1, 0))


def test_the_colour_camera_is_refused(tmp_path):
    scenario = draw_scenario(saved(room(), tmp_path / "room.stl"), "small", "field", 0, route=(START, GOAL))
    with pytest.raises(InputError, match="fly a depth model"):
        Simulation(scenario).colour()
