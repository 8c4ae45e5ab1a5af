"""Generated worlds that need a map: large buildings, a maze, and ways that lead up or down. Each brings its route."""

from __future__ import annotations

import math
from typing import Callable, Sequence, Tuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.planning.polyline import lengths_to, points_along
from dronerl_sim.world import geometry
from dronerl_sim.world.generators import Random
from dronerl_sim.world.geometry import Solids
from dronerl_sim.world.primitives import PrimitiveWorld, world_of
from dronerl_sim.world.routes import HEIGHTS
from dronerl_sim.world.surveyed.search import grid_path

Box = Tuple[float, ...]
Layout = Tuple[PrimitiveWorld, np.ndarray, np.ndarray]  # with a start and a goal

THICKNESS = 0.3  # m, of every wall
SITE_LENGTH, SITE_HEIGHT = 200.0, 30.0
ROOMS, ROOM, ROOF, DOORWAY = 5, 5.0, 4.0, 3.0  # along a side; then metres
ENDLESS_WIDTH = 400.0
WINDOW_SPARE = 0.65  # m, on every side of the airframe
STRAIGHTENINGS, SPACING = 4, 0.25  # an even number; and metres between the corners tried
STEP = 0.25  # m; the ridge's slopes are stairs


class Structure(PrimitiveWorld):
    """Boxes on level ground, flown with no height band. Paths are searched in 3D up to `aside` from the line."""

    ceiling = math.inf

    def __init__(self, boxes: Sequence[Box], aside: float, cell: float) -> None:
        super().__init__(world_of(np.empty(0), np.array(boxes)).solids)
        self._aside, self._cell = aside, cell

    def shortest_path(self, start: np.ndarray, goal: np.ndarray, radius: float) -> np.ndarray | None:
        if self.clearance_along(start, goal) > radius:
            return np.array([start, goal])
        boxes = self.solids.boxes
        heights = 0.0, float((boxes[:, 2] + boxes[:, 5]).max(initial=0.0)) + radius + 2 * self._cell
        path = grid_path(self, start, goal, radius, self._aside, heights, self._cell)
        if path is None:
            return None
        for _ in range(STRAIGHTENINGS):  # from each end in turn
            corners, length = [path[0]], lengths_to(path)[-1]
            points = points_along(path, np.linspace(0.0, length, int(length / SPACING)))
            for last, point in zip(points[1:], points[2:]):
                if self.clearance_along(corners[-1], point) < radius:
                    corners.append(last)
            path = np.array([*corners, path[-1]])[::-1].copy()
        return path

    def within(self, points: np.ndarray, distance: float) -> np.ndarray:
        return self.nearest_surfaces(points, distance)[0] < distance

    def nearest_surfaces(self, points: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        boxes, low, high = self.solids.boxes, points.min(axis=0) - reach, points.max(axis=0) + reach
        near = ((boxes[:, :3] + boxes[:, 3:6] >= low) & (boxes[:, :3] - boxes[:, 3:6] <= high)).all(axis=1)
        found = _nearest_surfaces(self.solids._replace(boxes=boxes[near]), np.ascontiguousarray(points))
        return found[:, 0], found[:, 1:]


@jit
def _nearest_surfaces(world: Solids, points: np.ndarray) -> np.ndarray:
    found = np.empty((len(points), 4))
    for i in range(len(points)):
        found[i, 0], found[i, 1], found[i, 2], found[i, 3] = geometry.nearest_surface(
            world, points[i, 0], points[i, 1], points[i, 2]
        )
    return found


def box(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Box:
    """Between these bounds."""
    return (*(sum(span) / 2 for span in (x, y, z)), *(abs(span[1] - span[0]) / 2 for span in (x, y, z)), 0.0)


def site(random: Random, flight: int, radius: float) -> Layout:
    """Two of a wall, a U open toward the start, and a building, across a long route."""
    boxes, tall = [], (0.0, SITE_HEIGHT)
    for third, kind in enumerate(random.permutation(["wall", "U", "building"])[:2], 1):
        half = 40.0 if kind == "wall" else 20.0
        x, y = SITE_LENGTH * third / 3 + random.uniform(-5, 5), random.uniform(-0.5, 0.5) * half
        across = y - half, y + half
        if kind == "building":
            boxes.append(box((x - 10, x + 10), across, tall))
        elif kind == "wall":
            boxes.append(box(_wall_at(x), across, tall))
        else:
            boxes += [
                box(_wall_at(x + 15), across, tall),
                *(box((x - 15, x + 15), _wall_at(side), tall) for side in across),
            ]
    return Structure(boxes, 48.0, 1.25), *_ends(random, SITE_LENGTH)


def maze(random: Random, flight: int, radius: float) -> Layout:
    """From one corner room to the opposite one. Exactly one way, through doorways, joins any two rooms."""
    whole, tall = (-ROOM / 2, (ROOMS - 0.5) * ROOM), (0.0, ROOF)
    boxes = [box(whole, whole, (ROOF, ROOF + THICKNESS))]
    for side in whole:
        boxes += [box(_wall_at(side), whole, tall), box(whole, _wall_at(side), tall)]
    groups = np.arange(ROOMS**2).reshape(ROOMS, ROOMS)
    partitions = [(i, j, axis) for i, j, axis in np.ndindex(ROOMS, ROOMS, 2) if (i, j)[axis] < ROOMS - 1]
    for i, j, axis in random.permutation(partitions).tolist():
        here, there = groups[i, j], groups[i + 1 - axis, j + axis]
        groups[groups == there] = here
        line, middle = _wall_at(((i, j)[axis] + 0.5) * ROOM), (j, i)[axis] * ROOM
        pieces = [(-ROOM, ROOM)] if here == there else [(-ROOM, -DOORWAY), (DOORWAY, ROOM)]
        for piece in pieces:
            along = middle + piece[0] / 2, middle + piece[1] / 2
            boxes.append(box(along, line, tall) if axis else box(line, along, tall))
    far = (ROOMS - 1) * ROOM
    return Structure(boxes, 18.0, 0.3), np.array([0.0, 0.0, ROOF / 2]), np.array([far, far, ROOF / 2])


def vertical(random: Random, flight: int, radius: float) -> Layout:
    """By turns: a goal overhead, one below, a ridge, a low wall with no end, and a window in a high one."""
    kind, (start, goal) = flight % 5, _ends(random, 40.0)
    x, wide = 20.0 + random.uniform(-2, 2), (-ENDLESS_WIDTH / 2, ENDLESS_WIDTH / 2)
    if kind < 2:
        ends = start, start + (0.0, 0.0, 10.0)
        return Structure([], 0.0, 0.0), ends[kind], ends[1 - kind]
    if kind == 2:
        tops = np.arange(STEP, 7.0 + STEP / 2, STEP)
        boxes = [box((x - 7.0 + top - STEP / 2, x + 7.0 - top + STEP / 2), wide, (top - STEP, top)) for top in tops]
    elif kind == 3:
        boxes = [box(_wall_at(x), wide, (0.0, 5.0))]
    else:
        opening = 2 * (radius + WINDOW_SPARE)
        boxes = wall_with_gap(
            x, random.choice((-1, 1)) * random.uniform(1.5, 4.0), random.uniform(3.0, 6.0), opening, opening
        )
    return Structure(boxes, 9.0, 0.3), start, goal


def wall_with_gap(x: float, y: float, z: float, width: float, height: float) -> list[Box]:
    """Too wide and too high to pass, but for an opening about this centre."""
    line, left, right = _wall_at(x), y + width / 2, y - width / 2
    return [
        box(line, (-ENDLESS_WIDTH / 2, right), (0.0, 2 * SITE_HEIGHT)),
        box(line, (left, ENDLESS_WIDTH / 2), (0.0, 2 * SITE_HEIGHT)),
        box(line, (right, left), (-1.0, z - height / 2)),
        box(line, (right, left), (z + height / 2, 2 * SITE_HEIGHT)),
    ]


def _wall_at(line: float) -> tuple[float, float]:
    return line - THICKNESS / 2, line + THICKNESS / 2


def _ends(random: Random, length: float) -> tuple[np.ndarray, np.ndarray]:
    return np.array([0.0, 0.0, random.uniform(*HEIGHTS)]), np.array([length, 0.0, random.uniform(*HEIGHTS)])


def open_ground(random: Random, flight: int, radius: float) -> Layout:
    return Structure([], 0.0, 1.0), *_ends(random, 40.0)


LAYOUTS: dict[str, Callable[[Random, int, float], Layout]] = {
    "site": site,
    "maze": maze,
    "vertical": vertical,
    "open": open_ground,
}
