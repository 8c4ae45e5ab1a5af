"""What the navigator practises on: a fresh world, aircraft and camera for every sortie."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.observation import VEHICLE_PARAMETERS, vehicle_parameters
from dronerl_sim.world import generators as worlds
from dronerl_sim.world.geometry import World, ground_height, nearest_obstacle, spheres, world_of

LENGTH = 40.0
AREA = (-5.0, LENGTH + 5, -20.0, 20.0)
SPEEDS = (0.5, 7.0)
VIEWS_ACROSS = (55.0, 120.0)  # degrees
CLEARANCES = (0.2, 1.0)
WORLD_SHARES = {"forest": 0.6, "clutter": 0.13, "canopy": 0.03, "boulders": 0.07, "walls": 0.07, "barriers": 0.1}
STRETCH = 0.15  # how far, as a share, each of an airframe's figures is varied


@dataclass(frozen=True)
class Episode:
    world: World
    vehicle: np.ndarray  # as `observe` takes it
    camera: Camera
    view_across: float
    thin_branches: bool
    barriers: np.ndarray  # the world's first boxes, which have no way round


class Curriculum:
    def __init__(self, own: Settings | None = None) -> None:
        """With a user's own airframe and camera, half the sorties fly those."""
        environment = [Settings.from_values({"airframe.name": name}) for name in ("small", "m300")]
        self._environment = environment + ([own, own] if own else [])
        self._crafts = np.array([vehicle_parameters(settings) for settings in self._environment])
        self.speeds = (SPEEDS[0], max(SPEEDS[1], own.flight.speed if own else 0.0))

    def trained_for(self) -> dict[str, list[float]]:
        """The span of each parameter that the policy sees."""
        low, high = self._crafts.min(axis=0) * (1 - STRETCH), self._crafts.max(axis=0) * (1 + STRETCH)
        views = [*VIEWS_ACROSS, *(settings.camera.view_across for settings in self._environment)]
        spans = {
            f"airframe.{name}": [low[VEHICLE_PARAMETERS.index(name)], high[VEHICLE_PARAMETERS.index(name)]]
            for name in ("radius", "delay", "lag", "acceleration")
        }
        spans.update(
            {
                "flight.speed": list(self.speeds),
                "flight.clearance": list(CLEARANCES),
                "camera.view_across": [min(views), max(views)],
            }
        )
        return {name: [round(float(value), 4) for value in span] for name, span in spans.items()}

    def episode(self, random: np.random.Generator) -> Episode:
        chosen = random.integers(len(self._environment))
        vehicle, camera = self._crafts[chosen].copy(), self._environment[chosen].camera
        view_across = camera.view_across
        if random.random() < 0.3:
            vehicle += (self._crafts[random.integers(len(self._environment))] - vehicle) * random.random(len(vehicle))
            vehicle *= random.uniform(1 - STRETCH, 1 + STRETCH, len(vehicle))
            vehicle[VEHICLE_PARAMETERS.index("clearance")] = random.uniform(*CLEARANCES)
            view_across = random.uniform(*VIEWS_ACROSS)
        kind = str(random.choice(list(WORLD_SHARES), p=list(WORLD_SHARES.values())))
        world = _world(kind, random, vehicle[0])
        barriers = world.boxes if kind == "barriers" else world.boxes[:0]
        return Episode(world, vehicle, camera, view_across, kind in ("clutter", "barriers"), barriers)

    def speed(self, random: np.random.Generator) -> float:
        low, high = self.speeds
        return random.uniform(low, high) if random.random() < 0.5 else random.triangular(low, 2.5, 4.5)


def clear_spot(
    world: World, random: np.random.Generator, clearance: float, near: np.ndarray | None = None
) -> np.ndarray:
    """Somewhere to start from or fly to; within 8 m of `near`, if that is given."""
    while True:
        x, y = random.uniform(0, LENGTH), random.uniform(-14, 14)
        if near is not None:
            x, y = near[:2] + random.uniform(-8, 8, 2)
        z = ground_height(world, x, y) + random.uniform(1.8, 4.2)
        if nearest_obstacle(world, x, y, z)[0] >= clearance:
            return np.array([x, y, z])
        clearance *= 0.98


def _world(kind: str, random: np.random.Generator, radius: float) -> World:
    if kind == "forest":
        densest = 3.0 + 14 * radius  # m² a trunk; any denser and the airframe seldom fits
        spacing = densest * math.exp(random.uniform(0, 1.4))
        return world_of(worlds.forest(random, AREA, spacing, (0.05, 0.3) if random.random() < 0.8 else (0.1, 0.5)))
    if kind == "boulders":
        count = random.integers(80, 250)
        centres = random.uniform((AREA[0], AREA[2], 0), (AREA[1], AREA[3], 9), (count, 3))
        return world_of(spheres(centres, random.uniform(0.2, 1.8, count)))
    if kind == "barriers":
        barriers = [_barrier(random, x + random.uniform(-2, 2), radius) for x in (LENGTH * 0.3, LENGTH * 0.7)]
        return world_of(worlds.forest(random, AREA, math.exp(random.uniform(3.5, 7))), np.array(barriers))
    return {"clutter": worlds.clutter, "canopy": worlds.canopy, "walls": worlds.walls}[kind](random, LENGTH, AREA)


def _barrier(random: np.random.Generator, x: float, radius: float) -> tuple[float, ...]:
    """A box right across the world: a hedge to climb over, a bridge to duck under, or a rail that allows either."""
    headroom = 2 * radius + random.uniform(1.4, 2.6)
    bottom, top = (
        (0.0, random.uniform(2.0, 5.0)),
        (0.0, random.uniform(2.0, 5.0)),
        (headroom, headroom + random.uniform(2.0, 9.0)),
        np.cumsum(random.uniform((2.0, 0.2), (3.5, 1.2))),
    )[random.integers(4)]
    return x, 0.0, (bottom + top) / 2, random.uniform(0.1, 1.0), 45.0, (top - bottom) / 2, random.uniform(-0.3, 0.3)
