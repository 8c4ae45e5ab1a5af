import numpy as np
import pytest

from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.world.shortest_path import path_length
from dronerl_sim.world.structures import Structure, box


@pytest.mark.parametrize("name, flight", [("site", 0), ("maze", 0), ("vertical", 2), ("vertical", 3), ("vertical", 4)])
def test_the_straight_line_is_blocked_and_the_shortest_path_is_not(name, flight):
    scenario = draw_scenario(name, "m300", "outdoor", 7, flight)
    world, path = scenario.world, scenario.path
    assert world.clearance_along(scenario.start, scenario.goal) < 0.72
    np.testing.assert_allclose(path[[0, -1]], [scenario.start, scenario.goal])
    assert min(world.clearance_along(a, b) for a, b in zip(path, path[1:])) > 0.55


@pytest.mark.parametrize("half_width, aside", [(40.0, 27.0), (15.0, 15.0)])
def test_the_shortest_path_goes_over_or_round_a_wall_whichever_is_less(half_width, aside):
    wall = Structure([box((99.85, 100.15), (-half_width, half_width), (0, 30))], 48.0, 1.25)
    path = wall.shortest_path(np.array([0.0, 0.0, 3.0]), np.array([200.0, 0.0, 3.0]), 0.72)
    assert path_length(path) == pytest.approx(2 * np.hypot(100, aside + 0.75), rel=0.01)


def test_the_first_two_vertical_routes_go_straight_up_and_down():
    scenarios = [draw_scenario("vertical", "m300", "outdoor", 7, flight) for flight in (0, 1)]
    np.testing.assert_allclose([each.goal - each.start for each in scenarios], [(0, 0, 10), (0, 0, -10)])
