"""An itinerary as points in the map: all that the onboard mission can fly."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Iterator, Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.geodesy import degrees_at, east_north
from dronerl_core.common.localization import MAP, NO_DATUM, Localization
from dronerl_core.common.messages import BodyState, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.goals import MOST_WAYPOINTS
from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.messages import FenceShape, Zone
from dronerl_tools.missions import items, legs
from dronerl_tools.missions.detours import Detours
from dronerl_tools.missions.items import Axes, Move
from dronerl_tools.missions.itinerary import Itinerary

MAX_REACH = 5000.0  # m from the aircraft: the largest fence
MAX_LENGTH = 200_000.0  # m
MAX_POINTS = 10_000  # with those that are added
NEAR_HOME = 50.0  # m within which the ground is taken to be as high as at the plan's home
DETOUR, SWITCHBACK, CURVE, CIRCLE, CLIMB, WAY_HOME = "detour", "switchback", "curve", "circle", "climb", "way home"


@dataclass(frozen=True)
class Anchor:
    """Where the aircraft is at one moment, in the map and on the Earth."""

    position: np.ndarray
    yaw: float
    heading: float  # clockwise from north
    latitude: float = math.nan
    longitude: float = math.nan
    height: float = math.nan  # above the take-off point
    datum: np.ndarray = field(default_factory=NO_DATUM.copy)  # where the map's origin was taken to be

    @classmethod
    def of(cls, body: BodyState, localization: Localization, height: float) -> Anchor:
        position, yaw = localization.to_map(body.position), body.yaw + localization.yaw
        if not localization.on_earth:
            return cls(position, yaw, math.pi / 2 - yaw, height=height)
        datum = localization.origin[:2]
        return cls(
            position, yaw, math.pi / 2 - yaw, *degrees_at(position[0], position[1], datum.tolist()), height, datum
        )


@dataclass(frozen=True)
class RoutePoint:
    position: np.ndarray
    number: int  # of the item that it is, or leads to
    speed: float
    hold: float = 0.0  # s
    added_for: str = ""  # empty for an item's own point
    curved: bool = False

    def on_the_way(self, positions: Sequence[np.ndarray], purpose: str) -> list[RoutePoint]:
        return [RoutePoint(position, self.number, self.speed, added_for=purpose) for position in positions]


@dataclass(frozen=True)
class Route:
    start: np.ndarray
    points: tuple[RoutePoint, ...]
    zones: tuple[Zone, ...]  # the plan's own
    datum: np.ndarray = field(default_factory=NO_DATUM.copy)  # of a plan in latitude and longitude

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.start, *(point.position for point in self.points)])

    @property
    def legs(self) -> np.ndarray:
        return np.diff(self.corners, axis=0)

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.legs, axis=1).sum())

    def stretches(self) -> Iterator[list[RoutePoint]]:
        """Each is one goal for the onboard mission, which stops only at a goal's end."""
        stretch: list[RoutePoint] = []
        for point in self.points:
            stretch.append(point)
            if point.hold or len(stretch) == MOST_WAYPOINTS or point is self.points[-1]:
                yield stretch
                stretch = []

    def waypoints(self, points: Sequence[RoutePoint]) -> list[Waypoint]:
        return [Waypoint(point.position, point.speed, MAP, self.datum) for point in points]


def assumed_anchor(itinerary: Itinerary, height: float | None) -> Anchor:
    """For a check with no aircraft: over the planned home, at the first item's height, with x east or forward."""
    if itinerary.plan.axes is not Axes.GLOBE:
        return Anchor(np.zeros(3), 0.0, math.pi / 2)
    positions = [move.position for move in itinerary.moves]
    latitude, longitude = itinerary.plan.home or next((each.place for each in positions if each.place), (0.0, 0.0))
    if height is None:
        height = next((each.altitude for each in positions if each.altitude is not None), 0.0)
    return Anchor(np.array([0.0, 0.0, height]), 0.0, math.pi / 2, latitude, longitude, height)


def route_of(itinerary: Itinerary, anchor: Anchor, fence: FenceShape, settings: Settings) -> Route:
    """With the points added that make its curves, lead round the fence and let a forward camera climb.

    A leg that cannot be mended is left as it is, for `check.refuse_unflyable` to name.
    """
    frame = _Frame(itinerary, anchor)
    radius, *other_zones = fence.zones
    datum = anchor.datum if frame.on_globe else NO_DATUM
    zones = tuple(
        Zone(zone.keep_out, frame.places(zone.vertices), zone.radius, frame=MAP, datum=datum)
        for zone in itinerary.plan.zones
    )
    route = _checked(Route(anchor.position, tuple(_points(itinerary.moves, frame, radius.vertices[0])), zones, datum))
    route = _checked(_with_curves(route))
    # A route beyond the fence's radius will be refused, with advice that must allow for the added points.
    within = np.hypot(*(route.corners[:, :2] - radius.vertices[0]).T).max() <= radius.radius - fence.margin
    outline = Geofence(FenceShape(-math.inf, math.inf, fence.margin, (*[radius] * int(within), *other_zones, *zones)))
    route = _checked(_with_detours(route, Detours(outline)))
    if not settings.guarded:
        return route
    return _checked(_with_switchbacks(route, legs.Switchbacks(outline, settings.camera), anchor.yaw))


class _Frame:
    """From a plan's axes to the map."""

    def __init__(self, itinerary: Itinerary, anchor: Anchor) -> None:
        axes, home = itinerary.plan.axes, itinerary.plan.home
        self.anchor, self.on_globe = anchor, axes is Axes.GLOBE
        # East lies a quarter turn clockwise of north, and north lies `heading` counter-clockwise of the nose.
        angle = anchor.yaw if axes is Axes.BODY else anchor.yaw + anchor.heading - math.pi / 2
        self._turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        self.zero_height = anchor.position[2] - (anchor.height if self.on_globe else 0.0)
        if self.on_globe and not math.isfinite(anchor.latitude + anchor.longitude):
            raise InputError("the autopilot has no GPS fix, which a mission in latitude and longitude needs")
        if not math.isfinite(self.zero_height):
            raise InputError(
                "the height above the take-off point is unknown, since dronerl was started in the air; "
                "give the aircraft's present height with --height"
            )
        away = math.dist(self.places(np.array([home]))[0], anchor.position[:2]) if home else 0.0
        if itinerary.needs_home and away > NEAR_HOME:
            raise InputError(
                f"the aircraft is {away:.0f} m from the plan's home, so it may have taken off higher or lower: "
                "give the take-off point's elevation with --home-elevation M"
            )

    def places(self, written: np.ndarray) -> np.ndarray:
        anchor = self.anchor
        metres = east_north(written, (anchor.latitude, anchor.longitude)) if self.on_globe else written
        return metres @ self._turn + anchor.position[:2]


def _points(moves: Sequence[Move], frame: _Frame, home: np.ndarray) -> list[RoutePoint]:
    start = here = frame.anchor.position
    places = frame.places(np.array([move.position.place or (0.0, 0.0) for move in moves]))
    points: list[RoutePoint] = []
    for move, place in zip(moves, places):
        altitude = move.position.altitude
        z = here[2] if altitude is None else frame.zero_height + altitude
        there = np.array([*(place if move.position.place else here[:2]), z])
        _refuse_far(move.number, math.dist(there, start) + abs(getattr(move, "radius", 0.0)), frame.on_globe)
        point = RoutePoint(there, move.number, move.speed)
        if isinstance(move, items.WaypointItem):
            points.append(dataclasses.replace(point, hold=move.hold, curved=move.curved))
        elif isinstance(move, items.Loiter) and _is_action(move, points):
            points[-1] = dataclasses.replace(points[-1], hold=points[-1].hold + move.seconds)
        elif isinstance(move, items.Loiter):  # An endless one is the last, where the aircraft hovers anyway.
            points.append(dataclasses.replace(point, hold=move.seconds if move.seconds < math.inf else 0.0))
        elif isinstance(move, items.Orbit):
            *round_it, end = legs.circle(there, move.radius, move.turns, here)
            points += [*point.on_the_way(round_it, CIRCLE), dataclasses.replace(point, position=end)]
        elif isinstance(move, items.TakeOff):
            above = np.array([*here[:2], max(z, here[2])])
            climb = dataclasses.replace(point, position=above, added_for=CLIMB if move.position.place else "")
            points += [climb, point] if move.position.place else [climb]
        elif isinstance(move, items.Return):
            _checked(Route(start, tuple(points), ()))
            height = points[0].position[2] if points else start[2]
            outward = [np.array([*home, height]), np.array([*start[:2], height]), *(each.position for each in points)]
            *back, end = legs.way_home(np.array(outward))
            points += [*point.on_the_way(back, WAY_HOME), dataclasses.replace(point, position=end)]
        else:
            points.append(point)
        here = points[-1].position
        _refuse_too_many(len(points))
    return points


def _is_action(hover: items.Loiter, points: Sequence[RoutePoint]) -> bool:
    """Whether a hover is one of the last waypoint's own actions, as DJI and Litchi write them."""
    in_place = hover.position.place is None and hover.position.altitude is None
    return in_place and bool(points) and points[-1].number == hover.number


def _refuse_far(number: int, reach: float, on_globe: bool) -> None:
    if not reach <= MAX_REACH:
        swapped = "are latitude and longitude swapped, or is this another site?"
        hint = swapped if on_globe else "if these are map coordinates, export them as latitude and longitude"
        raise InputError(
            f"item {number} is {reach / 1000:.4g} km away, and the limit is {MAX_REACH / 1000:g} km; {hint}"
        )


def _refuse_too_many(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"with its circles, curves, detours and climbs it has more than {MAX_POINTS:,} points")


def _checked(route: Route) -> Route:
    _refuse_too_many(len(route.points))
    if route.length > MAX_LENGTH:
        raise InputError(f"it is {route.length / 1000:.0f} km long, and the limit is {MAX_LENGTH / 1000:g} km")
    return route


def _with_curves(route: Route) -> Route:
    corners = np.pad(route.corners, ((1, 1), (0, 0)), mode="edge")
    points = []
    for index, point in enumerate(route.points):
        points += [*point.on_the_way(legs.curve(*corners[index : index + 4]) if point.curved else [], CURVE), point]
    return dataclasses.replace(route, points=tuple(points))


def _with_detours(route: Route, detours: Detours) -> Route:
    points = []
    for start, point, needed in zip(route.corners, route.points, detours.too_near(route.corners)):
        points += [*point.on_the_way(detours.between(start, point.position) if needed else [], DETOUR), point]
    return dataclasses.replace(route, points=tuple(points))


def _with_switchbacks(route: Route, switchbacks: legs.Switchbacks, yaw: float) -> Route:
    """A vertical leg has no direction of its own, so it takes that of the next leg that has one."""
    points: list[RoutePoint] = []
    for start, point, leg in reversed(list(zip(route.corners, route.points, route.legs))):
        if math.hypot(*leg[:2]) > 1.0:
            yaw = math.atan2(leg[1], leg[0])
        points += [point, *point.on_the_way(switchbacks.between(start, point.position, yaw)[::-1], SWITCHBACK)]
        _refuse_too_many(len(points))
    return dataclasses.replace(route, points=tuple(points[::-1]))
