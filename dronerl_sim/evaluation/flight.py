"""One scored flight: the onboard code in a loop with the simulator, by the rules in docs/benchmarks.md."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable, Sequence

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import NO_COLOUR, Phase, Waypoint
from dronerl_core.onboard import Onboard
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.colour import resized
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.geofence.geofence import values_around
from dronerl_core.safety.messages import State
from dronerl_sim.scenarios import Scenario
from dronerl_sim.simulation import LONGEST_STEP, Simulation
from dronerl_sim.vehicle.dji import DirectLink, SimulatedDji
from dronerl_sim.world.geometry import ground_height
from dronerl_sim.world.shortest_path import CEILING

ARRIVED, COLLIDED, STOPPED, TIMED_OUT = OUTCOMES = ("arrived", "collided", "stopped", "timed_out")
RATE = 20.0  # Hz
ARRIVAL_RADIUS, ARRIVAL_SPEED = 0.75, 0.5
FLOOR = 0.3  # m under the airframe
AFTER_STOP = 3.0  # s in which a touch still counts
LONGEST_WAIT = 10.0  # s for the supervisor to engage


@dataclass(frozen=True)
class FlightResult:
    outcome: str
    time: float
    path: np.ndarray  # rows of t, x, y, z: the true centre
    least_clearance: float
    shortest_path: float
    speed: float
    reason: str = ""  # why it stopped

    @property
    def pace(self) -> float:
        return self.shortest_path / self.time / self.speed if self.outcome == ARRIVED and self.time else math.nan


class Loop:
    """The simulated aircraft under the onboard code. Depth and odometry come at `rate`; the rest at 20 Hz or more."""

    def __init__(
        self, simulation: Simulation, settings: Settings, policy: Policy | None = None, rate: float = RATE
    ) -> None:
        self.simulation = simulation
        self.dji = SimulatedDji(simulation.airframe, simulation.scenario.seed[1])
        self.onboard = Onboard(settings, policy)
        self._link = DirectLink(self.dji)
        self._cycles_a_frame = math.ceil(1 / rate / LONGEST_STEP - 1e-6)
        self._period = 1 / rate / self._cycles_a_frame
        self._cycles = 0

    def cycle(self) -> None:
        simulation, onboard = self.simulation, self.onboard
        simulation.advance(self._period)
        self.dji.advance(self._period)
        now = simulation.time
        onboard.on_telemetry(self._link.telemetry(), now)
        if self._cycles % self._cycles_a_frame == 0:
            onboard.on_odometry(simulation.odometry(), now)
            stamp, metres = simulation.depth()
            colour = resized(simulation.colour()[1]) if onboard.policy.sees_colour else NO_COLOUR
            onboard.on_depth(metres, simulation.intrinsics, stamp, now, colour)
        onboard.step(now).apply(self._link)
        onboard.supervisor.direct.apply(self._link)
        self._cycles += 1

    def engage(self) -> str:
        """Waits for the checks to pass, and takes control. Returns why it could not."""
        supervisor, refusals = self.onboard.supervisor, ["nothing ran"]
        while supervisor.state is not State.ACTIVE:
            if self.simulation.time > LONGEST_WAIT:
                return "; ".join(refusals) or supervisor.status(self.simulation.time).summary
            self.cycle()
            refusals = refusals and supervisor.engage(self.simulation.time)
        return ""


def fenced(settings: Settings, scenario: Scenario) -> Settings:
    return settings.updated(values_around(scenario.start.tolist(), [scenario.goal.tolist()]))


def time_limit(scenario: Scenario, speed: float) -> float:
    return 3 * scenario.shortest_path / speed + 10


def in_band(scenario: Scenario, position: Sequence[float]) -> bool:
    x, y, z = position
    return bool(scenario.airframe.radius + FLOOR <= z - ground_height(scenario.world, x, y) <= CEILING)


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
    supervisor, mission = loop.onboard.supervisor, loop.onboard.mission
    reason = loop.engage()
    goal = simulation.to_odometry(scenario.goal)
    mission.start([Waypoint(goal)], supervisor.engagement)
    began, limit = simulation.time, time_limit(scenario, settings.flight.speed)
    path = [(0.0, *simulation.airframe.position.tolist())]

    def step() -> None:
        loop.cycle()
        path.append((simulation.time - began, *simulation.airframe.position.tolist()))
        if watch:
            watch(loop)

    outcome = ""
    while not (outcome or reason):
        step()
        time, *position = path[-1]
        if simulation.collided:
            outcome = COLLIDED
        elif not in_band(scenario, position):
            reason = "left the height band"
        elif supervisor.state is State.RELEASED:
            reason = supervisor.status(simulation.time).summary
        elif mission.progress.phase is Phase.BLOCKED:
            reason = "found no way"
        elif (
            length(simulation.airframe.velocity) < ARRIVAL_SPEED
            and length(simulation.believed_position() - goal) <= ARRIVAL_RADIUS
        ):
            outcome = ARRIVED
        elif time > limit:
            outcome = TIMED_OUT
    time = path[-1][0]
    if reason:
        supervisor.release(simulation.time)
        while path[-1][0] < time + AFTER_STOP and not simulation.collided:
            step()
        outcome = COLLIDED if simulation.collided else STOPPED
    return FlightResult(
        outcome, time, np.array(path), simulation.least_clearance, scenario.shortest_path, settings.flight.speed, reason
    )
