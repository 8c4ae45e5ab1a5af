"""What the navigator practises on: a fresh world, airframe, camera and conditions for every episode."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.declare import S
from dronerl_core.parameters.presets import PRESETS
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.observation import VEHICLE_PARAMETERS, vehicle_parameters
from dronerl_sim.sensors.conditions import CONDITIONS, Conditions
from dronerl_sim.world import generators as worlds
from dronerl_sim.world.primitives import PrimitiveWorld, spheres, world_of

LENGTH = 40.0
AREA = (-5.0, LENGTH + 5, -20.0, 20.0)
SPEEDS = (0.5, 7.0)
VIEWS_ACROSS = (55.0, 120.0)  # degrees
CLEARANCES = (0.2, 1.0)
WORLD_SHARES = {"forest": 0.6, "clutter": 0.13, "canopy": 0.03, "boulders": 0.07, "walls": 0.07, "barriers": 0.1}
CONDITION_SHARES = {"field": 0.65, "gusty": 0.2, "thesis": 0.1, "clean": 0.05}
STRETCH = 0.15  # how far, as a share, each of an airframe's figures is varied


@dataclass(frozen=True)
class Episode:
    world: PrimitiveWorld
    airframe: Airframe
    vehicle: np.ndarray  # the same, with the clearance to keep, as `observe` takes it
    camera: Camera
    conditions: Conditions
    thin_branches: bool
    barriers: np.ndarray  # the world's only boxes, if they have no way round


class Curriculum:
    """Takes a user's own aircraft and conditions, if any, and draws episodes: half with each, and the rest as usual."""

    def __init__(self, own: Settings | None = None, conditions: str | None = None) -> None:
        presets = [Settings.from_values({"airframe.name": name}) for name in PRESETS]
        self._aircraft = presets + ([own] * len(presets) if own else [])
        self._conditions = conditions
        self._vehicles = np.array([vehicle_parameters(settings) for settings in self._aircraft])
        self.speeds = (SPEEDS[0], max(SPEEDS[1], own.flight.speed if own else 0.0))

    def trained_for(self) -> dict[str, list[float]]:
        """The span of each parameter that the policy sees."""
        low, high = self._vehicles.min(axis=0) * (1 - STRETCH), self._vehicles.max(axis=0) * (1 + STRETCH)
        views = [*VIEWS_ACROSS, *(settings.camera.view_across for settings in self._aircraft)]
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
        chosen = random.integers(len(self._aircraft))
        vehicle, settings = self._vehicles[chosen].copy(), self._aircraft[chosen]
        camera = settings.camera
        if random.random() < 0.3:
            vehicle += (self._vehicles[random.integers(len(self._aircraft))] - vehicle) * random.random(len(vehicle))
            vehicle *= random.uniform(1 - STRETCH, 1 + STRETCH, len(vehicle))
            vehicle[VEHICLE_PARAMETERS.index("clearance")] = random.uniform(*CLEARANCES)
            camera = _zoomed(camera, random.uniform(*VIEWS_ACROSS))
        airframe = _airframe_with(vehicle, settings.airframe)
        conditions = self._conditions if self._conditions and random.random() < 0.5 else _draw(CONDITION_SHARES, random)
        kind, barriers = _draw(WORLD_SHARES, random), np.empty((0, 7))
        if kind == "barriers":
            places = LENGTH * np.array([0.3, 0.7]) + random.uniform(-2, 2, 2)
            barriers = np.array([_barrier(random, x, airframe.radius) for x in places])
            world = world_of(worlds.forest(random, AREA, math.exp(random.uniform(3.5, 7))), barriers)
        else:
            world = _world(kind, random, airframe.radius)
        thin_branches = kind in ("clutter", "barriers")
        return Episode(world, airframe, vehicle, camera, CONDITIONS[conditions], thin_branches, barriers)

    def speed(self, random: np.random.Generator) -> float:
        low, high = self.speeds
        return random.uniform(low, high) if random.random() < 0.5 else random.triangular(low, 2.5, 4.5)


def clear_spot(
    world: PrimitiveWorld, random: np.random.Generator, clearance: float, near: np.ndarray | None = None
) -> np.ndarray:
    """Somewhere to start from or fly to; within 8 m of `near`, if that is given."""
    while True:
        x, y = random.uniform(0, LENGTH), random.uniform(-14, 14)
        if near is not None:
            x, y = near[:2] + random.uniform(-8, 8, 2)
        z = world.ground_height(x, y) + random.uniform(1.8, 4.2)
        if world.obstacle_distance((x, y, z)) >= clearance:
            return np.array([x, y, z])
        clearance *= 0.98


def _draw(shares: dict[str, float], random: np.random.Generator) -> str:
    return list(shares)[random.choice(len(shares), p=list(shares.values()))]


def _airframe_with(vehicle: np.ndarray, like: Airframe) -> Airframe:
    """The policy is not told the jerk or the vertical acceleration, which stay in proportion to the acceleration."""
    values = dict(zip(VEHICLE_PARAMETERS, vehicle.tolist()))
    ratio = values["acceleration"] / like.acceleration
    values.update(yaw_rate=values["max_yaw_rate"], jerk=like.jerk * ratio)
    return _clipped(like, {**values, "vertical_acceleration": like.vertical_acceleration * ratio})


def _zoomed(camera: Camera, view_across: float) -> Camera:
    zoom = math.tan(math.radians(view_across / 2)) / math.tan(math.radians(camera.view_across / 2))
    view_down = math.degrees(2 * math.atan(math.tan(math.radians(camera.view_down / 2)) * zoom))
    return _clipped(camera, {"view_across": view_across, "view_down": view_down})


def _clipped(section: S, values: dict[str, float]) -> S:
    """With those of the values that it declares, each brought within its declared range."""
    ranges = {field.name: field.metadata["within"] for field in dataclasses.fields(section) if field.name in values}
    return section.updated({name: min(max(values[name], low), high) for name, (low, high) in ranges.items()})


def _world(kind: str, random: np.random.Generator, radius: float) -> PrimitiveWorld:
    if kind == "forest":
        densest = 3.0 + 14 * radius  # m² a trunk; any denser and the airframe seldom fits
        spacing = densest * math.exp(random.uniform(0, 1.4))
        return world_of(worlds.forest(random, AREA, spacing, (0.05, 0.3) if random.random() < 0.8 else (0.1, 0.5)))
    if kind == "boulders":
        count = random.integers(80, 250)
        centres = random.uniform((AREA[0], AREA[2], 0), (AREA[1], AREA[3], 9), (count, 3))
        return world_of(spheres(centres, random.uniform(0.2, 1.8, count)))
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
