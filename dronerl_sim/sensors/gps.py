"""The autopilot's GPS: in the open, under canopy, or not at all."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np
import pymap3d

from dronerl_sim.sensors.jumps import Jumps

ORIGIN = (38.8935, -78.1454, 300.0)  # latitude, longitude and altitude of the world's x = y = 0, at take-off level
GRID = 100.0  # m between the places at which degrees are worked out exactly
STEP_SIZE, STEP_TIME = 10.0, 5.0  # m, and s until it is undone


class Reception(NamedTuple):
    health: int  # as DJI grades it: 3 gives a position, and 4 a usable velocity too
    accuracy: float  # m, as reported, which need not be true
    sigma: float = 0.0  # m on each axis
    correlation_time: float = math.inf  # s
    step_rate: float = 0.0  # per s


RECEPTIONS = {
    "exact": Reception(5, 1.0),
    "open": Reception(5, 1.0, 0.7, 60.0),
    "canopy": Reception(3, 2.5, 3.0, 30.0, 1 / 60),
    "none": Reception(0, math.inf),
}


class SimulatedGps:
    """Takes true positions in time order, keeps a wandering error, and gives latitude, longitude and altitude."""

    def __init__(self, kind: str, random: np.random.Generator) -> None:
        self.kind, self.reception, self._random = kind, RECEPTIONS[kind], random
        self._steps = Jumps(STEP_SIZE, STEP_TIME, self.reception.step_rate, random)
        self._time, self._wander = 0.0, self.reception.sigma * random.standard_normal(3)

    def fix(self, position: np.ndarray, time: float) -> tuple[float, float, float]:
        """`position` is east, north and up from ORIGIN."""
        kept = math.exp((self._time - time) / self.reception.correlation_time)
        fresh = math.sqrt(1 - kept**2) * self.reception.sigma * self._random.standard_normal(3)
        self._time, self._wander = time, kept * self._wander + fresh
        east, north, up = (position + self._steps.added_to(self._wander, time)).tolist()
        near = GRID * round(east / GRID), GRID * round(north / GRID)
        there, per_east, per_north = _degrees_about(*near)
        latitude, longitude = (there + (east - near[0]) * per_east + (north - near[1]) * per_north).tolist()
        return latitude, longitude, ORIGIN[2] + up  # The simulated ground does not curve away.


@functools.lru_cache(maxsize=64)
def _degrees_about(east: float, north: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Latitude and longitude, and their change with a metre east and north: good to a millimetre, and far quicker."""
    there, to_east, to_north = (
        np.array(pymap3d.enu2geodetic(east + x, north + y, 0.0, *ORIGIN)[:2]) for x, y in ((0, 0), (1, 0), (0, 1))
    )
    return there, to_east - there, to_north - there
