"""Altitudes of every kind as heights above the take-off point or the terrain: all that the aircraft knows."""

from __future__ import annotations

import dataclasses
from typing import Sequence

from dronerl_core.common.errors import InputError
from dronerl_core.planning.terrain import HIGHEST_FOLLOWED, LOWEST_FOLLOWED
from dronerl_tools.missions.items import Axes, Datum, Land, MissionPlan, Move, Position, Return
from dronerl_tools.missions.options import Options

HIGHEST_LIKELY = 122.0  # m above take-off: 400 ft, the usual legal ceiling
LOWEST_LIKELY = 0.5
ABSOLUTE = (Datum.SEA_LEVEL, Datum.ELLIPSOID)


def above_home(moves: list[Move], plan: MissionPlan, options: Options) -> tuple[list[Move], list[str], bool]:
    """Also what to tell the operator, and whether the result rests on the elevation of the plan's own home."""
    if plan.axes is not Axes.GLOBE:
        if options.altitude is not None or options.above_home or options.home_elevation is not None:
            raise InputError("--altitude, --above-home and --home-elevation go with latitudes and longitudes")
        return moves, [], False
    if options.altitude is not None:
        level = [move if isinstance(move, (Land, Return)) else _at(move, options.altitude) for move in moves]
        return level, [f"All of it is flown {options.altitude:g} m above the take-off point."], False

    stated = [move for move in moves if move.position.altitude is not None]
    _refuse_missing(moves, stated)
    elevation = plan.home_elevation if options.home_elevation is None else options.home_elevation
    offsets, notes = {}, []
    for datum in dict.fromkeys(move.position.datum for move in stated):
        alike = [move for move in stated if move.position.datum is datum]
        offsets[datum], note = _offset(datum, alike, elevation, options)
        notes.append(note)
    needs_home = options.home_elevation is None and any(offsets.values())
    kept = None if options.above_home else Datum.TERRAIN
    settled = [
        move
        if move.position.altitude is None or move.position.datum is kept
        else _at(move, move.position.altitude - offsets[move.position.datum])
        for move in moves
    ]
    low = [move for move in settled if move.position.altitude is not None and move.position.altitude < LOWEST_LIKELY]
    if low:
        notes.append(
            f"Item {low[0].number} is at or below the take-off point's level: the ground must fall away there."
        )
    return settled, list(dict.fromkeys(notes)), needs_home


def _refuse_missing(moves: Sequence[Move], stated: Sequence[Move]) -> None:
    advice = "give a height above the take-off point with --altitude M"
    for move in moves:
        if move.position.datum is Datum.MISSING:
            what = f"item {move.number} has no altitude" if stated else "there are no altitudes in it"
            raise InputError(f"{what}: {advice}, or add them to the file (in a table, as a column called altitude)")
    if stated and not any(move.position.altitude for move in stated):
        raise InputError(f"every altitude is 0, which is on the ground: {advice}")


def _offset(datum: Datum, moves: Sequence[Move], elevation: float | None, options: Options) -> tuple[float, str]:
    highest = max(moves, key=lambda move: move.position.altitude or 0.0)
    example = f"item {highest.number} is at {highest.position.altitude:g} m"
    if datum is Datum.HOME:
        return 0.0, "Altitudes are above the take-off point."
    if options.above_home and not (datum in ABSOLUTE and elevation is not None):
        return 0.0, "Altitudes are taken to be above the take-off point, as --above-home says."
    if datum is Datum.TERRAIN:
        for move in moves:
            if not LOWEST_FOLLOWED <= (move.position.altitude or 0.0) <= HIGHEST_FOLLOWED:
                raise InputError(
                    f"item {move.number} is at {move.position.altitude:g} m above the terrain, which the camera can "
                    f"follow only from {LOWEST_FOLLOWED:g} to {HIGHEST_FOLLOWED:g} m. "
                    "Where the ground is level, --above-home flies such heights above the take-off point"
                )
        return (
            0.0,
            "Heights above the terrain follow the ground that the camera sees, and are checked as if it were level.",
        )
    if datum is Datum.UNSTATED and options.home_elevation is None:
        if (highest.position.altitude or 0.0) > HIGHEST_LIKELY:
            raise InputError(
                f"{example}, which may be above sea level. If so, give the take-off point's elevation with "
                "--home-elevation M; if it is above the take-off point, say --above-home"
            )
        return 0.0, "Altitudes are taken to be above the take-off point; if they are not, give --home-elevation."
    above = datum.value if datum in ABSOLUTE else Datum.SEA_LEVEL.value
    if elevation is None:
        raise InputError(
            f"{example} above {above}: give the take-off point's elevation above that with --home-elevation M, "
            "or one height for the whole flight with --altitude M. If they are heights above it, say --above-home"
        )
    source = "the plan's home" if options.home_elevation is None else "--home-elevation"
    return elevation, f"Altitudes are above {above}, with the take-off point at {elevation:g} m, from {source}."


def _at(move: Move, altitude: float) -> Move:
    return dataclasses.replace(move, position=Position(move.position.place, altitude, Datum.HOME))
