"""The benchmark's generated worlds, each laid out about a route along +x from the origin."""

from __future__ import annotations

import math
import re
from typing import Callable, Tuple

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_sim.world.primitives import PrimitiveWorld, spheres, trunks, world_of

Random = np.random.Generator
Area = Tuple[float, float, float, float]  # least and greatest x, least and greatest y
Maker = Callable[[Random, float, Area], PrimitiveWorld]  # also given the route's length

NAMES = "open, thesis, slalom, forest-N (one trunk per N m²), clutter, canopy, boughs, walls, site, maze, vertical"
BORDER = 25.0  # m of world on every side of a route, so that there is no edge to slip round
MOST_OBSTACLES = 2_000_000


def generator(name: str) -> tuple[Maker, tuple[float, float]] | None:
    """How to make the named world, and the range of its route's length; None if it is not a generated one."""
    name = name.lower()
    spacing = re.fullmatch(r"forest-(\d+\.?\d*)", name)
    if spacing:
        if float(spacing[1]) < 1:
            raise InputError(f"{name} is denser than the supported one trunk per m²")
        return lambda random, _, area: world_of(forest(random, area, float(spacing[1]))), (40.0, 40.0)
    return {
        "thesis": (_thesis, (5.0, 20.0)),
        "slalom": (_slalom, (20.0, 20.0)),
        "clutter": (clutter, (40.0, 40.0)),
        "canopy": (canopy, (40.0, 40.0)),
        "boughs": (boughs, (40.0, 40.0)),
        "walls": (walls, (40.0, 40.0)),
    }.get(name)


def forest(
    random: Random, area: Area, square_metres_each: float, radii: tuple[float, float] = (0.1, 0.3)
) -> np.ndarray:
    x, y = scatter(random, area, square_metres_each)
    return trunks(x, y, random.uniform(*radii, len(x)))


def clutter(random: Random, length: float, area: Area) -> PrimitiveWorld:
    steepness, downhill = math.tan(math.radians(random.uniform(0, 10))), random.uniform(0, math.tau)
    slope = (steepness * math.cos(downhill), steepness * math.sin(downhill))

    def on_ground(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.column_stack([x, y, slope[0] * x + slope[1] * y])

    feet = on_ground(*scatter(random, area, 25.0))
    count = len(feet)
    upward = directions(random, math.pi / 2 - np.radians(random.uniform(0, 20, count)))
    stems = np.column_stack([feet - upward, feet + 30 * upward, random.uniform(0.1, 0.3, count)])
    forks = feet + upward * (random.uniform(1, 6, count) / upward[:, 2])[:, None]
    tips = forks + directions(random, np.zeros(count)) * random.uniform(1, 3, (count, 1))
    branches = np.column_stack([forks, tips, random.uniform(0.03, 0.1, count)])

    centres = on_ground(*scatter(random, area, 100.0))
    centres[:, 2] += random.uniform(0, 6, len(centres))
    halves = random.uniform(0.25, 1.0, (len(centres), 3))
    round_ones = random.random(len(centres)) < 0.5
    boxes = np.column_stack([centres, halves, random.uniform(0, math.pi, len(centres))])[~round_ones]
    return world_of(
        np.concatenate([stems, branches, spheres(centres[round_ones], halves[round_ones, 0])]), boxes, slope
    )


def canopy(random: Random, length: float, area: Area) -> PrimitiveWorld:
    """`forest-25` under crowns that hang to 4.5-6.5 m, over bushes up to 1.6 m high."""
    stems = forest(random, area, 25.0)
    crown_radius = random.uniform(1.5, 3.0, len(stems))
    crowns = np.column_stack([stems[:, :2], random.uniform(4.5, 6.5, len(stems)) + crown_radius])
    x, y = scatter(random, area, 16.0)
    bush_radius = random.uniform(0.3, 1.0, len(x))
    bushes = np.column_stack([x, y, 0.6 * bush_radius])
    return world_of(np.concatenate([stems, spheres(crowns, crown_radius), spheres(bushes, bush_radius)]))


def boughs(random: Random, length: float, area: Area) -> PrimitiveWorld:
    """`forest-25` under open sky, with two bare boughs a trunk, 8 cm thick and nearly level: hard on a matcher."""
    stems = forest(random, area, 25.0)
    stems[:, 2], stems[:, 5], count = 0.0, random.uniform(8, 12, len(stems)), 2 * len(stems)
    forks = np.column_stack([np.repeat(stems[:, :2], 2, axis=0), random.uniform(1, 6, count)])
    tips = forks + directions(random, np.radians(random.uniform(-10, 30, count))) * random.uniform(1, 3, (count, 1))
    return world_of(np.concatenate([stems, np.column_stack([forks, tips, np.full(count, 0.04)])]))


def walls(random: Random, length: float, area: Area) -> PrimitiveWorld:
    count, half_thick, depth = int(random.integers(2, 4)), 0.15, 5.0
    dead_end = random.integers(count) if random.random() < 0.5 else -1
    boxes = []
    for index in range(count):
        x = length * (index + 1) / (count + 1) + random.uniform(-1, 1)
        half = random.uniform(2.5, 7.5)
        y = random.uniform(-0.8, 0.8) * half
        boxes.append((x, y, 5.0, half_thick, half, 5.0, 0.0))
        if index == dead_end:
            boxes += [(x - depth / 2, y + side * half, 5.0, depth / 2, half_thick, 5.0, 0.0) for side in (-1, 1)]
    return world_of(np.empty(0), np.array(boxes))


def barred(x: float, bottom: float, top: float) -> PrimitiveWorld:
    """A hedge or a bridge 120 m wide, so that there is no way round within the fence."""
    return world_of(np.empty(0), np.array([x, 0.0, (bottom + top) / 2, 0.4, 60.0, (top - bottom) / 2, 0.0]))


def _thesis(random: Random, length: float, area: Area) -> PrimitiveWorld:
    return world_of(trunks(random.uniform(2.5, length - 2.5, 1), np.zeros(1), random.uniform(0.2, 0.5, 1)))


def _slalom(random: Random, length: float, area: Area) -> PrimitiveWorld:
    return world_of(
        trunks(length / 2 + np.array([-4.0, 0.0, 4.0]), random.uniform(-1, 1, 3), random.uniform(0.2, 0.5, 3))
    )


def scatter(random: Random, area: Area, square_metres_each: float) -> tuple[np.ndarray, np.ndarray]:
    expected = (area[1] - area[0]) * (area[3] - area[2]) / square_metres_each
    if expected > MOST_OBSTACLES:
        raise InputError(f"a world about this route would hold more than the supported {MOST_OBSTACLES:,} obstacles")
    count = random.poisson(expected)
    return random.uniform(area[0], area[1], count), random.uniform(area[2], area[3], count)


def directions(random: Random, elevation: np.ndarray) -> np.ndarray:
    bearing = random.uniform(0, math.tau, len(elevation))
    return np.column_stack(
        [np.cos(elevation) * np.cos(bearing), np.cos(elevation) * np.sin(bearing), np.sin(elevation)]
    )
