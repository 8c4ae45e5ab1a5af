import dataclasses

import numpy as np
import pytest
from scenes import scenario_in, settings_for, stand

from dronerl_core.common.messages import Horizon
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.policy.policy import Policy
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.simulation import Simulation


@pytest.mark.parametrize("true_lag", [0.04, None], ids=["brisk", "as declared"])
@pytest.mark.parametrize("name", ["small", "m300"])
def test_the_nose_settles_whatever_the_true_lag(name, true_lag):
    settings, rates = settings_for(name, speed=2.0), []
    scenario = scenario_in(stand(), settings, goal=(30, 0, 3))
    simulation = Simulation(scenario, settings.camera, heading=2.0)
    simulation.airframe.lag = true_lag or simulation.airframe.lag
    fly(scenario, settings, watch=lambda _: rates.append(simulation.airframe.yaw_rate), simulation=simulation)
    assert max(np.abs(rates[:40])) > 1.0 and np.std(rates[100:200]) < 0.1


def test_the_measured_yaw_rate_does_not_reach_the_command():
    settings, goal = settings_for(speed=2.0), np.array([-5.0, 5.0, 0.0])
    scene = dataclasses.replace(warm_up_scene(settings), time=10.0)
    horizon = Horizon(1, 10.0, 1, 1, goal, 2.0, False, goal, goal)
    blip = dataclasses.replace(scene, body=dataclasses.replace(scene.body, yaw_rate=3.0))
    calm, disturbed = (Policy(settings).decide(each, horizon) for each in (scene, blip))
    assert calm[0].tolist() == disturbed[0].tolist() and calm[1] == disturbed[1] != 0
