"""GPX 1.0 and 1.1: a route, a track or waypoints. Its elevations are above sea level."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from dronerl_tools.missions.formats.containers import number, place, text_of
from dronerl_tools.missions.formats.shapes import Shapes
from dronerl_tools.missions.items import Axes, Datum, MissionPlan, Position, WaypointItem
from dronerl_tools.missions.options import Options


def read(root: Element, options: Options) -> MissionPlan:
    shapes = Shapes(root.findall("wpt"))
    for kind, path in (("rte", "rtept"), ("trk", "trkseg/trkpt")):
        shapes.lines += [(text_of(line, "name") or kind, line.findall(path)) for line in root.findall(kind)]
    points, skipped = shapes.route(options)
    if any(point.find("extensions") is not None for point in points):
        skipped += ("the points' extensions",)
    items = tuple(WaypointItem(count, _position(point, f"item {count}")) for count, point in enumerate(points, 1))
    return MissionPlan(Axes.GLOBE, items, skipped=skipped)


def _position(point: Element, label: str) -> Position:
    where, elevation = place(point.get("lat"), point.get("lon"), label), text_of(point, "ele")
    if not elevation:
        return Position(where, None, Datum.MISSING)
    return Position(where, number(elevation, f"{label}: ele"), Datum.SEA_LEVEL)
