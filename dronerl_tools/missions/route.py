"""An itinerary as points in the map: all that the onboard mission can fly."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass, field
from typing import Iterator, Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.localization import MAP, NO_DATUM
from dronerl_core.common.messages import Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.goals import MOST_WAYPOINTS
from dronerl_core.planning.terrain import HIGHEST_FOLLOWED, LOWEST_FOLLOWED
from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.messages import FenceShape, Zone
from dronerl_tools.missions import items, legs
from dronerl_tools.missions.bookmark import Bookmark
from dronerl_tools.missions.detours import Detours
from dronerl_tools.missions.frame import Anchor, Frame
from dronerl_tools.missions.items import Axes
from dronerl_tools.missions.itinerary import Itinerary
from dronerl_tools.missions.points import (
    ARC,
    CURVE,
    DETOUR,
    REJOINING,
    SWITCHBACK,
    TERRAIN,
    RoutePoint,
    points_of,
    refuse_too_many,
)

MAX_LENGTH = 200_000.0  # m
TERRAIN_STEP, TERRAIN_RADIUS = 7.0, 1.5  # m between the places at which the ground is measured, and about each


@dataclass(frozen=True)
class Route:
    start: np.ndarray
    points: tuple[RoutePoint, ...]
    zones: tuple[Zone, ...]  # the plan's own
    datum: np.ndarray = field(default_factory=NO_DATUM.copy)  # of a plan in latitude and longitude
    origin: Anchor | None = None  # that it was laid out from
    ground: float = 0.0  # the z of the take-off point

    @property
    def outward(self) -> Route:
        """Without a closing return, whose way is chosen in flight."""
        return dataclasses.replace(self, points=tuple(point for point in self.points if not point.home))

    @property
    def corners(self) -> np.ndarray:
        return np.array([self.start, *(point.position for point in self.points)])

    @property
    def legs(self) -> np.ndarray:
        return np.diff(self.corners, axis=0)

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.legs, axis=1).sum())

    def stretches(self) -> Iterator[Sequence[RoutePoint]]:
        """Each is one goal for the onboard mission."""
        return (self.points[first : first + MOST_WAYPOINTS] for first in range(0, len(self.points), MOST_WAYPOINTS))

    def waypoints(self, points: Sequence[RoutePoint]) -> list[Waypoint]:
        return [self._waypoint(point) for point in points]

    def _waypoint(self, point: RoutePoint) -> Waypoint:
        height, camera, faces = point.position[2] - self.ground, point.camera, math.isfinite(point.yaw)
        follows = point.above_terrain and LOWEST_FOLLOWED - 1e-6 <= height <= HIGHEST_FOLLOWED + 1e-6
        height = min(max(height, LOWEST_FOLLOWED), HIGHEST_FOLLOWED)
        return Waypoint(
            np.append(point.position[:2], height) if follows else point.position,
            point.speed,
            MAP,
            self.datum,
            has_yaw=faces,
            yaw=point.yaw if faces else 0.0,
            hold=point.hold,
            radius=0.0 if camera.picture else point.radius,
            above_terrain=bool(follows),
            picture=camera.picture,
            picture_spacing=camera.metres,
            picture_period=camera.seconds,
            home=point.home,
            land=point.land,
            may_miss=True,
        )


def assumed_anchor(itinerary: Itinerary, height: float | None) -> Anchor:
    """For a check with no aircraft: over the planned home, at the first item's height, with x east or forward."""
    if itinerary.plan.axes is not Axes.GLOBE:
        return Anchor(np.zeros(3), 0.0, math.pi / 2)
    positions = [move.position for move in itinerary.moves]
    latitude, longitude = itinerary.plan.home or next((each.place for each in positions if each.place), (0.0, 0.0))
    if height is None:
        height = next((each.altitude for each in positions if each.altitude is not None), 0.0)
    return Anchor(np.array([0.0, 0.0, height]), 0.0, math.pi / 2, latitude, longitude, height)


def route_of(
    itinerary: Itinerary, anchor: Anchor, fence: FenceShape, settings: Settings, bookmark: Bookmark | None = None
) -> Route:
    """With the points added that make its curves, lead round the fence, let a forward camera climb and follow terrain.

    A leg that cannot be mended is left as it is, for `check.refuse_unflyable` to name.
    """
    earlier = bookmark.origin.in_the_map_of(anchor) if bookmark else anchor
    frame = Frame(itinerary, anchor, earlier)
    radius, *other_zones = fence.zones
    datum = anchor.datum if frame.on_globe else NO_DATUM
    zones = tuple(
        Zone(zone.keep_out, frame.places(zone.vertices), zone.radius, frame=MAP, datum=datum)
        for zone in itinerary.plan.zones
    )
    points = points_of(itinerary.moves, frame, radius.vertices[0])
    if itinerary.joins_midway or bookmark:
        points = _joined(
            points, itinerary, earlier.position + bookmark.offset if bookmark and bookmark.offset else None
        )
    whole = Route(anchor.position, tuple(points), zones, datum, frame.origin, frame.zero_height)
    route = _checked(_with_curves(_checked(whole.outward)))
    # A route beyond the fence's radius will be refused, with advice that must allow for the added points.
    within = np.hypot(*(route.corners[:, :2] - radius.vertices[0]).T).max() <= radius.radius - fence.margin
    outline = Geofence(FenceShape(-math.inf, math.inf, fence.margin, (*[radius] * int(within), *other_zones, *zones)))
    route = _checked(_with_detours(route, Detours(outline)))
    if settings.guarded:
        route = _checked(_with_switchbacks(route, legs.Switchbacks(outline, settings.camera), anchor.yaw))
    route = _checked(_with_terrain_steps(route, settings))
    return dataclasses.replace(route, points=(*route.points, *(point for point in points if point.home)))


def _joined(points: list[RoutePoint], itinerary: Itinerary, stopped_at: np.ndarray | None) -> list[RoutePoint]:
    """The way to where the plan is joined is no leg of it, so no pictures are taken there."""
    steps = [move.step for move in itinerary.moves if not isinstance(move, items.TakeOff)]
    first = next((index for index, point in enumerate(points) if steps and point.step >= steps[0]), None)
    if first is None:
        return points
    point = points[first]
    joining = point if stopped_at is None else point.on_the_way([stopped_at], REJOINING)[0]
    joining = dataclasses.replace(
        joining, camera=joining.camera._replace(metres=0.0, seconds=0.0), curved=False, arc=0.0
    )
    return [*points[:first], joining, *points[first + (stopped_at is None) :]]


def _with_terrain_steps(route: Route, settings: Settings) -> Route:
    points = []
    for start, point in zip(route.corners, route.points):
        if point.above_terrain:
            if not settings.camera.depth:
                raise InputError(f"item {point.number} follows the terrain, which needs a camera that measures depth")
            steps = math.ceil(math.dist(start[:2], point.position[:2]) / TERRAIN_STEP)
            between = point.on_the_way(list(np.linspace(start, point.position, steps + 1)[1:-1]), TERRAIN)
            points += [dataclasses.replace(each, radius=TERRAIN_RADIUS) for each in between]
            refuse_too_many(len(points))
        points.append(point)
    return dataclasses.replace(route, points=tuple(points))


def _checked(route: Route) -> Route:
    refuse_too_many(len(route.points))
    if route.length > MAX_LENGTH:
        raise InputError(f"it is {route.length / 1000:.0f} km long, and the limit is {MAX_LENGTH / 1000:g} km")
    return route


def _with_curves(route: Route) -> Route:
    corners = np.pad(route.corners, ((1, 1), (0, 0)), mode="edge")
    points = []
    for index, point in enumerate(route.points):
        points += point.on_the_way(legs.curve(*corners[index : index + 4]) if point.curved else [], CURVE)
        turn = point.arc if index else 0.0  # An arc needs a planned start.
        points += [*point.on_the_way(legs.arc(corners[index + 1], point.position, turn), ARC), point]
        refuse_too_many(len(points))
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
        refuse_too_many(len(points))
    return dataclasses.replace(route, points=tuple(points[::-1]))
