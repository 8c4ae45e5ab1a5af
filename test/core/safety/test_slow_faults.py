"""Faults that set in slowly, or at an awkward moment, with a wall near by. And no false alarm."""

import dataclasses

import numpy as np
import pytest
from scenes import engaged, run, settings_for, stand, walled

from dronerl_sim.evaluation.benchmark_cases import BENCHMARK_CASES
from dronerl_sim.evaluation.flight import Loop
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.simulation import Simulation
from dronerl_tools.benchmarks.options import Options


def hovering(wall_at=None, airframe="small", height=3.0, camera=None, **conditions):
    """At the origin, facing along x."""
    world = stand() if wall_at is None else walled((wall_at + np.copysign(0.25, wall_at), 0, 0.25, 20))
    settings, route = settings_for(airframe), ((0, 0, height), (0, 10, height))
    scenario = draw_scenario(world, settings.airframe, CONDITIONS["outdoor"]._replace(**conditions), 1, route=route)
    simulation = Simulation(scenario, heading=0.0)
    simulation.change_camera(**camera or {})
    loop = Loop(simulation, settings)
    assert loop.engage() == ""
    return loop


def press(loop, seconds, forward=0.0, yaw_rate=0.0):
    end = loop.simulation.time + seconds
    while loop.simulation.time < end and loop.stack.state != "released":
        loop.stack.drive(loop.simulation.time, forward, 0, 0, yaw_rate)
        loop.cycle()


def released_for(loop, words):
    run(loop, 1)
    return words in loop.stack.summary and loop.stack.state == "released" and not loop.simulation.collided


def test_a_camera_that_goes_empty_during_a_turn_is_not_believed():
    loop = hovering(6)
    press(loop, 1, forward=1)
    press(loop, 1, yaw_rate=-2)
    press(loop, 1.1, yaw_rate=2)
    loop.simulation.change_camera(depth_muted=True)
    press(loop, 0.15, yaw_rate=2)
    loop.simulation.change_camera(depth_muted=False, depth_far=True)
    press(loop, 9, forward=1)
    assert released_for(loop, "depth shows nothing")


@pytest.mark.parametrize("airframe, noise", [("m300", 0.0), ("ardupilot", 0.003)])
def test_a_pose_that_froze_in_a_hover_is_caught_at_walking_pace_without_gps(airframe, noise):
    loop = hovering(3, airframe, gps=("none",), gusts=0.0, position_noise=(0.0, 0.0), angle_noise=0.0)
    run(loop, 1)
    healthy, random = loop.simulation.odometry, np.random.default_rng(0)
    place = healthy().position
    loop.simulation.odometry = lambda: dataclasses.replace(healthy(), position=random.normal(place, noise))
    press(loop, 12, forward=0.5)
    assert released_for(loop, "frozen") and loop.simulation.airframe.position[0] < 1.2


@pytest.mark.parametrize("airframe", ["small", "px4"])
@pytest.mark.parametrize("speed", [1.0, 1.5, 3.0, 5.0])
def test_an_aircraft_that_stops_dead_in_still_air_has_not_frozen(airframe, speed):
    loop = engaged(stand(), settings_for(airframe, speed=speed), "clean")
    press(loop, 2.5, forward=speed)
    run(loop, 4)
    assert loop.stack.state == "active"


def test_engaging_again_and_again_does_not_creep_into_unseen_space():
    loop = hovering(-1.5, gusts=0.0)
    places = []
    for _ in range(5):
        press(loop, 2, forward=-1)
        loop.stack.release(loop.simulation.time)
        run(loop, 1.5)
        places.append(loop.simulation.airframe.position[0])
        assert loop.stack.engage(loop.simulation.time) == []
    assert places[-1] > places[1] - 0.08


def test_a_cover_over_the_whole_picture_is_not_taken_for_the_world():
    loop = hovering(4)
    run(loop, 0.5)
    loop.simulation.change_camera(covered_share=1.0, covered_depth=2.0)
    press(loop, 8, forward=1)
    assert released_for(loop, "does not move as odometry says")


def test_depth_nearly_three_times_too_large_is_caught_close_to_the_ground():
    loop = hovering(2.5, height=1.5, camera={"depth_scale": 2.8})
    press(loop, 6, forward=1)
    assert released_for(loop, "check the depth's unit")


def test_a_step_of_odometry_across_an_outage_is_not_flown():
    loop = hovering(-1.5, gusts=0.0)
    run(loop, 1)
    loop.simulation.change_camera(odometry_muted=True)
    run(loop, 0.9)
    loop.simulation.change_camera(odometry_muted=False, odometry_offset=(0.0, 0.0, 0.8))
    run(loop, 2)
    assert released_for(loop, "jumped") and abs(loop.simulation.airframe.position[2] - 3.0) < 0.2


def test_a_very_slow_drift_adds_up_against_good_gps():
    loop = hovering(gps=("open",))
    while loop.stack.state != "released" and loop.simulation.time < 40:
        loop.simulation.change_camera(odometry_offset=(0.075 * loop.simulation.time, 0.0, 0.0))
        loop.cycle()
    assert released_for(loop, "odometry disagrees") and np.hypot(*loop.simulation.airframe.position[:2]) < 2.0


def test_trunks_that_come_into_a_short_range_are_no_sign_of_drift():
    options = Options("navigator", False, None, (), None, 20.0, None, None, seed=6)
    assert options.campaign(BENCHMARK_CASES[17], 17).fly(82).outcome == "arrived"
