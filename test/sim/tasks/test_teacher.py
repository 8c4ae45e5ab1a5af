"""The wayfinder's teacher."""

import math

import numpy as np
import pytest
from scenes import settings_for, stand, walled

from dronerl_core.policy.observation import vehicle_parameters
from dronerl_sim.sensors.conditions import Conditions
from dronerl_sim.tasks.navigator.curriculum import Episode
from dronerl_sim.tasks.navigator.teacher import ADVICE, WAYS, PrivilegedTeacher
from dronerl_sim.world.generators import barred

HERE, GOAL = np.array([10.0, 0.0, 3.0]), np.array([30.0, 0.0, 3.0])
M300 = settings_for("m300")


def advice_in(world, goal=GOAL, here=HERE, barriers=0):
    """Each way's regret, and the slope."""
    boxes = world.solids.boxes[:barriers]
    episode = Episode(world, M300.airframe, vehicle_parameters(M300), M300.camera, Conditions(), False, boxes)
    advice = np.empty(ADVICE, np.float32)
    PrivilegedTeacher(episode, here, goal).advise(here, 2.0, advice)
    return advice[:-1], advice[-1]


def best_way(world):
    return WAYS[advice_in(world)[0].argmin()]


@pytest.mark.parametrize("bearing", np.radians([0, 17, 45, 100, -60]))
def test_in_the_open_a_way_costs_what_it_fails_to_gain(bearing):
    regrets, slope = advice_in(stand(), HERE + 15 * np.array([math.cos(bearing), math.sin(bearing), 0]))
    flown = np.linspace(0.3, 3.9, 13)[:, None]
    wasted = flown + np.hypot(15 - flown * np.cos(WAYS), flown * np.sin(WAYS)) - 15
    np.testing.assert_allclose(regrets, wasted.sum(axis=0) / flown.sum(), atol=0.06)  # the grid's error
    assert abs(WAYS[regrets.argmin()]) < 0.1 and slope == 0


def test_both_ways_round_a_trunk_are_good_and_their_mean_is_not():
    regrets, _ = advice_in(stand((13, 0, 0.3)))
    assert max(regrets[WAYS < 0].min(), regrets[WAYS > 0].min()) < 0.15
    assert regrets[np.abs(WAYS) < 0.05].min() > 0.6


def test_it_goes_through_a_wide_gap_and_round_a_narrow_one():
    assert abs(best_way(stand((12, 1.8, 0.2), (12, -1.8, 0.2)))) < 0.1
    assert best_way(stand((12, 0.7, 0.2), (12, -1.0, 0.2), (12, -2.5, 0.2))) > 0.7


def test_it_backs_out_of_a_dead_end():
    assert abs(best_way(walled((13, 0, 0.1, 3), (10, 3, 3, 0.1), (10, -3, 3, 0.1)))) > 2


@pytest.mark.parametrize("bottom, top, wanted", [(0, 3, 4.32), (3, 12, 1.68), (0, 1.5, 3.0), (2.2, 2.6, 3.92)])
def test_it_flies_straight_at_a_barrier_and_aims_to_clear_it(bottom, top, wanted):
    regrets, slope = advice_in(barred(17, bottom, top), barriers=1)
    assert abs(WAYS[regrets.argmin()]) < 0.1
    assert 3 + slope * (7 - 0.4 - 1.32) == pytest.approx(wanted, abs=0.02)  # Half its thickness, and the clearance.


def test_a_barrier_that_is_behind_or_past_the_goal_does_not_count():
    assert advice_in(barred(7, 0, 4), barriers=1)[1] == 0
    assert advice_in(barred(17, 0, 4), np.array([14.0, 0, 3]), barriers=1)[1] == 0
