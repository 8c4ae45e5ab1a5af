"""One waypoint a row, as spreadsheets, QGIS and Litchi save them. The header says what the numbers mean."""

from __future__ import annotations

import math
import re
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.tables import METRES, Sheet, parse_sheet
from dronerl_tools.missions.formats import litchi
from dronerl_tools.missions.items import MAX_WAYPOINTS, Axes, Datum, Item, MissionPlan, Position, WaypointItem
from dronerl_tools.missions.options import Options

GLOBE, XY = ("latitude", "longitude"), ("x", "y")
LAYOUTS: dict[tuple[str, ...], Axes] = {
    GLOBE: Axes.GLOBE,
    ("east", "north"): Axes.COMPASS,
    ("forward", "left"): Axes.BODY,
    XY: Axes.BODY,
}
ALTITUDES = {  # The first that has numbers in it is flown.
    "relative_altitude": Datum.HOME,
    "altitude": Datum.UNSTATED,
    "altitude_agl": Datum.TERRAIN,
    "up": Datum.UNSTATED,
    "z": Datum.UNSTATED,
    "altitude_amsl": Datum.SEA_LEVEL,
}
LENGTHS = {**METRES, "ft": 0.3048, "feet": 0.3048}
DEGREES = dict.fromkeys(("degrees", "deg", "°"), 1.0)
EXTRAS = {
    "speed": {"m/s": 1.0, "mps": 1.0, "ms": 1.0, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "mph": 0.44704},
    "hold": {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 0.001, "min": 60.0},
    "heading": DEGREES,
    "acceptance_radius": LENGTHS,
}
ALIASES = {
    alias: name
    for name, aliases in {
        "latitude": "lat ycoord",
        "longitude": "lon lng long xcoord",
        "altitude": "alt height",
        "relative_altitude": "relative_alt rel_alt alt_rel altitude_relative",
        "altitude_agl": "agl alt_agl height_agl",
        "altitude_amsl": "amsl msl asl alt_amsl alt_msl alt_asl altitude_msl altitude_asl ele elev elevation",
        "speed": "velocity",
        "hold": "hold_time holdtime wait wait_time delay hover hover_time dwell loiter loiter_time pause",
        "heading": "yaw",
        "acceptance_radius": "curvesize",
        "order": "seq sequence",
    }.items()
    for alias in aliases.split()
}
DEGREES_ACROSS = 0.3  # More than any mission spans in degrees, and less than any does in metres.

_REMARK = re.compile(r"|no|n|f?id|index|wp|(waypoint|point)(_name|_number)?|name|label|(note|comment|remark)s?|descr.*")
_CHANGES_THE_PATH = re.compile(r"^alt|alt$|altitude|height|frame|command|cmd|action|speed|hold|loiter|jump|repeat")


def read(text: str, options: Options) -> MissionPlan:
    layout, sheet = parse_sheet(text, list(LAYOUTS), ALIASES, [*ALTITUDES, *EXTRAS])
    refuse_too_many(len(sheet.rows))
    return from_sheet(
        layout, litchi.by_position(sheet), options, [f"the total on line {line}" for line in sheet.totals]
    )


def refuse_too_many(waypoints: int) -> None:
    if waypoints > MAX_WAYPOINTS:
        raise InputError(f"{waypoints:,} waypoints, and the limit is {MAX_WAYPOINTS:,}")


def from_sheet(layout: tuple[str, ...], sheet: Sheet, options: Options, skipped: Sequence[str]) -> MissionPlan:
    altitude = _altitude_column(sheet, options) if options.altitude is None else None
    units = {
        **dict.fromkeys(layout, DEGREES if layout == GLOBE else LENGTHS),
        **({altitude: LENGTHS} if altitude else {}),
        **{name: allowed for name, allowed in EXTRAS.items() if name in sheet.names},
    }
    values = sheet.numbers(units, may_be_empty=EXTRAS)
    _refuse_unnamed_total(sheet, values)
    _refuse_disorder(sheet)
    columns = dict(zip(units, values.T.tolist()))
    axes, places = _places(layout, values[:, :2], options)
    if axes is Axes.GLOBE:
        datum = ALTITUDES[altitude] if altitude else Datum.MISSING
    elif altitude and ALTITUDES[altitude] is Datum.UNSTATED:
        datum = Datum.AIRCRAFT
    else:
        up = "z" if layout == XY else "up"
        raise InputError(
            f"{' and '.join(layout)} are from the aircraft, so it needs a column {up}, and no other altitude"
        )

    def cell(name: str | None, row: int) -> float | None:
        return columns[name][row] if name in columns and not math.isnan(columns[name][row]) else None

    waypoints = [
        WaypointItem(
            row + 1,
            Position(place, cell(altitude, row), datum),
            cell("speed", row) or 0.0,
            cell("heading", row),
            hold=cell("hold", row) or 0.0,
            acceptance_radius=cell("acceptance_radius", row) or 0.0,
        )
        for row, place in enumerate(places)
    ]
    items: Sequence[Item] = waypoints
    used = {*units, "order"}
    if axes is Axes.GLOBE and litchi.recognises(sheet):
        items = list(litchi.items(sheet, waypoints, LENGTHS))
        used.update(filter(litchi.COLUMNS.fullmatch, sheet.names))
    return MissionPlan(axes, tuple(items), skipped=(*skipped, *_unused_columns(sheet, used)))


def _altitude_column(sheet: Sheet, options: Options) -> str | None:
    """GIS programs fill a column that has no data with zeros or NaN."""
    present = [name for name in ALTITUDES if name in sheet.names and set(sheet.text(name)) - {"", "nan"}]
    filled = [name for name in present if any(re.search("[1-9]", cell) for cell in sheet.text(name))]
    if options.home_elevation is not None and "altitude_amsl" in filled:
        return "altitude_amsl"
    rivals = [name for name in filled if ALTITUDES[name] is Datum.UNSTATED]
    if (
        len(rivals) > 1
        and rivals[0] == filled[0]
        and np.ptp(sheet.numbers(dict.fromkeys(rivals, LENGTHS)), axis=1).any()
    ):
        raise InputError(f"{' and '.join(rivals)} give different altitudes: delete the one that is not to be flown")
    return next(iter(filled or present), None)


def _places(layout: tuple[str, ...], values: np.ndarray, options: Options) -> tuple[Axes, list[tuple[float, float]]]:
    if layout != GLOBE and options.xy is None and _may_be_degrees(values):
        first, second = layout
        raise InputError(
            f"{first} {values[0, 0]:.8g} and {second} {values[0, 1]:.8g} look like longitude and latitude, "
            "but those columns mean metres: say which with --xy degrees or --xy metres"
        )
    if layout != GLOBE and options.xy == "degrees":
        return Axes.GLOBE, [(latitude, longitude) for longitude, latitude in values.tolist()]
    return LAYOUTS[layout], [(first, second) for first, second in values.tolist()]


def _may_be_degrees(values: np.ndarray) -> bool:
    span = float(np.ptp(values, axis=0).max())
    finer_than_millimetres = not np.allclose(values, values.round(3), rtol=0, atol=1e-9)
    return bool(np.abs(values).max() <= 180 and span < DEGREES_ACROSS and (span > 0 or finer_than_millimetres))


def _refuse_unnamed_total(sheet: Sheet, values: np.ndarray) -> None:
    """One that calls itself a total has been left out already."""
    *above, last = np.nan_to_num(values)
    named = any(cell and _REMARK.fullmatch(name) for name, cell in zip(sheet.names, sheet.rows[-1]))
    if len(above) > 2 and not named and np.count_nonzero(last) > 1 and np.allclose(np.sum(above, axis=0), last):
        raise InputError(
            f"{sheet.noun} {sheet.lines[-1]} is the sum of the rows above: "
            "delete it if it is a total, or if it is a waypoint, name it in a column called name"
        )


def _refuse_disorder(sheet: Sheet) -> None:
    if "order" in sheet.names:
        backwards = np.flatnonzero(np.diff(sheet.numbers({"order": {}})[:, 0]) < 0)
        if backwards.size:
            where = f"{sheet.noun} {sheet.lines[backwards[0] + 1]}"
            raise InputError(f"{where}: the rows are not in the order that they give; sort them, or delete that column")


def _unused_columns(sheet: Sheet, used: set[str]) -> list[str]:
    filled = [name for column, name in enumerate(sheet.names) if any(row[column] for row in sheet.rows)]
    unused = [name for name in filled if name not in used and not _REMARK.fullmatch(name)]
    for name in unused:
        if name not in ALTITUDES and _CHANGES_THE_PATH.search(name):
            raise InputError(f"dronerl cannot honour the column {name!r}; delete it, or name it note")
    return [f"the column(s) {', '.join(map(repr, unused))}"] if unused else []
