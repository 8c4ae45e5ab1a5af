"""The worlds that the navigator practises in. All are generated; the later ones imitate what a laser scan shows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_sim.world import generators
from dronerl_sim.world.generators import Random, directions, scatter
from dronerl_sim.world.primitives import PrimitiveWorld, spheres, world_of
from dronerl_sim.world.structures import box

LENGTH = 40.0
AREA = (-5.0, LENGTH + 5, -20.0, 20.0)
WORLD_SHARES = {
    "forest": 0.33,
    "parkland": 0.15,
    "clutter": 0.07,
    "canopy": 0.02,
    "boulders": 0.05,
    "walls": 0.05,
    "barriers": 0.09,
    "understorey": 0.1,
    "crowns": 0.05,
    "rooms": 0.09,
}
WITH_BRANCHES = ("clutter", "barriers", "understorey", "crowns")
NO_BOXES = np.empty((0, 7))


class Practice(NamedTuple):
    world: PrimitiveWorld
    barriers: np.ndarray = NO_BOXES  # the world's only boxes, if they have no way round


def practice_world(kind: str, random: Random, radius: float) -> Practice:
    """For an airframe of this radius."""
    densest = 3.0 + 14 * radius  # m² a trunk; any denser and the airframe seldom fits
    if kind == "forest":
        spacing, radii = (
            densest * math.exp(random.uniform(0, 1.4)),
            (0.05, 0.3) if random.random() < 0.8 else (0.1, 0.5),
        )
        return Practice(world_of(generators.forest(random, AREA, spacing, radii)))
    if kind == "parkland":
        spacing = densest * math.exp(random.uniform(0.9, 2.8))
        return Practice(world_of(generators.forest(random, AREA, spacing, (0.05, 0.3))))
    if kind == "boulders":
        count = random.integers(80, 250)
        centres = random.uniform((AREA[0], AREA[2], 0), (AREA[1], AREA[3], 9), (count, 3))
        return Practice(world_of(spheres(centres, random.uniform(0.2, 1.8, count))))
    if kind == "barriers":
        places = LENGTH * np.array([0.3, 0.7]) + random.uniform(-2, 2, 2)
        barriers = np.array([_barrier(random, x, radius) for x in places])
        return Practice(world_of(generators.forest(random, AREA, math.exp(random.uniform(3.5, 7))), barriers), barriers)
    if kind in ("understorey", "crowns"):
        return Practice(_woodland(random, densest * random.uniform(1.3, 3.0), crowns=kind == "crowns"))
    if kind == "rooms":
        return Practice(_rooms(random, radius))
    return Practice(getattr(generators, kind)(random, LENGTH, AREA))


def _barrier(random: Random, x: float, radius: float) -> tuple[float, ...]:
    """A box right across the world: a hedge to climb over, a bridge to duck under, or a rail that allows either."""
    headroom = 2 * radius + random.uniform(1.4, 2.6)
    bottom, top = (
        (0.0, random.uniform(2.0, 5.0)),
        (0.0, random.uniform(2.0, 5.0)),
        (headroom, headroom + random.uniform(2.0, 9.0)),
        np.cumsum(random.uniform((2.0, 0.2), (3.5, 1.2))),
    )[random.integers(4)]
    return x, 0.0, (bottom + top) / 2, random.uniform(0.1, 1.0), 45.0, (top - bottom) / 2, random.uniform(-0.3, 0.3)


def _woodland(random: Random, spacing: float, crowns: bool) -> PrimitiveWorld:
    """Leaning stems on a hillside, with shrubs and low branches, or with foliage at flying height."""
    slope = math.tan(math.radians(random.uniform(0, 18))) * directions(random, np.zeros(1))[0, :2]

    def on_ground(square_metres_each: float) -> np.ndarray:
        places = np.column_stack(scatter(random, AREA, square_metres_each))
        return np.column_stack([places, places @ slope])

    feet = on_ground(spacing)
    count = len(feet)
    upward = directions(random, math.pi / 2 - np.radians(random.uniform(0, 12, count)))
    stems = np.column_stack([feet - upward, feet + 20 * upward, np.exp(random.uniform(-3.4, -1.3, count))])
    forks = np.concatenate([feet + upward * random.uniform(1.0, 7.0, (count, 1)) for _ in range(2)])
    tips = forks + directions(random, random.uniform(-0.3, 0.4, 2 * count)) * random.uniform(0.4, 1.8, (2 * count, 1))
    if crowns:
        return world_of(np.concatenate([stems, spheres(tips, random.uniform(0.2, 0.8, len(tips)))]), slope=slope)
    branches, shrubs = np.column_stack([forks, tips, random.uniform(0.02, 0.05, len(tips))]), on_ground(12.0)
    shrubs[:, 2] += random.uniform(0.0, 1.0, len(shrubs))
    return world_of(
        np.concatenate([stems, branches, spheres(shrubs, random.uniform(0.3, 0.9, len(shrubs)))]), slope=slope
    )


def _rooms(random: Random, radius: float) -> PrimitiveWorld:
    """Under one roof, with a doorway in every wall."""
    side, roof = random.uniform(5.0, 9.0), random.uniform(4.8, 6.0)
    boxes = [box(AREA[:2], AREA[2:], (roof, roof + 0.3))]
    for x in np.arange(AREA[0], AREA[1], side).tolist():
        for y in np.arange(AREA[2], AREA[3], side).tolist():
            for is_across in (True, False):
                width = 2 * radius + random.uniform(1.0, 3.0)
                begins = random.uniform(0.0, max(side - width, 0.0))
                for low, high in ((0.0, begins), (min(begins + width, side), side)):
                    east, north = ((-0.15, 0.15), (low, high))[:: 1 if is_across else -1]
                    boxes.append(box((x + east[0], x + east[1]), (y + north[0], y + north[1]), (0.0, roof)))
    return world_of(np.empty(0), np.array(boxes))
