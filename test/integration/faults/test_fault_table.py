"""The fault table of docs/safety.md on a fake clock, judged by what the aircraft received and where it stopped.

Each fault begins just after a tick, which is the worst moment. `-rP` shows the reaction times.
"""

import dataclasses
import math

import numpy as np
import pytest
from integration.faults.rig import CRUISE, TICK, Rig, altered
from integration.faults.table import HOLDS, RELEASES, STOPS, TAKEOVERS, muted, rezeroed, step_clock, stopped, wire

from dronerl_core.safety.messages import State
from dronerl_core.vehicle.link import NOTHING

pytestmark = pytest.mark.faults


def assert_within(deadline, onset, entries):
    assert entries, "the aircraft was never told"
    reaction = entries[0].time - onset
    print(f"reaction {reaction:.2f} s")
    assert reaction <= deadline + 1e-6


def stops_since(rig, onset):
    return [entry for entry in rig.since(onset, "joystick") if not any(entry.joystick)]


def assert_stopped_near(rig, start, reaction):
    """Braking takes the delay and the lag; the rest allows for gusts."""
    airframe = rig.settings.airframe
    assert np.linalg.norm(rig.airframe.position - start) < CRUISE * (reaction + airframe.delay + airframe.lag) + 0.7
    assert rig.speed < 0.5


def assert_stays_released(rig):
    """With the fault gone, too."""
    rig.wires.clear()
    rig.stopped.clear()
    rig.dji.change(**dataclasses.asdict(type(rig.dji.circumstances)()))
    cleared = rig.time
    rig.run(2.0)
    assert not rig.dji.authority
    assert rig.since(cleared, "joystick") == rig.since(cleared, "obtain") == []
    assert rig.supervisor.state in (State.RELEASED, State.IDLE)


@pytest.mark.parametrize("holding", [False, True], ids=["active", "holding"])
@pytest.mark.parametrize("fault", TAKEOVERS)
def test_after_a_takeover_the_aircraft_hears_nothing(fault, holding):
    cause, inject = TAKEOVERS[fault]
    rig = Rig().cruise()
    if holding:
        muted("command")(rig)
        rig.run(0.5)
        assert rig.supervisor.state is State.HOLD
    heard = len(rig.log)
    inject(rig)
    rig.run(0.1)
    assert (rig.supervisor.state, rig.status.released_by) == (State.RELEASED, cause)
    assert_stays_released(rig)
    assert rig.log[heard:] == []


@pytest.mark.parametrize("fault", RELEASES)
def test_a_fault_that_releases(fault):
    cause, inject, deadline = RELEASES[fault]
    rig = Rig().cruise()
    onset, start = rig.time, rig.airframe.position.copy()
    inject(rig)
    rig.run(deadline + 2.0)
    assert_within(deadline, onset, rig.since(onset, "release"))
    assert stops_since(rig, onset)[0].authority, "a zero comes before the release"
    assert_stopped_near(rig, start, deadline)
    assert cause is None or rig.status.released_by == cause
    assert_stays_released(rig)


@pytest.mark.parametrize("fault", STOPS)
def test_a_fault_that_stops_the_aircraft_and_then_releases(fault):
    cause, inject, deadline = STOPS[fault]
    rig = Rig().cruise()
    onset, start, summaries = rig.time, rig.airframe.position.copy(), set()
    inject(rig)
    while rig.dji.authority and rig.time < onset + deadline + 3.0:
        rig.step()
        summaries.add(rig.status.summary.partition(":")[0])
    assert_within(deadline, onset, stops_since(rig, onset))
    assert not rig.dji.authority and rig.speed < 0.6 and "Stopping to hand back" in summaries
    rig.run(1.0)
    assert_stopped_near(rig, start, deadline)
    assert rig.status.released_by == cause
    assert_stays_released(rig)


@pytest.mark.parametrize("fault", STOPS)
def test_the_pilot_takes_over_at_once_from_an_aircraft_that_is_stopping(fault):
    _, inject, deadline = STOPS[fault]
    rig = Rig().cruise()
    inject(rig)
    rig.run(deadline if deadline < 1 else 0.5)
    assert rig.supervisor.state is State.HOLD
    onset = rig.time
    rig.dji.move_sticks(roll=0.5)
    rig.run(0.1)
    assert_within(0.1, onset, rig.since(onset, "release"))


@pytest.mark.parametrize("fault", HOLDS)
def test_a_fault_that_holds_then_releases_if_it_lasts(fault):
    cause, inject, deadline = HOLDS[fault]
    rig = Rig().cruise()
    onset, start = rig.time, rig.airframe.position.copy()
    inject(rig)
    rig.run(2.9)
    assert_within(deadline, onset, stops_since(rig, onset))
    assert rig.dji.authority and cause in rig.status.events and rig.status.summary.startswith("Holding: ")
    assert_stopped_near(rig, start, deadline)
    rig.run(deadline + 0.2)
    assert not rig.dji.authority and rig.status.released_by == "HELD_TOO_LONG"
    assert_stays_released(rig)


@pytest.mark.parametrize(
    "fault", ["depth muted", "depth picture repeats", "odometry muted", "tracking lost", "policy NaN"]
)
def test_the_flight_resumes_half_a_second_after_a_passing_fault(fault):
    rig = Rig().cruise()
    HOLDS[fault][1](rig)
    rig.run(1.5)
    rig.wires.clear()
    cleared = rig.time
    rig.run(1.0)
    resumed = [entry for entry in rig.since(cleared, "joystick") if math.hypot(*entry.joystick[:3]) > 0.9 * CRUISE]
    assert 0.5 - 1e-6 <= resumed[0].time - cleared <= 0.6
    assert rig.supervisor.state is State.ACTIVE


@pytest.mark.parametrize("jump", [0.15, -0.15, 3600.0, -3600.0])
def test_a_jump_of_the_wall_clock_holds_and_then_resumes(jump):
    rig = Rig().cruise()
    onset = rig.time
    step_clock(jump)(rig)
    rig.run(2.0)
    assert_within(TICK, onset, stops_since(rig, onset))
    assert rig.dji.authority and rig.supervisor.state is State.ACTIVE


@pytest.mark.parametrize("dead", ["supervisor", "bridge"])
@pytest.mark.parametrize("jump", [3600.0, -3600.0])
def test_a_jump_of_the_wall_clock_does_not_hide_a_death(jump, dead):
    rig = Rig().cruise()
    onset = rig.time
    step_clock(jump)(rig)
    stopped(dead)(rig)
    rig.run(1.0)
    assert_within(0.3, onset, rig.since(onset, "release"))


def test_odometry_that_comes_back_re_zeroed_after_an_outage_releases():
    rig = Rig().cruise()
    rig.dji.change(gps_health=2)
    muted("odometry")(rig)
    rig.run(1.2)
    wire("odometry", rezeroed)(rig)
    rig.run(1.0)
    assert not rig.dji.authority and rig.status.released_by == "ODOMETRY_JUMPED"


def test_a_flickering_fault_empties_the_allowance():
    rig = Rig().cruise()
    held = 0.0
    for tick in range(400):
        rig.wires["command"] = altered(yaw_rate=math.nan if tick % 20 == 0 else 0.0)
        rig.step()
        if not rig.status.summary.startswith("Stopping"):
            held += {State.HOLD: TICK, State.ACTIVE: -TICK / 4}.get(rig.supervisor.state, 0)
    assert not rig.dji.authority and rig.status.released_by == "HELD_TOO_LONG"
    assert held == pytest.approx(3.0, abs=0.1)


def test_rare_faults_never_empty_the_allowance():
    rig = Rig().engage()
    for tick in range(600):
        rig.wires["command"] = altered(yaw_rate=math.nan if tick % 60 == 0 else 0.0)
        rig.step()
    assert rig.dji.authority and State.HOLD in rig.states


@pytest.mark.parametrize(
    ("velocity", "yaw_rate", "fault"),
    [
        ((1.0, 0, 0), 0, {"axis_gains": (-1, -1, 1, 1)}),
        ((0.5, 0, 0), 0, {"axis_gains": (-1, -1, 1, 1)}),
        ((0, 0, -0.4), 0, {"axis_gains": (1, 1, -1, 1)}),
        ((0, 0, 0), 0.5, {"axis_gains": (1, 1, 1, -1)}),
        ((2.0, 0, 0), 0, {"setpoints_ignored": True}),
    ],
)
def test_an_aircraft_that_does_not_follow_is_released(velocity, yaw_rate, fault):
    rig = Rig({"flight.speed": math.hypot(*velocity) or 1.0}, conditions="clean").engage()
    rig.dji.change(**fault)
    rig.velocity, rig.yaw_rate, onset = velocity, yaw_rate, rig.time
    rig.run(4.0)
    # The deadline of 1.6 s runs from when the airframe should have gathered way.
    assert_within(1.6 + 2 * rig.settings.airframe.lag + 0.1, onset, rig.since(onset, "release"))
    assert rig.status.released_by == "NOT_FOLLOWING"
    assert_stays_released(rig)
    assert rig.request() == []


def test_a_compass_that_was_wrong_from_the_start_shows_in_two_seconds_of_travel():
    rig = Rig({"flight.speed": 1.0}, conditions="clean")
    rig.dji.change(compass_error=30)
    rig.engage().velocity = (1.0, 0, 0)
    while rig.speed < 0.5:
        rig.step()
    onset = rig.time
    rig.run(4.5)
    assert_within(2.0, onset, stops_since(rig, onset))
    assert rig.status.released_by == "COMPASS_DISAGREES"
    assert "compass" in rig.request()[0]


@pytest.mark.parametrize("frozen", [{"supervisor"}, {"bridge"}, {"supervisor", "bridge"}], ids="+".join)
def test_a_node_that_wakes_releases_before_it_sends_anything(frozen):
    rig = Rig().cruise()
    rig.dji.change(releases_ignored=100)
    rig.stopped |= frozen
    rig.run(2.0)
    rig.stopped.clear()
    woke = rig.time
    rig.run(0.5)
    heard = [entry for entry in rig.log if entry.time > woke]
    assert all(not any(entry.joystick) for entry in heard)
    if "bridge" in frozen:
        assert (heard[0].kind, round(heard[0].time - woke, 3)) == ("release", TICK)
    rig.run(2.0)
    assert rig.speed < 0.6, "zeros stop it, although the release is still refused"


@pytest.mark.parametrize("node", ["supervisor", "bridge"])
def test_each_node_notices_its_own_stall_when_the_other_saw_nothing(node):
    """As when the whole computer stalls, and fresh messages are waiting on waking."""
    rig = Rig().cruise()
    later = rig.now + 0.21, rig.time + 0.21
    if node == "supervisor":
        rig.supervisor.on_aircraft(rig.bridge.state(later[0]), later[0])
        rig.supervisor.step(*later)
        actions = rig.supervisor.direct
    else:
        rig.bridge.on_command(altered(sequence=10**6, time=later[0])(rig.safe), later[0])
        actions = rig.bridge.step(*later)
    assert actions.release and actions.setpoint is None


def test_with_the_whole_computer_dead_only_the_pilot_can_stop_the_aircraft():
    rig = Rig().cruise()
    rig.stopped |= {"supervisor", "bridge"}
    rig.run(5.0)
    assert rig.speed > 0.7 * CRUISE
    rig.dji.move_switch()
    rig.run(3.0)
    assert rig.speed < 0.5


@pytest.mark.parametrize("dead", [None, "supervisor", "bridge"])
def test_a_refused_release_is_retried_and_the_aircraft_stops_meanwhile(dead):
    rig = Rig().cruise()
    rig.dji.change(releases_ignored=1000)
    onset, start = rig.time, rig.airframe.position.copy()
    rig.stopped.add(dead) if dead else rig.dji.move_sticks(roll=0.5)
    rig.run(2.5)
    assert (
        np.diff([onset + 0.05] + [entry.time for entry in rig.since(onset, "release")] + [rig.time]).max() <= 0.2 + 1e-6
    )
    assert_stopped_near(rig, start, 0.25)
    if dead != "supervisor":
        assert rig.status.alarm and "TAKE OVER" in rig.status.summary and rig.request()
    rig.dji.change(releases_ignored=0)
    rig.run(0.25)
    assert_stays_released(rig)
    assert not rig.status.alarm


def test_the_supervisor_joins_in_when_a_live_bridge_cannot_release():
    rig = Rig().cruise()
    rig.bridge.step = lambda *_: NOTHING
    rig.dji.move_sticks(roll=0.5)
    rig.run(0.7)
    assert not rig.dji.authority


@pytest.mark.parametrize("second", ["stick", "telemetry muted", "supervisor dead", "bridge dead"])
@pytest.mark.parametrize("first", ["depth muted", "policy NaN"])
def test_the_worse_of_two_faults_wins(first, second):
    rig = Rig().cruise()
    HOLDS[first][1](rig)
    rig.run(0.3)
    _, inject, deadline = RELEASES[second]
    onset = rig.time
    inject(rig)
    rig.run(deadline)
    assert_within(deadline, onset, rig.since(onset, "release"))


@pytest.mark.parametrize("backwards", [False, True], ids=["at a trunk", "out of view"])
def test_the_guard_limits_motion_at_an_obstacle_or_into_the_unseen_and_allows_yaw(backwards):
    scenario = Rig().scenario
    line = scenario.goal - scenario.start
    rig = Rig(heading=math.atan2(line[1], line[0]) + math.pi * backwards, seeing=True).engage()
    start, reasons = rig.airframe.position, set()
    rig.velocity = (-CRUISE if backwards else CRUISE, 0, 0)
    rig.each_tick = lambda: reasons.add(rig.status.summary)
    rig.run(9.0)
    assert not rig.simulation.collided and rig.dji.authority
    assert f"Flying: {'the way has not been seen' if backwards else 'an obstacle is in the way'}" in reasons
    assert not backwards or math.dist(rig.airframe.position, start) < 2.0
    rig.yaw_rate = 1.0
    rig.step()
    assert rig.log[-1].joystick[3] == pytest.approx(-math.degrees(1.0))
