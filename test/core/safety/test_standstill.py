"""A hand-back waits while the aircraft coasts toward an obstacle, but not for a wind that it can no longer oppose."""

import dataclasses

import numpy as np
import pytest
from scenes import engaged, run, settings_for, walled

from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.safety.monitors.standstill import Standstill
from dronerl_sim.sensors.conditions import CONDITIONS


@pytest.mark.parametrize(("speed", "wind", "waits"), [(0.4, 0.0, True), (-0.4, 0.0, False), (0.4, 0.4, False)])
def test_only_its_own_way_toward_an_obstacle_is_waited_out(speed, wind, waits):
    seen = dataclasses.replace(warm_up_scene(settings_for()), obstacles=np.array([[1.5, 0.0, 0.0]]))
    body = dataclasses.replace(seen.body, position=np.zeros(3), velocity=np.array([speed, 0.0, 0.0]))
    assert Standstill(0.3).may_hand_back(body, seen, (wind, 0.0, 0.0)) != waits


def test_with_no_position_in_a_wind_toward_a_wall_it_is_handed_back_in_time():
    loop = engaged(walled((2.25, 0, 0.25, 20)), settings_for(), CONDITIONS["clean"]._replace(gps=("none",)))
    simulation, wind = loop.simulation, loop.simulation._wind
    wind.step, wind.velocity = lambda: None, np.array([0.8, 0.0, 0.0])
    run(loop, 2)
    simulation.change_camera(odometry_muted=True)
    run(loop, 5)
    assert loop.stack.state == "released" and not simulation.collided
