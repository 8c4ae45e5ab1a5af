"""A mission as its file gives it, and where that lies in the odometry frame."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Waypoint
from dronerl_core.safety.messages import Zone
from dronerl_tools.missions.geodesy import east_north

MAX_WAYPOINTS = 2000
MAX_REACH = 5000.0  # m from the aircraft: the largest fence


class Axes(enum.Enum):
    BODY = "metres forward, left and up from the aircraft"
    COMPASS = "metres east, north and up from the aircraft"
    GLOBE = "latitude, longitude and metres above the take-off point"


@dataclass(frozen=True)
class Anchor:
    """One moment, as odometry and the autopilot each saw it."""

    position: np.ndarray
    yaw: float
    heading: float  # clockwise from north
    latitude: float = math.nan
    longitude: float = math.nan
    height: float = math.nan  # above the take-off point


@dataclass(frozen=True)
class Route:
    axes: Axes
    points: np.ndarray  # (waypoints, 3); on the globe, a NaN latitude is straight above the aircraft
    speeds: np.ndarray  # on the leg that ends at each; 0 is the launch's cap
    labels: tuple[str, ...]  # how the file's author would find each waypoint: "line 4", "item 2"
    zones: tuple[Zone, ...] = ()  # with latitudes and longitudes for vertices
    home: tuple[float, float] | None = None  # where the plan expects to take off

    def __post_init__(self) -> None:
        if not 0 < len(self.points) <= MAX_WAYPOINTS:
            raise InputError(f"a mission needs 1 to {MAX_WAYPOINTS} waypoints, not {len(self.points)}")
        for label, point, speed in zip(self.labels, self.points, self.speeds):
            if speed < 0:
                raise InputError(f"{label}: the speed is negative")
            if self.axes is Axes.GLOBE and (abs(point[0]) > 90 or abs(point[1]) > 180):
                raise InputError(f"{label}: {point[0]:g}, {point[1]:g} is no latitude and longitude in degrees")


@dataclass(frozen=True)
class PlacedRoute:
    """In the odometry frame."""

    start: np.ndarray
    waypoints: tuple[Waypoint, ...]
    labels: tuple[str, ...]
    zones: tuple[Zone, ...]

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.start, *(waypoint.position for waypoint in self.waypoints)])

    @property
    def legs(self) -> np.ndarray:
        return np.diff(self.corners, axis=0)

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.legs, axis=1).sum())


def place(route: Route, anchor: Anchor) -> PlacedRoute:
    # East lies a quarter turn clockwise of north, and north lies `heading` counter-clockwise of the nose.
    angle = anchor.yaw if route.axes is Axes.BODY else anchor.yaw + anchor.heading - math.pi / 2
    turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    offsets, zones = route.points.copy(), []
    if route.axes is Axes.GLOBE:
        if not math.isfinite(anchor.latitude + anchor.longitude):
            raise InputError("the autopilot has no GPS fix, which a mission in latitude and longitude needs")
        if not math.isfinite(anchor.height):
            raise InputError(
                "the height above the take-off point is unknown, since dronerl was started in the air; "
                "give the aircraft's present height with --height"
            )
        origin = (anchor.latitude, anchor.longitude)
        offsets[:, :2] = east_north(np.where(np.isnan(route.points[:, :2]), origin, route.points[:, :2]), origin)
        offsets[:, 2] -= anchor.height
        zones = [
            Zone(z.keep_out, east_north(z.vertices, origin) @ turn + anchor.position[:2], z.radius) for z in route.zones
        ]
    for label, reach in zip(route.labels, np.linalg.norm(offsets, axis=1)):
        if reach > MAX_REACH:
            hint = "; are latitude and longitude swapped, or is this another site?" if route.axes is Axes.GLOBE else ""
            raise InputError(f"{label} is {reach / 1000:.1f} km away, and the limit is {MAX_REACH / 1000:g} km{hint}")
    offsets[:, :2] = offsets[:, :2] @ turn
    waypoints = tuple(Waypoint(anchor.position + offset, float(speed)) for offset, speed in zip(offsets, route.speeds))
    return PlacedRoute(anchor.position, waypoints, route.labels, tuple(zones))


def assumed_anchor(route: Route, height: float | None) -> Anchor:
    """For a check with no aircraft: over the planned home, at the first waypoint's height, with x east or forward."""
    if route.axes is not Axes.GLOBE:
        return Anchor(np.zeros(3), 0.0, math.pi / 2)
    located = route.points[~np.isnan(route.points[:, 0])]
    latitude, longitude = route.home or (located[0, :2] if len(located) else (0.0, 0.0))
    height = route.points[0, 2] if height is None else height
    return Anchor(np.array([0.0, 0.0, height]), 0.0, math.pi / 2, latitude, longitude, height)
