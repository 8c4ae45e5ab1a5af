"""Who gets authority, when, and what the supervisor lets through once it has it."""

import math

import numpy as np
import pytest
from integration.faults.rig import CRUISE, Rig, altered, mute
from transforms3d.quaternions import axangle2quat, qmult

from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import State

pytestmark = pytest.mark.faults


def ready(**options):
    rig = Rig(**options)
    rig.run(1.5)
    return rig


def test_nothing_reaches_the_aircraft_without_a_request():
    rig = Rig()
    rig.velocity = (CRUISE, 0, 0)
    rig.run(3.0)
    assert rig.log == [] and rig.status.summary == "Ready to engage"


def test_a_supervisor_that_has_heard_nothing_refuses():
    rig = Rig()
    missing = Event.BRIDGE_SILENT, Event.ODOMETRY_STALE, Event.DEPTH_STALE, Event.COMMAND_STALE
    assert rig.request() == [event.words for event in missing]


def test_a_refusal_lists_every_reason():
    rig = Rig()
    rig.dji.change(in_air=False, sticks=(0, 0, 0, -1), battery=0.05)
    rig.wires = {"perception": mute, "telemetry": altered(refusals=("raise the rate of `rc`",))}
    rig.run(1.5)
    reasons = Event.STICK_MOVED, Event.BATTERY_LOW, Event.ON_GROUND, Event.DEPTH_STALE
    assert rig.request() == [event.words for event in reasons] + ["raise the rate of `rc`"]
    rig.run(0.5)
    assert rig.log == [] and rig.status.summary.startswith("Not ready: the pilot's sticks")


@pytest.mark.parametrize("age", [1.1, -1.1, math.nan])
def test_a_request_that_is_not_fresh_is_refused(age):
    rig = ready()
    assert "ask again" in rig.supervisor.engage(rig.now, rig.now - age)[0]
    rig.run(0.5)
    assert rig.log == []


def test_a_second_request_changes_nothing():
    rig = Rig().cruise()
    engagement = rig.supervisor.engagement
    assert rig.request() == ["already engaged"]
    rig.run(0.5)
    assert rig.supervisor.engagement == engagement and rig.dji.authority


def test_each_engagement_has_a_new_id_and_ignores_commands_for_an_old_one():
    rig = Rig(conditions="clean").cruise()
    first = rig.supervisor.engagement
    rig.supervisor.release(rig.now)
    rig.wires["command"] = altered(engagement=first, leg_start=np.full(3, 500.0), leg_end=np.full(3, 500.0))
    rig.run(5.0)
    rig.engage().run(2.0)
    assert rig.supervisor.engagement not in (0, first)
    assert rig.speed < 0.1 and rig.status.limit == "waiting for the policy"


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 1, 0)])
@pytest.mark.parametrize(("degrees", "refused"), [(2, False), (4, True), (-4, True)])
def test_a_camera_mounted_otherwise_than_declared_blocks_entry(axis, degrees, refused):
    def tilted(odometry):
        turn = qmult(np.roll(odometry.orientation, 1), axangle2quat(axis, math.radians(degrees)))
        return altered(orientation=np.roll(turn, -1))(odometry)

    rig = Rig(conditions="gusty")
    rig.wires["odometry"] = tilted
    rig.run(3.0)
    assert rig.request() == ([Event.TILT_DISAGREES.words] if refused else [])


def test_an_unanswered_request_is_made_once_and_given_up():
    rig = ready()
    rig.dji.change(grant_delay=math.inf)
    rig.velocity = (CRUISE, 0, 0)
    assert rig.request() == []
    rig.run(4.0)
    assert rig.status.released_by == "NOT_GRANTED"
    assert [entry.kind for entry in rig.log if entry.kind != "joystick"] == ["obtain", "release"]
    assert not any(any(entry.joystick) for entry in rig.log)


@pytest.mark.parametrize("cancel", ["stick", "operator"])
def test_a_grant_that_arrives_after_a_takeover_is_given_straight_back(cancel):
    rig = ready()
    rig.dji.change(grant_delay=1.0)
    assert rig.request() == []
    rig.run(0.3)
    rig.dji.move_sticks(roll=0.5) if cancel == "stick" else rig.supervisor.release(rig.now)
    cancelled = rig.time
    rig.run(0.05)
    rig.dji.move_sticks()
    rig.run(2.0)
    granted = rig.since(-1, "obtain")[0].time + 1.0
    [release] = [entry for entry in rig.since(cancelled, "release") if entry.authority]
    assert release.time - granted <= 0.1
    assert rig.since(cancelled, "joystick") == [] and not rig.dji.authority


def test_authority_that_comes_back_by_itself_is_released_without_a_setpoint():
    rig = Rig().cruise()
    rig.dji.change(authority=False)
    taken = rig.time
    rig.run(0.5)
    rig.dji.change(authority=True)
    rig.run(0.1)
    assert not rig.dji.authority and rig.since(taken, "joystick") == []


def test_a_switch_that_moves_before_the_owner_changes_gets_no_setpoint():
    rig = Rig().cruise()
    rig.wires["telemetry"] = altered(mode_switch=2)
    moved = rig.time
    rig.run(1.0)
    assert not rig.dji.authority and rig.since(moved, "joystick") == []


def test_the_bridge_yields_to_the_pilot_without_the_supervisor():
    rig = Rig().cruise()
    rig.wires["safe"] = altered(state=State.ACTIVE, velocity=np.array([1.0, 0, 0]))
    rig.dji.move_sticks(yaw=0.3)
    rig.run(0.05)
    assert not rig.dji.authority


def test_the_supervisor_yields_to_the_pilot_without_the_bridge_saying_so():
    rig = Rig().cruise()
    rig.wires["aircraft"] = lambda state: altered(telemetry=altered(sticks=np.ones(4))(state.telemetry))(state)
    rig.run(0.05)
    assert not rig.dji.authority


def test_the_bridge_checks_for_itself_before_it_asks_for_authority():
    rig = ready()
    assert rig.request() == []
    rig.wires["aircraft"] = mute
    rig.dji.move_sticks(pitch=0.5)
    rig.run(1.0)
    assert rig.since(-1, "obtain") == []


def test_a_restarted_bridge_does_not_act_on_a_request_made_to_the_old_one():
    rig = ready()
    assert rig.request() == []
    rig.restart_bridge()
    rig.wires["aircraft"] = mute
    rig.run(1.0)
    assert rig.since(-1, "obtain") == []


def test_stick_noise_is_not_a_takeover():
    rig = Rig().cruise()
    noise = np.random.default_rng(0)
    rig.each_tick = lambda: rig.dji.move_sticks(*noise.uniform(-0.149, 0.149, 4))
    rig.run(3.0)
    assert rig.dji.authority and State.HOLD not in rig.states


@pytest.mark.parametrize("wire", ["command", "safe"])
def test_supervisor_and_bridge_each_clamp_and_keep_the_direction(wire):
    rig = Rig(conditions="clean", heading=math.pi / 2).engage()
    rig.wires[wire] = altered(velocity=np.array([3e200, -4e200, 0]), yaw_rate=-1e9)
    rig.step()
    assert rig.log[-1].joystick == pytest.approx((0.6 * CRUISE, 0.8 * CRUISE, 0, math.degrees(1.5)), abs=0.01)
    if wire == "command":
        assert math.hypot(*rig.safe.velocity) == pytest.approx(CRUISE) and rig.safe.yaw_rate == -1.5
        assert rig.status.summary == "Flying: at the speed or acceleration limit"


def test_a_climb_is_clamped_to_the_airframe_and_keeps_its_direction():
    rig = Rig({"flight.speed": 5.0}, conditions="clean").engage()
    rig.velocity = (1.5, 0, 3.0)
    rig.step()
    assert rig.safe.velocity == pytest.approx((1.0, 0, 2.0), abs=0.01)


@pytest.mark.parametrize("airframe", ["m300", "small"])
def test_the_acceleration_limit_trims_the_command_but_not_the_airframe(airframe):
    rig = Rig({"flight.speed": 7.0, "fence.radius": 100}, airframe, "clean", heading=0.0).engage()
    free = Rig({}, airframe, "clean", heading=0.0)
    rig.leg, rig.velocity = None, (7.0, 0, 0)
    rig.step()
    assert 3.0 < rig.safe.velocity[0] < 6.0
    free.airframe.command((7.0, 0, 0), 0.0)
    for _ in range(30):
        rig.step()
        free.simulation.advance(0.05)
    assert rig.speed == pytest.approx(free.speed, rel=0.01)


def test_a_fast_turn_does_not_swing_the_velocity_that_the_guard_passed():
    rig = Rig(airframe="small", heading=0.0).engage()
    rig.yaw_rate = 2.0
    rig.run(1.0)
    east = rig.simulation.to_odometry(np.array([1.0, 0, 0])) - rig.simulation.to_odometry(np.zeros(3))

    def due_east(command):
        bearing = math.atan2(east[1], east[0]) - rig.body.yaw
        return altered(velocity=CRUISE * np.array([math.cos(bearing), math.sin(bearing), 0]))(command)

    rig.wires["command"] = due_east
    rig.run(2.0)
    assert rig.log[-1].joystick[:2] == pytest.approx((0, CRUISE), abs=0.05)


@pytest.mark.parametrize("lost", ["command", "odometry"])
def test_a_hold_resists_the_wind_by_odometry_or_else_by_the_autopilots_position(lost):
    def wander(rig):
        start, distances = rig.airframe.position.copy(), []
        rig.each_tick = lambda: distances.append(np.linalg.norm(rig.airframe.position - start))
        rig.run(9.5)
        assert rig.dji.authority
        return np.mean(distances)

    holding, on_zeros = (Rig({"safety.hold_allowance": 10.0}, "small", "gusty").engage() for _ in range(2))
    holding.wires[lost] = mute
    assert wander(holding) < 0.5 * wander(on_zeros)


def test_with_no_position_at_all_it_stops_and_hands_back_to_the_autopilots_own_hold():
    rig = Rig({"safety.hold_allowance": 10.0}).cruise()
    rig.dji.change(gps_health=2)
    rig.wires["odometry"] = mute
    rig.run(1.5)
    assert rig.dji.authority
    rig.run(1.5)
    assert not rig.dji.authority and rig.speed < 0.5


def test_shadow_computes_everything_and_sends_nothing():
    rig = Rig({"safety.shadow": True})
    rig.dji.change(in_air=False, sticks=(1, 0, 0, 0), authority=True)
    rig.engage().velocity = (CRUISE, 0, 0)
    rig.run(4.0)
    assert rig.safe.velocity[0] == pytest.approx(CRUISE, abs=0.05) and rig.status.summary.startswith("Shadow")
    rig.stopped.add("bridge")
    rig.run(1.0)
    assert rig.log == [] and rig.supervisor.state is State.RELEASED
