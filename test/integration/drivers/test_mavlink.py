"""What ArduPilot and PX4 make easy to get wrong, through the link process, against their stand-ins."""

import math
import subprocess

import pytest

from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event, in_order
from dronerl_core.safety.monitors.aircraft import aircraft_events
from dronerl_core.vehicle.link import NedSetpoint
from dronerl_nodes.links import mavlink_vision, protocol
from dronerl_nodes.links.command import link_command
from dronerl_tools.doctor.findings import Level
from dronerl_tools.doctor.mavlink import check_mavlink

pytestmark = pytest.mark.drivers

NORTH = NedSetpoint(1.0, 0.0, 0.0, 0.0)


@pytest.fixture(params=["ardupilot", "px4"])
def bench(request, open_bench):
    with open_bench(request.param, serial=request.param == "ardupilot") as bench:
        bench.until_heard()
        yield bench
        assert not bench.aircraft.abuses


def first_cause(bench, **change):
    """Of the first telemetry that would end a flight, beside the failsafe that may follow from it."""
    bench.fly(NORTH)
    switch = bench.telemetry.mode_switch
    vars(bench.aircraft).update(change)
    causes = bench.until(lambda: aircraft_events(bench.telemetry, bench.settings.safety, switch, True), "it is seen")
    bench.release()
    return next(cause for cause in in_order(causes) if cause is not Event.FAILSAFE)


def test_a_lost_radio_is_named_and_left_to_the_failsafe_unless_that_ignores_it(bench):
    autopilot = bench.rig.autopilot
    assert first_cause(bench, radio=False) is Event.RADIO_LOST
    assert autopilot.mode == autopilot.FAILSAFES["radio"][1]

    bench.aircraft.calm_down()
    bench.until(lambda: (t := bench.telemetry).radio_connected and not t.failsafe, "the pilot is back")
    autopilot.parameters[autopilot.RADIO_EXCEPTIONS] = 4
    modes, set_mode = [], autopilot.set_mode
    autopilot.set_mode = lambda mode: (modes.append(mode), set_mode(mode))
    assert first_cause(bench, radio=False) is Event.RADIO_LOST
    assert modes[:2] == [autopilot.COMMANDED, autopilot.BRAKE]


def test_a_lost_position_is_named_and_its_failsafe_is_not_kept_from_firing(bench):
    assert first_cause(bench, navigation="none") is Event.NO_POSITION_HOLD
    assert bench.rig.autopilot.failsafe == "position"


def test_a_joystick_pilot_is_heard_and_the_limits_and_height_are_reported(bench):
    bench.rig.autopilot.joystick, bench.aircraft.sticks[0] = True, 0.5
    bench.until(lambda: (t := bench.telemetry).radio_connected and t.sticks[0] == 0.5, "the stick is seen")
    telemetry = bench.telemetry
    limits = [getattr(telemetry, f"max_{name}") for name in ("acceleration", "jerk", "vertical_speed", "yaw_rate")]
    expected = {3: (2.5, 5.0, 1.5, 1.047), 12: (9.81, math.inf, 1.5, 3.491)}[bench.rig.autopilot.ID]
    assert limits == pytest.approx(expected, abs=1e-3) and telemetry.gps_accuracy == 0.8
    assert telemetry.height == pytest.approx(bench.aircraft.airframe.position[2], abs=0.1)


def test_px4_can_be_engaged_after_its_offboard_loss_failsafe(open_bench):
    with open_bench("px4") as bench:
        bench.until_heard()
        bench.rig.autopilot.failsafe = "setpoints"
        bench.pass_time(0.3)
        assert not bench.telemetry.failsafe
        bench.fly(NORTH)


def test_px4s_first_telemetry_port_is_refused_with_the_parameter_to_change(open_bench):
    with open_bench("px4") as bench:
        bench.rig.autopilot.data_rate = 1200
        bench.until(lambda: bench.bridge.inspect(), "the rates are measured")
        bench.until(lambda: "MAV_n_RATE" in "".join(bench.telemetry.refusals), "the slow link is refused")
        link = check_mavlink(bench.bridge.inspect(), Settings())[0]
        assert link.level is Level.FAIL and "MAV_n_RATE" in link.advice


def test_vision_reaches_the_autopilot_in_its_own_frame(open_bench):
    with open_bench("ardupilot") as bench:
        bench.until_heard()
        address = protocol.address_of(mavlink_vision.socket_name(bench.settings.hardware.link_name))
        endpoint, pose = protocol.Endpoint(), mavlink_vision.VisionPose((40.0, 50.0, -3.0), 0.0, 0.0, 2.0, 0)
        with endpoint.socket:
            bench.until(lambda: endpoint.send(address, "pose", pose=pose) or bench.rig.autopilot.vision, "it arrives")
        first = bench.rig.autopilot.vision[0]
        assert (first.x, first.y, first.yaw) == pytest.approx((0.0, 0.0, bench.telemetry.heading), abs=0.01)


def test_a_ground_stations_guided_flight_is_not_ours_to_end(open_bench):
    with open_bench("ardupilot") as bench:
        bench.until_heard()
        bench.aircraft.ask_for_authority()
        bench.pass_time(0.3)
        bench.supervisor.release()
        bench.pass_time(0.3)
        assert bench.aircraft.computer_flies and not bench.telemetry.in_control and not bench.aircraft.setpoints

        second = subprocess.run(link_command(bench.settings), capture_output=True, text=True, timeout=30)
        assert second.returncode == 2 and "already running" in second.stderr


def test_when_the_streams_are_reset_the_heartbeat_is_asked_for_even_if_it_looks_healthy(open_bench):
    with open_bench("ardupilot") as bench:
        bench.until_heard()
        with bench.aircraft.lock:
            bench.rig.autopilot.periods = periods = {"HEARTBEAT": 0.02}
        bench.until(lambda: periods["HEARTBEAT"] == pytest.approx(0.04), "its rate is set again")


def test_a_plane_is_refused(open_bench):
    with open_bench("ardupilot") as bench:
        bench.rig.autopilot.vehicle_type = 1
        bench.start_link_process()
        bench.until(lambda: "not a multirotor" in "".join(bench.telemetry.refusals), "it says why")


def test_a_missing_serial_device_is_named(open_bench):
    with open_bench("ardupilot", {"hardware.mavlink_url": "/dev/no-such-autopilot"}) as bench:
        bench.until(lambda: "cannot use /dev/no-such-autopilot" in "".join(bench.telemetry.refusals), "it says why")
