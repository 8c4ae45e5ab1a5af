import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import scenario_in, settings_for, stand

from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.policy import yaw_damping
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.simulation import Simulation
from dronerl_sim.vehicle.airframe import SimulatedAirframe

BODY = warm_up_scene(settings_for()).body


@pytest.mark.parametrize("name", ["small", "m300"])
@given(st.lists(st.sampled_from([-9.0, 0.0, 9.0]), max_size=8), st.sampled_from([10, 20, 30]))
def test_the_declared_airframe_is_never_taken_for_a_brisk_one(name, commands, rate):
    declared = settings_for(name).airframe
    airframe = SimulatedAirframe(declared, np.zeros(3), 0.0, 0.0, declared.lag_range[0])
    damping = yaw_damping.YawDamping(declared)
    for step, command in enumerate(np.repeat(commands, rate)):
        airframe.command((0, 0, 0), command)
        airframe.advance(1 / rate, np.zeros(3))
        body = dataclasses.replace(BODY, stamp=step / rate, yaw_rate=airframe.yaw_rate)
        assert damping.heeded_rate(body) == airframe.yaw_rate


@pytest.mark.parametrize("name", ["small", "m300"])
def test_the_nose_of_a_brisk_aircraft_settles_where_it_would_have_swung(name, monkeypatch):
    def swing():
        settings, rates = settings_for(name, speed=2.0), []
        scenario = scenario_in(stand(), settings, goal=(30, 0, 3))
        simulation = Simulation(scenario, settings.camera, heading=2.0)
        simulation.airframe.lag = 0.04
        fly(scenario, settings, watch=lambda _: rates.append(simulation.airframe.yaw_rate), simulation=simulation)
        return np.std(rates[100:200])

    assert swing() < 0.1
    monkeypatch.setattr(yaw_damping, "BRISK_SHARE", 1.0)
    assert swing() > 0.5
