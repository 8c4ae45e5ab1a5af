"""The columns that Litchi's Mission Hub adds to a table. Its file holds no cruising speed and no finish action."""

from __future__ import annotations

import dataclasses
import re
from typing import Iterator, Mapping, Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.tables import Sheet
from dronerl_tools.missions import items as kinds
from dronerl_tools.missions.items import Datum, Item, Position, WaypointItem

COLUMNS = re.compile(
    r"rotationdir|gimbal(mode|pitchangle)|action(type|param)\d+|altitudemode"
    r"|poi_(latitude|longitude|altitude|altitudemode)|photo_(time|dist)interval"
)
DATUMS = {0: Datum.HOME, 1: Datum.TERRAIN}
NO_ACTION, STAY, PHOTO, ROTATE = -1, 0, 1, 4
ANCILLARY = {2: "camera settings and video", 3: "camera settings and video", 5: "gimbal commands"}


def recognises(sheet: Sheet) -> bool:
    return bool({"rotationdir", "gimbalmode", "actiontype1"} & set(sheet.names))


def by_position(sheet: Sheet) -> Sheet:
    """Litchi takes the actions' columns in pairs as they come, so a slip in their headings goes unnoticed there."""
    columns = [column for column, name in enumerate(sheet.names) if re.fullmatch(r"action(type|param)\d+", name)]
    names = list(sheet.names)
    if len({names[column] for column in columns}) < len(columns) == 30 and columns[-1] - columns[0] == 29:
        names[columns[0] : columns[-1] + 1] = [f"action{part}{n}" for n in range(1, 16) for part in ("type", "param")]
    return dataclasses.replace(sheet, names=names)


def items(sheet: Sheet, waypoints: Sequence[WaypointItem], lengths: Mapping[str, float]) -> Iterator[Item]:
    units = {
        name: lengths if name in ("poi_altitude", "photo_distinterval") else {"deg": 1.0, "s": 1.0}
        for name in filter(COLUMNS.fullmatch, sheet.names)
    }
    for waypoint, values in zip(waypoints, np.nan_to_num(sheet.numbers(units, may_be_empty=units)).tolist()):
        row, number = dict(zip(units, values)), waypoint.number
        mode = row.get("altitudemode", 0)
        if mode not in DATUMS:
            raise InputError(f"item {number}: altitudemode must be 0 or 1, not {mode:g}")
        position = waypoint.position
        if position.datum is Datum.UNSTATED:
            position = dataclasses.replace(position, datum=DATUMS[mode])
        place = row.get("poi_latitude", 0.0), row.get("poi_longitude", 0.0)
        yield kinds.PointOfInterest(number, Position(place) if any(place) else None)
        yield dataclasses.replace(waypoint, position=position, speed=0.0)
        yield kinds.ChangeSpeed(number, waypoint.speed)  # It is that of the leg that leaves the waypoint.
        yield from _actions(number, row)
        if row.get("gimbalmode"):
            yield kinds.Ancillary(number, "gimbal commands")
        # An interval is for the leg that leaves the waypoint, and -1 is none.
        metres, seconds = (max(row.get(f"photo_{kind}interval", 0.0), 0.0) for kind in ("dist", "time"))
        yield kinds.CameraTrigger(number, metres, seconds)


def _actions(number: int, row: Mapping[str, float]) -> Iterator[Item]:
    for name, action in row.items():
        if not name.startswith("actiontype") or action == NO_ACTION:
            continue
        if action == STAY:
            milliseconds = row.get(name.replace("type", "param"), 0.0)
            if milliseconds:
                yield kinds.Loiter(number, seconds=milliseconds / 1000)
        elif action == PHOTO:
            yield kinds.CameraTrigger(number)
        elif action == ROTATE:
            yield kinds.Loiter(number, heading=row.get(name.replace("type", "param"), 0.0), seconds=0.0)
        elif action in ANCILLARY:
            yield kinds.Ancillary(number, ANCILLARY[int(action)])
        else:
            yield kinds.Unsupported(number, f"Litchi's action {action:g} is not known")
