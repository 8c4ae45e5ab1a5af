"""From a plan's items to those that will be flown, in order, and an account of those that will not."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Iterable, Iterator, Sequence

from dronerl_core.common.errors import InputError
from dronerl_tools.missions import items
from dronerl_tools.missions.altitudes import above_home
from dronerl_tools.missions.items import MAX_WAYPOINTS, Camera, Item, MissionPlan, Move, Position
from dronerl_tools.missions.options import Options

MAX_STEPS = 100_000  # items of any kind, with jumps unrolled
MAX_LISTED = 12
MAX_NUMBERED = 5


@dataclass(frozen=True)
class Itinerary:
    """The moves of a plan, with jumps unrolled, speeds filled in and altitudes above the take-off point or aircraft."""

    plan: MissionPlan
    moves: tuple[Move, ...]
    skipped: tuple[str, ...]
    notes: tuple[str, ...]
    needs_home: bool  # Its altitudes are right only from the plan's own take-off point.
    joins_midway: bool = False  # so that the way to its first waypoint is no part of the plan
    next_flight: int | None = None  # the step after a landing that is not the end


def itinerary_of(plan: MissionPlan, options: Options, step: int | None = None) -> Itinerary:
    """From that step, if one is given. Refuses, naming them all at once, the items that cannot be honoured."""
    if (options.repeats or 0) < 0:
        raise InputError(f"--repeats must be 0 or more, not {options.repeats}")
    reached = list(_with_camera(_with_speeds(_unrolled(plan.items, options.repeats))))
    start = _start(reached, options.first, step)
    flown = _from(reached, start) if start else reached
    refusals = list(dict.fromkeys(_refusals(flown)))
    if refusals:
        more = [f"and {len(refusals) - MAX_LISTED} more"] if len(refusals) > MAX_LISTED else []
        raise InputError("\n  ".join(["cannot be flown as written:", *refusals[:MAX_LISTED], *more]))
    moves = [item for item in flown if isinstance(item, Move)]
    waypoints = sum(move.position.place is not None for move in moves)
    if not moves or waypoints > MAX_WAYPOINTS:
        raise InputError(f"{waypoints:,} waypoints, and a mission needs 1 to {MAX_WAYPOINTS:,}")
    moves, notes, needs_home = above_home(moves, plan, options)
    skipped = [*_skipped(flown), *plan.skipped]
    landing = next((index for index, move in enumerate(moves) if isinstance(move, (items.Land, items.Return))), None)
    moves, after = (moves, []) if landing is None else (moves[: landing + 1], moves[landing + 1 :])
    goes_on = _goes_on(after)
    if goes_on:
        notes.append(
            f"This flight ends on the ground at item {moves[-1].number}, and motors start only when confirmed. "
            f"What follows ({numbered(move.number for move in after)}) is a second flight: "
            f"check it with --from {after[0].number}, and fly it with --resume."
        )
    unreached = {item.number for item in plan.items} - {item.number for item in reached}
    if unreached:
        skipped.append(f"what comes after an endless loiter, or is jumped over ({numbered(unreached)})")
    next_flight = after[0].step if goes_on else None
    return Itinerary(plan, tuple(moves), tuple(skipped), (*plan.notes, *notes), needs_home, start > 0, next_flight)


def numbered(numbers: Iterable[int]) -> str:
    distinct = sorted(set(numbers))
    more = f" and {len(distinct) - MAX_NUMBERED} more" if len(distinct) > MAX_NUMBERED else ""
    return f"item{'s' * (len(distinct) > 1)} {', '.join(map(str, distinct[:MAX_NUMBERED]))}{more}"


def _unrolled(written: Sequence[Item], endless_repeats: int | None) -> Iterator[Item]:
    indexes = {item.number: index for index, item in reversed(list(enumerate(written)))}
    jumped: Counter[int] = Counter()
    index = 0
    for _ in range(MAX_STEPS):
        if index == len(written):
            return
        item = written[index]
        if isinstance(item, items.Jump) and item.repeats is None:
            endless = items.Unsupported(item.number, "a jump that repeats for ever needs a count: give --repeats N")
            item = endless if endless_repeats is None else dataclasses.replace(item, repeats=endless_repeats)
        yield item
        if isinstance(item, items.Loiter) and item.seconds == math.inf:
            return
        if isinstance(item, items.Jump) and jumped[index] < (item.repeats or 0):
            if item.target not in indexes:
                raise InputError(f"item {item.number}: it jumps to item {item.target}, and there is none")
            jumped[index] += 1
            index = indexes[item.target]
            continue
        if isinstance(item, items.Jump) and item.resets:
            jumped[index] = 0
        index += 1
    raise InputError(f"more than {MAX_STEPS:,} items, once its jumps are unrolled")


def _with_speeds(sequence: Iterable[Item]) -> Iterator[Item]:
    speed = 0.0
    for item in sequence:
        if isinstance(item, items.ChangeSpeed):
            speed = item.speed
        yield dataclasses.replace(item, speed=item.speed or speed) if isinstance(item, Move) else item


def _with_camera(sequence: Iterable[Item]) -> Iterator[Item]:
    """Also counts the steps. A single picture becomes a move of its own, in place, under the last move's number."""
    camera, number, step = Camera(), None, 0
    for item in sequence:
        if isinstance(item, items.PointOfInterest):
            camera = camera._replace(look_at=item.position.place if item.position else None)
        elif isinstance(item, items.CameraTrigger) and (item.metres, item.seconds) != (None, None):
            metres, seconds = (each if each and each > 0 else 0.0 for each in (item.metres, item.seconds))
            camera = camera._replace(metres=metres, seconds=seconds)
        elif isinstance(item, items.CameraTrigger):
            yield item
            item = items.Loiter(item.number if number is None else number, camera=Camera(picture=True), seconds=0.0)
        if isinstance(item, Move):
            item = dataclasses.replace(item, camera=camera._replace(picture=item.camera.picture), step=step)
            number, step = item.number, step + 1
        yield item


def _start(sequence: list[Item], first: int | None, step: int | None) -> int:
    """The index of that step, or else of the first visit to an item."""
    if first is None and step is None:
        return 0
    for index, item in enumerate(sequence):
        if item.number == first if step is None else isinstance(item, Move) and item.step == step:
            return index
    last = max((item.number for item in sequence if isinstance(item, Move)), default=0)
    asked = f"--from {first}" if step is None else "--resume"
    raise InputError(f"{asked}: the mission has no such item on its way; its last is item {last}")


def _from(sequence: list[Item], start: int) -> list[Item]:
    """The take-off's climb is kept, and so is what a move inherits from before."""
    kept: list[Item] = []
    position = Position()
    for move in (item for item in sequence[:start] if isinstance(item, Move)):
        position = _inheriting(move.position, position)
        if isinstance(move, items.TakeOff):
            kept = [dataclasses.replace(move, position=dataclasses.replace(move.position, place=None), camera=Camera())]
    rest = sequence[start:]
    for index, item in enumerate(rest):
        if isinstance(item, Move):
            if isinstance(item, items.TakeOff):
                kept = []
            elif not isinstance(item, items.Return):
                rest[index] = dataclasses.replace(item, position=_inheriting(item.position, position))
            break
    return kept + rest


def _inheriting(position: Position, before: Position) -> Position:
    level = position.altitude is None and position.datum is not items.Datum.MISSING
    return dataclasses.replace(before if level else position, place=position.place or before.place)


def _refusals(sequence: Sequence[Item]) -> Iterator[str]:
    for item in sequence:
        if isinstance(item, items.Unsupported):
            yield f"item {item.number}: {item.reason}"
        elif isinstance(item, items.Orbit) and not (abs(item.radius) >= 1 and 0 < item.turns <= 100):
            yield f"item {item.number}: a loiter in circles needs a radius of 1 m or more, and up to 100 turns"


def _goes_on(after: Sequence[Item]) -> bool:
    """Planners often add a landing with no place after a return, or the other way round."""
    return any(
        isinstance(item, Move) and (item.position.place or not isinstance(item, (items.Land, items.Return)))
        for item in after
    )


def _skipped(sequence: Iterable[Item]) -> list[str]:
    numbers = defaultdict(list)
    for item in sequence:
        if isinstance(item, items.Ancillary):
            numbers[item.name].append(item.number)
    return [f"{name} ({numbered(found)})" for name, found in numbers.items()]
