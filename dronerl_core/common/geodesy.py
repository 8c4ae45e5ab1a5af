"""Latitude and longitude as metres, on the WGS 84 ellipsoid."""

from __future__ import annotations

from typing import Sequence

import numpy as np
import pymap3d


def east_north(degrees: np.ndarray, origin: Sequence[float]) -> np.ndarray:
    """Rows of latitude and longitude, on a plane that touches the Earth at `origin`.

    Each keeps its bearing and its straight-line distance, so a point on the far side of the Earth never looks near.
    """
    east, north, up = pymap3d.geodetic2enu(degrees[:, 0], degrees[:, 1], 0.0, origin[0], origin[1], 0.0)
    bearings = np.arctan2(east, north)
    return np.sqrt(east**2 + north**2 + up**2)[:, None] * np.column_stack([np.sin(bearings), np.cos(bearings)])


def degrees_at(east: float, north: float, origin: Sequence[float]) -> tuple[float, float]:
    """The latitude and longitude so many metres from `origin`."""
    latitude, longitude, _ = pymap3d.enu2geodetic(east, north, 0.0, origin[0], origin[1], 0.0)
    return float(latitude), float(longitude)
