"""What every autopilot adapter promises, judged by what the stand-in aircraft received and did."""

import math
import signal

import numpy as np
import pytest
from integration.drivers.rigs import KINDS, RELAYED, end

from dronerl_core.vehicle.link import STOP, NedSetpoint

pytestmark = pytest.mark.drivers

with_link_process = pytest.mark.parametrize("kind", RELAYED, indirect=True, scope="module")

NORTH = NedSetpoint(1.0, 0.0, 0.0, 0.0)


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def bench(shared_bench):
    bench = shared_bench
    bench.until_heard()
    aircraft = bench.aircraft
    aircraft.setpoints.clear()
    aircraft.grants_asked = 0
    yield bench
    aircraft.calm_down()
    bench.until_heard()
    bench.release()
    abuses, aircraft.abuses = aircraft.abuses, []
    assert not abuses


def test_each_axis_goes_the_right_way_and_telemetry_agrees(bench):
    airframe = bench.aircraft.airframe
    bench.fly(NedSetpoint(north=1.0, east=-2.0, down=-0.5, yaw_rate=0.3))
    bench.until(lambda: np.allclose(airframe.velocity, (-2.0, 1.0, 0.5), atol=0.1), "it flies west, north and up")
    assert bench.aircraft.setpoints[-1].turn_left == pytest.approx(-0.3, abs=1e-5)
    bench.until(lambda: np.allclose(bench.telemetry.velocity_ned, (1.0, -2.0, -0.5), atol=0.1), "velocity is in NED")

    def compass_agrees():
        east, north, _ = airframe.rotation[:, 0]
        return abs(math.remainder(bench.telemetry.heading - math.atan2(east, north), math.tau)) < 0.05

    bench.until(compass_agrees, "the heading runs clockwise from north")
    telemetry = bench.telemetry
    assert telemetry.in_air and telemetry.velocity_valid and telemetry.can_hold_position and not telemetry.failsafe
    bench.until(lambda: bench.telemetry.battery == pytest.approx(0.8), "the battery is a share")
    assert (telemetry.latitude, telemetry.longitude, telemetry.altitude) == pytest.approx((38.9, -78.1, 300.0))


def test_roll_and_pitch_are_right_side_down_and_nose_up(bench):
    bench.aircraft.held_at = {"right_side_down": 0.2, "nose_up": 0.1}
    bench.until(
        lambda: ((t := bench.telemetry).roll, t.pitch) == pytest.approx((0.2, 0.1), abs=1e-3),
        "the attitude is reported",
    )


def test_setpoints_without_a_request_take_no_authority(bench):
    bench.setpoint = NORTH
    bench.pass_time(0.3)
    assert bench.aircraft.grants_asked == 0 and not bench.aircraft.computer_flies


def test_a_refused_grant_is_not_taken_for_authority_nor_asked_again(bench):
    bench.aircraft.refuses_grants = True
    bench.acquire()
    bench.until(lambda: bench.aircraft.grants_asked, "the aircraft is asked")
    bench.pass_time(0.5)
    assert not bench.telemetry.in_control and bench.aircraft.grants_asked == 1


def test_a_takeover_is_seen_and_a_release_then_leaves_the_pilot_alone(bench):
    bench.fly(NORTH)
    switch = bench.telemetry.mode_switch
    bench.aircraft.move_switch()
    bench.until(lambda: not (t := bench.telemetry).in_control and t.mode_switch != switch, "it is seen")
    bench.bridge.release()
    bench.pass_time(0.3)
    assert bench.aircraft.grants_asked == 1 and not bench.aircraft.computer_flies


def test_the_supervisors_own_link_releases_after_two_lost_replies(bench):
    switch = bench.telemetry.mode_switch
    bench.fly(NORTH)
    assert bench.telemetry.mode_switch == switch, "our own grant would look like a takeover"
    bench.aircraft.releases_to_ignore = 2
    bench.release(bench.supervisor)
    assert not bench.aircraft.setpoints[-1].moving


@pytest.mark.parametrize("kind", ["osdk", "psdk"], indirect=True, scope="module")
def test_retries_of_an_unanswered_release_do_not_queue_in_djis_one_thread(bench):
    aircraft = bench.aircraft
    bench.fly(NORTH)
    aircraft.releases_to_ignore = 1000
    bench.pass_time(0.1)
    bench.setpoint, setpoints_by_call = STOP, {}

    def retry():
        """Five times a second, as the bridge does."""
        bench.bridge.release()
        bench.pass_time(0.2)
        with aircraft.lock:
            setpoints_by_call[aircraft.releases_asked] = len(aircraft.setpoints)

    bench.until(lambda: retry() or len(setpoints_by_call) == 3, "the aircraft has been asked three times")
    assert len(set(setpoints_by_call.values())) == 3, "a zero waited behind more than one call"
    aircraft.releases_to_ignore, asked = 0, aircraft.releases_asked
    bench.until(lambda: retry() or not aircraft.computer_flies, "a retry is answered")
    bench.pass_time(0.4)
    assert aircraft.releases_asked - asked <= 5, "earlier retries were still waiting in the driver"


def test_sticks_radio_navigation_and_failsafe_are_reported(bench):
    aircraft = bench.aircraft
    aircraft.sticks = [0.2, -0.4, 0.6, -0.8]
    bench.until(lambda: np.allclose(bench.telemetry.sticks, aircraft.sticks), "sticks span -1 to 1")
    aircraft.radio, aircraft.navigation = False, "vision"
    bench.until(lambda: not (t := bench.telemetry).radio_connected and math.isnan(t.latitude), "radio and GPS are lost")
    assert bench.telemetry.can_hold_position
    aircraft.navigation = "none"
    bench.until(lambda: not (t := bench.telemetry).can_hold_position and not t.velocity_valid, "position is lost")
    aircraft.navigation, aircraft.going_home = "gps", True
    bench.until(lambda: bench.telemetry.failsafe, "return-home is a failsafe")


def test_a_driver_restart_shows_as_silence_and_authority_is_not_asked_for_again(bench):
    bench.fly(NORTH)
    bench.rig.stop_driver()
    bench.until(lambda: bench.telemetry.age > 0.8, "telemetry is old")
    bench.setpoint = None
    bench.bridge.release()
    bench.bridge.acquire()  # must not be kept for the next driver
    bench.pass_time(0.1)
    bench.rig.start_driver()
    bench.until_heard()
    bench.release()
    assert bench.aircraft.grants_asked == 1


@with_link_process
def test_the_link_process_stops_the_aircraft_when_its_clients_fall_silent(bench):
    bench.fly(NORTH)
    bench.setpoint, repeats = None, len(bench.aircraft.setpoints)
    bench.until(lambda: not bench.aircraft.computer_flies, "it releases")
    assert sum(setpoint.moving for setpoint in bench.aircraft.setpoints[repeats:]) >= 5, "it did not repeat"
    assert not bench.aircraft.setpoints[-1].moving


@with_link_process
def test_the_link_process_gives_a_late_grant_back(bench):
    bench.aircraft.grant_delay = 0.5
    bench.acquire()
    bench.until(lambda: bench.aircraft.grants_asked, "the aircraft is asked")
    bench.setpoint, bench.aircraft.grants_given = None, 0
    bench.bridge.release()
    bench.until(lambda: bench.aircraft.grants_given and not bench.aircraft.computer_flies, "it is given back")
    assert not any(setpoint.moving for setpoint in bench.aircraft.setpoints)


@pytest.mark.parametrize("death", [signal.SIGINT, signal.SIGKILL], ids=lambda number: number.name)
@with_link_process
def test_authority_does_not_outlive_a_link_process_and_its_successor(bench, death):
    bench.fly(NORTH)
    end(bench.link_process, death)
    if death == signal.SIGINT:
        assert bench.link_process.returncode == 0 and not bench.aircraft.computer_flies
    bench.start_link_process()
    bench.until(lambda: not bench.aircraft.computer_flies, "authority is back")
    assert bench.aircraft.grants_asked == 1


def test_the_aircrafts_own_settings_are_read(bench, kind):
    expected = {
        "osdk": {"horizontal avoidance": 1},
        "psdk": {"horizontal avoidance": 1, "upward avoidance": 0},
        "ardupilot": {"FS_THR_ENABLE": 1, "GUID_TIMEOUT": 3.0},
        "px4": {"NAV_RCL_ACT": 2, "COM_OF_LOSS_T": 1.0, "COM_OBL_RC_ACT": 0},
    }[kind]
    bench.until(lambda: expected.items() <= bench.bridge.inspect().items(), f"they include {expected}")
