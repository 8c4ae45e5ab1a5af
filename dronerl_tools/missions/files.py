"""A mission from whichever kind of file holds it."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.tables import read_table, read_text
from dronerl_tools.missions.plan import parse_plan
from dronerl_tools.missions.route import Axes, Route

COLUMNS: dict[tuple[str, ...], Axes] = {
    ("forward", "left", "up"): Axes.BODY,
    ("x", "y", "z"): Axes.BODY,
    ("east", "north", "up"): Axes.COMPASS,
    ("latitude", "longitude", "altitude"): Axes.GLOBE,
}
ALIASES = {
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
    "long": "longitude",
    "alt": "altitude",
    "height": "altitude",
}
_REMARK = re.compile(r"|#|no_?|n|id|index|wp|waypoint|point|name|label|notes?|comments?|remarks?|description|unnamed.*")


def read_mission(path: str | Path) -> Route:
    path = Path(path)
    if path.suffix.lower() in (".plan", ".json"):
        text = read_text(path)
        try:
            return parse_plan(text)
        except InputError as error:
            raise InputError(f"{path}, {error}") from None
    if path.suffix.lower() in (".waypoints", ".kml", ".kmz", ".gpx"):
        raise InputError(
            f"{path}: {path.suffix} files are not read; save it from QGroundControl as a .plan, or use CSV"
        )
    return _read_csv(path)


def _read_csv(path: Path) -> Route:
    layouts = [names + more for names in COLUMNS for more in ((), ("speed",))]
    table = read_table(path, layouts, ALIASES, may_be_empty=["speed"])
    # Another planner's columns, such as a hold time or an altitude mode, change what the rows mean.
    unread = [name for name in table.ignored if not _REMARK.fullmatch(name)]
    if unread:
        raise InputError(f"{path}: dronerl cannot honour the column {', '.join(unread)}; delete it, or name it note")
    speeds = np.nan_to_num(table.values[:, 3]) if "speed" in table.layout else np.zeros(len(table.values))
    try:
        return Route(COLUMNS[table.layout[:3]], table.values[:, :3], speeds, tuple(f"line {n}" for n in table.lines))
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
