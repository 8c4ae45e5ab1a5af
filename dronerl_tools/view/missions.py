"""A mission file from a page: placed, checked and drawn before anything is flown."""

from __future__ import annotations

import dataclasses
import math
import re
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Mapping, NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.localization import Localization
from dronerl_core.common.messages import Phase
from dronerl_core.common.records import MissionStatus
from dronerl_tools.missions import check
from dronerl_tools.missions.formats import read_mission
from dronerl_tools.missions.itinerary import itinerary_of
from dronerl_tools.missions.options import Options
from dronerl_tools.missions.placing import Site
from dronerl_tools.missions.route import Route, route_of
from dronerl_tools.missions.runner import MissionRun
from dronerl_tools.view.encoding import encoded
from dronerl_tools.view.scene import MOST_AHEAD, zone_outline

MOST_DRAWN, MOST_LINES = 2000, 40  # so that a preview crosses a radio link in a fraction of a second
FARTHEST_MOVE = 2.0  # m from where a mission was placed
NUMBERS = {"first": int, "route": int, "repeats": int, "altitude": float, "home_elevation": float, "height": float}


class Preview(NamedTuple):
    number: int
    part: str
    route: Route | None = None  # if it can be flown


class Previews:
    """Takes a file, works on it in a thread, so that the operator's reports go on, and keeps the `newest`."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1)
        self._pending: Future[Preview] | None = None
        self._number = 0
        self.discard()

    @property
    def newest(self) -> Preview:
        if self._pending and self._pending.done():
            self._shown, self._pending = self._pending.result(), None
        return self._shown

    def load(self, name: str, content: bytes, options: Options, site: Site, localization: Localization) -> None:
        self.discard()
        self._shown = Preview(self._number, _part(self._number, name, ["Reading …"]))
        self._number += 1
        self._pending = self._worker.submit(_preview, self._number, name, content, options, site, localization)

    def discard(self) -> None:
        if self._pending:
            self._pending.cancel()
        self._number += 1
        self._shown, self._pending = Preview(self._number, "null"), None

    def route_to_fly(self, number: object, report: MissionStatus) -> Route:
        """Only what the operator has looked at is flown."""
        preview = self.newest
        if preview.number != number or preview.route is None:
            raise InputError("that is no longer the mission that is loaded")
        moved = math.dist(report.localization.to_map(report.body.position, preview.route.datum), preview.route.start)
        if moved > FARTHEST_MOVE:
            raise InputError(f"the aircraft is {moved:.1f} m from where the mission was placed: place it again")
        return preview.route


def options_from(form: Mapping[str, Any]) -> tuple[Options, float | None]:
    """The options of `dronerl mission`, and its `--height`."""
    values: dict[str, Any] = dict.fromkeys(NUMBERS)
    for name, kind in NUMBERS.items():
        try:
            values[name] = kind(form[name]) if form.get(name) else None
        except ValueError:
            values[name] = math.nan
        if not abs(values[name] or 0) <= 10_000:
            flag = "from" if name == "first" else name.replace("_", "-")
            raise InputError(f"--{flag} must be a {'whole ' * (kind is int)}number, up to 10,000")
    if form.get("xy", "") not in ("", "metres", "degrees"):
        raise InputError("--xy is metres or degrees")
    if sum(bool(form.get(name)) for name in ("altitude", "above_home", "home_elevation")) > 1:
        raise InputError("give only one of --altitude, --above-home and --home-elevation")
    height = values.pop("height")
    return Options(**values, xy=form.get("xy") or None, above_home=bool(form.get("above_home"))), height


def run_part(run: MissionRun, route: Route, localization: Localization) -> str:
    """The whole of a mission's progress, of which the aircraft knows one stretch."""
    if run.progress is None:
        return "null"
    progress = run.progress
    ahead = route.points[progress.waypoint :][:MOST_AHEAD]
    shown = {
        **_drawn(dataclasses.replace(route, points=ahead), localization),
        "doing": "Paused" if progress.phase is Phase.PAUSED else progress.doing.capitalize(),
        "paused": progress.phase is Phase.PAUSED,
        "leg": f"item {ahead[0].number} of {route.points[-1].number}",
        "distance_left": progress.distance_left,
        "length": route.length,
    }
    return encoded(shown, 1)


def _preview(
    number: int, name: str, content: bytes, options: Options, site: Site, localization: Localization
) -> Preview:
    lines: list[str] = []
    drawn: dict[str, Any] = {}
    with tempfile.TemporaryDirectory(prefix="dronerl-mission-") as folder:
        # Of the name only its ending is used, which tells the reader what a damaged file was meant to be.
        path = Path(folder, "mission" + "".join(re.findall(r"\.[a-zA-Z]{1,12}$", name)))
        path.write_bytes(content)
        try:
            itinerary = itinerary_of(read_mission(path, options), options)
            lines = [f"It is in {itinerary.plan.axes.value}.", *itinerary.notes]
            lines += [f"Skipped: {each}." for each in itinerary.skipped]
            route = route_of(itinerary, *site)
            cut = [f"Only its first {MOST_DRAWN:,} points are drawn."] * (len(route.points) > MOST_DRAWN)
            lines = [*check.summary(route, site.settings.flight.speed), *cut, *lines]
            drawn = _drawn(dataclasses.replace(route, points=route.points[:MOST_DRAWN]), localization)
            drawn["start"] = localization.to_odometry(route.start, datum=route.datum)
            drawn["zones"] = [
                zone_outline(
                    dataclasses.replace(zone, vertices=localization.to_odometry(zone.vertices, datum=route.datum))
                )
                for zone in route.zones
            ]
            check.refuse_unflyable(route, site.fence, site.settings)
        except InputError as error:
            objection = f"Refused: {str(error).replace(str(path), name)}."
            return Preview(number, _part(number, name, lines, objection=objection, **drawn))
    return Preview(number, _part(number, name, lines, **drawn), route)


def _drawn(route: Route, localization: Localization) -> dict[str, Any]:
    positions = np.array([point.position for point in route.points])
    return {
        "points": localization.to_odometry(positions, datum=route.datum),
        "labels": ["" if point.added_for else str(point.number) for point in route.points],
    }


def _part(number: int, name: str, lines: list[str], objection: str = "", **drawn: Any) -> str:
    more = [f"And {len(lines) - MOST_LINES} more: `dronerl mission --check` lists them."] * (len(lines) > MOST_LINES)
    shown = {"number": number, "name": name, "lines": [*lines[:MOST_LINES], *more], "objection": objection}
    return encoded({**shown, **drawn}, 1)
