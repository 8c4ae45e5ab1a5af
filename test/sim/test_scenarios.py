import math

import numpy as np
import pytest
from scenes import stand, walled

from dronerl_core.common.errors import InputError
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.world.generators import forest, read_world
from dronerl_sim.world.geometry import clearance_along, ground_height, nearest_obstacle, spheres, world_of
from dronerl_sim.world.shortest_path import path_length, shortest_path

START, GOAL = np.array([0.0, 0.0, 3.0]), np.array([10.0, 0.0, 3.0])


@pytest.mark.parametrize(
    "world", [stand((5, 0, 1.0)), world_of(spheres(np.array([[5.0, 0, 3]]), np.ones(1)))], ids=["trunk", "sphere"]
)
def test_the_shortest_path_is_two_tangents_and_an_arc(world):
    exact = 2 * math.sqrt(25 - 1.5**2) + 2 * 1.5 * math.asin(1.5 / 5)
    assert path_length(shortest_path(world, START, GOAL, 0.5)) == pytest.approx(exact, rel=2e-3)


def test_a_gap_admits_only_what_fits():
    gate = walled((5, 30.6, 0.1, 30), (5, -30.6, 0.1, 30))
    assert path_length(shortest_path(gate, START, GOAL, 0.5)) == pytest.approx(10)
    assert shortest_path(gate, START, GOAL, 0.7) is None


@pytest.mark.parametrize("name", ["thesis", "slalom", "forest-9", "clutter", "walls", "canopy"])
def test_routes_follow_the_benchmarks_rules(name):
    for flight in range(4):
        scenario = draw_scenario(name, "m300", "field", 5, flight)
        for end in (scenario.start, scenario.goal):
            assert 2 <= end[2] - ground_height(scenario.world, *end[:2]) <= 4
            assert nearest_obstacle(scenario.world, *end)[0] >= 2
        assert clearance_along(scenario.world, scenario.start, scenario.goal) < 0.72
        assert 1 <= scenario.shortest_path / np.linalg.norm(scenario.goal - scenario.start) < 1.6


def test_a_forest_has_the_density_in_its_name():
    stems = forest(np.random.default_rng(0), (0, 500, 0, 500), 25.0)
    assert len(stems) == pytest.approx(10_000, rel=0.03)
    assert (stems[:, 6].min(), stems[:, 6].max()) == pytest.approx((0.1, 0.3), abs=1e-3)


def test_a_generated_world_follows_a_given_route_and_leaves_its_ends_clear():
    start, goal = np.array([100.0, 50, 3]), np.array([100.0, -250, 3])
    world = draw_scenario("forest-9", "small", "field", 0, route=(start, goal)).world
    assert min(nearest_obstacle(world, *end)[0] for end in (start, goal)) >= 2
    assert clearance_along(world, goal + (0, 60, 0), goal) < 0.3


@pytest.mark.parametrize("text, cause", [("x,y,radius\n1,2,0.2\n3,4,-1\n", "line 3"), ("x,y\n1,2\n", "radius")])
def test_a_bad_world_file_is_refused_by_its_cause(tmp_path, text, cause):
    (tmp_path / "world.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_world(tmp_path / "world.csv")
