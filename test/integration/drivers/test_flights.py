"""The whole of flight.launch.py on each stand-in autopilot.

The default run has one launch for each. `-m exhaustive` flies every fault and heading on all four, with an M300.
"""

import contextlib
import math
import os
import signal
import subprocess

import numpy as np
import pytest
from harness import ros
from integration.drivers.bench import PATIENT
from integration.drivers.flights import Flight, round_one_trunk
from integration.drivers.rigs import KINDS, RELAYED
from stalls import Missed, StallLog, first_clean

from dronerl_core.safety.messages import State
from dronerl_nodes.ros import topics

pytestmark = [pytest.mark.drivers, pytest.mark.graph]

SMALL = {"airframe.name": "small", "flight.speed": 2.5}
SLACK = 0.1  # s; what the shipped timeouts leave a healthy input, at the stand-in camera's rate
QUICK = {**SMALL, **PATIENT}
M300 = {"flight.speed": 1.5, **PATIENT}
PITCHED = {"camera.pitch": 0.26}


@pytest.fixture
def launch(tmp_path, open_rig):
    @contextlib.contextmanager
    def launched(kind, values, heading=0, told=None):
        simulation, arguments = round_one_trunk(values, heading), {**values, **(told or {})}
        with ros(), open_rig(kind, simulation) as rig, Flight(tmp_path, rig, arguments) as flight:
            yield flight

    return launched


def refused_grant(flight):
    flight.aircraft.refuses_grants = True
    for _ in range(10):  # a busy machine can get a request refused before it reaches the aircraft
        flight.ready()
        assert flight.client.engage()
        if flight.aircraft.grants_asked:
            break
    assert flight.until_released() == "NOT_GRANTED"
    assert flight.aircraft.grants_asked == 1 and not any(setpoint.moving for setpoint in flight.aircraft.setpoints)
    flight.aircraft.refuses_grants = False


def takeover(flight):
    flight.get_going()
    flight.aircraft.move_switch()
    assert flight.until_released() in ("SWITCH_MOVED", "PILOT_TOOK_CONTROL")
    flight.aircraft.move_switch()
    flight.until_safe()


def stick(flight):
    flight.get_going()
    flight.aircraft.sticks = [0.0, -0.5, 0.0, 0.0]
    assert flight.until_released() == "STICK_MOVED"
    flight.aircraft.calm_down()
    flight.until_safe()


def driver_restart(flight):
    flight.get_going()
    flight.rig.stop_driver()
    assert flight.until_released() == "TELEMETRY_SILENT"
    flight.rig.start_driver()
    flight.until_safe()


def killed(flight, name, number=signal.SIGKILL):
    began = flight.get_going()
    flight.kill(name, number)
    flight.until_safe()
    print(f"\n{name} killed: stopped after {np.linalg.norm(flight.aircraft.airframe.position - began):.2f} m")


@pytest.mark.parametrize(
    ("kind", "heading", "mount", "victim"),
    [
        ("osdk", 60, PITCHED, "bridge"),
        pytest.param("psdk", 150, {}, "bridge", marks=pytest.mark.exhaustive),
        ("px4", 330, PITCHED, "supervisor"),
    ],
)
def test_a_flight_round_a_trunk_and_its_faults(launch, kind, heading, mount, victim):
    with launch(kind, {**QUICK, **mount, "safety.grant_timeout": 2.0}, heading) as flight:
        if kind == "osdk":
            refused_grant(flight)
        flight.engage()
        assert flight.pass_the_trunk(flight.simulation.scenario.goal) < 1.0
        if kind == "osdk":
            takeover(flight)
            driver_restart(flight)
        killed(flight, victim)


@pytest.mark.parametrize("kind", ["osdk", *(pytest.param(kind, marks=pytest.mark.exhaustive) for kind in KINDS[1:])])
def test_a_flight_on_the_shipped_timeouts_is_never_held_or_released(launch, kind):
    """There and back round the trunk, until one pass is clean. No `safety` parameter is set."""
    with launch(kind, SMALL, heading=200) as flight:
        scenario, statuses = flight.simulation.scenario, flight.listen(topics.STATUS)
        flight.ready()
        stalls = StallLog()

        def trial():
            goal = max(scenario.goal, scenario.start, key=lambda end: math.dist(end, flight.aircraft.airframe.position))
            flight.client.release()
            flight.ready()
            refusals = flight.client.engage()
            began = flight.client.status.time
            outcome = None if refusals else flight.fly_to(goal)

            def upsets():
                return [each for each in statuses if each.time > began and each.state in (State.HOLD, State.RELEASED)]

            flight.until(lambda: refusals or outcome.outcome or upsets())
            assert not flight.simulation.collided
            if refusals or upsets() or outcome.outcome != "arrived":
                at, words = (upsets()[0].time, upsets()[0].summary) if upsets() else (flight.client.now(), refusals)
                raise Missed(words or outcome.reason, stalls.longest(at - 0.5, at), SLACK)
            assert math.dist(flight.aircraft.airframe.position, goal) < 1.0

        with contextlib.closing(stalls):
            first_clean(trial)


@pytest.mark.exhaustive
def test_a_zed_in_shadow_sends_the_aircraft_nothing_and_doctor_finds_the_wrong_mount(launch):
    with launch("ardupilot", QUICK, told={"camera": "zed", "shadow": True, "camera.pitch": -0.04}) as flight:
        flight.engage()
        status, output = flight.finish(flight.command("doctor", "--seconds", "1.5", "--confirmed"))
        print(output)
    words = " ".join(output.split())
    assert status == 1 and "set camera.pitch to 0.000" in words and "set GUID_TIMEOUT to 0.5" in words
    assert all(f"ok {check}" in words for check in ("depth units 32FC1", "mavlink telemetry", "pyzed", "field of view"))
    assert (flight.aircraft.setpoints, flight.aircraft.grants_asked, flight.aircraft.releases_asked) == ([], 0, 0)


@pytest.mark.exhaustive
def test_the_demo_on_cyclone_dds(tmp_path):
    """test/integration/graph flies it on Fast DDS."""
    command = ["dronerl", "demo", "--world", "thesis", "--airframe", "small", "--out", tmp_path]
    cyclone = {**os.environ, "RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"}
    result = subprocess.run(command, env=cyclone, capture_output=True, text=True)
    assert result.returncode == 0 and ",arrived," in (tmp_path / "flights.csv").read_text(), (
        result.stdout + result.stderr
    )


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("heading", "mount", "victim"), [(20, {}, "supervisor"), (115, PITCHED, "bridge")])
def test_there_and_back_round_a_trunk_and_every_fault(launch, kind, heading, mount, victim):
    with launch(kind, {**M300, **mount}, heading) as flight:
        refused_grant(flight)
        flight.engage()
        for goal in (flight.simulation.scenario.goal, flight.simulation.scenario.start):
            assert flight.pass_the_trunk(goal) < 1.0
        print(f"\nleast clearance {flight.simulation.least_clearance:.2f} m")
        for fault in (stick, driver_restart) if mount else (takeover,):
            fault(flight)
        killed(flight, victim)


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", KINDS)
def test_a_dead_link_process_and_then_ctrl_c(launch, kind):
    with launch(kind, M300, heading=250) as flight:
        flight.engage()
        flight.pass_the_trunk(flight.simulation.scenario.goal)
        if kind in RELAYED:
            killed(flight, "link")
        flight.get_going()
        flight.launch.process.send_signal(signal.SIGINT)
        flight.client.linger(lambda: not flight.launch.running, 20.0)
        assert not flight.aircraft.computer_flies and not flight.aircraft.setpoints[-1].moving


@pytest.mark.exhaustive
def test_an_undeclared_camera_pitch_is_refused_and_doctor_can_draw_a_mask(launch, tmp_path):
    with launch("osdk", {**M300, **PITCHED}, told={"camera.pitch": 0.0}) as flight:
        flight.until(lambda: flight.client.status and flight.client.status.events == ("TILT_DISAGREES",))
        assert "camera.pitch" in "".join(flight.client.engage()) and not flight.aircraft.grants_asked
        status, output = flight.finish(flight.command("doctor", "--draw-mask", tmp_path / "mask.png"))
        assert status == 0 and (tmp_path / "mask.png").is_file(), output


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", KINDS)
def test_a_piloted_shadow_flight(launch, kind):
    with launch(kind, M300, told={"shadow": True}) as flight:
        flight.engage()
        flight.aircraft.airframe.command(np.array([1.0, 0.0, 0.0]), 0.3)
        status, output = flight.finish(flight.command("doctor", "--confirmed"))
        print(output)
    words = " ".join(output.split())
    assert "ok odometry velocity" in words and "ok tilt" in words
    assert status == (kind in ("ardupilot", "px4")), "only their default timeouts should fail"
    assert (flight.aircraft.setpoints, flight.aircraft.grants_asked, flight.aircraft.releases_asked) == ([], 0, 0)
