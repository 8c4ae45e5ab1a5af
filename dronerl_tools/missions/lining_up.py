"""A plan moved to where the simulator's GPS would put the same places of a world."""

from __future__ import annotations

import dataclasses
import math
from typing import Callable, NamedTuple, Sequence

import numpy as np

from dronerl_core.common.geodesy import degrees_at, east_north
from dronerl_sim.sensors.gps import ORIGIN
from dronerl_sim.world.coordinates import Coordinates
from dronerl_tools.missions import items
from dronerl_tools.missions.items import Axes, Item, MissionPlan, Move
from dronerl_tools.missions.points import MAX_REACH

Placer = Callable[[np.ndarray], np.ndarray]  # from rows of latitude and longitude to the world's x and y


class LinedUp(NamedTuple):
    plan: MissionPlan
    start: np.ndarray  # x and y in the simulator's frame
    how: str


def lined_up(plan: MissionPlan, coordinates: Coordinates, start: Sequence[float] | None) -> LinedUp:
    """`start` is x and y in the world file's own coordinates."""
    given = (
        coordinates.from_file([*start, 0.0] if coordinates.up == "z" else [start[0], 0.0, start[1]]) if start else None
    )
    start_at = np.zeros(2) if given is None else given[:2]
    places = [item.position.place for item in plan.items if isinstance(item, Move) and item.position.place]
    if plan.axes is not Axes.GLOBE or not (plan.home or places):
        return LinedUp(plan, start_at, "The mission is measured from the start, with the nose along the world's x.")
    home = plan.home or places[0]
    if coordinates.crs:
        placer, how = _projection(coordinates), "The plan is lined up with the scan by its georeference."
    elif math.hypot(*east_north(np.array([home]), ORIGIN)[0]) < MAX_REACH:
        placer, how = (lambda degrees: east_north(degrees, ORIGIN)), "The plan is drawn about the simulator's origin."
    else:
        placer = lambda degrees: east_north(degrees, home) + start_at  # noqa: E731
        how = "The world has no georeference, so the plan's home is put at the start, with north along y."

    def moved(place: Sequence[float]) -> tuple[float, float]:
        x, y = placer(np.array([place]))[0].tolist()
        return degrees_at(x, y, ORIGIN)

    at_home = placer(np.array([home, (home[0] + 1e-4, home[1])]))
    north = math.degrees(math.atan2(*(at_home[1] - at_home[0])))  # A projection's y is not quite north.
    zones = tuple(dataclasses.replace(zone, vertices=np.array([*map(moved, zone.vertices)])) for zone in plan.zones)
    turned = tuple(_moved(item, moved, north) for item in plan.items)
    return LinedUp(
        dataclasses.replace(plan, items=turned, zones=zones, home=moved(home) if plan.home else None),
        at_home[0] if given is None else start_at,
        how,
    )


def _projection(coordinates: Coordinates) -> Placer:
    import pyproj

    to_file = pyproj.Transformer.from_crs("EPSG:4326", pyproj.CRS(coordinates.crs).to_2d(), always_xy=True)

    def placer(degrees: np.ndarray) -> np.ndarray:
        x, y = to_file.transform(degrees[:, 1].tolist(), degrees[:, 0].tolist())
        return coordinates.from_file(np.column_stack([x, y, np.zeros(len(degrees))]))[:, :2]

    return placer


def _moved(item: Item, moved: Callable[[Sequence[float]], tuple[float, float]], north: float) -> Item:
    if isinstance(item, Move) and item.heading is not None:
        item = dataclasses.replace(item, heading=item.heading + north)
    if isinstance(item, (Move, items.PointOfInterest)) and item.position and item.position.place:
        return dataclasses.replace(item, position=dataclasses.replace(item.position, place=moved(item.position.place)))
    return item
