"""What an operator should know about a mission before flying it."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import Geofence, zones_refusal
from dronerl_core.safety.messages import FenceShape
from dronerl_tools.missions.route import PlacedRoute

FREE_CLIMB = 1.0  # m; about what the space around the engagement point allows


def summary(route: PlacedRoute, speed_cap: float) -> list[str]:
    wanted = np.array([waypoint.speed for waypoint in route.waypoints])
    speeds = np.where(wanted > 0, np.minimum(wanted, speed_cap), speed_cap)
    minutes, seconds = divmod(round(float(np.sum(np.linalg.norm(route.legs, axis=1) / speeds))), 60)
    offsets = np.round(route.corners[1:] - route.start, 1) + 0.0  # no -0.0
    count = len(route.waypoints)
    lines = [
        f"{count} waypoint{'s' * (count != 1)}, {route.length:.0f} m, at least {minutes} min {seconds} s.",
        f"Up to {np.hypot(*offsets[:, :2].T).max():.0f} m from the start, and from "
        f"{offsets[:, 2].min():+.1f} to {offsets[:, 2].max():+.1f} m in height.",
    ]
    if route.zones:
        outside = sum(zone.keep_out for zone in route.zones)
        lines.append(f"Its fence adds {len(route.zones) - outside} zone(s) to stay in and {outside} to stay out of.")
    if wanted.max() > speed_cap:
        lines.append(f"It asks for up to {wanted.max():g} m/s, and is held to the launch's cap of {speed_cap:g} m/s.")
    return lines


def steep_legs(route: PlacedRoute, settings: Settings) -> list[str]:
    """The guard sends the airframe only where the camera has looked, and the camera looks ahead."""
    steepest = math.tan(math.radians(settings.camera.view_down / 2))
    return [
        f"The leg to {label} {'climbs' if z > 0 else 'descends'} {abs(z):.1f} m in {math.hypot(x, y):.1f} m, "
        "out of the camera's view: the guard may stop there."
        for label, (x, y, z) in zip(route.labels, route.legs)
        if abs(z) > FREE_CLIMB + steepest * math.hypot(x, y)
    ]


def refuse_outside(route: PlacedRoute, fence: FenceShape) -> None:
    """Against the mission's own zones, then the launch's fence."""
    start, *goals = route.corners.tolist()
    own = Geofence(FenceShape(-math.inf, math.inf, fence.margin, route.zones))
    refusal = zones_refusal(route.zones) or own.route_refusal(start, goals)
    if not refusal and own.clearance(start) < 0:
        refusal = "the start is outside it"
    if refusal:
        raise InputError(f"the mission does not keep to its own fence: {refusal}")
    refusal = Geofence(fence).route_refusal(start, goals)
    if refusal:
        offsets = route.corners - route.start
        needs = {
            "radius": np.hypot(*offsets[:, :2].T).max(),
            "floor": -offsets[:, 2].min(),
            "ceiling": offsets[:, 2].max(),
        }
        least = " ".join(
            f"fence.{name}:={math.ceil(clearance + 2 * fence.margin)}" for name, clearance in needs.items()
        )
        raise InputError(f"{refusal}. From this start it needs a launch with at least {least}")
