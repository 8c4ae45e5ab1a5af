"""Outdoor odometry has the faults that the benchmark states."""

import numpy as np
import pytest
from transforms3d.euler import mat2euler

from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.sensors.odometry import OdometryNoise


def flown(seed, steps, period):
    """Along x at 1 m/s."""
    conditions = CONDITIONS["outdoor"]._replace(drift=0.0, jump_rate=0.0)
    noise = OdometryNoise(conditions, np.random.default_rng(seed), np.random.default_rng(seed))
    return [noise.after(np.array([period, 0, 0]), period * step) for step in range(1, steps + 1)]


def test_white_noise():
    errors = flown(0, 1000, 1e-6)
    assert np.std([error.noise for error in errors]) == pytest.approx(0.003, rel=0.05)
    assert np.degrees(np.std([mat2euler(error.rotation) for error in errors])) == pytest.approx(0.1, rel=0.05)


def test_yaw_drift_bends_the_path_and_scale_stretches_it():
    ends = [flown(seed, 100, 1.0)[-1] for seed in range(100)]
    yaw = np.array([mat2euler(end.rotation)[2] for end in ends])
    along, across, _ = np.array([end.drift for end in ends]).T
    assert np.degrees([np.abs(yaw).min(), yaw.min(), yaw.max()]) == pytest.approx([2, -10, 10], abs=0.6)
    assert across == pytest.approx(100 * yaw / 2, abs=0.6)
    assert (along.min(), along.max()) == pytest.approx((-3, 3), abs=0.5)
