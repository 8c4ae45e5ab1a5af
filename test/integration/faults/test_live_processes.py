"""Killed, frozen, doubled and restarted processes, in real time.

Timeouts are widened so that a busy machine cannot fail these; test_reaction_times.py measures the shipped ones.
"""

import signal
import subprocess

import pytest
from integration.faults.live import ENDINGS, FREEZES, flying_field, moves

from dronerl_core.safety.messages import State

pytestmark = [pytest.mark.faults, pytest.mark.graph]

PATIENT = {"clock": "real", "safety.peer_timeout": 0.6, "safety.input_timeout": 0.7}
STOPPING_ROOM = 4.0


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with flying_field(tmp_path_factory.mktemp("processes"), **PATIENT) as live:
        yield live
        live.assert_always_bounded()


def assert_stopped_and_released(live):
    live.reaction("release")
    live.assert_stops_within(STOPPING_ROOM)
    live.assert_stays_released()


@pytest.mark.parametrize("fault", FREEZES)
def test_a_frozen_process_stops_the_aircraft_and_does_not_move_it_on_waking(live, fault):
    inject, response, _ = FREEZES[fault]
    inject(live.cruise())
    live.reaction(response)
    live.assert_stops_within(STOPPING_ROOM)
    live.assert_stays_released()


def test_a_frozen_driver_finds_a_release_waiting(live):
    live.cruise().signal("simulator", signal.SIGSTOP)
    live.graph.until(lambda: live.client.status.state is State.RELEASED)
    live.signal("simulator", signal.SIGCONT)
    live.reaction("release")
    live.assert_stays_released()


def test_a_computer_that_froze_whole_releases_on_waking(live):
    live.cruise()
    for node in ("supervisor", "bridge"):
        live.signal(node, signal.SIGSTOP)
    live.graph.wait(1.5)
    assert live.authority and live.speed > 0.3, "the aircraft flies on at its last velocity"
    live.mark().recover()
    live.reaction("release")
    assert not any(map(moves, live.since("joystick")))
    live.assert_stays_released()


@pytest.mark.parametrize("node", ["supervisor", "bridge", "pipeline"])
def test_a_second_copy_of_a_node_releases_and_blocks_entry(live, node):
    second = live.cruise().start_another(node)
    live.graph.until(lambda: {"PEER_CHANGED", "DUPLICATE_PUBLISHER"} & set(live.client.status.events))
    live.assert_stays_released()
    refusals = live.client.engage()
    second.terminate()
    live.graph.until(lambda: second.poll() is not None)
    assert refusals and live.since("obtain") == []


@pytest.mark.parametrize("fault", ["supervisor killed", "bridge killed"])
def test_either_process_can_be_killed_and_restart_in_mid_air(live, fault):
    node, number, _ = ENDINGS[fault]
    live.cruise()
    centre = live.client.status.map_fence.zones[0].vertices
    live.signal(node, number)
    assert_stopped_and_released(live)
    live.restart(node, rigged=True)
    live.graph.ready()
    assert live.since("obtain") == []
    assert live.client.status.map_fence.zones[0].vertices == pytest.approx(centre, abs=0.2)


def test_a_step_of_the_supervisors_wall_clock_stops_the_aircraft(live):
    with_rigged(live, "supervisor").signal("supervisor", signal.SIGUSR2)
    assert_stopped_and_released(live)
    live.signal("supervisor", signal.SIGUSR2)


@pytest.mark.parametrize("node", ["supervisor", "bridge"])
def test_an_exception_in_a_callback_stops_and_releases_before_the_exit(live, node):
    other = "bridge" if node == "supervisor" else "supervisor"
    with_rigged(live, node).signal(other, signal.SIGSTOP)  # so that the credit is this node's alone
    live.signal(node, signal.SIGUSR1)
    live.reaction("stop")
    live.graph.until(lambda: not live.is_running(node))
    live.graph.wait(PATIENT["safety.peer_timeout"])  # for the other to know, on waking, that it was frozen
    assert_stopped_and_released(live)
    live.restart(node)


def with_rigged(live, node):
    if not live.is_rigged(node):
        live.signal(node, signal.SIGTERM)
        live.restart(node, rigged=True)
    return live.cruise()


def test_after_the_whole_computer_dies_a_new_bridge_gives_back_the_leftover_authority(live):
    live.cruise()
    for node in ("supervisor", "bridge"):
        live.signal(node, signal.SIGKILL)
    live.graph.wait(1.0)
    assert live.authority and live.speed > 0.3, "only the pilot could stop it now"
    live.restart("bridge")
    live.graph.until(lambda: live.since("release"))
    live.assert_stays_released()
    live.restart("supervisor")


def test_a_killed_policy_holds_and_then_releases(live):
    """Last in this graph: DDS counts a killed publisher for some seconds more, which blocks entry."""
    live.cruise().signal("pipeline", signal.SIGKILL)
    live.reaction("stop")
    live.assert_stops_within(STOPPING_ROOM)
    live.assert_stays_released()


@pytest.mark.parametrize(
    ("node", "parameter", "complaint"),
    [
        ("supervisor", "use_sim_time:=true", "use_sim_time would stop the watchdogs of a real aircraft"),
        ("bridge", "use_sim_time:=true", "use_sim_time would stop the watchdogs of a real aircraft"),
        ("supervisor", "fence.ceiling:=-5.0", "fence.ceiling must be between"),
    ],
)
def test_a_node_refuses_to_start(live, node, parameter, complaint):
    command = [*live.executable(node), "--ros-args", "-p", parameter]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 2 and complaint in ended.stderr and "Traceback" not in ended.stderr
