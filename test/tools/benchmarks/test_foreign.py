"""RotorPy's scaled vehicle is about as slow as the `m300` that it stands for."""

import numpy as np
import pytest
from scenes import scenario_in, settings_for, stand

from dronerl_tools.benchmarks import foreign


def test_the_m300_turns_at_its_rate_and_stops_within_the_simulated_range():
    airframe = foreign.RotorPyAirframe(scenario_in(stand(), settings_for("m300")), 0.0, foreign.VEHICLES["m300"])
    airframe.command((3.0, 0, 0), 1.5)
    airframe.advance(4.0, np.zeros(3))
    assert (*airframe.velocity, airframe.yaw_rate) == pytest.approx((3, 0, 0, 1.5), abs=0.3)
    airframe.command((0, 0, 0), 0.0)
    path = [airframe.position]
    for _ in range(30):
        airframe.advance(0.1, np.zeros(3))
        path.append(airframe.position)
    stop = np.max(path, axis=0)[0] - path[0][0]
    assert 1.5 < stop < 2.45, "the quickest and slowest `m300` of our own simulator"
