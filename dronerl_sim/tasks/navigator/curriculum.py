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
from dronerl_core.policy.envelope import apparent_response
from dronerl_core.policy.observation import VEHICLE_PARAMETERS, vehicle_parameters
from dronerl_core.vehicle.model import VehicleModel, stopping_distance
from dronerl_sim.sensors.conditions import CONDITIONS, Conditions
from dronerl_sim.tasks.navigator.worlds import LENGTH, WITH_BRANCHES, WORLD_SHARES, practice_world
from dronerl_sim.world.primitives import PrimitiveWorld

SPEEDS, USUAL_SPEED = (0.5, 12.0), 7.0  # m/s; few goals are flown faster than the usual
# A dash crosses parkland from corner to corner, toward a goal that stays far off. No other leg is long or open enough
# to reach the top speeds, and a policy that has never flown at a speed brakes at it.
DASH_START, DASH_END, SLOWEST_DASH = np.array([-2.0, -16.0]), np.array([LENGTH + 2, 16.0]), 4.0
LONGEST_STOP = 20.0  # m; no camera sees far enough for a speed that needs more
VIEWS_ACROSS = (55.0, 120.0)  # degrees
CLEARANCES = (0.2, 1.0)
CONDITION_SHARES = {"outdoor": 0.45, "field": 0.3, "gusty": 0.15, "thesis": 0.07, "clean": 0.03}
STRETCH = 0.15  # how far, as a share, each of an airframe's figures is varied
EXTREMES = {"radius": 0.15, "delay": 0.6, "lag": 1.2, "acceleration": 1.5}  # that `report` may fit to a real aircraft
EXTREME_CHANCE = 0.2  # for each figure of a varied airframe, that it lies toward its extreme


@dataclass(frozen=True)
class Episode:
    world: PrimitiveWorld
    airframe: Airframe
    vehicle: np.ndarray  # how it appears to the policy, as `observe` takes it
    camera: Camera
    conditions: Conditions
    thin_branches: bool
    barriers: np.ndarray  # the world's only boxes, if they have no way round
    is_dash: bool = False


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
        for name, value in EXTREMES.items():
            column = VEHICLE_PARAMETERS.index(name)
            low[column], high[column] = min(low[column], value), max(high[column], value)
        views = [*VIEWS_ACROSS, *(settings.camera.view_across for settings in self._aircraft)]
        spans = {
            f"airframe.{name}": [low[VEHICLE_PARAMETERS.index(name)], high[VEHICLE_PARAMETERS.index(name)]]
            for name in EXTREMES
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
            for name, extreme in EXTREMES.items():
                column = VEHICLE_PARAMETERS.index(name)
                vehicle[column] += (extreme - vehicle[column]) * random.random() * (random.random() < EXTREME_CHANCE)
            vehicle[VEHICLE_PARAMETERS.index("clearance")] = random.uniform(*CLEARANCES)
            camera = _zoomed(camera, random.uniform(*VIEWS_ACROSS))
        airframe = _airframe_with(vehicle, settings.airframe)
        for name, value in apparent_response(airframe).items():
            vehicle[VEHICLE_PARAMETERS.index(name)] = value
        conditions = self._conditions if self._conditions and random.random() < 0.5 else _draw(CONDITION_SHARES, random)
        kind = _draw(WORLD_SHARES, random)
        world, barriers = practice_world(kind, random, airframe.radius)
        branches, is_dash = kind in WITH_BRANCHES, kind == "parkland"
        return Episode(world, airframe, vehicle, camera, CONDITIONS[conditions], branches, barriers, is_dash)

    def speed(self, episode: Episode, random: np.random.Generator) -> float:
        (low, high), draw = self.speeds, random.random()
        if episode.is_dash:
            speed = random.triangular(SLOWEST_DASH, high, high)
        elif draw < 0.5:
            speed = random.triangular(low, 2.5, 4.5)
        else:
            speed = random.uniform(low, USUAL_SPEED if draw < 0.85 else high)
        while stopping_distance(speed, VehicleModel.declared(episode.airframe)) > LONGEST_STOP:
            speed *= 0.9
        return speed


def clear_spot(
    world: PrimitiveWorld,
    random: np.random.Generator,
    clearance: float,
    near: np.ndarray | None = None,
    by: float = 8.0,
) -> np.ndarray:
    """Somewhere to start from or fly to; within `by` metres of `near`, if that is given."""
    while True:
        x, y = random.uniform(0, LENGTH), random.uniform(-14, 14)
        if near is not None:
            x, y = near[:2] + random.uniform(-by, by, 2)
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
