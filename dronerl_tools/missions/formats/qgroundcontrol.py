"""QGroundControl's .plan files."""

from __future__ import annotations

import math
from typing import Any, Iterator

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.safety.geofence.geofence import zones_refusal
from dronerl_core.safety.messages import Zone
from dronerl_tools.missions.formats import mavlink
from dronerl_tools.missions.formats.containers import member, number, place
from dronerl_tools.missions.items import Axes, ChangeSpeed, Item, MissionPlan, Unsupported

ARDUPILOT = 3  # MAV_AUTOPILOT
RESAVE = "open and save the plan in a current QGroundControl"


def read(plan: dict) -> MissionPlan:
    mission = member(plan, "mission", dict, "the plan")
    _check_version(plan, 1, "the plan")
    _check_version(mission, 2, "mission")
    speed = number(mission.get("hoverSpeed", 0.0), "hoverSpeed")
    entries = dict(enumerate(_entries(member(mission, "items", list, "mission")), 1))
    simple = {count: entry for count, entry in entries.items() if entry["type"] != "ComplexItem"}
    targets = {member(entry, "doJumpId", int, f"item {count}", count): count for count, entry in simple.items()}
    rows = [_row(count, entry, targets) for count, entry in simple.items()]
    items: list[Item] = [
        ChangeSpeed(0, speed),
        *mavlink.translate(rows, mission.get("firmwareType") == ARDUPILOT, speed),
        *(_unexpanded(count, entry) for count, entry in entries.items() if count not in simple),
    ]
    zones = tuple(_zones(member(plan, "geoFence", dict, "the plan", {})))
    if zones_refusal(zones):
        raise InputError(f"geoFence: {zones_refusal(zones)}")
    rally = member(member(plan, "rallyPoints", dict, "the plan", {}), "points", list, "rallyPoints", [])
    return MissionPlan(
        Axes.GLOBE,
        tuple(sorted(items, key=lambda item: item.number)),
        zones,
        *_home(mission),
        skipped=("rally points",) if rally else (),
    )


def _entries(written: list) -> Iterator[dict]:
    """As they would be uploaded: a survey or a corridor scan carries the simple items that it stands for."""
    for count, entry in enumerate(written, 1):
        label = f"entry {count} of mission.items"
        expands = member(entry, "type", str, label) == "ComplexItem" and "TransectStyleComplexItem" in entry
        parts = member(entry["TransectStyleComplexItem"], "Items", list, label, []) if expands else []
        for part in parts or [entry]:
            member(part, "type", str, label)
            yield part


def _unexpanded(count: int, entry: dict) -> Item:
    kind = member(entry, "complexItemType", str, f"item {count}")[:40]
    if kind in ("survey", "CorridorScan"):
        return Unsupported(count, f"this {kind} was saved without its waypoints; {RESAVE}")
    return Unsupported(count, f"a {kind!r} is not supported, since the file does not hold its waypoints")


def _row(count: int, entry: dict, targets: dict[float, int]) -> mavlink.Row:
    label = f"item {count}"
    written = member(entry, "params", list, label)
    if len(written) == 4:  # Plans from before 2018 keep the last three apart.
        written = written + member(entry, "coordinate", list, label)
    if len(written) != 7:
        raise InputError(f"{label}: params must hold 7 values, not {len(written)}")
    params = [math.nan if value is None else number(value, f"{label}: a parameter") for value in written]
    command = member(entry, "command", int, label)
    if command == mavlink.JUMP:
        params[0] = float(targets.get(params[0], math.nan))
    waits = not member(entry, "autoContinue", bool, label, True)
    return mavlink.Row(count, command, member(entry, "frame", int, label), params, waits)


def _home(mission: dict) -> tuple[tuple[float, float] | None, float | None]:
    written = member(mission, "plannedHomePosition", list, "mission", [])
    home = _coordinate(written, "plannedHomePosition") if written else None
    if home is None or home == (0, 0):
        return None, None
    # With no terrain data the planner leaves the elevation at 0.
    return home, number(written[2], "plannedHomePosition: the altitude") if written[2:] and written[2] else None


def _zones(fence: dict) -> Iterator[Zone]:
    if fence.get("polygon"):
        raise InputError(f"geoFence is in the old version 1 form; {RESAVE}")
    for count, shape in enumerate(member(fence, "polygons", list, "geoFence", []), 1):
        label = f"fence polygon {count}"
        vertices = [_coordinate(vertex, label) for vertex in member(shape, "polygon", list, label)]
        if len(vertices) < 3:
            raise InputError(f"{label}: a polygon needs 3 corners")
        _check_version(shape, 1, label)
        yield Zone(not member(shape, "inclusion", bool, label), np.array(vertices))
    for count, shape in enumerate(member(fence, "circles", list, "geoFence", []), 1):
        label = f"fence circle {count}"
        circle = member(shape, "circle", dict, label)
        if shape.get("homeCentered"):
            raise InputError(f"{label}: a circle centred on home is not supported; set fence.radius at launch")
        _check_version(shape, 1, label)
        radius = number(circle.get("radius"), f"{label}: the radius")
        centre = _coordinate(circle.get("center"), label)
        yield Zone(not member(shape, "inclusion", bool, label), np.array([centre]), radius)


def _check_version(part: dict, newest: int, label: str) -> None:
    version = member(part, "version", int, label, newest)
    if version > newest:
        raise InputError(f"{label} is version {version}, and the newest that dronerl reads is {newest}")


def _coordinate(pair: Any, label: str) -> tuple[float, float]:
    if not isinstance(pair, list) or len(pair) < 2:
        raise InputError(f"{label}: a latitude and a longitude are needed")
    return place(pair[0], pair[1], label)
