"""The cost of flying among movers, against the airframe's model and against plain geometry."""

import numpy as np
import pytest

from dronerl_core.common.messages import Mover
from dronerl_core.common.vectors import ZERO
from dronerl_core.perception.movers.prediction import NO_MOVERS, predicted
from dronerl_core.safety.guard.crowding import GRAZE_COST, MOMENTS, Encounter, _places, crowding
from dronerl_core.vehicle.model import VehicleModel, respond

SMALL = VehicleModel(0.1, 0.3, 6.0, 6.0, 30.0)


def encounter(velocity, movers=NO_MOVERS):
    return Encounter(ZERO, velocity, velocity, SMALL, 0.5, 3.0, 0.3, 0.5, 100.0, movers)


def cost_of_passing(ahead, aside, speed):
    post = Mover(
        1, 0.0, np.array([ahead, aside, 0.0]), np.array([-speed, 0.0, 0.0]), np.array([0.5, 0.5, 4.0]), 0.1, 0.0
    )
    return crowding(encounter((3.0, 0.0, 0.0), predicted([post], 0.0)), (3.0, 0.0, 0.0), 4.0, 1e3, 1e3)


@pytest.mark.parametrize("seed", range(10))
def test_a_swerve_goes_where_the_airframes_model_says(seed):
    velocity, command = (tuple(row) for row in np.random.default_rng(seed).uniform(-3, 3, (2, 3)) * (1, 1, 0))
    places = _places(encounter(velocity), command, 4.0, 1e3)
    for later, place in zip(MOMENTS[MOMENTS < 2], places):
        assert place == pytest.approx(respond((ZERO, velocity, ZERO), command, SMALL, later)[0], abs=0.15)


def test_a_fast_mover_cannot_slip_between_two_moments():
    assert min(cost_of_passing(ahead, 0.0, 9.0) for ahead in np.linspace(2.0, 8.0, 25)) > GRAZE_COST


def test_more_room_always_costs_less_even_where_a_hit_is_certain():
    costs = [cost_of_passing(3.0, aside, 2.0) for aside in np.arange(0.0, 1.5, 0.1)]
    assert (np.diff(costs) < 0).all() and cost_of_passing(3.0, 2.5, 2.0) == 0
