"""KML 2.2, as Google Earth, QGIS and ground stations save it: a path, a track or placemarks."""

from __future__ import annotations

import dataclasses
import re
from xml.etree.ElementTree import Element

from dronerl_core.common.errors import InputError
from dronerl_tools.missions.formats.containers import number, place, text_of
from dronerl_tools.missions.formats.shapes import Shapes
from dronerl_tools.missions.items import Axes, Datum, Item, Land, MissionPlan, Position, TakeOff, WaypointItem
from dronerl_tools.missions.options import Options

# KML cannot say "above the take-off point", so planners say "above the ground" for it.
DATUMS = {"absolute": Datum.SEA_LEVEL, "relativeToGround": Datum.HOME, "relativeToSeaFloor": Datum.HOME}
CLAMPED = ("", "clampToGround", "clampedToGround", "clampToSeaFloor")
LEVEL_GROUND = "Its heights above the ground are flown above the take-off point: the terrain is not followed."


def read(root: Element, options: Options) -> MissionPlan:
    shapes: Shapes[Position] = Shapes(areas=sum(1 for _ in root.iter("Polygon")))
    for count, placemark in enumerate(root.iter("Placemark"), 1):
        label = f"placemark {count}"
        if placemark.find(".//Placemark") is not None:
            raise InputError(f"{label} has another inside it")
        for geometry in placemark.iter():
            if geometry.tag == "Point":
                shapes.points += _positions(geometry, label)
            elif geometry.tag in ("LineString", "Track"):
                shapes.lines.append((text_of(placemark, "name") or label, _positions(geometry, label)))
    positions, skipped = shapes.route(options)
    for tag, what in (("NetworkLink", "links to other files"), ("ExtendedData", "the placemarks' extended data")):
        if root.find(f".//{tag}") is not None:
            skipped += (what,)
    items = tuple(WaypointItem(count, position) for count, position in enumerate(positions, 1))
    notes = (LEVEL_GROUND,) if options.altitude is None and any(p.datum is Datum.HOME for p in positions) else ()
    plan = MissionPlan(Axes.GLOBE, items, skipped=skipped, notes=notes)
    exported = text_of(root, "Document/name") == "QGroundControl Plan KML" and len(positions) > 2
    return _from_the_ground(plan, positions) if exported else plan


def coordinates(text: str, label: str) -> list[tuple[tuple[float, float], float | None]]:
    """Places and altitudes, from tuples of longitude, latitude and perhaps altitude."""
    found = []
    for written in ",".join(part.strip() for part in text.split(",")).split():
        parts = written.split(",")
        if len(parts) not in (2, 3):
            raise InputError(f"{label}: {written[:60]!r} is not longitude,latitude,altitude")
        altitude = number(parts[2], f"{label}: the altitude") if parts[2:] else None
        found.append((place(parts[1], parts[0], label), altitude))
    return found


def _positions(geometry: Element, label: str) -> list[Position]:
    mode = text_of(geometry, "altitudeMode")
    if mode not in (*DATUMS, *CLAMPED):
        raise InputError(f"{label}: {mode[:40]!r} is no altitudeMode")
    track = " ".join(re.sub(r"\s+", ",", (each.text or "").strip()) for each in geometry.findall("coord"))
    # With no mode KML ignores the altitudes, but GIS programs write theirs that way.
    datum = DATUMS.get(mode, Datum.MISSING if mode else Datum.UNSTATED)
    return [
        Position(where, None, Datum.MISSING)
        if altitude is None or datum is Datum.MISSING
        else Position(where, altitude, datum)
        for where, altitude in coordinates(track or text_of(geometry, "coordinates"), label)
    ]


def _from_the_ground(plan: MissionPlan, positions: list[Position]) -> MissionPlan:
    """QGroundControl draws a plan from its home on the ground, and down to the ground again if it lands."""
    home, first, last = positions[0], positions[1], positions[-1]
    items: list[Item] = [WaypointItem(count, position) for count, position in enumerate(positions[1:], 1)]
    if first.place == home.place:
        items[0] = TakeOff(1, dataclasses.replace(first, place=None))
    if last.altitude == home.altitude:
        items[-1] = Land(len(items), Position(last.place))
    return dataclasses.replace(plan, items=tuple(items), home=home.place, home_elevation=home.altitude)
