"""A scan's or a mesh's surfaces, standing on the ground that was found under them."""

from __future__ import annotations

import functools
import math
from typing import Protocol

import numpy as np

from dronerl_sim.world.coordinates import Coordinates
from dronerl_sim.world.interface import NO_HIT, Nearest, Point, World, pixel_rays
from dronerl_sim.world.surveyed.search import ASIDES, search_path
from dronerl_sim.world.surveyed.terrain import Terrain, cast_at_ground, from_ground, height_at

REACH = 10.0  # m; a greater distance is given as this
SPACING = 0.04  # m between the points at which a segment is checked
HORIZON = 100.0  # m to which the camera sees the ground, whatever its range


class Surfaces(Protocol):
    def cast(self, origin: np.ndarray, directions: np.ndarray, far: float) -> np.ndarray:
        """How many times each direction reaches the first surface, as float32; NO_HIT if that is more than `far`."""

    def offsets(self, points: np.ndarray, reach: float, enough: float = 0.0) -> np.ndarray:
        """To each point from the nearest surface, or from any nearer than `enough`; `reach` long if none is nearer."""


class SurveyedWorld(World):
    """Keeps voxels or triangles, the terrain, and how its file's coordinates relate to the simulator's."""

    def __init__(
        self, surfaces: Surfaces, terrain: Terrain, box: np.ndarray, coordinates: Coordinates, summary: str
    ) -> None:
        """`box` is the least and greatest corners; `summary` tells the user how the file was read."""
        self.surfaces, self._terrain, self.box = surfaces, terrain, box
        self.coordinates, self.summary = coordinates, summary
        self._search = functools.lru_cache(maxsize=1000)(self._search_anew)  # Routes are checked, flown and drawn.

    def render_depth(
        self,
        position: np.ndarray,
        rotation: np.ndarray,
        intrinsics: np.ndarray,
        far: float,
        depth: np.ndarray,
        time: float = 0.0,
    ) -> None:
        directions = pixel_rays(*intrinsics.tolist(), *depth.shape).reshape(-1, 3) @ rotation.T
        ranges = self.surfaces.cast(position, directions, far)
        cast_at_ground(self._terrain, position, directions, max(far, HORIZON), ranges)
        depth[:] = ranges.reshape(depth.shape)

    def cast_rays(self, origin: np.ndarray, directions: np.ndarray, far: float, time: float = 0.0) -> np.ndarray:
        ranges = self.surfaces.cast(origin, directions, far)
        cast_at_ground(self._terrain, origin, directions, far, ranges)
        return np.where(ranges <= far, ranges, NO_HIT).astype(np.float64)

    def nearest_surface(self, point: Point, time: float = 0.0) -> Nearest:
        distances, outward = self.nearest_surfaces(np.array([point], np.float64), REACH)
        return Nearest(float(distances[0]), outward[0])

    def nearest_surfaces(self, points: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """The distance of each point, up to `reach`, and the direction in which it grows."""
        heights, normals = from_ground(self._terrain, points)
        offsets = self.surfaces.offsets(points, min(reach, max(heights.max(), 0.0) + SPACING))
        distances = np.sqrt((offsets**2).sum(axis=1))
        outward = np.where((distances < heights)[:, None], offsets / np.maximum(distances, 1e-9)[:, None], normals)
        return np.minimum(distances, heights), outward

    def within(self, points: np.ndarray, distance: float) -> np.ndarray:
        """Whether each point is that near to a surface, or under the ground."""
        near = from_ground(self._terrain, points)[0] < distance
        offsets = self.surfaces.offsets(points[~near], distance * 1.001, distance)
        near[~near] = np.einsum("ij,ij->i", offsets, offsets) < distance**2
        return near

    def clearance_along(self, start: np.ndarray, end: np.ndarray, time: float = 0.0) -> float:
        shares = np.linspace(0.0, 1.0, math.ceil(math.dist(start, end) / SPACING) + 1)[:, None]
        return float(self.nearest_surfaces(start + shares * (end - start), REACH)[0].min())

    def ground_height(self, x: float, y: float) -> float:
        return height_at(self._terrain, float(x), float(y))

    def bounds(self) -> np.ndarray:
        return self.box[:, :2]

    def shortest_path(self, start: np.ndarray, goal: np.ndarray, radius: float) -> np.ndarray | None:
        return self._search(tuple(start), tuple(goal), radius)

    def has_direct_way(self, start: np.ndarray, goal: np.ndarray, radius: float) -> bool:
        """Whether a path keeps within a few metres of the straight line."""
        return search_path(self, start, goal, radius, self._heights(radius), ASIDES[:1]) is not None

    def _heights(self, radius: float) -> tuple[float, float]:
        return self._terrain.heights.min(), self.box[1, 2] + radius + 0.5

    def _search_anew(self, start: tuple[float, ...], goal: tuple[float, ...], radius: float) -> np.ndarray | None:
        return search_path(self, np.array(start), np.array(goal), radius, self._heights(radius))
