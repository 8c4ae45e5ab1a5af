"""Latitude and longitude as metres, on the WGS 84 ellipsoid."""

from __future__ import annotations

from typing import Sequence

import numpy as np

EQUATORIAL_RADIUS = 6378137.0
ECCENTRICITY_SQUARED = 6.69437999014e-3


def east_north(degrees: np.ndarray, origin: Sequence[float]) -> np.ndarray:
    """Rows of latitude and longitude, on a plane that touches the Earth at `origin`.

    Each keeps its bearing and its straight-line distance, so a point on the far side of the Earth never looks near.
    """
    chords = _earth_centred(np.radians(degrees)) - _earth_centred(np.radians([origin]))
    latitude, longitude = np.radians(origin)
    east = [-np.sin(longitude), np.cos(longitude), 0.0]
    north = [-np.sin(latitude) * np.cos(longitude), -np.sin(latitude) * np.sin(longitude), np.cos(latitude)]
    bearings = np.arctan2(chords @ east, chords @ north)
    return np.linalg.norm(chords, axis=1)[:, None] * np.column_stack([np.sin(bearings), np.cos(bearings)])


def _earth_centred(radians: np.ndarray) -> np.ndarray:
    latitude, longitude = radians.T
    normal = EQUATORIAL_RADIUS / np.sqrt(1 - ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
    level = normal * np.cos(latitude)
    return np.column_stack(
        [level * np.cos(longitude), level * np.sin(longitude), normal * (1 - ECCENTRICITY_SQUARED) * np.sin(latitude)]
    )
