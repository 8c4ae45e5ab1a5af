"""From the map frame to the Earth."""

from __future__ import annotations

import numpy as np
import pymap3d
import pyproj


def geodetic(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Rows of longitude, latitude and altitude. The map's z is a height, which does not curve away with the Earth."""
    latitude, longitude, _ = pymap3d.enu2geodetic(points[:, 0], points[:, 1], 0.0, origin[0], origin[1], 0.0)
    return np.column_stack([longitude, latitude, points[:, 2] + origin[2]])


class Utm:
    """The zone that the origin lies in, on WGS 84."""

    def __init__(self, origin: np.ndarray) -> None:
        self._origin = np.nan_to_num(origin)  # With no altitude, z stays the height above take-off.
        zone = int((origin[1] + 180) // 6) % 60 + 1
        self.crs = pyproj.CRS.from_epsg((32600 if origin[0] >= 0 else 32700) + zone)
        self._transformer = pyproj.Transformer.from_crs("EPSG:4326", self.crs, always_xy=True)

    def projected(self, points: np.ndarray) -> np.ndarray:
        return np.column_stack(self._transformer.transform(*geodetic(points, self._origin).T.tolist()))
