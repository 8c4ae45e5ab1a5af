"""Whole flights that need the map and the planner."""

import dataclasses
import sys

import numpy as np
import pytest
from scenes import NO_HEIGHT_BAND, engaged, scenario_in, settings_for, stand, walled

from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.planning.follower import Follower
from dronerl_core.planning.leg import Leg, LegPlanner
from dronerl_core.planning.polyline import lengths_to, points_along
from dronerl_core.planning.route_planner import Route
from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.messages import FenceShape, Zone
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.world.structures import Structure, box

SMALL, M300 = settings_for(speed=3.0), settings_for("m300", speed=2.0)
FIELD = Zone(False, np.zeros((1, 2)), 100.0)


def planned(goal, *zones):
    """In empty space, from the origin."""
    planner, scene = LegPlanner(SMALL), warm_up_scene(SMALL)
    scene = dataclasses.replace(scene, obstacles=scene.obstacles[:0])
    leg = Leg(np.zeros(3), np.array(goal, float), 3.0, None, FenceShape(-3.0, 3.0, 1.0, (FIELD, *zones)))
    for frame in range(200):
        planner.observe(scene)
        guidance = planner.step(scene, leg, frame * 0.05)
        if len(planner.route):
            return planner.planner.route, guidance, Geofence(leg.fence)
    raise AssertionError("no route in ten seconds")


def flown_through(world, *points):
    loop = engaged(world, SMALL)
    mission, began = loop.onboard.mission, loop.simulation.time
    waypoints = [Waypoint(loop.simulation.to_odometry(np.array(point, float))) for point in points]
    mission.start(waypoints, loop.onboard.supervisor.engagement)
    while mission.progress.phase is Phase.FLYING and loop.simulation.time < 90:
        loop.cycle()
    assert not loop.simulation.collided
    return mission.progress, loop.simulation.time - began


@pytest.mark.parametrize("seed", range(6))
def test_a_route_keeps_the_fences_margin_round_keep_outs(seed):
    random = np.random.default_rng(seed)
    circle = Zone(True, random.uniform((10, -2), (14, 2), (1, 2)), random.uniform(1, 6))
    hook = Zone(True, np.array([(24, -8), (32, -8), (32, 8), (24, 8), (24, 7), (31, 7), (31, -7), (24, -7)], float))
    route, guidance, fence = planned((40, random.uniform(-5, 5), 0), circle, hook)
    points = points_along(route.corners, np.linspace(0, lengths_to(route.corners)[-1], 400))
    assert not route.is_short and guidance.is_led
    assert min(fence.clearance(point) for point in points.tolist()) > 0.7


def test_a_keep_out_right_across_the_way_is_named():
    route, _, _ = planned((30, 0, 0), Zone(True, np.array([(12, -90), (14, -90), (14, 90), (12, 90)], float)))
    assert route.is_short and "a keep-out zone" in route.closed_by and "obstacles" not in route.closed_by


def test_a_goal_beyond_the_planning_range_gets_a_straight_route():
    planner, scene = LegPlanner(SMALL), warm_up_scene(SMALL)
    planner.step(scene, Leg(np.zeros(3), np.array([-5000.0, 0.0, 0.0]), 3.0), 0.0)
    planner.catch_up()
    assert lengths_to(planner.route)[-1] == pytest.approx(5000, abs=5)


def test_it_leaves_a_dead_end_deeper_than_the_obstacle_memory_without_pacing():
    dead_end = walled((40, 0, 0.15, 12), (25, 12, 15, 0.15), (25, -12, 15, 0.15))
    flight = fly(scenario_in(dead_end, SMALL, (50, 0, 3), NO_HEIGHT_BAND), SMALL)
    assert flight.outcome == "arrived" and lengths_to(flight.path[:, 1:].copy())[-1] < 170


@pytest.mark.parametrize("rise", [10.0, -10.0])
def test_it_spirals_to_a_goal_straight_above_or_below(rise):
    scenario = draw_scenario(Structure([], 0, 0), SMALL.airframe, "field", 0, route=[0, 0, 13, 0, 0, 13 + rise])
    flight = fly(scenario, SMALL)
    assert flight.outcome == "arrived" and np.hypot(*flight.path[:, 1:3].T).max() > 4


def test_a_large_airframe_spirals_ten_metres_up_within_the_benchmarks_time():
    flight = Campaign("vertical", M300, "outdoor", 12024).fly(5)
    assert flight.outcome == "arrived" and flight.time < 24


@pytest.mark.parametrize("velocity, is_led", [((1.5, 0.8, 0.0), False), ((0.0, 1.5, 0.0), True)])
def test_a_policy_that_keeps_flying_away_from_a_straight_route_is_led(velocity, is_led):
    follower, scene, goal = Follower(SMALL), warm_up_scene(SMALL), np.array([20.0, 0.0, 0.0])
    body = dataclasses.replace(scene.body, velocity=np.array(velocity))
    for frame in range(30):
        seen = dataclasses.replace(scene, time=frame * 0.05, body=body, obstacles=scene.obstacles[:0])
        follower.aim(Route(np.array([body.position, goal])), seen, goal, 3.0, False, 0.0)
    assert follower.is_leading == is_led


def test_it_climbs_over_a_wall_that_has_no_end():
    wall = Structure([box((15, 15.3), (-200, 200), (0, 6))], 9.0, 0.3)
    flight = fly(scenario_in(wall, M300, goal=(30, 0, 3)), M300)
    assert flight.outcome == "arrived" and flight.path[:, 3].max() > 6.7


@pytest.mark.parametrize("radius, nearest, farthest", [(0.3, 0.6, 2.0), (2.5, 2.8, 5.5)])
def test_a_waypoint_in_a_tree_is_passed_at_once_and_reported(radius, nearest, farthest):
    progress, time = flown_through(stand((12, 0, radius)), (12, 0, 3), (12, 12, 3))
    (missed,) = progress.missed
    assert progress.phase is Phase.ARRIVED and time < 16 and nearest < missed.distance < farthest


def test_a_waypoint_just_behind_a_wall_is_not_given_up():
    progress, _ = flown_through(walled((10, 0, 0.15, 6)), (11.6, 0, 3), (20, 0, 3))
    assert progress.phase is Phase.ARRIVED and not progress.missed


def test_the_flight_is_the_same_whenever_the_planning_is_done_and_none_of_it_compiles():
    def compiled():
        modules = [module for name, module in sys.modules.items() if name.startswith("dronerl_core.planning")]
        return sum(len(getattr(value, "signatures", ())) for module in modules for value in vars(module).values())

    LegPlanner(SMALL)
    before, scenario = compiled(), scenario_in(walled((10, 1, 0.15, 6)), SMALL, goal=(20, 0, 12))
    late, prompt = fly(scenario, SMALL), fly(scenario, SMALL, watch=lambda loop: loop.onboard.mission.catch_up())
    np.testing.assert_array_equal(late.path, prompt.path)
    assert compiled() == before


def test_a_sluggish_airframe_that_overshoots_its_goal_comes_back_gently():
    flight = Campaign("forest-25", settings_for("ardupilot", speed=5.0), "outdoor", 12016).fly(31)
    assert flight.outcome == "arrived" and flight.time < 26
