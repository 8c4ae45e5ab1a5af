"""One scored flight: the onboard stack in a loop with the simulator, by the rules in docs/benchmarks.md."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable

import numpy as np

from dronerl_core import Stack
from dronerl_core.common.frames import length
from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.policy import Policy
from dronerl_sim.evaluation import rules
from dronerl_sim.evaluation.rules import (
    AFTER_STOP,
    ARRIVED,
    COLLIDED,
    LONGEST_WAIT,
    OUTCOMES,
    STOPPED,
    TIMED_OUT,
    time_limit,
)
from dronerl_sim.scenarios import Scenario
from dronerl_sim.simulation import LONGEST_STEP, Simulation
from dronerl_sim.vehicle.dji import DirectLink

__all__ = ["AFTER_STOP", "ARRIVED", "COLLIDED", "OUTCOMES", "STOPPED", "TIMED_OUT", "time_limit"]

RATE = 20.0  # Hz


@dataclass(frozen=True)
class FlightResult:
    outcome: str
    time: float
    path: np.ndarray  # rows of t, x, y, z: the true centre
    least_clearance: float
    shortest_path: float
    speed: float
    reason: str = ""  # why it stopped
    miss: float = math.nan  # the true distance from the goal, at `time`

    @classmethod
    def of(
        cls, scenario: Scenario, speed: float, verdict: rules.Verdict, time: float, path: np.ndarray, clearance: float
    ) -> FlightResult:
        """After a stop, `path` and the least `clearance` include the seconds in which a touch still counts."""
        outcome = COLLIDED if clearance <= 0 else verdict.outcome
        miss = length(path[path[:, 0] <= time][-1, 1:] - scenario.goal)
        return cls(outcome, time, path, clearance, scenario.shortest_path, speed, verdict.reason, miss)

    @property
    def pace(self) -> float:
        return self.shortest_path / self.time / self.speed if self.outcome == ARRIVED and self.time else math.nan


class Loop:
    """The simulated aircraft under a `Stack`. Depth and odometry come at `rate`; the rest at 20 Hz or more."""

    def __init__(
        self, simulation: Simulation, settings: Settings, policy: Policy | None = None, rate: float = RATE
    ) -> None:
        self.simulation = simulation
        self.dji = simulation.dji
        self.stack = Stack(settings, autopilot=DirectLink(self.dji), policy=policy)
        self.onboard = self.stack.onboard
        self._cycles_a_frame = math.ceil(1 / rate / LONGEST_STEP - 1e-6)
        self._period = 1 / rate / self._cycles_a_frame
        self._cycles = 0

    def cycle(self) -> None:
        simulation, stack = self.simulation, self.stack
        simulation.advance(self._period)
        now = simulation.time
        if self._cycles % self._cycles_a_frame == 0:
            pose, camera = simulation.odometry(), simulation.intrinsics
            if not simulation.camera_faults.odometry_muted:
                stack.on_odometry(now, pose.stamp, pose.position, pose.orientation, tracking=pose.tracking)
            stamp, metres = simulation.depth()
            colour = simulation.colour()[1] if self.onboard.policy.sees_colour else None
            if not simulation.camera_faults.depth_muted:
                stack.on_depth(now, stamp, metres, (camera.fx, camera.fy, camera.cx, camera.cy), colour=colour)
        stack.step(now)
        self._cycles += 1

    def engage(self) -> str:
        """Waits for the checks to pass, and takes control. Returns why it could not."""
        refusals = ["no data yet"]
        while self.stack.state != "active":
            if self.simulation.time > LONGEST_WAIT:
                return "; ".join(refusals) or self.stack.summary
            self.cycle()
            refusals = refusals and self.stack.engage(self.simulation.time)
        return ""


def fenced(settings: Settings, scenario: Scenario) -> Settings:
    return settings.updated(rules.fence_values(scenario))


def fly(
    scenario: Scenario,
    settings: Settings,
    policy: Policy | None = None,
    rate: float = RATE,
    watch: Callable[[Loop], None] | None = None,
    simulation: Simulation | None = None,
) -> FlightResult:
    """`watch` is called after every cycle. `simulation` replaces our own simulator with another of the same shape."""
    simulation = simulation or Simulation(scenario, settings.camera)
    loop = Loop(simulation, fenced(settings, scenario), policy, rate)
    stack, mission, speed = loop.stack, loop.onboard.mission, settings.flight.speed
    refusal = loop.engage()
    # The benchmark gives its goal in the odometry frame, where `Stack.fly_to` would add the compass's error.
    goal = simulation.to_odometry(scenario.goal)
    mission.start([Waypoint(goal)], loop.onboard.supervisor.engagement)
    began, path = simulation.time, [(0.0, *simulation.airframe.position.tolist())]

    def step() -> None:
        loop.cycle()
        path.append((simulation.time - began, *simulation.airframe.position.tolist()))
        if watch:
            watch(loop)

    def arrived() -> bool:
        if rules.is_free_flight(scenario):
            return mission.progress.phase is Phase.ARRIVED
        slow = length(simulation.airframe.velocity) < rules.ARRIVAL_SPEED
        return slow and length(simulation.believed_position() - goal) <= rules.ARRIVAL_RADIUS

    verdict = rules.Verdict(STOPPED if refusal else "", refusal)
    while not verdict.outcome:
        step()
        verdict = rules.verdict(
            scenario,
            speed,
            time=path[-1][0],
            position=path[-1][1:],
            collided=simulation.collided,
            ended_by=stack.summary if stack.state == "released" else "",
            progress=mission.progress,
            arrived=arrived(),
        )
    time = path[-1][0]
    if verdict.outcome == STOPPED:
        stack.release(simulation.time)
        while path[-1][0] < time + AFTER_STOP and not simulation.collided:
            step()
    return FlightResult.of(scenario, speed, verdict, time, np.array(path), simulation.least_clearance)
