"""Straight legs through a forest, many at once, with no guard. A crash or the leg's end starts a new one."""

from __future__ import annotations

import math
from typing import Callable, NamedTuple, Sequence

import numpy as np

from dronerl_core.common.messages import FINE_COLOUR
from dronerl_sim.scenarios import Scenario
from dronerl_sim.sensors.conditions import CONDITIONS, Conditions
from dronerl_sim.simulation import Simulation
from dronerl_sim.tasks.monocular.domains import Domain
from dronerl_sim.tasks.monocular.expert import CHOICES, FORWARD, preferences
from dronerl_sim.tasks.monocular.scenes import drawn_scene
from dronerl_sim.world.primitives import world_of
from dronerl_sim.world.scenery import HAZE_RANGE

RATE = 15.0  # Hz
LEG, CLEARING = 60.0, 3.0  # m; the clearing at the start is not counted as flown
BESIDE = 2.0  # m; a tree passed this near counts as met. The paper met 1,900 in 6 km, which implies about this.
WINDY = Conditions(depth_age=1 / RATE, gusts=CONDITIONS["field"].gusts)
_WIDTH = (LEG + CLEARING) * CHOICES[-1] / FORWARD + HAZE_RANGE  # No policy can drift out of the forest.

Steer = Callable[[np.ndarray], np.ndarray]  # from images to speeds to the left


class Tally(NamedTuple):
    metres: float = 0.0
    crashes: int = 0
    trees: int = 0  # met, whether hit or passed

    def plus(self, other: Tally) -> Tally:
        return Tally(self.metres + other.metres, self.crashes + other.crashes, self.trees + other.trees)

    @property
    def between_crashes(self) -> float:
        """With no crash, the whole distance, which is then only a lower bound."""
        return self.metres / max(self.crashes, 1)

    @property
    def avoided(self) -> float:
        return 1 - self.crashes / max(self.trees, 1)


class Leg:
    def __init__(self, domain: Domain, spacing: float, random: np.random.Generator, leafiness: float = 1.0) -> None:
        airframe, area = domain.settings.airframe, (-2.0, CLEARING + LEG + HAZE_RANGE, -_WIDTH, _WIDTH)
        scene = drawn_scene(domain, area, spacing, CLEARING + airframe.radius, leafiness, random)
        self._trunks, self._height, self._radius = scene.trunks, scene.height, airframe.radius
        start, luck = np.array([0.0, 0.0, self._height]), (int(random.integers(2**32)), 2**32)
        scenario = Scenario(world_of(scene.solids), start, start + (LEG, 0, 0), LEG, airframe, WINDY, luck)
        self._simulation = Simulation(scenario, scene.camera, 0.0, FINE_COLOUR, scene.scenery, scene.traits)
        self._path = [start]

    @property
    def over(self) -> bool:
        return self._simulation.collided or self._path[-1][0] >= CLEARING + LEG

    def image(self) -> np.ndarray:
        return self._simulation.colour()[1]

    def advice(self) -> np.ndarray:
        return preferences(self._trunks, self._path[-1], self._radius)

    def fly(self, sideways: float) -> None:
        climb = 1.5 * (self._height - self._path[-1][2])
        self._simulation.airframe.command(np.array([FORWARD, sideways, climb]), 0.0)
        self._simulation.advance(1 / RATE)
        self._path.append(self._simulation.airframe.position)

    def tally(self) -> Tally:
        (xs, ys, _), (x, y, _), crashed = np.array(self._path).T, self._trunks.T, self._simulation.collided
        passed = (x > CLEARING) & (x < xs[-1]) & (np.abs(y - np.interp(x, xs, ys)) < BESIDE)
        return Tally(max(float(xs[-1]) - CLEARING, 0.0), int(crashed), int(passed.sum()) + int(crashed))


class MonocularVectorEnv:
    """`new_leg` is called for each aircraft, and again whenever its leg is over."""

    def __init__(self, size: int, new_leg: Callable[[], Leg]) -> None:
        self._new_leg, self.legs = new_leg, [new_leg() for _ in range(size)]
        self.finished = Tally()

    def fly(self, sideways: Sequence[float] | np.ndarray) -> None:
        for index, leg in enumerate(self.legs):
            leg.fly(sideways[index])
            if leg.over:
                self.finished, self.legs[index] = self.finished.plus(leg.tally()), self._new_leg()


def score(domain: Domain, spacing: float, steer: Steer | str, metres: float, seed: int) -> Tally:
    """At least this far, with every leg flown to its end. `steer` may also be "expert" or "random"."""
    random, whim, total = np.random.default_rng([seed, 0]), np.random.default_rng([seed, 1]), Tally()
    while total.metres < metres:
        legs = [Leg(domain, spacing, random) for _ in range(min(math.ceil((metres - total.metres) / LEG), 16))]
        while legs:
            if callable(steer):
                sideways = steer(np.array([leg.image() for leg in legs]))
            elif steer == "expert":
                sideways = CHOICES[[leg.advice().argmax() for leg in legs]]
            else:
                sideways = whim.choice(CHOICES, len(legs))
            for leg, each in zip(legs, sideways.tolist()):
                leg.fly(each)
                total = total.plus(leg.tally()) if leg.over else total
            legs = [leg for leg in legs if not leg.over]
    return total
