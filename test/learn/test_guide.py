"""The trainer's privileged sense of direction."""

import math

import numpy as np
import pytest
from scenes import stand, walled

from dronerl_learn.navigator.guide import costs_to, detour, slowness_of
from dronerl_sim.geometry import spheres, world_of

HERE, GOAL = np.array([10.0, 0.0, 3.0]), np.array([30.0, 0.0, 3.0])


def detour_in(world, goal=GOAL):
    return detour(costs_to(goal, slowness_of(world, 1.0, 1.4)), HERE, goal)


@pytest.mark.parametrize("bearing", np.radians([0, 17, 45, 100, -60]))
def test_open_ground_needs_no_detour_in_any_direction(bearing):
    assert detour_in(stand(), HERE + 15 * np.array([math.cos(bearing), math.sin(bearing), 0])) == 0


def test_it_goes_through_a_wide_gap_and_round_a_narrow_one():
    assert detour_in(stand((12, 1.8, 0.2), (12, -1.8, 0.2))) == 0
    assert detour_in(stand((12, 0.7, 0.2), (12, -1.0, 0.2), (12, -2.5, 0.2))) > 0.7


def test_it_backs_out_of_a_dead_end():
    assert abs(detour_in(walled((13, 0, 0.1, 3), (10, 3, 3, 0.1), (10, -3, 3, 0.1)))) > 2


def test_what_can_be_flown_over_is_left_to_the_other_costs():
    assert detour_in(world_of(spheres(np.array([[13.0, 0.2, 3.0]]), np.array([1.0])))) == 0
