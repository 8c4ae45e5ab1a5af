"""Checks that another one usually covers for, each caught alone."""

import math

import numpy as np
import pytest
from integration.faults.rig import Rig, altered
from integration.faults.table import HOLDS

from dronerl_core.safety.guard.guard import Guard, GuardVerdict
from dronerl_core.safety.messages import State

pytestmark = pytest.mark.faults


def test_a_new_bridge_gives_back_leftover_authority_with_no_supervisor_at_all():
    rig = Rig().cruise()
    rig.stopped.add("supervisor")
    rig.restart_bridge()
    rig.step()
    assert [(entry.kind, any(entry.joystick)) for entry in rig.log[-2:]] == [("joystick", False), ("release", False)]


@pytest.mark.parametrize(("state", "grant_delay"), [(State.ENGAGING, 0.0), (State.ACTIVE, 1.0)])
def test_the_bridge_sends_only_zeros_until_both_aircraft_and_supervisor_are_ready(state, grant_delay):
    rig = Rig()
    rig.run(1.5)
    rig.dji.change(grant_delay=grant_delay)
    assert rig.request() == []
    rig.step()
    rig.wires["safe"] = altered(state=state, velocity=np.ones(3))
    rig.run(0.5)
    assert rig.since(-1, "joystick") and not any(any(entry.joystick) for entry in rig.log)


def test_the_bridge_does_not_carry_authority_into_another_engagement():
    rig = Rig().cruise()
    rig.wires["safe"] = altered(engagement=rig.safe.engagement + 1)
    rig.step()
    assert not rig.dji.authority


def test_retries_do_not_flood_the_driver():
    rig = Rig().cruise()
    rig.dji.change(releases_ignored=1000)
    rig.stopped.add("supervisor")
    rig.run(2.2)
    assert len(rig.since(-1, "release")) == pytest.approx(10, abs=1)


def test_a_flight_by_hand_without_telemetry_is_not_taken_for_drift():
    rig = Rig()
    rig.run(1.5)
    events = set()
    rig.each_tick = lambda: events.update(rig.status.events)
    rig.dji.change(telemetry_muted=True)
    rig.airframe.command((3.0, 0, 0), 1.0)
    rig.run(3.0)
    rig.airframe.hold_position()
    rig.run(2.0)
    rig.dji.change(telemetry_muted=False)
    rig.run(1.0)
    assert not events & {"ODOMETRY_DRIFTS", "COMPASS_DISAGREES"} and rig.request() == []


def test_a_small_step_just_as_gps_returns_is_not_taken_for_drift():
    rig = Rig(conditions="clean").engage()
    for health in (2, 5):
        rig.dji.change(gps_health=health)
        rig.run(0.05)
    rig.wires["odometry"] = lambda odometry: altered(position=odometry.position + (0.07, 0, 0))(odometry)
    rig.run(1.0)
    assert rig.dji.authority


def test_a_picture_that_stays_the_same_through_a_turn_on_the_spot_is_stuck():
    rig = Rig(airframe="small", conditions="clean").engage()
    rig.yaw_rate = 1.0
    HOLDS["depth picture repeats"][1](rig)
    rig.run(0.8)
    assert "DEPTH_STUCK" in rig.status.events and rig.log[-1].joystick[3] == 0


def test_a_command_is_taken_from_the_nose_that_the_policy_saw():
    rig = Rig(conditions="clean").engage()
    rig.wires["perception"] = lambda seen: altered(body=altered(yaw=seen.body.yaw + math.pi / 2)(seen.body))(seen)
    rig.velocity = (1.0, 0, 0)
    rig.step()
    assert rig.safe.velocity == pytest.approx((0, 1, 0), abs=0.01)


def test_a_guard_that_answers_with_nan_gives_a_zero_and_a_release(monkeypatch):
    rig = Rig().cruise()
    monkeypatch.setattr(Guard, "limit", lambda *_: GuardVerdict(np.full(3, math.nan), ""))
    rig.step()
    assert not rig.safe.velocity.any()
    rig.step()
    assert not rig.dji.authority


def test_poses_from_lost_tracking_are_not_believed():
    rig = Rig().cruise()
    rig.wires["odometry"] = altered(tracking=False, position=np.full(3, 900.0))
    rig.run(0.5)
    assert rig.supervisor.state is State.HOLD


def test_the_fence_cannot_be_narrowed_outside_an_engagement_or_before_it_is_placed():
    rig = Rig()
    rig.run(1.5)
    assert rig.request() == []
    rig.dji.change(gps_health=2)
    rig.wires["odometry"] = altered(tracking=False)
    rig.run(0.2)
    assert rig.supervisor.state is State.HOLD and rig.supervisor.narrow_fence([])
    rig.wires.clear()
    rig.run(1.0)
    assert rig.supervisor.narrow_fence([]) == []
    rig.supervisor.release(rig.now)
    rig.step()
    assert rig.supervisor.narrow_fence([])


def test_a_hold_does_not_pull_back_to_the_place_of_an_earlier_engagement():
    rig = Rig(conditions="clean")
    rig.wires["command"] = altered(engagement=0)  # so that the supervisor holds position itself
    rig.engage().supervisor.release(rig.now)
    rig.run(0.2)
    rig.airframe.command((2.0, 0, 0), 0.0)
    rig.run(2.0)
    rig.airframe.hold_position()
    rig.run(3.0)
    rig.engage().run(2.0)
    assert rig.speed < 0.1


def test_the_heading_that_goes_with_a_command_is_the_autopilots():
    rig = Rig().engage()
    rig.yaw_rate = 1.0
    rig.run(2.0)
    assert rig.safe.heading == pytest.approx(rig.link.telemetry().heading)


@pytest.mark.parametrize("speed", [1.3, 4.0])
def test_an_aircraft_is_engaged_only_near_a_hover_and_is_expected_to_brake_from_its_speed(speed):
    rig = Rig(conditions="clean")
    rig.airframe.command((speed, 0, 0), 0.0)
    rig.run(4.0)
    if speed > 1.5:
        assert rig.request() == ["the aircraft is moving: engage from a hover"]
    else:
        rig.engage().run(4.0)
        assert rig.dji.authority and rig.speed < 0.3


def test_with_no_memory_of_obstacles_a_hold_does_not_push_back():
    rig = Rig(conditions="gusty").engage()
    HOLDS["depth muted"][1](rig)
    rig.clock_error, onset = 5.0, rig.time  # the jump discards the last perception
    rig.run(2.5)
    assert rig.dji.authority and not any(any(entry.joystick) for entry in rig.since(onset, "joystick"))
