"""One flight's world, route and luck, drawn by the benchmark's rules from a seed and a flight number."""

from __future__ import annotations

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
from dronerl_sim.world.files import read_world
from dronerl_sim.world.generators import BORDER, generator
from dronerl_sim.world.interface import World
from dronerl_sim.world.moving import Movers
from dronerl_sim.world.primitives import PrimitiveWorld
from dronerl_sim.world.routes import END_CLEARANCE, HEIGHTS, draw_generated, draw_route
from dronerl_sim.world.shortest_path import path_length
from dronerl_sim.world.structures import LAYOUTS
from dronerl_sim.world.traffic import draw_movers, movers_for, route_height

LONGEST_ROUTE = 20_000.0  # m
FARTHEST_OUTSIDE = 200.0  # m from a scan or a mesh; an end beyond that is in some other coordinates
ROUTE_COLUMNS = ("start_x", "start_y", "start_z", "goal_x", "goal_y", "goal_z")

# Flights draw from the streams (seed, flight, one of these); training adds a fourth number, and so never meets them.
ROUTE_STREAM, AIRCRAFT_STREAM, WIND_STREAM, DEPTH_STREAM, ODOMETRY_STREAM, COLOUR_STREAM, MOVER_STREAM = range(1, 8)


@dataclass(frozen=True)
class Scenario:
    """Everything that decides one flight but the onboard code. Positions are in the simulator's frame."""

    world: World  # what stands still
    start: np.ndarray
    goal: np.ndarray
    shortest_path: float  # m, for the airframe's sphere; NaN if a given goal cannot be reached
    airframe: Airframe
    conditions: Conditions
    seed: tuple[int, int]
    path: np.ndarray | None = None  # the points of that shortest path
    movers: Movers | None = None  # as they are before the flight; each `Simulation` runs its own copy

    @property
    def take_off(self) -> np.ndarray:
        """The ground under the start: the autopilot's home, from which it counts its height."""
        x, y = self.start[:2].tolist()
        return np.array([x, y, self.world.ground_height(x, y)])

    @property
    def route_length(self) -> float:
        """The shortest path or, where a given goal cannot be reached, the straight distance: for time limits."""
        return self.shortest_path if math.isfinite(self.shortest_path) else length(self.goal - self.start)

    @property
    def route(self) -> np.ndarray:
        """The shortest path's points or, where there is none, the start and the goal."""
        return np.array([self.start, self.goal]) if self.path is None else self.path

    def random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, stream])


def draw_scenario(
    world: str | Path | World,
    airframe: Airframe | str,
    conditions: Conditions | str,
    seed: int,
    flight: int = 0,
    route: Sequence[Sequence[float]] | np.ndarray | None = None,
    movers: str = "",
    speed: float = 1.0,
) -> Scenario:
    """`world` is a name, a file or a World. `route`, if given, is the start and the goal in the file's coordinates.

    `movers` is a name or a file, or several to be flown by turns. A single one is aimed at a flight at `speed`.
    """
    if isinstance(airframe, str):
        airframe = Settings.from_values({"airframe.name": airframe}).airframe
    if isinstance(conditions, str):
        if conditions not in CONDITIONS:
            raise InputError(f"conditions must be one of {', '.join(CONDITIONS)}, not {conditions!r}")
        conditions = CONDITIONS[conditions]
    if seed < 0:
        raise InputError(f"a seed must not be negative, as {seed} is")
    random = np.random.default_rng([seed, flight, ROUTE_STREAM])
    movers = movers_for(movers, flight)
    height = route_height(movers)
    heights = (height, height) if height else HEIGHTS
    solid: World
    made = None if isinstance(world, World) else generator(str(world))
    if str(world).lower() in LAYOUTS:
        solid, start, goal = LAYOUTS[str(world).lower()](random, flight, airframe.radius)
        if route is not None:
            start, goal = _given_route(np.array(route, np.float64))
        elif height:
            start, goal = (np.append(end[:2], height) for end in (start, goal))
        _check_ends(solid, start, goal, airframe.radius)
    elif route is not None:
        if made is None:
            solid = open_world(world)
            start, goal = _given_route(solid.coordinates.from_file(np.reshape(route, (2, 3))))
        else:
            start, goal = _given_route(np.array(route, np.float64))
            distance = max(math.hypot(*(goal - start)[:2]), 5.0)
            area = (-BORDER, distance + BORDER, -BORDER, BORDER)
            solid = made[0](random, distance, area).laid_along(start, goal, END_CLEARANCE)
        _check_ends(solid, start, goal, airframe.radius)
    else:
        drawn = (
            draw_generated(*made, random, airframe.radius, heights)
            if made
            else draw_route(open_world(world), random, airframe.radius, heights)
        )
        if drawn is None:
            name = "this world" if isinstance(world, World) else str(world)
            raise InputError(
                f"found no route in {name} that is clear at its ends and can be flown: give the route yourself"
            )
        solid, start, goal = drawn
    path = solid.shortest_path(start, goal, airframe.radius)
    if path is None and route is None:
        raise InputError(f"flight {flight} of seed {seed} drew a route that has no shortest path")
    shortest = math.nan if path is None else path_length(path)
    random = np.random.default_rng([seed, flight, MOVER_STREAM])
    traffic = draw_movers(movers, solid, start, goal, speed, random) if movers else None
    return Scenario(solid, start, goal, shortest, airframe, conditions, (seed, flight), path, traffic)


def open_world(world: str | Path | World) -> World:
    return world if isinstance(world, World) else read_world(world)


def read_routes(path: str | Path) -> np.ndarray:
    """Rows of start and goal."""
    return read_table(path, (ROUTE_COLUMNS,)).values.reshape(-1, 2, 3)


def _given_route(ends: np.ndarray) -> np.ndarray:
    ends = ends.reshape(2, 3)
    if not length(ends[1] - ends[0]) <= LONGEST_ROUTE:
        raise InputError(f"a route needs finite ends at most {LONGEST_ROUTE:.0f} m apart")
    return ends


def _check_ends(world: World, start: np.ndarray, goal: np.ndarray, radius: float) -> None:
    """A goal may be anywhere in the world, even inside a tree."""

    def typed(point: np.ndarray) -> list[float]:
        return world.coordinates.to_file(point).round(2).tolist()

    if not isinstance(world, PrimitiveWorld):
        low, high = world.bounds()
        for name, end in (("start", start), ("goal", goal)):
            if np.maximum(low - end[:2], end[:2] - high).max() > FARTHEST_OUTSIDE:
                middle = np.append((low + high) / 2, world.ground_height(*(low + high) / 2))
                raise InputError(
                    f"the {name} {typed(end)} is far outside the world: give it in the file's own coordinates, "
                    f"in which the ground at the middle is {typed(middle)}"
                )
    if world.nearest_surface(start).distance <= radius:
        under = np.append(start[:2], world.ground_height(*start[:2]))
        raise InputError(
            f"the start {typed(start)} puts the airframe in an obstacle or the ground, which is at {typed(under)}"
        )
