"""The arenas in which NavRL (Xu et al., 2025) and P2M published their figures, with their movers and their rules."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_sim.world.generators import Random
from dronerl_sim.world.moving import BOX, ROUND, KeyframedMovers
from dronerl_sim.world.primitives import PrimitiveWorld, world_of

DURATION = 60.0  # s of motion that is drawn
ROUTE_HEIGHT = 2.0  # m


class Arena(PrimitiveWorld):
    """A flight fails if its centre leaves `heights`, or strays over `aside` from its route."""

    def __init__(
        self,
        still: PrimitiveWorld,
        heights: tuple[float, float],
        aside: float,
        seconds: float = 0.0,
        reach: float = 0.0,
    ) -> None:
        """With `seconds`, that is the time allowed. With a `reach`, a flight ends that near its goal at any speed."""
        super().__init__(still.solids)
        self.heights, self.aside, self.seconds, self.reach = heights, aside, seconds, reach


class Trial(NamedTuple):
    arena: Arena
    movers: KeyframedMovers
    start: np.ndarray
    goal: np.ndarray


def navrl_arena(movers: int, random: Random) -> Trial:
    """350 boxes on 40 x 40 m. Half the movers are boxes that also rise and fall, and half are tall cylinders."""
    boxes = np.empty((0, 7))
    while len(boxes) < 350:
        place, half = random.uniform(-20, 20, 2), random.choice([0.2, 0.4], 2)
        gaps = np.hypot(*np.maximum(np.abs(boxes[:, :2] - place) - boxes[:, 3:5] - half, 0.0).T)
        if not ((gaps >= 0.2) & (gaps <= 1.0)).any():
            height = float(np.interp(random.random(), [0.0, 0.1, 0.25, 0.45, 1.0], [1.0, 1.5, 2.0, 4.0, 6.0]))
            boxes = np.vstack([boxes, [*place, height / 2, *half, height / 2, 0.0]])
    paths, shapes = [], []
    for mover in range(movers):
        half_width, floats = 0.125 * (1 + mover // 2 % 4), mover % 2 == 0
        shapes.append([half_width, half_width, 0.5, 0.0, BOX] if floats else [half_width, half_width, 2.75, 0.0, ROUND])
        paths.append(
            _wandering(
                np.append(random.uniform(-20, 20, 2), random.uniform(0, 4.5) if floats else 2.25), floats, random
            )
        )
    x = random.uniform(-16, 16)
    arena = Arena(world_of(np.empty(0), boxes), (0.2, 4.0), 30.0, seconds=35.2, reach=0.5)
    return Trial(
        arena,
        KeyframedMovers(paths, np.array(shapes)),
        np.array([x, 24, ROUTE_HEIGHT]),
        np.array([x, -24, ROUTE_HEIGHT]),
    )


def _wandering(origin: np.ndarray, floats: bool, random: Random) -> np.ndarray:
    """Every 2 s it takes a new speed toward its point, and a new point once it has come to that."""
    rows, place, point, reached = [], origin, origin, True
    for time in np.arange(0.0, DURATION, 2.0).tolist():
        rows.append([time, *place])
        if reached:
            point = np.append(origin[:2] + random.uniform(-5, 5, 2), random.uniform(0, 4.5) if floats else origin[2])
        away, step = math.dist(point, place), 2.0 * random.uniform(0.5, 1.5)
        place, reached = place + (point - place) * step / away, away < step + 0.5
        place[2] = min(max(place[2], 0.0), 4.5)
    return np.array(rows)


def p2m_arena(movers: int, columns: int, random: Random) -> Trial:
    """Columns on 25 x 10 m, and movers that surge on each axis and turn back at its edges."""
    corner, size = np.array([2.5, -5.0]), np.array([25.0, 10.0])
    places, radii = corner + random.random((columns, 2)) * size, random.uniform(0.25, 0.35, columns)
    still = np.column_stack([places, -radii, places, random.uniform(3.5, 4.0, columns), radii])
    times, paths, shapes = np.arange(0.0, DURATION, 0.1)[:, None], [], []
    for _ in range(movers):
        gains, rates = random.uniform(0.34, 1.68, 2) * random.choice([-1, 1], 2), random.uniform(1e-3, 2.0, 2)
        unfolded = random.random(2) * size + gains * (1.1 * times + (1 - np.cos(rates * times)) / rates)
        radius, height = random.uniform(0.2, 0.25), random.uniform(3.5, 4.0)
        level = corner + size - np.abs(unfolded % (2 * size) - size)
        paths.append(np.column_stack([times, level, np.full(len(times), height / 2)]))
        shapes.append([radius, radius, height / 2 + radius, 0.0, ROUND])
    arena = Arena(world_of(still), (0.2, 3.5), size[1] / 2)
    return Trial(
        arena, KeyframedMovers(paths, np.array(shapes)), np.array([0, 0, ROUTE_HEIGHT]), np.array([30, 0, ROUTE_HEIGHT])
    )
