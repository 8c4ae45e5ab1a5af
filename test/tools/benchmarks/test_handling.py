import math

import numpy as np
import pytest

from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.vehicle.airframe import GRAVITY
from dronerl_tools.benchmarks.handling import Handling

START, GOAL = np.array([0.0, 0.0, 3.0]), np.array([21.0, 0.0, 5.1])
TIMES = np.arange(0, 10.251, 0.05)  # whole swings of the weave in both stretches


def handling(y=0.0, z=0.0):
    path = np.column_stack([TIMES, 2 * TIMES, 0 * TIMES + y, 3 + 0.2 * TIMES + z])
    return Handling.of(FlightResult("arrived", TIMES[-1], path, 1.0, 20.0, 2.0), START, GOAL)


def test_a_steady_flight_along_the_line_scores_nothing():
    assert handling() == pytest.approx((0, 0, 0, 0, 0, 2), abs=0.02)


def test_a_weave_rocks_at_the_rate_worked_by_hand():
    turn = math.pi  # rad/s
    weave = handling(y=0.3 * np.sin(turn * TIMES), z=0.1 + 0.4 * np.sin(turn * TIMES))
    assert weave[:2] == pytest.approx([math.degrees(0.3 * turn**3 / GRAVITY) / math.sqrt(2)] * 2, rel=0.03)
    assert (weave.above, weave.below, weave.aside) == pytest.approx((0.5, 0.3, 0.3), abs=0.01)
