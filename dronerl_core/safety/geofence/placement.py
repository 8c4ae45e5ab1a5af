"""A fence of the map, as the guard and the planner need it: in the odometry frame, with room for the uncertainty."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.localization import Localization, largest_sigma
from dronerl_core.safety.messages import FenceShape, Zone

SIGMAS = 3.0  # of the position, added to the margin


def in_odometry(fence: FenceShape, localization: Localization, position: np.ndarray) -> FenceShape:
    """`position` is the aircraft's, in the odometry frame."""
    zones = []
    for zone in fence.zones:
        vertices = localization.to_odometry(zone.vertices, zone.frame, zone.datum)
        zones.append(
            Zone(zone.keep_out, vertices, zone.radius, SIGMAS * _sigma(zone, vertices, localization, position))
        )
    rise = float(localization.translation[2])
    return FenceShape(fence.floor - rise, fence.ceiling - rise, fence.margin, tuple(zones))


def _sigma(zone: Zone, vertices: np.ndarray, localization: Localization, position: np.ndarray) -> float:
    if len(zone.datum):
        return largest_sigma(localization.earth_covariance)
    if not localization.has_home:  # The fence has just been placed about the aircraft.
        return 0.0
    largest = largest_sigma(localization.covariance)
    (here_x, here_y, _), (first_x, first_y) = position.tolist(), vertices[0].tolist()
    x, y = here_x - first_x, here_y - first_y
    if zone.keep_out or len(vertices) > 1 or math.hypot(x, y) < SIGMAS * largest:
        return largest
    # From inside a wide circle only the error along its radius counts, to which a wrong compass adds nothing.
    bearing = math.atan2(y, x) + localization.yaw
    cos, sin, ((xx, xy), (_, yy)) = math.cos(bearing), math.sin(bearing), localization.covariance.tolist()
    return math.sqrt(max(cos * cos * xx + 2 * cos * sin * xy + sin * sin * yy, 0.0))
