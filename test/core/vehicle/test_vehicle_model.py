import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import settings_for

from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import ZERO
from dronerl_core.safety.monitors.aircraft import UNHEARD
from dronerl_core.vehicle.model import VehicleModel, brake, carried_on, respond, stopping_distance
from dronerl_core.vehicle.observer import VehicleObserver
from dronerl_sim.vehicle.airframe import SimulatedAirframe

ARDUCOPTER = VehicleModel(0.12, 0.41, 2.5, 1.0, 5.3)


@pytest.mark.parametrize(("speed", "flown"), [(1.0, 0.71), (3.0, 3.03), (5.0, 6.94)])
def test_it_stops_where_stock_arducopter_did(speed, flown):
    assert stopping_distance(speed, ARDUCOPTER) == pytest.approx(flown, rel=0.02)


@given(st.floats(0.1, 8), st.floats(-2.5, 2.5), st.floats(0.2, 1.0), st.floats(2, 50))
def test_braking_never_goes_past_what_it_predicts(speed, acceleration, lag, jerk):
    model = ARDUCOPTER._replace(lag=lag, jerk=jerk)
    motion = ZERO, (speed, 0.0, 0.0), (acceleration, 0.0, 0.0)
    predicted, farthest = max(point[0] for point in brake(motion, model)), 0.0
    for _ in range(300):
        motion = respond(motion, ZERO, model, 0.05)
        farthest = max(farthest, motion[0][0])
    assert farthest <= predicted + 0.06


def observed(declared, true, speed=4.0):
    """After one set-off and one stop."""
    observer, truth = VehicleObserver(settings_for(declared).airframe, speed), settings_for(true).airframe
    airframe = SimulatedAirframe(truth, np.zeros(3), 0.0, 0.9 * truth.delay, 0.9 * truth.lag, jerk_limited=True)
    for step in range(120):
        observer.observe(BodyState(step / 20, airframe.position, np.eye(3), airframe.velocity, 0.0, 0.0))
        command = (speed * (step < 60), 0.0, 0.0)
        observer.sent.add(command, step / 20)
        airframe.command(command, 0.0)
        airframe.advance(0.05, np.zeros(3))
    return stopping_distance(speed, observer.model)


@pytest.mark.parametrize("declared", ["m300", "small", "px4"])
def test_an_aircraft_is_trusted_with_its_declared_brakes_only_once_it_has_shown_them(declared):
    airframe = settings_for(declared).airframe
    as_declared, soft = (stopping_distance(4.0, model) for model in (VehicleModel.declared(airframe), ARDUCOPTER))
    assert stopping_distance(4.0, VehicleObserver(airframe, 4.0).model) > 0.97 * soft
    assert as_declared <= observed(declared, declared) < 1.2 * as_declared
    assert observed(declared, "ardupilot") > 0.97 * soft


def test_the_autopilots_limits_only_ever_lower_the_declared_ones():
    observer = VehicleObserver(settings_for("m300").airframe, 5.0)
    observer.on_telemetry(dataclasses.replace(UNHEARD, max_acceleration=1.5, max_jerk=500.0, max_vertical_speed=0.8))
    assert (
        observer.model.acceleration <= 1.5 and observer.airframe.jerk == 15 and observer.airframe.vertical_speed == 0.8
    )


def test_a_brisk_aircrafts_speed_is_allowed_for_but_its_swerve_is_not_counted_on():
    model = VehicleModel(0.15, 0.45, 2.4, 1.0, 4.7)
    slow = (0.5, 0.0, 0.0), (2.0, 0.0, 0.0), (1.0, 0.0, 0.0)
    brisk = (0.6, -0.1, 0.0), (2.25, -0.6, 0.0), (2.0, -2.0, 0.0)
    assert np.allclose(carried_on(slow, brisk, model), [(0.6, 0, 0), (2.25, 0, 0), (1, 0, 0)])
    braking = (0.4, -0.1, 0.0), (1.5, -0.6, 0.0), (-2.0, -2.0, 0.0)
    assert carried_on(slow, braking, model) == slow
