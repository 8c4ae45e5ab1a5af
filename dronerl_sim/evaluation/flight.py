"""One scored flight: the onboard stack in a loop with the simulator, by the rules in docs/benchmarks.md."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Callable

import numpy as np

from dronerl_core import Stack
from dronerl_core.common.frames import length
from dronerl_core.common.messages import FIRST_CAMERA, Intrinsics, Phase, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.policy import Policy
from dronerl_sim.evaluation import rules
from dronerl_sim.evaluation.rules import AFTER_STOP, ARRIVED, COLLIDED, LONGEST_WAIT, STOPPED
from dronerl_sim.scenarios import Scenario
from dronerl_sim.simulation import LONGEST_STEP, Simulation
from dronerl_sim.vehicle.dji import DirectLink
from dronerl_sim.world.arenas import Arena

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
    least_room: float = math.inf  # the least clearance from a mover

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
        self._has_camera = FIRST_CAMERA in settings.sensors
        simulation.fit(settings.further_sensors)
        self._cycles_a_frame = math.ceil(1 / rate / LONGEST_STEP - 1e-6)
        self._period = 1 / rate / self._cycles_a_frame
        self._cycles = 0

    def cycle(self) -> None:
        self.sense()
        self.act()

    def sense(self) -> None:
        """Time moves on, and the stack is given what the sensors measured."""
        simulation, stack = self.simulation, self.stack
        simulation.advance(self._period)
        now = simulation.time
        frame_due = self._cycles % self._cycles_a_frame == 0
        if frame_due:
            pose = simulation.odometry()
            if not simulation.camera_faults.odometry_muted:
                stack.on_odometry(now, pose.stamp, pose.position, pose.orientation, tracking=pose.tracking)
        if frame_due and self._has_camera:
            stamp, metres = simulation.depth()
            colour = simulation.colour()[1] if self.onboard.policy.colour_size else None
            if not simulation.camera_faults.depth_muted:
                stack.on_depth(now, stamp, metres, _k(simulation.intrinsics), colour=colour)
        for name, stamp, metres, view in simulation.further_depths() if frame_due else ():
            stack.on_depth(now, stamp, metres, _k(view), camera=int(name[-1]))
        if scan := simulation.scan():
            stack.on_points(now, scan.stamp, scan.points, times=scan.times)

    def act(self) -> None:
        self.stack.step(self.simulation.time)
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


def _k(view: Intrinsics) -> tuple[float, ...]:
    return view.fx, view.fy, view.cx, view.cy


def fenced(settings: Settings, scenario: Scenario) -> Settings:
    return settings.updated(rules.fence_values(scenario))


class ScoredFlight:
    """Engages and gives the goal. Then it takes `sense` and `act` by turns, keeps the path, and gives the verdict."""

    def __init__(self, simulation: Simulation, settings: Settings, policy: Policy | None, rate: float) -> None:
        self.simulation, self.scenario, self._speed = simulation, simulation.scenario, settings.flight.speed
        self.loop = Loop(simulation, fenced(settings, self.scenario), policy, rate)
        self._mission = self.loop.onboard.mission
        self._refusal = self.loop.engage()
        while simulation.movers and simulation.time < simulation.movers.wait and not self._refusal:
            self.loop.cycle()
        # The benchmark gives its goal in the odometry frame, where `Stack.fly_to` would add the compass's error.
        self._goal = simulation.to_odometry(self.scenario.goal)
        self._mission.start([Waypoint(self._goal)], self.loop.onboard.supervisor.engagement)
        self._began = simulation.time
        self.path = [(0.0, *simulation.airframe.position.tolist())]

    @property
    def time(self) -> float:
        return self.path[-1][0]

    def sense(self) -> None:
        self.loop.sense()
        self.path.append((self.simulation.time - self._began, *self.simulation.airframe.position.tolist()))

    def act(self) -> None:
        self.loop.act()

    def verdict(self) -> rules.Verdict:
        if self._refusal or not self.time:
            return rules.Verdict(STOPPED if self._refusal else "", self._refusal)
        stack = self.loop.stack
        return rules.verdict(
            self.scenario,
            self._speed,
            time=self.time,
            position=self.path[-1][1:],
            collided=self.simulation.collided,
            ended_by=stack.summary if stack.state == "released" else "",
            progress=self._mission.progress,
            arrived=self._arrived(),
        )

    def finish(self, watch: Callable[[Loop], None] | None = None) -> FlightResult:
        """Flies on to a verdict, and after a stop for as long as a touch still counts."""

        def cycle() -> None:
            self.sense()
            self.act()
            if watch:
                watch(self.loop)

        while not (verdict := self.verdict()).outcome:
            cycle()
        time, simulation = self.time, self.simulation
        if verdict.outcome == STOPPED:
            self.loop.stack.release(simulation.time)
            while self.time < time + AFTER_STOP and not simulation.collided:
                cycle()
        path = np.array(self.path)
        result = FlightResult.of(self.scenario, self._speed, verdict, time, path, simulation.least_clearance)
        return replace(result, least_room=simulation.least_room)

    def _arrived(self) -> bool:
        if rules.is_free_flight(self.scenario):
            return self._mission.progress.phase is Phase.ARRIVED
        world, away = self.scenario.world, length(self.simulation.believed_position() - self._goal)
        if isinstance(world, Arena) and world.reach:
            return away <= world.reach
        return away <= rules.ARRIVAL_RADIUS and length(self.simulation.airframe.velocity) < rules.ARRIVAL_SPEED


def fly(
    scenario: Scenario,
    settings: Settings,
    policy: Policy | None = None,
    rate: float = RATE,
    watch: Callable[[Loop], None] | None = None,
    simulation: Simulation | None = None,
) -> FlightResult:
    """`watch` is called after every cycle. `simulation` replaces our own simulator with another of the same shape."""
    return ScoredFlight(simulation or Simulation(scenario, settings.camera), settings, policy, rate).finish(watch)
