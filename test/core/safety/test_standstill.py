"""A hand-back with no position waits while dead reckoning says that the aircraft drifts toward an obstacle."""

import numpy as np
import pytest
from scenes import engaged, run, settings_for, walled

from dronerl_core.safety.monitors.standstill import LONGEST_WAIT
from dronerl_sim.sensors.conditions import CONDITIONS


@pytest.mark.parametrize(
    "wall_at, gust, wait",
    [(2.0, 0.8, LONGEST_WAIT), (2.0, -0.8, 0.0), (12.0, 0.8, 0.0)],
    ids=["toward a wall", "away from it", "in the open"],
)
def test_the_wait_after_odometry_is_lost_in_a_gust_without_gps(wall_at, gust, wait):
    conditions = CONDITIONS["clean"]._replace(gps=("none",))
    loop = engaged(walled((wall_at + 0.25, 0, 0.25, 20)), settings_for(), conditions)
    simulation, wind = loop.simulation, loop.simulation._wind
    wind.step, wind.velocity = lambda: None, np.array([gust, 0.0, 0.0])
    run(loop, 2)

    simulation.change_camera(odometry_muted=True)
    while loop.stack.state != "released" and "Stopping" not in loop.stack.summary and simulation.time < 10:
        loop.cycle()
    wind.velocity, stopping_since = np.zeros(3), simulation.time
    while loop.stack.state != "released" and simulation.time < 10:
        loop.cycle()

    assert loop.stack.state == "released" and not simulation.collided
    assert simulation.time - stopping_since == pytest.approx(wait, abs=0.15)
