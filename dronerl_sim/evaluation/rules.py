"""How a flight is scored, with or without ROS. docs/benchmarks.md states these rules."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np

from dronerl_core.common.messages import Phase, Progress
from dronerl_core.parameters.safety import Fence
from dronerl_core.safety.geofence.geofence import Corridor, values_around
from dronerl_sim.scenarios import Scenario
from dronerl_sim.world.arenas import Arena

ARRIVED, COLLIDED, STOPPED, TIMED_OUT = OUTCOMES = ("arrived", "collided", "stopped", "timed_out")
ARRIVAL_RADIUS, ARRIVAL_SPEED = 0.75, 0.5
FLOOR = 0.3  # m under the airframe
AFTER_STOP = 3.0  # s in which a touch still counts
LONGEST_WAIT = 10.0  # s for the supervisor to engage
PATH_MARGIN = 10.0  # m between the shortest path and the fence, in free flight
ARENA_MARGIN = 0.5  # m inside an arena's bounds


class Verdict(NamedTuple):
    outcome: str = ""  # empty while the flight goes on
    reason: str = ""  # why it stopped


def is_free_flight(scenario: Scenario) -> bool:
    """Whether there is no height band, the fence follows the shortest path, and the mission says when it arrives."""
    return scenario.conditions.free_flight or math.isinf(scenario.world.ceiling)


def fence_values(scenario: Scenario) -> dict[str, float]:
    """The parameters of a fence that holds the route. In free flight it leaves the shortest path `PATH_MARGIN`."""
    values = values_around(scenario.start.tolist(), [scenario.goal.tolist()])
    if isinstance(scenario.world, Arena):
        (low, high), height = scenario.world.heights, float(scenario.start[2])
        lines = {
            "floor": height - low,
            "ceiling": high - height,
            "corridor": scenario.world.aside,
            "margin": ARENA_MARGIN,
        }
        return {**values, **{f"fence.{name}": metres for name, metres in lines.items()}}
    if not is_free_flight(scenario):
        return values
    offsets, margin = scenario.route - scenario.start, PATH_MARGIN + Fence().margin
    leg = _leg(scenario, 0.0)
    needed = {
        "fence.radius": np.hypot(offsets[:, 0], offsets[:, 1]).max(),
        "fence.floor": -offsets[:, 2].min(),
        "fence.ceiling": offsets[:, 2].max(),
        "fence.corridor": max(-leg.clearance(x, y) for x, y, _ in scenario.route.tolist()),
    }
    usual = {"fence.corridor": Fence().corridor, **values}
    return {name: max(usual[name], float(reach) + margin) for name, reach in needed.items()}


def _leg(scenario: Scenario, width: float) -> Corridor:
    return Corridor(scenario.start.tolist(), scenario.goal.tolist(), width)


def time_limit(scenario: Scenario, speed: float) -> float:
    if isinstance(scenario.world, Arena) and scenario.world.seconds:
        return scenario.world.seconds
    return 3 * scenario.route_length / speed + 10


def in_band(scenario: Scenario, position: Sequence[float]) -> bool:
    x, y, z = position
    world = scenario.world
    if isinstance(world, Arena):
        return world.heights[0] <= z <= world.heights[1] and _leg(scenario, world.aside).clearance(x, y) >= 0
    return (
        is_free_flight(scenario) or scenario.airframe.radius + FLOOR <= z - world.ground_height(x, y) <= world.ceiling
    )


def verdict(
    scenario: Scenario,
    speed: float,
    *,
    time: float,
    position: Sequence[float],
    collided: bool,
    ended_by: str,
    progress: Progress,
    arrived: bool,
) -> Verdict:
    """At `time` after the goal was given. `ended_by` says why control or the goal was lost, if either was."""
    if collided:
        return Verdict(COLLIDED)
    if not in_band(scenario, position):
        return Verdict(STOPPED, "left the height band")
    if ended_by:
        return Verdict(STOPPED, ended_by)
    if progress.phase is Phase.BLOCKED:
        return Verdict(STOPPED, progress.reason)
    if arrived:
        return Verdict(ARRIVED)
    return Verdict(TIMED_OUT if time > time_limit(scenario, speed) else "")
