"""MAVLink's plain-text missions, as Mission Planner and MAVProxy save them (.waypoints, .txt)."""

from __future__ import annotations

import math
import re

from dronerl_core.common.errors import InputError
from dronerl_tools.missions.formats import mavlink
from dronerl_tools.missions.formats.containers import number, place
from dronerl_tools.missions.items import Axes, Datum, MissionPlan
from dronerl_tools.missions.options import Options

HEADER = re.compile(r"\s*QGC[ \t]+WPL[ \t]+(\d+)")
FIELDS = ("the index", "current", "the frame", "the command", *(f"param{n}" for n in range(1, 8)), "autocontinue")
ARDUPILOT, OLD_QGROUNDCONTROL = "110", "120"  # Only the first has a row for home.


def read(text: str, options: Options) -> MissionPlan:
    header = HEADER.match(text)
    if not header or header[1] not in (ARDUPILOT, OLD_QGROUNDCONTROL):
        raise InputError(f"line 1: it must begin with QGC WPL {ARDUPILOT}, not {text.strip()[:20]!r}")
    ardupilot = header[1] == ARDUPILOT
    lines = [(line, row.partition("#")[0].strip()) for line, row in enumerate(text.split("\n"), 1)]
    rows = [_row(line, row) for line, row in lines if row.strip(",") and not HEADER.match(row)]
    rows = _numbered(rows)
    home = elevation = None
    if ardupilot and rows and _is_home(rows[0], options):
        first = rows.pop(0)
        latitude, longitude, altitude = first.params[4:]
        if latitude or longitude:
            home = place(latitude, longitude, "home")
            elevation = altitude if mavlink.DATUMS.get(first.frame) is Datum.SEA_LEVEL and abs(altitude) > 0 else None
    if rows and all(row.command in mavlink.FENCE_POINTS for row in rows):
        raise InputError("this is a fence, with no waypoints")
    return MissionPlan(Axes.GLOBE, tuple(mavlink.translate(rows, ardupilot)), (), home, elevation)


def _row(line: int, text: str) -> mavlink.Row:
    cells = text.replace(",", ".").split() if "\t" in text else re.split(r"\s*,\s*|\s+", text)
    if len(cells) != len(FIELDS):
        raise InputError(f"line {line}: a row has {len(FIELDS)} values, not {len(cells)}")
    values = [
        math.nan if cell.lower() == "nan" else number(cell, f"line {line}: {name}") for name, cell in zip(FIELDS, cells)
    ]
    index, _, frame, command, *params, autocontinue = values
    if not all(value.is_integer() for value in (index, frame, command)):
        raise InputError(f"line {line}: the index, the frame and the command must be whole numbers")
    return mavlink.Row(int(index), int(command), int(frame), params, waits=not autocontinue)


def _numbered(rows: list[mavlink.Row]) -> list[mavlink.Row]:
    """Ground stations number the rows afresh when they load them, which would move a jump's target."""
    jumps = any(row.command == mavlink.JUMP for row in rows)
    for before, row in zip(rows, rows[1:]):
        if row.number < before.number or (jumps and row.number != before.number + 1):
            raise InputError(f"item {row.number} follows item {before.number}; number the rows in order")
    if len({row.number for row in rows}) == len(rows):
        return rows
    return [row._replace(number=number) for number, row in enumerate(rows, rows[0].number)]


def _is_home(row: mavlink.Row, options: Options) -> bool:
    if row.number != 0 or row.command not in (0, mavlink.WAYPOINT):
        return False
    if mavlink.DATUMS.get(row.frame) is not Datum.HOME or not row.params[6] > 0:
        return True
    if options.first is None:
        raise InputError(
            f"item 0 is where ArduPilot keeps home, but this one is {row.params[6]:g} m above home, like a waypoint: "
            "fly it with --from 0, or leave it out with --from 1"
        )
    return options.first > 0
