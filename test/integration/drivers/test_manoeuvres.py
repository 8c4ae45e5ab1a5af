"""Take-off and landing through every adapter, judged by what the stand-in aircraft did."""

import pytest
from integration.drivers.rigs import KINDS

from dronerl_core.vehicle.link import STOP, Manoeuvre, NedSetpoint

pytestmark = pytest.mark.drivers
SLOW = pytest.mark.exhaustive


@pytest.fixture(
    scope="module", params=[pytest.param(kind, marks=[] if kind == "ardupilot" else SLOW) for kind in KINDS]
)
def kind(request):
    return request.param


@pytest.fixture
def bench(shared_bench):
    bench, aircraft = shared_bench, shared_bench.aircraft
    with aircraft.lock:
        aircraft.calm_down()
        aircraft.switch_moves += aircraft.switch_moves % 2
        aircraft.manoeuvres.stop()
        aircraft.manoeuvres.put_down()
        if hasattr(bench.rig, "autopilot"):
            bench.rig.autopilot.armed = False
    bench.until_heard()
    bench.until(lambda: not (t := bench.telemetry).in_air and not t.manoeuvre, "it stands on the ground")
    bench.pass_time(0.3)
    yield bench
    bench.release()
    assert not aircraft.abuses


def begin(bench, manoeuvre):
    bench.setpoint = STOP
    bench.bridge.begin(manoeuvre)
    bench.until(lambda: bench.telemetry.manoeuvre is manoeuvre, "it has begun")


def take_off(bench):
    begin(bench, Manoeuvre.TAKE_OFF)
    bench.until(lambda: bench.telemetry.takes_velocities, "it hovers under our control")
    assert bench.aircraft.airframe.position[2] > 1.3 and bench.aircraft.computer_flies


def test_it_takes_off_follows_a_velocity_and_lands(bench, kind):
    aircraft = bench.aircraft
    if kind == "psdk":
        bench.rig.controller.waits_for_confirmation = True
    take_off(bench)
    bench.setpoint = NedSetpoint(0.5, 0.0, 0.0, 0.0)
    bench.until(lambda: aircraft.airframe.velocity[1] > 0.3, "it flies north")
    if hasattr(bench.rig, "autopilot"):
        bench.bridge.trigger_camera()
        bench.until(lambda: bench.rig.autopilot.pictures == 1, "the camera is triggered")
    begin(bench, Manoeuvre.LAND)
    seen = []
    bench.until(lambda: seen.append(bench.telemetry) or not seen[-1].manoeuvre, "the landing is over")
    assert aircraft.manoeuvres.resting and not seen[-1].in_air and not any(each.failsafe for each in seen)


@pytest.mark.exhaustive
def test_a_release_stops_a_landing_or_else_is_not_confirmed_until_it_is_over(bench, kind):
    take_off(bench)
    begin(bench, Manoeuvre.LAND)
    bench.until(lambda: bench.aircraft.airframe.velocity[2] < -0.2, "it sinks")
    bench.release()
    bench.pass_time(0.5)
    assert not bench.aircraft.manoeuvres.mode and bench.aircraft.manoeuvres.resting == (kind == "osdk")


@pytest.mark.exhaustive
def test_after_a_takeover_in_the_climb_it_does_not_take_control(bench):
    aircraft = bench.aircraft
    begin(bench, Manoeuvre.TAKE_OFF)
    bench.until(lambda: aircraft.airframe.position[2] > 0.6, "it climbs")
    asked = aircraft.grants_asked
    aircraft.move_switch()
    bench.until(lambda: not (t := bench.telemetry).in_control and not t.manoeuvre, "it is seen")
    bench.pass_time(1.5)
    assert not aircraft.computer_flies and aircraft.grants_asked == asked


@pytest.mark.exhaustive
def test_a_take_off_that_is_refused_ends_and_does_not_happen_later(bench):
    aircraft = bench.aircraft
    aircraft.refuses_to_arm = True
    begin(bench, Manoeuvre.TAKE_OFF)
    bench.until(lambda: not bench.telemetry.manoeuvre, "it is given up")
    aircraft.refuses_to_arm = False
    bench.pass_time(1.0)
    assert aircraft.manoeuvres.resting and not aircraft.manoeuvres.mode and not bench.telemetry.takes_velocities
