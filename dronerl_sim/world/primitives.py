"""A world of capsules, spheres and boxes over a plane: every generated world, and those from CSV files."""

from __future__ import annotations

import math

import numpy as np

from dronerl_sim.world import geometry, raycast
from dronerl_sim.world.geometry import ENDLESS, Solids
from dronerl_sim.world.interface import Nearest, Point, World
from dronerl_sim.world.shortest_path import CEILING, shortest_path


class PrimitiveWorld(World):
    """Answers exactly. Compiled code passes `solids` to the functions of `geometry` and `raycast`, unopened."""

    ceiling = CEILING

    def __init__(self, solids: Solids) -> None:
        self.solids = solids

    def render_depth(
        self,
        position: np.ndarray,
        rotation: np.ndarray,
        intrinsics: np.ndarray,
        far: float,
        depth: np.ndarray,
        time: float = 0.0,
    ) -> None:
        raycast.render(self.solids, position, rotation, intrinsics, far, 0.0, depth)

    def cast_rays(self, origin: np.ndarray, directions: np.ndarray, far: float, time: float = 0.0) -> np.ndarray:
        return raycast.cast_rays(self.solids, origin, directions, far)

    def nearest_surface(self, point: Point, time: float = 0.0) -> Nearest:
        distance, *outward = geometry.nearest_surface(self.solids, *map(float, point))
        return Nearest(distance, np.array(outward))

    def obstacle_distance(self, point: Point, time: float = 0.0) -> float:
        """To the nearest surface other than the ground."""
        return geometry.nearest_obstacle(self.solids, *map(float, point))[0]

    def clearance_along(self, start: np.ndarray, end: np.ndarray, time: float = 0.0) -> float:
        return geometry.clearance_along(self.solids, start, end)

    def ground_height(self, x: float, y: float) -> float:
        return self.solids.slope[0] * x + self.solids.slope[1] * y

    def ground_heights(self, places: np.ndarray) -> np.ndarray:
        return places @ self.solids.slope

    def bounds(self) -> np.ndarray:
        """Of the obstacles' centres, widened where they are too few to hold a route."""
        capsules, boxes = self.solids[:2]
        centres = np.concatenate([capsules[:, :2], boxes[:, :2], np.zeros((0 if len(capsules) else 1, 2))])
        low, high = centres.min(axis=0), centres.max(axis=0)
        padding = np.maximum(10.0 - (high - low), 0.0) / 2
        return np.array([low - padding, high + padding])

    def shortest_path(self, start: np.ndarray, goal: np.ndarray, radius: float) -> np.ndarray | None:
        return shortest_path(self.solids, start, goal, radius)

    def near(self, point: Point, reach: float) -> PrimitiveWorld:
        return PrimitiveWorld(geometry.around(self.solids, float(point[0]), float(point[1]), reach))

    def laid_along(self, start: np.ndarray, goal: np.ndarray, clearing: float) -> PrimitiveWorld:
        """Moved from the +x axis onto a route, levelled, and with nothing within `clearing` of either end."""
        bearing = math.atan2(goal[1] - start[1], goal[0] - start[0])
        turn = np.array([[math.cos(bearing), math.sin(bearing)], [-math.sin(bearing), math.cos(bearing)]])
        capsules, boxes = self.solids.capsules.copy(), self.solids.boxes.copy()
        boxes[:, 6] += bearing
        for points in (capsules[:, :3], capsules[:, 3:6], boxes[:, :3]):
            points[:, 2] -= points[:, :2] @ self.solids.slope
            points[:, :2] = start[:2] + points[:, :2] @ turn

        def is_clear(one: PrimitiveWorld) -> bool:
            return all(one.obstacle_distance(end) >= clearing for end in (start, goal))

        close = np.minimum(*(np.linalg.norm(capsules[:, :2] - end[:2], axis=1) for end in (start, goal))) < 15.0
        kept = [not is_close or is_clear(world_of(capsule)) for capsule, is_close in zip(capsules, close)]
        return world_of(capsules[kept], np.array([box for box in boxes if is_clear(world_of(np.empty(0), box))]))

    def trunk_table(self) -> np.ndarray:
        """Rows of x, y and radius, as in a CSV world, of the upright capsules: for rebuilding a forest elsewhere."""
        capsules = self.solids.capsules
        upright = (capsules[:, :2] == capsules[:, 3:5]).all(axis=1) & (capsules[:, 5] > capsules[:, 2])
        return capsules[upright][:, [0, 1, 6]]


def world_of(
    capsules: np.ndarray, boxes: np.ndarray | None = None, slope: tuple[float, float] = (0.0, 0.0)
) -> PrimitiveWorld:
    """Capsules are rows of two ends and a radius; boxes of centre, half sizes and yaw."""
    capsules = np.asarray(capsules, np.float64).reshape(-1, 7)
    overhang = float((np.abs(capsules[:, 3] - capsules[:, 0]) + capsules[:, 6]).max(initial=0.0))
    boxes = np.empty((0, 7)) if boxes is None else np.array(boxes, np.float64).reshape(-1, 7)
    in_order = capsules[np.argsort(capsules[:, 0])]
    return PrimitiveWorld(Solids(in_order, boxes, (float(slope[0]), float(slope[1])), overhang))


def trunks(x: np.ndarray, y: np.ndarray, radius: np.ndarray) -> np.ndarray:
    height = np.full(len(x), ENDLESS)
    return np.column_stack([x, y, -height, x, y, height, radius])


def spheres(centres: np.ndarray, radius: np.ndarray) -> np.ndarray:
    return np.column_stack([centres, centres, radius])
