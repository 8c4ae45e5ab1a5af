"""Nothing on another host can command by default, and a simulation never hears an aircraft's graph."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import START_TIME, executable, started
from two_hosts import ONBOARD, STATION

from dronerl_core.common.errors import InputError
from dronerl_nodes.ros import network, topics
from dronerl_tools.flying.launched import private_domain

pytestmark = pytest.mark.graph

DDS = ("rmw_fastrtps_cpp", "rmw_cyclonedds_cpp")
# What a ROS 2 user's shell has, before dronerl changes anything.
PLAIN = {name: value for name, value in os.environ.items() if name not in network.confinement({})}


def test_another_host_reaches_the_supervisor_only_when_the_network_is_opened(hosts):
    with ThreadPoolExecutor() as pool:  # most of the time goes in waiting for an answer that must not come
        list(pool.map(lambda dds: check_reach(hosts, dds), DDS))


def check_reach(hosts, dds):
    supervisor = [executable("supervisor"), "--ros-args", "-r", f"__ns:={topics.SIMULATION}"]
    supervisor += ["-p", "hardware.autopilot:=sim"]

    def environment(graph, **more):
        domain = 1 + 2 * DDS.index(dds) + network.CHOICES.index(graph)
        return {**PLAIN, "RMW_IMPLEMENTATION": dds, "ROS_DOMAIN_ID": str(domain), **more}

    def engage(host, graph):
        """A caller with ROS's own DDS settings. From the other host, it even names the aircraft as its peer."""
        stock = environment(graph, DRONERL_NETWORK="open")
        if host == STATION:
            stock["ROS_STATIC_PEERS"] = ONBOARD
        elif "cyclone" in dds:  # It uses one interface only, so a local driver needs our profile.
            stock = environment(graph)
        command = [*hosts[host], "dronerl", "engage", "--on", "simulation"]
        return subprocess.run(command, env=stock, capture_output=True, text=True).stderr

    def answers(host, graph, seconds):
        deadline = time.monotonic() + seconds
        while "was not engaged" not in engage(host, graph):  # It refuses, having no inputs, so it has heard.
            if time.monotonic() > deadline:
                return False
        return True

    closed = started([*hosts[ONBOARD], *supervisor], env=environment("localhost"))
    opened = started([*hosts[ONBOARD], *supervisor], env=environment("open", DRONERL_NETWORK="open"))
    with closed, opened:
        assert answers(STATION, "open", START_TIME / 4)
        assert answers(ONBOARD, "localhost", START_TIME / 4), "a driver on the same computer must still be heard"
        assert "no simulation is running" in engage(STATION, "localhost")


def test_a_misspelt_network_is_refused():
    with pytest.raises(InputError, match="localhost or open"):
        network.confinement({network.SWITCH: "opne"})


@pytest.mark.parametrize(
    ("namespace", "parameters", "reason"),
    [
        (topics.AIRCRAFT, ["hardware.autopilot:=sim"], "autopilot:=sim cannot run in /dronerl:"),
        (topics.SIMULATION, ["hardware.autopilot:=psdk"], "autopilot:=psdk cannot run in /dronerl_sim"),
        (topics.REPLAY, ["hardware.autopilot:=psdk"], "autopilot:=psdk cannot run in /dronerl_replay"),
        (topics.AIRCRAFT, ["hardware.autopilot:=psdk", "use_sim_time:=true"], "use_sim_time would stop the watchdogs"),
    ],
)
def test_a_bridge_refuses_to_mix_a_simulation_with_an_aircraft(namespace, parameters, reason):
    command = [executable("bridge"), "--ros-args", "-r", f"__ns:={namespace}"]
    with private_domain():
        bridge = subprocess.run(
            command + [word for p in parameters for word in ("-p", p)], capture_output=True, text=True, timeout=60
        )
    assert (bridge.returncode, reason in bridge.stderr, "Traceback" in bridge.stderr) == (2, True, False)
