"""Nothing on another host can command by default, and a simulation never hears an aircraft's graph."""

import contextlib
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import START_TIME, executable, started

from dronerl_core.common.errors import InputError
from dronerl_nodes.ros import network, topics
from dronerl_tools.flying.launched import private_domain

pytestmark = pytest.mark.graph

ONBOARD, STATION = "192.0.2.1", "192.0.2.2"
DDS = ("rmw_fastrtps_cpp", "rmw_cyclonedds_cpp")
# What a ROS 2 user's shell has, before dronerl changes anything.
PLAIN = {name: value for name, value in os.environ.items() if name not in network.confinement({})}


@pytest.fixture(scope="module")
def hosts():
    """Two network namespaces joined by a cable, and to nothing else."""
    names = {ONBOARD: f"dronerl-{os.getpid()}-a", STATION: f"dronerl-{os.getpid()}-b"}

    def ip(*words):
        subprocess.run(["ip", *words], check=True, capture_output=True)

    with contextlib.ExitStack() as cleanup:
        if not shutil.which("ip"):
            pytest.skip("needs iproute2")
        try:
            for name in names.values():
                ip("netns", "add", name)
                cleanup.callback(ip, "netns", "delete", name)
            ip("-n", names[ONBOARD], "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", names[STATION])
        except subprocess.CalledProcessError:
            pytest.skip("needs the right to make network namespaces")
        for address, name in names.items():
            ip("-n", name, "address", "add", f"{address}/24", "dev", "eth0")
            for device in ("lo", "eth0"):
                ip("-n", name, "link", "set", device, "up")
        yield {address: ["ip", "netns", "exec", name] for address, name in names.items()}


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
