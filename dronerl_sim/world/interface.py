"""What every world answers, whatever it is made of."""

from __future__ import annotations

import functools
import math
from abc import ABC, abstractmethod
from typing import NamedTuple, Sequence, Union

import numpy as np

from dronerl_core.common.messages import Intrinsics
from dronerl_sim.world.coordinates import Coordinates

NO_HIT = 1e4  # m; the range of a ray that meets nothing
Point = Union[Sequence[float], np.ndarray]


class Nearest(NamedTuple):
    distance: float  # m; negative inside a solid
    outward: np.ndarray  # the unit direction in which it grows


class World(ABC):
    """The true surroundings of a flight: takes rays and points, and gives ranges, distances and heights.

    Everything is in the simulator's frame: metres east, north and up, near the origin. `coordinates` converts to and
    from the world's file. `time` is seconds into the flight, and changes nothing in a still world.
    """

    coordinates = Coordinates()
    summary = ""  # how its file was read, for the user
    ceiling = math.inf  # m above the ground; finite where flights are scored within a height band

    @abstractmethod
    def render_depth(
        self,
        position: np.ndarray,
        rotation: np.ndarray,
        intrinsics: np.ndarray,
        far: float,
        depth: np.ndarray,
        time: float = 0.0,
    ) -> None:
        """Fills the float32 image `depth` as a forward-left-up camera sees it. `intrinsics` is fx, fy, cx, cy.

        A pixel that meets nothing is NO_HIT. What lies past `far` may be left out.
        """

    @abstractmethod
    def cast_rays(self, origin: np.ndarray, directions: np.ndarray, far: float, time: float = 0.0) -> np.ndarray:
        """The range along each of N x 3 unit directions, or NO_HIT if nothing lies within `far`."""

    @abstractmethod
    def nearest_surface(self, point: Point, time: float = 0.0) -> Nearest:
        """Of an obstacle or the ground."""

    @abstractmethod
    def clearance_along(self, start: np.ndarray, end: np.ndarray, time: float = 0.0) -> float:
        """The least distance from a segment to any surface."""

    @abstractmethod
    def ground_height(self, x: float, y: float) -> float: ...

    def ground_heights(self, places: np.ndarray) -> np.ndarray:
        """For rows of x and y."""
        return np.array([self.ground_height(x, y) for x, y in places.tolist()])

    @abstractmethod
    def bounds(self) -> np.ndarray:
        """The least x and y of the obstacles, and the greatest."""

    @abstractmethod
    def shortest_path(self, start: np.ndarray, goal: np.ndarray, radius: float) -> np.ndarray | None:
        """Points from start to goal, or None if a sphere of this radius cannot get through."""

    def near(self, point: Point, reach: float) -> World:
        """A world that gives the same answers within `reach` of a point, and may give them sooner."""
        return self


@functools.lru_cache(maxsize=8)
def pixel_rays(fx: float, fy: float, cx: float, cy: float, rows: int, columns: int) -> np.ndarray:
    """For intrinsics as they are packed for compiled code."""
    return Intrinsics(columns, rows, fx, fy, cx, cy).rays()
