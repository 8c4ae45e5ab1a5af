"""The simulator is as hard as the benchmark says."""

import numpy as np
import pytest
from scenes import START, scenario_in, settings_for, stand

from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.campaign import wilson
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.simulation import Simulation


def test_field_wind_and_odometry_have_the_stated_faults():
    simulation = Simulation(scenario_in(stand(), settings_for()))
    simulation.airframe.command((1.0, 0, 0), 0.0)
    velocities, errors = [], []
    for _ in range(12_000):
        simulation.advance(0.05)
        velocities.append(simulation.airframe.velocity)
        errors.append(simulation.pose_at_age(0.0).error.drift)
    # The loop's lag smooths the gusts a little.
    assert np.std(velocities, axis=0) == pytest.approx(np.array([0.2, 0.2, 0.05]) * 0.93, rel=0.15)
    assert np.linalg.norm(errors[-1]) == pytest.approx(
        0.028 * np.linalg.norm(velocities, axis=1).sum() * 0.05, abs=0.25
    )
    assert 40 <= (np.linalg.norm(np.diff(errors, axis=0), axis=1) > 0.15).sum() <= 80
    assert (simulation.time - simulation.odometry().stamp, simulation.time - simulation.depth()[0]) == pytest.approx(
        (0.05, 0.1)
    )


def test_a_graze_between_two_samples_is_a_collision():
    simulation = Simulation(scenario_in(stand((15, 0.305, 0.01)), settings_for(), conditions="clean"))
    simulation.airframe.command((7.0, 0, 0), 0.0)
    simulation.advance(3.0)
    assert simulation.collided


@pytest.mark.parametrize(
    "world, goal, guard, outcome",
    [
        (stand(), (8, 0, 3), True, "arrived"),
        (stand((4, 0, 0.3)), (8, 0, 3), False, "collided"),
        (stand(), (20, 0, 10), False, "stopped"),
        (stand((4, 0, 1.5)), (4, 0, 3), True, "timed_out"),
    ],
)
def test_each_outcome_is_told_apart(world, goal, guard, outcome):
    settings = settings_for(speed=4.0, model="straight", guard=guard)
    flight = fly(scenario_in(world, settings, goal, "clean"), settings)
    assert flight.outcome == outcome
    np.testing.assert_allclose(flight.path[0, 1:], START, atol=0.01)


def test_wilson_intervals_match_the_tables():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(20, 20) == pytest.approx((0.8389, 1.0), abs=1e-4)


def test_with_odometry_s_yaw_far_off_a_turn_on_the_spot_does_not_move_the_centre():
    conditions = CONDITIONS["clean"]._replace(yaw_drift=(0.3, 0.3))
    simulation = Simulation(draw_scenario("thesis", "m300", conditions, 0))
    estimator, centres = Estimator(Settings().camera), []
    simulation.airframe.command((0.0, 0.0, 0.0), 1.0)
    for _ in range(200):
        simulation.advance(0.05)
        centres.append(estimator.update(simulation.odometry()).position)
    assert np.ptp(centres, axis=0).max() < 0.01
