"""An itinerary's moves as points in the map, each with what is to be done there."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_tools.missions import items, legs
from dronerl_tools.missions.frame import Frame
from dronerl_tools.missions.items import Camera, Datum, Move

MAX_REACH = 5000.0  # m from the aircraft: the largest fence
MAX_POINTS = 10_000  # with those that are added
NEAREST_LOOKED_AT = 1.0  # m; a point of interest that is nearer lies in no direction
DETOUR, SWITCHBACK, CURVE, CIRCLE, ARC, CLIMB = "detour", "switchback", "curve", "circle", "arc", "climb"
TERRAIN, ACTION, REJOINING = "terrain", "action", "way back to the route"


@dataclass(frozen=True)
class RoutePoint:
    position: np.ndarray  # for one above the terrain, as if that were level with the take-off point
    number: int  # of the item that it is, or leads to
    step: int  # and of that move
    speed: float
    camera: Camera = Camera()
    above_terrain: bool = False
    added_for: str = ""  # empty for an item's own point
    yaw: float = math.nan
    hold: float = 0.0  # s
    radius: float = 0.0
    curved: bool = False
    arc: float = 0.0  # degrees
    home: bool = False  # by the way home, which is known only in flight
    land: bool = False

    def on_the_way(self, positions: Sequence[np.ndarray], purpose: str) -> list[RoutePoint]:
        same = self.number, self.step, self.speed, self.camera._replace(picture=False), self.above_terrain
        return [RoutePoint(position, *same, added_for=purpose) for position in positions]


def points_of(moves: Sequence[Move], frame: Frame, home: np.ndarray) -> list[RoutePoint]:
    start = here = frame.anchor.position
    places = frame.places(np.array([move.position.place or (0.0, 0.0) for move in moves]))
    looked_at = frame.places(np.array([move.camera.look_at or (0.0, 0.0) for move in moves]))
    points: list[RoutePoint] = []
    above_terrain = False
    for move, place, target in zip(moves, places, looked_at):
        altitude = move.position.altitude
        z = here[2] if altitude is None else frame.zero_height + altitude
        above_terrain = above_terrain if altitude is None else move.position.datum is Datum.TERRAIN
        there = np.array([*(place if move.position.place else here[:2]), z])
        _refuse_far(move.number, math.dist(there, start) + abs(getattr(move, "radius", 0.0)), frame.on_globe)
        yaw = _yaw(move, there, target, frame)
        point = RoutePoint(there, move.number, move.step, move.speed, move.camera, above_terrain, yaw=yaw)
        if isinstance(move, items.WaypointItem):
            point = dataclasses.replace(point, hold=move.hold, radius=move.acceptance_radius, curved=move.curved)
            points.append(dataclasses.replace(point, arc=move.arc))
        elif isinstance(move, items.Loiter):  # An endless one is the last, where the aircraft hovers anyway.
            point = dataclasses.replace(point, hold=move.seconds if move.seconds < math.inf else 0.0)
            points[-1:] = _with_action(points[-1], point) if _is_action(move, points) else [*points[-1:], point]
        elif isinstance(move, items.Orbit):
            entry, *round_it, end = legs.circle(there, move.radius, move.turns, here)
            last = dataclasses.replace(point, position=end, yaw=_yaw(move, end, target, frame))
            points += [*point.on_the_way([entry, *round_it], CIRCLE), last]
        elif isinstance(move, items.TakeOff):
            above = np.array([*here[:2], max(z, here[2])])
            climb = dataclasses.replace(point, position=above)
            points += [*point.on_the_way([above], CLIMB), point] if move.position.place else [climb]
        elif isinstance(move, items.Return):
            points.append(RoutePoint(np.append(home, start[2]), move.number, move.step, 0.0, home=True, land=True))
        else:
            points.append(dataclasses.replace(point, land=True))
        here = points[-1].position
        refuse_too_many(len(points))
    return points


def refuse_too_many(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"with its circles, curves, detours and climbs it has more than {MAX_POINTS:,} points")


def _yaw(move: Move, there: np.ndarray, target: np.ndarray, frame: Frame) -> float:
    """A point of interest goes before a waypoint's heading, as in the autopilots, but not before a turn on the spot."""
    on_the_spot = move.position == items.Position()
    if move.camera.look_at and not on_the_spot and math.dist(target, there[:2]) > NEAREST_LOOKED_AT:
        return math.atan2(target[1] - there[1], target[0] - there[0])
    return math.nan if move.heading is None else frame.yaw_of(move.heading)


def _is_action(hover: items.Loiter, points: Sequence[RoutePoint]) -> bool:
    """Whether a hover, turn or picture is one of the last waypoint's own."""
    return hover.position == items.Position() and bool(points) and points[-1].number == hover.number


def _with_action(point: RoutePoint, action: RoutePoint) -> list[RoutePoint]:
    """At one point the aircraft turns, holds and takes a picture, in that order. Any other needs a second point."""
    turns = math.isfinite(action.yaw)
    if point.camera.picture or (turns and point.hold):
        return [point, dataclasses.replace(action, added_for=ACTION)]
    camera = point.camera._replace(picture=action.camera.picture)
    return [
        dataclasses.replace(point, yaw=action.yaw if turns else point.yaw, hold=point.hold + action.hold, camera=camera)
    ]


def _refuse_far(number: int, reach: float, on_globe: bool) -> None:
    if not reach <= MAX_REACH:
        swapped = "are latitude and longitude swapped, or is this another site?"
        hint = swapped if on_globe else "if these are map coordinates, export them as latitude and longitude"
        raise InputError(
            f"item {number} is {reach / 1000:.4g} km away, and the limit is {MAX_REACH / 1000:g} km; {hint}"
        )
