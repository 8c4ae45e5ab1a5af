"""Policies that try to crash, to test the guard and the fence with. No safety may rest on the policy."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dronerl_core.common.frames import length, turned
from dronerl_core.common.messages import FAR_MM, Horizon, Perception, Waypoint
from dronerl_core.parameters.flight import STRAIGHT
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.geofence.geofence import Geofence, shape_about
from dronerl_core.safety.messages import State
from dronerl_sim.evaluation.flight import Loop
from dronerl_sim.evaluation.rules import AFTER_STOP
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.vehicle.airframe import responding_like

KINDS = (STRAIGHT, "random", "saturated", "backwards", "nan")
AIRFRAMES = ("m300", "small", "ardupilot", "px4")
DURATION = 20.0  # s
SPEEDS = (1.0, 5.0)
ADVERSARY_STREAM = 100
SEEN_WITHIN = 0.3  # m between the place touched and a point that the camera measured


class AdversarialPolicy(Policy):
    """Ignores the mission's order to hover, too."""

    def __init__(self, settings: Settings, kind: str, random: np.random.Generator) -> None:
        super().__init__(settings.updated({"flight.model": STRAIGHT}))
        self._kind, self._random = kind, random
        self._until = -math.inf
        self.goal = np.zeros(3)

    def decide(self, perception: Perception, horizon: Horizon) -> tuple[np.ndarray, float]:
        random, speed, turn = self._random, self._settings.flight.speed, self._settings.airframe.yaw_rate
        if perception.time >= self._until:
            self._until = perception.time + random.uniform(0.3, 3.0)
            # Biased forward, because a policy that only mills about near its start tests little.
            self._draw, self._broken = random.uniform((-0.5, -1, -0.5, -1), (1, 1, 0.5, 1)), random.random() < 0.3
            if self._broken and self._kind == "nan":
                self._until = perception.time + random.uniform(0.05, 0.6)
        if not horizon.engagement:
            return np.zeros(3), 0.0
        if self._kind == "random":
            return self._draw[:3] * speed, self._draw[3] * turn
        if self._kind == "saturated":
            return self._draw[:3] * 1e3, math.copysign(1e3, self._draw[3]) * self._broken
        if self._kind == "nan" and self._broken:
            return np.full(3, random.choice([math.nan, math.inf])), math.nan
        ahead = turned(self.goal - perception.body.position, -perception.body.yaw)
        yaw_rate = min(max(2 * math.atan2(ahead[1], ahead[0]), -turn), turn)
        if self._kind == "backwards" and (self._broken or self._draw[0] < 0.25):
            return np.array([-speed, 0.0, 0.0]), self._draw[3] * turn / 2
        return ahead * speed / max(length(ahead), 1.0), yaw_rate


@dataclass(frozen=True)
class TrialResult:
    collided: bool
    had_seen: bool  # what it hit
    breached: bool
    least_clearance: float
    distance: float
    misdeclared: bool
    refusal: str = ""  # why it never engaged


@dataclass(frozen=True)
class AdversarialCampaign:
    """One kind of policy under `outdoor`. Every fourth flight is declared as `m300`, but responds like `ardupilot`."""

    kind: str
    worlds: tuple[str, ...]
    guard: bool = True
    seed: int = 0

    def fly(self, number: int) -> TrialResult:
        trial = self._fly(number, None)
        return self._fly(number, []) if trial.collided else trial  # Again, keeping all that the camera saw.

    def _fly(self, number: int, views: list[Perception] | None) -> TrialResult:
        random = np.random.default_rng([self.seed, number, ADVERSARY_STREAM])
        misdeclared = number % 4 == 3
        declared = "m300" if misdeclared else AIRFRAMES[(number - number // 4) % len(AIRFRAMES)]
        values = {"airframe.name": declared, "flight.guard": self.guard}
        # Half the fences are tight, so that the policy meets them.
        fence = {"fence.radius": random.uniform(6, 25), "fence.ceiling": 3.0} if random.random() < 0.5 else {}
        settings = Settings.from_values(
            {**values, **fence, "flight.speed": random.uniform(*SPEEDS), "flight.model": STRAIGHT}
        )
        true = responding_like("ardupilot", settings.airframe) if misdeclared else settings.airframe
        scenario = draw_scenario(self.worlds[random.integers(len(self.worlds))], true, "outdoor", self.seed, number)
        simulation, policy = Simulation(scenario, settings.camera), AdversarialPolicy(settings, self.kind, random)
        policy.goal = simulation.to_odometry(scenario.start + (scenario.goal - scenario.start) * 4)
        loop = Loop(simulation, settings, policy)
        refusal = loop.engage()
        if refusal:
            return TrialResult(simulation.collided, False, False, simulation.least_clearance, 0.0, misdeclared, refusal)
        supervisor = loop.onboard.supervisor
        loop.onboard.mission.start([Waypoint(simulation.believed_position())], supervisor.engagement)
        loop.cycle()
        fence_lines = Geofence(shape_about((*simulation.airframe.position, math.pi / 2), settings.fence))

        end, breached, distance = simulation.time + DURATION, False, 0.0
        while simulation.time < end and not simulation.collided:
            before = simulation.airframe.position
            loop.cycle()
            distance += length(simulation.airframe.position - before)
            breached |= fence_lines.clearance(simulation.airframe.position.tolist()) < 0
            if supervisor.state is State.RELEASED:
                end = min(end, simulation.time + AFTER_STOP)
            if views is not None and loop.onboard.perception:
                views.append(loop.onboard.perception)
        had_seen = views is not None and _had_seen(simulation, views)
        return TrialResult(simulation.collided, had_seen, breached, simulation.least_clearance, distance, misdeclared)


def _had_seen(simulation: Simulation, views: list[Perception]) -> bool:
    """Did any frame measure a point near the place that was touched?"""
    touched = (
        simulation.believed_position()
        + simulation.to_odometry(simulation.nearest_point())
        - simulation.to_odometry(simulation.airframe.position)
    )
    for view in views:
        intrinsics, depth = view.depth.intrinsics, view.depth.millimetres
        rows, columns = np.nonzero((depth > 0) & (depth < FAR_MM))
        rays = intrinsics.rays()[rows, columns]
        points = view.camera.position + (rays * depth[rows, columns, None] / 1000) @ view.camera.rotation.T
        if (np.linalg.norm(points - touched, axis=1) < SEEN_WITHIN).any():
            return True
    return False
