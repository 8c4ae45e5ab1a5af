"""A long flight to and fro through a forest, for what shows only with time: stalls, leaks and needless holds."""

from __future__ import annotations

import math
import time
from array import array
from dataclasses import dataclass, field

import psutil

from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.flight import RATE, Loop, fenced
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation


@dataclass
class Patrol:
    flown: float = 0.0  # m
    least_clearance: float = math.inf
    interruption: str = ""  # the first hold or release, which ends it
    # Seconds of CPU time for each cycle, the simulator's part included. A list would itself look like a leak.
    ticks: array[float] = field(default_factory=lambda: array("f"))
    megabytes: list[float] = field(default_factory=list)  # the process's size after each minute


def patrol(seconds: float, seed: int, flight: int = 0, rate: float = RATE, gps_health: int | None = None) -> Patrol:
    """An `m300` at 2 m/s in `forest-36`, under `outdoor` conditions."""
    scenario = draw_scenario("forest-36", "m300", "outdoor", seed, flight)
    loop = Loop(Simulation(scenario), fenced(Settings.from_values({"flight.speed": 2.0}), scenario), rate=rate)
    simulation, mission = loop.simulation, loop.onboard.mission
    if gps_health is not None:
        loop.dji.change(gps_health=gps_health)
    result = Patrol(interruption=loop.engage())
    ends = [simulation.to_odometry(scenario.goal), simulation.believed_position()]
    while simulation.time < seconds and not result.interruption:
        if mission.progress.phase is not Phase.FLYING:
            mission.start([Waypoint(ends[0])], loop.onboard.supervisor.engagement)
            ends.reverse()
        before, began = simulation.airframe.position, time.thread_time()
        loop.cycle()
        result.ticks.append(time.thread_time() - began)
        result.flown += math.dist(before, simulation.airframe.position)
        if loop.stack.state != "active" or not loop.dji.authority:
            result.interruption = loop.stack.summary
        if simulation.time >= 60 * (len(result.megabytes) + 1):
            result.megabytes.append(psutil.Process().memory_info().rss / 1e6)
    result.least_clearance = simulation.least_clearance
    return result
