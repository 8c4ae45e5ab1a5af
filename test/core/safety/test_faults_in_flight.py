"""The fault benchmark's first flights, and faults that it does not hold, through the whole stack."""

import dataclasses

import numpy as np
import pytest
from scenes import engaged, run, settings_for, stand

from dronerl_core.common.messages import Waypoint
from dronerl_sim.evaluation.fault_cases import FAULT_ROWS, FaultRow


@pytest.mark.parametrize("row", FAULT_ROWS)
def test_each_row_of_the_fault_benchmark_gives_the_right_result(row):
    assert [FaultRow(row, 0).fly(number).wrong for number in range(2)] == ["", ""]


@pytest.mark.parametrize("number", [23, 27, 35])
def test_a_run_up_to_a_wall_ends_clear_of_it_when_a_lively_airframe_proves_to_have_little_jerk(number):
    result = FaultRow("pose-noise", 4005).fly(number)
    assert result.airframe == "px4" and result.least_clearance > 0.12


def cruising(speed=2.0):
    loop = engaged(stand((30, 4, 0.3)), settings_for("m300", speed=speed), "outdoor")
    goal = loop.simulation.to_odometry(np.array([40.0, 0, 3]))
    loop.onboard.mission.start([Waypoint(goal)], loop.onboard.supervisor.engagement)
    run(loop, 3)
    assert loop.stack.state == "active"
    return loop


@pytest.mark.parametrize("dropout", ["depth_blind", "depth_muted"])
def test_a_camera_that_comes_back_empty_is_not_believed(dropout):
    loop = cruising()
    loop.simulation.change_camera(**{dropout: True})
    run(loop, 0.5)
    loop.simulation.change_camera(**{dropout: False}, depth_far=True)
    run(loop, 1.5)
    assert loop.stack.summary.startswith("Holding: depth shows nothing")


@pytest.mark.parametrize("drift", [(0, 0.25, 0), (0, 0, 0.2)], ids=["sideways", "up"])
def test_a_slow_drift_in_a_hover_is_caught_within_two_metres(drift):
    loop = engaged(stand(), settings_for("m300"), "field")
    start = loop.simulation.airframe.position
    while loop.stack.state != "released" and loop.simulation.time < 15:
        loop.simulation.change_camera(odometry_offset=tuple(np.multiply(drift, loop.simulation.time).tolist()))
        loop.cycle()
    assert loop.stack.state == "released" and "odometry" in loop.stack.summary
    assert np.linalg.norm(loop.simulation.airframe.position - start) < 2.0


def test_odometry_in_north_east_down_is_named_after_one_turn():
    loop = engaged(stand(), settings_for("m300"), "clean")
    loop.stack.release(loop.simulation.time)
    healthy, flip = loop.simulation.odometry, np.array([1.0, -1.0, -1.0])

    def in_ned():
        true = healthy()
        return dataclasses.replace(true, position=true.position * flip, orientation=true.orientation * (*flip, 1))

    loop.simulation.odometry = in_ned
    run(loop, 0.5)
    loop.simulation.airframe.command((0, 0, 0), 0.5)
    run(loop, 2.5)
    assert "NED" in loop.stack.engage(loop.simulation.time)[0]


@pytest.mark.parametrize(
    "row, seed, number", [("lost-gps", 6009, 14), ("lost-gps", 6009, 28), ("odometry-reset", 6010, 54)]
)
def test_a_gust_toward_a_trunk_is_resisted_until_the_hand_back(row, seed, number):
    result = FaultRow(row, seed).fly(number)
    assert not result.wrong and result.least_clearance > 0.05


@pytest.mark.parametrize("number", [50, 71])
def test_with_neither_odometry_nor_gps_the_stop_is_steered_clear_of_a_trunk(number):
    result = FaultRow("frozen-pose", 9006).fly(number)
    assert "no-gps" in result.case and not result.wrong and result.least_clearance > 0.3
