"""Between a file's own coordinates and the simulator's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

# The rows are the simulator's axes. With y up, as in glTF, -z is north.
AXES = {"z": np.eye(3), "y": np.array([[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, 1.0, 0.0]])}


class Coordinates(NamedTuple):
    """The simulator works in metres, with z up, near its origin. A file may be in feet, y up, and 5,000 km away."""

    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)  # the simulator's, in the file's coordinates
    units: tuple[float, float, float] = (1.0, 1.0, 1.0)  # m in one unit of the file's x, y and z
    up: str = "z"
    crs: str = ""  # the projection that the file names, as WKT

    def from_file(self, points: ArrayLike) -> np.ndarray:
        return (np.asarray(points, np.float64) - self.origin) * self.units @ AXES[self.up].T

    def to_file(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points, np.float64) @ AXES[self.up] / self.units + self.origin
