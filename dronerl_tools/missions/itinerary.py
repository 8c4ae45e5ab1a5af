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
from dronerl_tools.missions.items import MAX_WAYPOINTS, Item, MissionPlan, Move, Position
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


def itinerary_of(plan: MissionPlan, options: Options) -> Itinerary:
    """Refuses, naming them all at once, the items on the way that cannot be honoured."""
    reached = list(_with_speeds(_unrolled(plan.items)))
    flown = reached if options.first is None else _from(reached, options.first)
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
    unreached = {item.number for item in plan.items} - {item.number for item in reached}
    if unreached:
        skipped.append(f"what comes after an endless loiter, or is jumped over ({numbered(unreached)})")
    return Itinerary(plan, tuple(moves), tuple(skipped), (*plan.notes, *notes, *_ending(moves[-1])), needs_home)


def numbered(numbers: Iterable[int]) -> str:
    distinct = sorted(set(numbers))
    more = f" and {len(distinct) - MAX_NUMBERED} more" if len(distinct) > MAX_NUMBERED else ""
    return f"item{'s' * (len(distinct) > 1)} {', '.join(map(str, distinct[:MAX_NUMBERED]))}{more}"


def _unrolled(written: Sequence[Item]) -> Iterator[Item]:
    indexes = {item.number: index for index, item in reversed(list(enumerate(written)))}
    jumped: Counter[int] = Counter()
    index = 0
    for _ in range(MAX_STEPS):
        if index == len(written):
            return
        item = written[index]
        yield item
        if isinstance(item, items.Loiter) and item.seconds == math.inf:
            return
        if isinstance(item, items.Jump) and jumped[index] < item.repeats:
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


def _from(sequence: list[Item], first: int) -> list[Item]:
    """From the first visit to an item. The take-off's climb is kept, and so is what a move inherits from before."""
    start = next((index for index, item in enumerate(sequence) if item.number == first), None)
    if start is None:
        numbers = [item.number for item in sequence if isinstance(item, Move)] or [0]
        raise InputError(f"--from {first}: the mission has no such item on its way; its last is item {max(numbers)}")
    kept: list[Item] = []
    position = Position()
    for move in (item for item in sequence[:start] if isinstance(item, Move)):
        position = _inheriting(move.position, position)
        if isinstance(move, items.TakeOff):
            kept = [dataclasses.replace(move, position=dataclasses.replace(move.position, place=None))]
    rest = sequence[start:]
    for index, item in enumerate(rest):
        if isinstance(item, Move):
            if not isinstance(item, (items.TakeOff, items.Return)):
                rest[index] = dataclasses.replace(item, position=_inheriting(item.position, position))
            break
    return kept + rest


def _inheriting(position: Position, before: Position) -> Position:
    level = position.altitude is None and position.datum is not items.Datum.MISSING
    return dataclasses.replace(before if level else position, place=position.place or before.place)


def _refusals(sequence: Sequence[Item]) -> Iterator[str]:
    last_move = max((index for index, item in enumerate(sequence) if isinstance(item, Move)), default=0)
    for index, item in enumerate(sequence):
        if isinstance(item, items.Unsupported):
            yield f"item {item.number}: {item.reason}"
        elif isinstance(item, (items.Land, items.Return)) and _goes_on(sequence[index + 1 : last_move + 1]):
            kind = "a landing" if isinstance(item, items.Land) else "a return to launch, which lands,"
            yield f"item {item.number}: {kind} is supported only at the end, since dronerl neither lands nor takes off"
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
        elif isinstance(item, items.CameraTrigger):
            numbers["camera triggers, so no pictures are taken"].append(item.number)
        elif isinstance(item, items.PointOfInterest):
            numbers["points of interest"].append(item.number)
        if isinstance(item, Move) and item.heading is not None:
            numbers["headings"].append(item.number)
        if isinstance(item, items.WaypointItem) and item.acceptance_radius:
            numbers["acceptance and corner radii, for flight.arrival_radius"].append(item.number)
    return [f"{name} ({numbered(found)})" for name, found in numbers.items()]


def _ending(last: Move) -> list[str]:
    if isinstance(last, items.Land):
        return [f"It does not land: item {last.number} ends in a hover over the spot, and the pilot lands."]
    if isinstance(last, items.Return):
        return [f"It does not land: item {last.number} returns along the route and hovers, and the pilot lands."]
    return []
