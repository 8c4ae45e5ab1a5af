"""Flying by a lidar and by several cameras, and on what is left when one fails."""

import math

import numpy as np
import pytest
from scenes import engaged, engaged_among, run, scenario_in, settings_for, stand, walker

from dronerl_core import Stack
from dronerl_core.common.errors import InputError
from dronerl_core.pipeline import DepthStage
from dronerl_sim.evaluation.flight import Loop
from dronerl_sim.simulation import Simulation

LIDAR = {"lidar.name": "mid360"}
LIDAR_ALONE = {**LIDAR, "camera.depth": False}
REAR = {"camera2.depth": True, "camera2.yaw": math.pi}


def fitted(sensors, airframe="small"):
    return settings_for(airframe, speed=2.0).updated(sensors)


def drive(loop, seconds, forward=0.0, left=0.0):
    """The greatest speed."""
    fastest = 0.0
    for _ in range(round(20 * seconds)):
        loop.stack.drive(loop.simulation.time, forward, left, 0.0)
        loop.cycle()
        fastest = max(fastest, np.linalg.norm(loop.simulation.airframe.velocity))
    return fastest


def test_a_lidar_alone_flies_round_a_trunk():
    loop = engaged(stand((5, 0, 0.3)), fitted(LIDAR_ALONE), "outdoor")
    assert loop.stack.fly_to([10, 0, 0]) == ""
    run(loop, 9)
    assert loop.stack.phase == "arrived" and loop.simulation.least_clearance > 0.2


@pytest.mark.parametrize(("sensors", "way"), [(REAR, (-1, 0)), (LIDAR, (0, 1))], ids=["backward", "sideways"])
def test_it_flies_briskly_where_a_sensor_looks_and_stops_for_what_that_sees(sensors, way):
    loop = engaged(stand((*np.multiply(way, 8), 1.5)), fitted(sensors))
    assert drive(loop, 5, *np.multiply(way, 2.0)) > 1.6
    assert loop.simulation.airframe.position[:2] @ way > 5 and loop.simulation.least_clearance > 0.05
    assert abs(loop.simulation.airframe.yaw) < 0.1


def test_once_the_rear_camera_has_failed_it_no_longer_flies_backward():
    loop = engaged(stand(), fitted(REAR))
    loop.simulation.change_camera(further_muted=True)
    run(loop, 0.5)
    drive(loop, 2.5, -2.0)
    assert loop.simulation.airframe.position[0] > -0.7 and loop.stack.state == "active"
    assert "Without camera2: depth is absent" in loop.stack.summary


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"depth_muted": True}, "Without camera: depth is absent"),
        pytest.param({"depth_scale": 1e3}, "Without camera: depth seems to be in mill", marks=pytest.mark.exhaustive),
        pytest.param({"depth_blind": True}, "Without camera: the camera is blind", marks=pytest.mark.exhaustive),
        pytest.param({"lidar_muted": True}, "Without lidar: depth is absent", marks=pytest.mark.exhaustive),
        pytest.param({"lidar_blind": True}, "Without lidar: the lidar shows nothing", marks=pytest.mark.exhaustive),
    ],
)
def test_when_one_sensor_fails_it_flies_on_by_the_other_and_says_so(fault, words):
    loop, states = engaged(stand((7, 0, 0.3)), fitted(LIDAR)), set()
    assert loop.stack.fly_to([11, 0, 0]) == ""
    run(loop, 1.5)
    loop.simulation.change_camera(**fault)
    while loop.stack.phase == "flying" and loop.simulation.time < 12:
        loop.cycle()
        states.add(loop.stack.state)
    assert states == {"active"} and loop.stack.phase == "arrived" and loop.simulation.least_clearance > 0.2
    assert words in loop.stack.summary
    loop.simulation.camera_faults = type(loop.simulation.camera_faults)()
    run(loop, 1.0)
    assert "Without" not in loop.stack.summary


@pytest.mark.parametrize(
    ("sensors", "fault", "words"),
    [
        (LIDAR_ALONE, {"lidar_blind": True}, "Holding: the lidar shows nothing"),
        (LIDAR, {"lidar_muted": True, "depth_blind": True}, "Holding: the camera is blind"),
        (LIDAR, {"lidar_muted": True, "depth_muted": True}, "Holding: depth is absent"),
    ],
)
def test_with_no_sensor_left_it_holds(sensors, fault, words):
    loop = engaged(stand((7, 0, 0.3)), fitted(sensors))
    run(loop, 0.5)
    loop.simulation.change_camera(**fault)
    run(loop, 0.6)
    assert loop.stack.summary.startswith(words)


def test_it_is_not_engaged_with_a_sensor_missing():
    loop = Loop(Simulation(scenario_in(stand(), fitted(REAR))), fitted(REAR))
    loop.simulation.change_camera(further_muted=True)
    run(loop, 1.5)
    assert loop.stack.engage(loop.simulation.time) == ["one of the sensors is not working"]


def test_a_further_camera_whose_depth_has_the_wrong_scale_is_dropped(monkeypatch):
    loop = engaged(stand(*[(x, y, 0.3) for x in range(-9, 20, 4) for y in (-3, 3)]), fitted(REAR))
    true = loop.simulation.further_depths
    monkeypatch.setattr(loop.simulation, "further_depths", lambda: [(n, t, 0.5 * m, k) for n, t, m, k in true()])
    drive(loop, 4, 1.5)
    assert loop.stack.state == "active" and "Without camera2: the scene does not move" in loop.stack.summary


def test_a_lidar_shows_a_walker_who_comes_from_behind():
    loop = engaged_among([walker((-8, 0), (1.3, 0))], stand(), fitted(LIDAR, "m300"), "outdoor")
    run(loop, 8)
    assert loop.simulation.least_room > 0.8 and loop.stack.state == "active"


def test_recorded_frames_give_the_same_perceptions_again():
    settings = fitted({**LIDAR, **REAR})
    loop = Loop(Simulation(scenario_in(stand((4, 1, 0.3)), settings)), settings)
    again, sensors, last = DepthStage(settings), set(), None
    for cycle in range(40):
        loop.simulation.change_camera(depth_muted=15 < cycle < 30)
        loop.cycle()
        if loop.onboard.perception is not last:
            last = loop.onboard.perception
            recalled = again.recall(loop.onboard.pipeline.depth.frame_of(last))
            np.testing.assert_array_equal(recalled.obstacles, last.obstacles)
            np.testing.assert_array_equal(recalled.free.depths, last.free.depths)
            assert (recalled.sensor, recalled.failed) == (last.sensor, last.failed)
            sensors.add(last.sensor)
    assert {"camera", "lidar"} <= sensors


def test_stack_names_what_is_wrong_with_a_call():
    plain, stack = Stack(), Stack(LIDAR_ALONE)
    for call, words in (
        (lambda: plain.on_points(0, 0, np.ones((5, 3))), "no lidar: set lidar.name"),
        (lambda: plain.on_depth(0, 0, np.ones((36, 64)), (30, 30, 32, 18), camera=2), "no camera2"),
        (lambda: stack.on_points(0, 0, np.ones((5, 4))), r"rows of x, y, z, not an array of shape \(5, 4\)"),
        (lambda: stack.on_points(0, 0, [[1, 2, math.nan]]), "1 of 1 points are NaN"),
        (lambda: stack.on_points(0, 0, np.ones((5, 3)), times=[0.0]), "one for each of the 5 points"),
        (lambda: Stack({**LIDAR, "flight.model": "monocular"}), "cannot use lidar"),
    ):
        with pytest.raises(InputError, match=words):
            call()
