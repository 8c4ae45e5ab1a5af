import math

import numpy as np
import pytest
from scenes import stand, walled

from dronerl_core.common.errors import InputError
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.world.files import read_world
from dronerl_sim.world.generators import forest
from dronerl_sim.world.primitives import spheres, world_of
from dronerl_sim.world.shortest_path import path_length

START, GOAL = np.array([0.0, 0.0, 3.0]), np.array([10.0, 0.0, 3.0])


@pytest.mark.parametrize(
    "world", [stand((5, 0, 1.0)), world_of(spheres(np.array([[5.0, 0, 3]]), np.ones(1)))], ids=["trunk", "sphere"]
)
def test_the_shortest_path_is_two_tangents_and_an_arc(world):
    exact = 2 * math.sqrt(25 - 1.5**2) + 2 * 1.5 * math.asin(1.5 / 5)
    assert path_length(world.shortest_path(START, GOAL, 0.5)) == pytest.approx(exact, rel=2e-3)


def test_a_gap_admits_only_what_fits():
    gate = walled((5, 30.6, 0.1, 30), (5, -30.6, 0.1, 30))
    assert path_length(gate.shortest_path(START, GOAL, 0.5)) == pytest.approx(10)
    assert gate.shortest_path(START, GOAL, 0.7) is None


@pytest.mark.parametrize("name", ["thesis", "slalom", "forest-9", "clutter", "walls", "canopy", "boughs"])
def test_routes_follow_the_benchmarks_rules(name):
    for flight in range(4):
        scenario = draw_scenario(name, "m300", "field", 5, flight)
        for end in (scenario.start, scenario.goal):
            assert 2 <= end[2] - scenario.world.ground_height(*end[:2]) <= 4
            assert scenario.world.obstacle_distance(end) >= 2
        assert scenario.world.clearance_along(scenario.start, scenario.goal) < 0.72
        assert 1 <= scenario.shortest_path / np.linalg.norm(scenario.goal - scenario.start) < 1.6


def test_a_goal_inside_a_tree_may_be_given_and_has_no_shortest_path():
    scenario = draw_scenario(stand((10, 0, 1.0)), "small", "field", 0, route=(START, GOAL))
    assert math.isnan(scenario.shortest_path) and scenario.route_length == 10


def test_no_route_is_drawn_where_none_can_be_flown(monkeypatch):
    monkeypatch.setattr("dronerl_sim.world.routes.ATTEMPTS", 20)
    with pytest.raises(InputError, match="found no route"):
        draw_scenario("forest-1", "m300", "field", 0)


def test_a_forest_has_the_density_in_its_name():
    stems = forest(np.random.default_rng(0), (0, 500, 0, 500), 25.0)
    assert len(stems) == pytest.approx(10_000, rel=0.03)
    assert (stems[:, 6].min(), stems[:, 6].max()) == pytest.approx((0.1, 0.3), abs=1e-3)


def test_a_generated_world_follows_a_given_route_and_leaves_its_ends_clear():
    start, goal = np.array([100.0, 50, 3]), np.array([100.0, -250, 3])
    world = draw_scenario("forest-9", "small", "field", 0, route=(start, goal)).world
    assert min(world.obstacle_distance(end) for end in (start, goal)) >= 2
    assert world.clearance_along(goal + (0, 60, 0), goal) < 0.3


@pytest.mark.parametrize("text, cause", [("x,y,radius\n1,2,0.2\n3,4,-1\n", "line 3"), ("x,y\n1,2\n", "radius")])
def test_a_bad_world_file_is_refused_by_its_cause(tmp_path, text, cause):
    (tmp_path / "world.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_world(tmp_path / "world.csv")
