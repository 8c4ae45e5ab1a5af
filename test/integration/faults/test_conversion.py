"""From forward-left-up to DJI's wire, in closed loop with an aircraft that shares none of that code."""

import math

import numpy as np
import pytest
from integration.faults.rig import Rig

from dronerl_core.safety import bridge
from dronerl_core.vehicle import dji
from dronerl_core.vehicle.link import NedSetpoint
from dronerl_sim.vehicle import dji as simulated

HEADINGS = range(0, 360, 45)
GOAL = np.array([4.0, 2.0, 1.0])  # forward, left and up at the start
TURN = 0.6


def flies_as_told(compass_heading):
    """Whether a proportional pilot that steers by odometry reaches a true pose, in the time that it should take."""
    yaw = math.radians(90 - compass_heading)
    rig = Rig(airframe="small", conditions="clean", heading=yaw).engage()
    start, goal, goal_yaw = (
        rig.airframe.position.copy(),
        rig.body.position + rig.body.rotation @ GOAL,
        rig.body.yaw + TURN,
    )

    def steer():
        ahead = (goal - rig.body.position) * 0.8
        cos, sin = math.cos(rig.body.yaw), math.sin(rig.body.yaw)
        rig.velocity = ahead[0] * cos + ahead[1] * sin, ahead[1] * cos - ahead[0] * sin, ahead[2]
        rig.yaw_rate = math.remainder(goal_yaw - rig.body.yaw, math.tau)

    rig.each_tick = steer
    rig._check_invariants = rig.dji.received.clear  # a wrong unit breaks the bounds; the flight itself is judged here
    rig.run(5.0)
    forward, left, up = GOAL
    expected = forward * math.cos(yaw) - left * math.sin(yaw), forward * math.sin(yaw) + left * math.cos(yaw), up
    turn_error = math.remainder(rig.airframe.yaw - yaw - TURN, math.tau)
    return rig.dji.authority and math.dist(rig.airframe.position - start, expected) < 0.1 and abs(turn_error) < 0.02


@pytest.mark.parametrize("compass_heading", HEADINGS)
def test_the_aircraft_flies_as_told(compass_heading):
    assert flies_as_told(compass_heading)


def scaled(function, field, factor):
    def wrong(*arguments):
        result = function(*arguments)
        return result._replace(**{field: getattr(result, field) * factor})

    return wrong


def with_heading(function, change):
    return lambda velocity, yaw_rate, heading: function(velocity, yaw_rate, change(heading))


def left_for_right(function):
    return lambda velocity, *rest: function((velocity[0], -velocity[1], velocity[2]), *rest)


MISTAKES = {
    **{
        f"NED {name} negated": (bridge, "flu_to_ned", scaled(bridge.flu_to_ned, name, -1))
        for name in NedSetpoint._fields
    },
    **{
        f"DJI {name} negated": (simulated, "to_joystick", scaled(dji.to_joystick, name, -1))
        for name in dji.Joystick._fields
    },
    "yaw rate left in radians": (simulated, "to_joystick", scaled(dji.to_joystick, "yaw", math.pi / 180)),
    "yaw rate made degrees twice": (simulated, "to_joystick", scaled(dji.to_joystick, "yaw", 180 / math.pi)),
    "left taken for right": (bridge, "flu_to_ned", left_for_right(bridge.flu_to_ned)),
    "heading counter-clockwise": (bridge, "flu_to_ned", with_heading(bridge.flu_to_ned, lambda angle: -angle)),
    "heading from east": (bridge, "flu_to_ned", with_heading(bridge.flu_to_ned, lambda angle: math.pi / 2 - angle)),
    "heading in degrees": (bridge, "flu_to_ned", with_heading(bridge.flu_to_ned, math.degrees)),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_that_flight_fails_with_any_sign_or_unit_wrong(mistake, monkeypatch):
    monkeypatch.setattr(*MISTAKES[mistake])
    assert not all(flies_as_told(heading) for heading in HEADINGS)


def test_a_worked_example_with_the_nose_east():
    setpoint = bridge.flu_to_ned((1.0, 0.0, 0.5), 0.2, math.pi / 2)
    assert setpoint == pytest.approx((0, 1, -0.5, -0.2))
    assert dji.to_joystick(setpoint) == pytest.approx((0, 1, 0.5, -11.459), abs=1e-3)


def test_telemetry_is_north_east_down_with_the_nose_down_and_right_wing_down_as_it_speeds_up_that_way():
    rig = Rig(conditions="clean", heading=math.radians(90 - 30))
    rig.airframe.command((3.0, 0.0, 1.0), 0.0)
    rig.run(0.5)
    telemetry = rig.link.telemetry()
    east, north, up = rig.airframe.velocity
    assert telemetry.velocity_ned == pytest.approx((north, east, -up), abs=0.15) and east > 0.5 and up > 0.2
    assert math.degrees(telemetry.heading) == pytest.approx(30, abs=4)
    assert telemetry.pitch < -0.05 and telemetry.roll > 0.1


def test_height_comes_from_the_altitude_on_the_ground_when_the_adapter_has_none():
    rig = Rig()
    for in_air, altitude in ((False, 300.0), (True, 304.5)):
        report = rig.dji.report()._replace(flight_status=1 + in_air, gps=(0, 0, altitude), height=math.nan)
        rig.bridge.on_telemetry(dji.to_telemetry(report, 0.0), 0.0)
    assert rig.bridge.state(0.0).telemetry.height == 4.5
