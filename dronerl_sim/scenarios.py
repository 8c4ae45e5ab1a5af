"""One flight's world, route and luck, drawn by the benchmark's rules from a seed and a flight number."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.common.tables import read_table
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.settings import Settings
from dronerl_sim.sensors.conditions import CONDITIONS, Conditions
from dronerl_sim.world.generators import BORDER, Maker, generator, read_world
from dronerl_sim.world.geometry import Solids, around, clearance_along, ground_height, nearest_obstacle, nearest_surface
from dronerl_sim.world.primitives import PrimitiveWorld as World
from dronerl_sim.world.primitives import world_of
from dronerl_sim.world.shortest_path import path_length, shortest_path

HEIGHTS = (2.0, 4.0)  # m above the ground, at the start and the goal
END_CLEARANCE = 2.0  # m from obstacles, at both
PATH_CLEARANCE = 0.5  # m that some path must leave beside the airframe
ROUTE_LENGTH = 40.0  # m, in a world from a file
LONGEST_ROUTE = 20_000.0  # m
ATTEMPTS = 3000
ROUTE_COLUMNS = ("start_x", "start_y", "start_z", "goal_x", "goal_y", "goal_z")

# Flights draw from the streams (seed, flight, one of these); training adds a fourth number, and so never meets them.
ROUTE_STREAM, AIRCRAFT_STREAM, WIND_STREAM, DEPTH_STREAM, ODOMETRY_STREAM, COLOUR_STREAM = range(1, 7)


@dataclass(frozen=True)
class Scenario:
    world: World
    start: np.ndarray
    goal: np.ndarray
    shortest_path: float  # m, for the airframe's sphere; the straight distance if there is no way
    airframe: Airframe
    conditions: Conditions
    seed: tuple[int, int]

    def __post_init__(self) -> None:
        if type(self.world) is Solids:
            object.__setattr__(self, "world", World(*self.world))

    @property
    def take_off(self) -> np.ndarray:
        """The ground under the start: the autopilot's home, from which it counts its height."""
        x, y = self.start[:2].tolist()
        return np.array([x, y, self.world.ground_height(x, y)])

    @property
    def route_length(self) -> float:
        """The shortest path or, where a given goal cannot be reached, the straight distance: for time limits."""
        return self.shortest_path if math.isfinite(self.shortest_path) else length(self.goal - self.start)

    def random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, stream])


def draw_scenario(
    world: str | Path | World,
    airframe: Airframe | str,
    conditions: Conditions | str,
    seed: int,
    flight: int = 0,
    route: Sequence[Sequence[float]] | np.ndarray | None = None,
) -> Scenario:
    """`world` is a name, a CSV file or a World. `route`, if given, is the start and the goal."""
    if type(world) is Solids:
        world = World(*world)
    if isinstance(airframe, str):
        airframe = Settings.from_values({"airframe.name": airframe}).airframe
    if isinstance(conditions, str):
        if conditions not in CONDITIONS:
            raise InputError(f"conditions must be one of {', '.join(CONDITIONS)}, not {conditions!r}")
        conditions = CONDITIONS[conditions]
    if seed < 0:
        raise InputError(f"a seed must not be negative, as {seed} is")
    random = np.random.default_rng([seed, flight, ROUTE_STREAM])
    made = None if isinstance(world, World) else generator(str(world))
    given = world if isinstance(world, World) else None if made else _read_once(str(world), _modified(world))

    if route is not None:
        start, goal = np.array(route, np.float64).reshape(2, 3)
        if not length(goal - start) <= LONGEST_ROUTE:
            raise InputError(f"a route needs finite ends at most {LONGEST_ROUTE:.0f} m apart")
        solid = given if made is None else _grown_about(made[0], random, start, goal)
        assert solid is not None
        if nearest_surface(solid, *start.tolist())[0] <= airframe.radius:
            raise InputError(f"the start {start.tolist()} puts the airframe in an obstacle or the ground")
    else:
        solid, start, goal = _draw_route(str(world), given, made, random, airframe.radius)
    path = shortest_path(solid, start, goal, airframe.radius)
    shortest = length(goal - start) if path is None else path_length(path)
    return Scenario(solid, start, goal, shortest, airframe, conditions, (seed, flight))


def read_routes(path: str | Path) -> np.ndarray:
    """Rows of start and goal."""
    return read_table(path, (ROUTE_COLUMNS,)).values.reshape(-1, 2, 3)


def _modified(path: str | Path) -> float:
    return Path(path).stat().st_mtime if Path(path).exists() else 0.0


@functools.lru_cache(maxsize=4)
def _read_once(path: str, modified: float) -> World:
    return read_world(path)


def _draw_route(
    name: str,
    given: World | None,
    made: tuple[Maker, tuple[float, float]] | None,
    random: np.random.Generator,
    radius: float,
) -> tuple[World, np.ndarray, np.ndarray]:
    for attempt in range(ATTEMPTS):
        if made is not None:
            distance = random.uniform(*made[1])
            world = made[0](random, distance, (-BORDER, distance + BORDER, -BORDER, BORDER))
            ends = np.array([[0.0, 0.0], [distance, 0.0]])
        else:
            assert given is not None
            world, ends = given, _ends_within(given, random, ROUTE_LENGTH * 0.8 ** (attempt // 300))
        start, goal = (np.array([x, y, ground_height(world, x, y) + random.uniform(*HEIGHTS)]) for x, y in ends)
        if not np.isfinite(ends).all():
            continue
        near = around(world, *((start + goal) / 2)[:2].tolist(), length(goal - start) / 2 + BORDER)
        if (
            min(nearest_obstacle(near, *end.tolist())[0] for end in (start, goal)) >= END_CLEARANCE
            and clearance_along(near, start, goal) < radius
            and shortest_path(near, start, goal, radius + PATH_CLEARANCE) is not None
        ):
            return world, start, goal
    raise InputError(
        f"found no route in {name[:80]} that is blocked, clear at its ends and can be flown: give the route yourself"
    )


def _ends_within(world: World, random: np.random.Generator, distance: float) -> np.ndarray:
    """Two points that far apart inside the world's bounds, or NaN if this draw does not fit."""
    low, high = _bounds(world)
    bearing = random.uniform(0, math.tau)
    across = distance * np.array([math.cos(bearing), math.sin(bearing)])
    least, greatest = low - np.minimum(across, 0), high - np.maximum(across, 0)
    start = least + random.random(2) * (greatest - least)
    return np.array([start, start + across]) if (least <= greatest).all() else np.full((2, 2), math.nan)


def _bounds(world: World) -> tuple[np.ndarray, np.ndarray]:
    """Of the obstacles, widened where they are too few to hold a route."""
    centres = np.concatenate(
        [world.capsules[:, :2], world.boxes[:, :2], np.zeros((0 if len(world.capsules) else 1, 2))]
    )
    low, high = centres.min(axis=0), centres.max(axis=0)
    padding = np.maximum(10.0 - (high - low), 0.0) / 2
    return low - padding, high + padding


def _grown_about(make: Maker, random: np.random.Generator, start: np.ndarray, goal: np.ndarray) -> World:
    """A generated world moved onto a given route, with clearings at both ends."""
    distance = max(math.hypot(*(goal - start)[:2]), 5.0)
    world = make(random, distance, (-BORDER, distance + BORDER, -BORDER, BORDER))
    bearing = math.atan2(goal[1] - start[1], goal[0] - start[0])
    turn = np.array([[math.cos(bearing), math.sin(bearing)], [-math.sin(bearing), math.cos(bearing)]])
    capsules, boxes = world.capsules.copy(), world.boxes.copy()
    boxes[:, 6] += bearing
    for points in (capsules[:, :3], capsules[:, 3:6], boxes[:, :3]):
        points[:, 2] -= points[:, :2] @ world.slope  # The route's heights are given over level ground.
        points[:, :2] = start[:2] + points[:, :2] @ turn

    def leaves_room(solid: World) -> bool:
        return all(nearest_obstacle(solid, *end.tolist())[0] >= END_CLEARANCE for end in (start, goal))

    close = np.minimum(*(np.linalg.norm(capsules[:, :2] - end[:2], axis=1) for end in (start, goal))) < 15.0
    kept = [not is_close or leaves_room(world_of(capsule)) for capsule, is_close in zip(capsules, close)]
    return world_of(capsules[kept], np.array([box for box in boxes if leaves_room(world_of(np.empty(0), box))]))
