"""Drawing a route that is worth flying and can be flown."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Optional, Tuple, cast

import numpy as np

from dronerl_core.common.frames import length
from dronerl_sim.world.generators import BORDER, Maker, Random
from dronerl_sim.world.interface import NO_HIT, World
from dronerl_sim.world.primitives import PrimitiveWorld

if TYPE_CHECKING:
    from dronerl_sim.world.surveyed.world import SurveyedWorld

Drawn = Optional[Tuple[World, np.ndarray, np.ndarray]]  # with a start and a goal

HEIGHTS = (2.0, 4.0)  # m above the ground, at the start and the goal
END_CLEARANCE = 2.0  # m from obstacles, at both
PATH_CLEARANCE = 0.5  # m that some path must leave beside the airframe
ROUTE_LENGTH = 40.0  # m, in a world from a file
ATTEMPTS = 3000
TIGHT_CLEARANCE, HIGHEST = 0.25, 15.0  # m, in a scan or a mesh that is too cramped for the figures above
SEARCHES = 10  # for a path, under each rule in a scan or a mesh


def draw_generated(
    make: Maker, lengths: tuple[float, float], random: Random, radius: float, heights: tuple[float, float] = HEIGHTS
) -> Drawn:
    """Makes worlds until the route along +x is blocked, clear at its ends and passable."""
    for _ in range(ATTEMPTS):
        distance = random.uniform(*lengths)
        world = make(random, distance, (-BORDER, distance + BORDER, -BORDER, BORDER))
        start, goal = _raised(world, np.array([[0.0, 0.0], [distance, 0.0]]), random, heights)
        if _meets_the_rules(world, start, goal, radius):
            return world, start, goal
    return None


def draw_route(world: World, random: Random, radius: float, heights: tuple[float, float] = HEIGHTS) -> Drawn:
    """Anywhere in a given world, and shorter where the full length does not fit. A scan chooses its own heights."""
    if not isinstance(world, PrimitiveWorld):
        return _draw_surveyed(cast("SurveyedWorld", world), random, radius)
    for attempt in range(ATTEMPTS):
        ends = _ends_within(world, random, ROUTE_LENGTH * 0.8 ** (attempt // 300))
        start, goal = _raised(world, ends, random, heights)
        if np.isfinite(ends).all() and _meets_the_rules(world, start, goal, radius):
            return world, start, goal
    return None


def _meets_the_rules(world: PrimitiveWorld, start: np.ndarray, goal: np.ndarray, radius: float) -> bool:
    near = world.near((start + goal) / 2, length(goal - start) / 2 + BORDER)
    return (
        min(near.obstacle_distance(start), near.obstacle_distance(goal)) >= END_CLEARANCE
        and near.clearance_along(start, goal) < radius
        and near.shortest_path(start, goal, radius + PATH_CLEARANCE) is not None
    )


def _draw_surveyed(world: SurveyedWorld, random: Random, radius: float) -> Drawn:
    """By the same rules if it can; then with less clearance, as indoors; then outside; last, in the open."""
    longest = min(ROUTE_LENGTH, 0.85 * float(np.ptp(world.bounds(), axis=0).max()))
    roomy, tight = radius + PATH_CLEARANCE, radius + TIGHT_CLEARANCE
    for clearing, heights, passage, surrounded, blocked in (
        (END_CLEARANCE, HEIGHTS, roomy, True, True),
        (roomy, (roomy, HIGHEST), roomy, True, True),
        (roomy, (roomy, HIGHEST), tight, True, True),
        (roomy, (roomy, HIGHEST), roomy, False, True),
        (roomy, HEIGHTS, roomy, False, False),
    ):
        searches = 0
        for attempt in range(ATTEMPTS):
            places = _ends_within(world, random, longest * (1 - 0.7 * attempt / ATTEMPTS))
            if not np.isfinite(places).all():
                continue
            # A route with something in its way is not over the roof, nor above the trees.
            headroom = world.box[1, 2] - clearing - max(world.ground_height(x, y) for x, y in places)
            low, high = heights[0], min(heights[1], headroom) if blocked else heights[1]
            if not blocked and headroom > clearing:
                low, high = clearing, min(high, headroom)
            if low > high:
                continue
            ends = _raised(world, places, random, (low, high))
            if world.within(ends, clearing).any():
                continue
            if surrounded and not all(_is_surrounded(world, end) for end in ends):
                continue
            if world.within(np.linspace(ends[0], ends[1], 400), radius).any() != blocked:
                continue
            if world.has_direct_way(ends[0], ends[1], passage):
                return world, ends[0], ends[1]
            searches += 1
            if searches == SEARCHES:
                break
    return None


def _is_surrounded(world: World, point: np.ndarray) -> bool:
    """Is something in sight in every third of the horizon? If not, the point is beside the site and not in it."""
    bearings = np.linspace(0, math.tau, 24, endpoint=False)
    level = np.column_stack([np.cos(bearings), np.sin(bearings), 0 * bearings])
    seen = bearings[world.cast_rays(point, level, ROUTE_LENGTH) < NO_HIT]
    return bool(len(seen) and np.diff(seen, append=seen[0] + math.tau).max() < math.tau / 3)


def _raised(world: World, places: np.ndarray, random: Random, heights: tuple[float, float]) -> np.ndarray:
    return np.array([[x, y, world.ground_height(x, y) + random.uniform(*heights)] for x, y in places])


def _ends_within(world: World, random: Random, distance: float) -> np.ndarray:
    """Two points that far apart inside the world's bounds, or NaN if this draw does not fit."""
    low, high = world.bounds()
    bearing = random.uniform(0, math.tau)
    across = distance * np.array([math.cos(bearing), math.sin(bearing)])
    least, greatest = low - np.minimum(across, 0), high - np.maximum(across, 0)
    start = least + random.random(2) * (greatest - least)
    return np.array([start, start + across]) if (least <= greatest).all() else np.full((2, 2), math.nan)
