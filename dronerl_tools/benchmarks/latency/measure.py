"""Runs each pipeline on the rig in turn, and reads the times from the rig's log and the flight's own bag."""

from __future__ import annotations

import contextlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple

import numpy as np
import psutil

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Waypoint
from dronerl_nodes.operator.client import Client
from dronerl_nodes.ros import network, spinning, topics
from dronerl_nodes.ros.runtime import GraphNode
from dronerl_sim.evaluation.benchmark_cases import WITH_LIDAR
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.benchmarks.options import Options, print_header, print_row
from dronerl_tools.flying.launched import STOP_TIME, Launched, private_domain
from dronerl_tools.view.server import address_in

SECONDS, LONGEST_BASELINE, SETTLING = 60.0, 60.0, 2.0
TIMEOUT = 300.0  # s; a first start runs the jit compiler
PLAIN_STAGES = ("depth", "policy", "supervisor", "bridge")
STAGES = (
    "camera, hop and reduction",
    "memory, mission and policy",
    "hop to the supervisor",
    "guard, bridge and two hops",
)


class Watched(NamedTuple):
    began: float
    ended: float
    nodes: dict[str, dict[str, float]]


def run(options: Options) -> dict[str, Any]:
    seconds = options.seconds or SECONDS / (6 if options.quick else 1)
    with tempfile.TemporaryDirectory(prefix="dronerl-latency-") as scratch:
        zed = _ours("zed", seconds, options.model, Path(scratch, "zed"))
        viewed = _ours("zed", seconds, options.model, Path(scratch, "view"), view=True)
        topical = _ours("topics", seconds, options.model, Path(scratch, "topics"))
        scanned = _ours("zed", seconds, options.model, Path(scratch, "lidar"), sensors=WITH_LIDAR)
        plain = _plain(min(seconds, LONGEST_BASELINE), Path(scratch, "plain"))
    results = {
        "`camera:=zed`": zed,
        "`camera:=zed view:=true`": viewed,
        "`camera:=topics`": topical,
        "`camera:=zed lidar.name:=mid360`": scanned,
        "Plain pipeline": plain,
    }
    print_header("Pipeline", "Median, ms", "99th percentile, ms", "Worst, ms", "Frames", "Lost", "Cores", "PSS, MB")
    for name, each in results.items():
        cores, memory = (sum(node[key] for node in each["nodes"].values()) for key in ("cores", "pss_mb"))
        times = (f"{each[key]:.1f}" for key in ("p50_ms", "p99_ms", "worst_ms"))
        print_row([name, *times, each["frames"], each["lost"], f"{cores:.2f}", f"{memory:.0f}"])
    for name, each in results.items():
        print(f"\n{name}" + (f", ready {each['ready_s']:.1f} s after launch" if "ready_s" in each else ""))
        for stage, milliseconds in each.get("stages_ms", {}).items():
            print(f"  {stage}: {milliseconds:.2f} ms, {milliseconds / sum(each['stages_ms'].values()):.0%}")
        for node, cost in each["nodes"].items():
            print(f"  {node}: {cost['cores']:.2f} cores, {cost['pss_mb']:.0f} MB")
    print(
        f"\nWith a page as the operator, the median is {viewed['p50_ms'] / zed['p50_ms'] - 1:+.1%}. The page is sent "
        f"{viewed['mean_mbit_s']:.2f} Mbit/s, and {viewed['peak_mbit_s']:.2f} in its busiest second."
    )
    baseline = {f"baseline_{key}": value for key, value in plain.items()}
    return {**zed, "view": viewed, "topics": topical, "lidar": scanned, **baseline}


def _ours(
    camera: str, seconds: float, model: str, folder: Path, view: bool = False, sensors: Mapping[str, Any] = {}
) -> dict[str, Any]:
    from dronerl_tools.benchmarks.latency import rig

    arguments = {
        **rig.FLIGHT,
        **sensors,
        "view": view,
        "flight.model": model,
        "recording.directory": str(folder / "bag"),
    }
    world = rig.simulation()
    ends = [Waypoint(world.to_odometry(np.array(end))) for end in rig.ROUTE[::-1]]
    with _on_the_rig(camera, folder, sensors) as (client, processes):
        launched_at = time.monotonic()
        with contextlib.closing(Launched("flight.launch.py", arguments, folder / "log")) as launch:
            client.alive = lambda: launch.running and not spinning.interrupted()
            client.wait_for(lambda: client.status and not client.status.refusals, "the flight graph")
            ready = time.monotonic() - launched_at
            client.wait_for(lambda: client.count_subscribers(topics.FRAME.name), "the recorder")
            client.linger(spinning.interrupted, SETTLING)
            refusals = client.engage()
            if refusals:
                raise InputError(f"could not engage, so the machine may be too busy to time: {'; '.join(refusals)}")
            goal = client.fly_to(ends * math.ceil((seconds + SETTLING) / 20))
            names = ("pipeline", "supervisor", "bridge", "recorder", "visualizer")
            processes.update({name: launch.node(name) for name in names}, launch=psutil.Process(launch.process.pid))
            with contextlib.ExitStack() as viewing:
                bandwidth = viewing.enter_context(_page(client, launch, processes)) if view else {}
                watched = _watch(client, processes, seconds)
                if goal.outcome:
                    raise InputError(f"the flight ended early, so the machine may be too busy to time: {goal.reason}")
                client.release()
    log = np.load(folder / "rig.npz")
    times = _passages(folder / "bag", log["ready"], log["heard"], watched)
    whole = times[np.isfinite(times).all(axis=1)]
    stages = dict(zip(STAGES, (1000 * np.median(np.diff(whole), axis=0)).tolist()))
    lost = int(np.isnan(times[:, 3]).sum())
    summary = _summary(whole[:, -1] - whole[:, 0], len(times), lost, watched)
    return {**summary, **bandwidth, "stages_ms": stages, "ready_s": ready}


@contextlib.contextmanager
def _page(client: Client, launch: Launched, processes: dict[str, Any]) -> Iterator[dict[str, float]]:
    """A page that becomes the flight's operator. Its bandwidth is filled in afterwards."""
    address = client.wait_for(lambda: address_in(launch.output()), "the view")
    bandwidth: dict[str, float] = {}
    processes["view"] = next(child for child in processes["launch"].children() if "view" in child.cmdline())
    with _module("page", address, "--operate", stdout=subprocess.PIPE) as page:
        client.wait_for(lambda: client.count_publishers(topics.OPERATOR_INPUT.name), "the page")
        yield bandwidth
        page.terminate()
        bandwidth.update(json.load(page.stdout))


def _passages(bag: Path, ready: np.ndarray, heard: np.ndarray, watched: Watched) -> np.ndarray:
    """For each frame, when it was ready, reached the memory, the policy and the supervisor, and came to the driver.

    The driver's message names no frame, so it is known by its speeds. One that repeats the last is left untimed.
    """
    with open_flight(bag) as flight:
        reached = [{each.stamp: each.time for each in flight.frame_times}, {}, {}, {}]
        reached[1] = {each.capture_stamp: each.time for each in flight.commands}
        for before, safe in zip(flight.safe_commands, flight.safe_commands[1:]):
            if safe.command_sequence != before.command_sequence:
                reached[2][safe.capture_stamp] = safe.time
                speeds, later = _speeds(safe.velocity), heard[np.searchsorted(heard[:, 0], safe.time) :][:20]
                arrivals = later[np.abs(later[:, 1:] - speeds).max(axis=1) < 1e-9, 0]
                if len(arrivals) and np.abs(speeds - _speeds(before.velocity)).max() > 1e-8:
                    reached[3][safe.capture_stamp] = arrivals[0]
    return np.array([[at, *(each.get(stamp, math.nan) for each in reached)] for stamp, at in _during(ready, watched)])


def _plain(seconds: float, folder: Path) -> dict[str, Any]:
    from dronerl_tools.benchmarks.latency import rig

    with _on_the_rig("topics", folder) as (client, processes), contextlib.ExitStack() as stages:
        processes.update({name: stages.enter_context(_module("plain", name)) for name in PLAIN_STAGES})
        client.alive = lambda: all(process.poll() is None for process in processes.values())
        client.wait_for(
            lambda: all(client.count_publishers(f"plain/{name}") for name in ("depth", "asked", "allowed")),
            "the baseline",
        )
        client.wait_for(lambda: client.count_publishers(rig.PLAIN_SETPOINT.name), "the baseline")
        watched = _watch(client, processes, seconds)
    log = np.load(folder / "rig.npz")
    came, frames = dict(log["plain"].tolist()), _during(log["ready"], watched)
    delays = np.array([came[stamp] - at for stamp, at in frames if stamp in came])
    return _summary(delays, len(frames), len(frames) - len(delays), watched)


@contextlib.contextmanager
def _on_the_rig(camera: str, folder: Path, sensors: Mapping[str, Any] = {}) -> Iterator[tuple[Client, dict[str, Any]]]:
    folder.mkdir()
    values = {"hardware.autopilot": "sim", "rig.camera": camera, "rig.log": folder / "rig.npz", **sensors}
    words = [word for name, value in values.items() for word in ("-p", f"{name}:={value}")]
    with private_domain(), spinning.ros_context([]), contextlib.ExitStack() as cleanup:
        process = cleanup.enter_context(_module("rig", "--ros-args", "-r", f"__ns:={topics.SIMULATION}", *words))
        client = cleanup.enter_context(contextlib.closing(Client(topics.SIMULATION)))
        client.patience, client.alive = TIMEOUT, lambda: process.poll() is None and not spinning.interrupted()
        client.wait_for(lambda: client.count_publishers(topics.DEPTH.name), "the simulated camera")
        yield client, {"camera, with the simulation": process}


@contextlib.contextmanager
def _module(name: str, *arguments: str, **options: Any) -> Iterator[psutil.Popen]:
    environment = {**os.environ, **network.confinement(os.environ, shared_memory=True)}
    command = [sys.executable, "-m", f"{__package__}.{name}", *arguments]
    with psutil.Popen(command, env=environment, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(STOP_TIME)


def _watch(node: GraphNode, processes: Mapping[str, psutil.Process], seconds: float) -> Watched:
    node.linger(spinning.interrupted, SETTLING)
    began, before = time.time(), {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}
    if node.linger(spinning.interrupted, seconds):
        raise KeyboardInterrupt
    ended, used = time.time(), {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}
    node.linger(spinning.interrupted, 0.5)  # for the last frames to get through
    nodes = {
        name: {"cores": (used[name] - before[name]) / (ended - began), "pss_mb": process.memory_full_info().pss / 1e6}
        for name, process in processes.items()
    }
    return Watched(began, ended, nodes)


def _summary(delays: np.ndarray, frames: int, lost: int, watched: Watched) -> dict[str, Any]:
    times = dict(zip(("p50_ms", "p99_ms", "worst_ms"), (1000 * np.percentile(delays, [50, 99, 100])).tolist()))
    return {**times, "frames": frames, "timed": len(delays), "lost": lost, "nodes": watched.nodes}


def _during(ready: np.ndarray, watched: Watched) -> np.ndarray:
    return ready[(ready[:, 1] > watched.began) & (ready[:, 1] < watched.ended)]


def _speeds(velocity: np.ndarray) -> np.ndarray:
    return np.array([math.hypot(*velocity[:2]), velocity[2]])
