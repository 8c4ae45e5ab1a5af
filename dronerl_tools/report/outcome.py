"""What a reader needs first: how the flight ended, and what went wrong in it."""

from __future__ import annotations

import itertools
from collections import deque
from typing import Iterable, NamedTuple, Sequence

from dronerl_core.common.messages import Phase
from dronerl_core.common.records import MissionStatus
from dronerl_core.planning.homing import ON_REQUEST
from dronerl_core.planning.status_line import how_sure
from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import State
from dronerl_tools.bags.flight import RecordedFlight
from dronerl_tools.report.timeline import Entry, place_of


class Outcome(NamedTuple):
    text: str
    good: bool


def outcome_of(flight: RecordedFlight) -> Outcome | None:
    """Of the last goal that was given. None for another stack's bag."""
    if not flight.statuses:
        return None
    collision = next((truth for truth in flight.truths if truth.collided), None)
    if collision:
        return Outcome(f"Collided at {collision.time - flight.start:.1f} s.", False)
    engaged = [index for index, status in enumerate(flight.statuses) if status.engagement]
    if not engaged:
        return Outcome(f"dronerl never had control. {flight.statuses[-1].summary}.", False)
    starts = [event.time for event in flight.mission_events if event.kind in ("start", "home")]
    goal, by_operator = _last_goal(flight, starts[-1]) if starts else (Outcome("No goal was given.", True), False)
    last = next((each for each in flight.statuses[engaged[-1] + 1 :] if not each.alarm), None)
    if last is None or last.state is not State.RELEASED:
        return Outcome(f"{goal.text} The recording ends before the pilot has control again.", False)
    if last.released_by == Event.LANDED.name:
        why = next((each.progress.returning for each in reversed(flight.mission_statuses) if each.engagement), "")
        landed = f"Landed after {last.time - starts[-1]:.1f} s." if starts else "Landed."
        return Outcome(f"Returned home {why}. {landed}" if why else landed, not why)
    orderly = last.released_by == Event.OPERATOR_RELEASED.name
    return Outcome(f"{goal.text} {last.summary}.", orderly and (goal.good or by_operator))


def _last_goal(flight: RecordedFlight, given: float) -> tuple[Outcome, bool]:
    """With whether the operator cancelled it."""
    since = (each for each in flight.mission_statuses if each.time > given and each.progress.waypoints)
    reports = _first_and_last_of_each_phase(since)
    if not reports:
        return Outcome("The last goal was never flown.", False), False
    if reports[-1].progress.returning:
        return _return([each for each in reports if each.progress.returning]), False
    arrival = next((each for each in reports if each.progress.phase is Phase.ARRIVED), None)
    if arrival:
        return Outcome(f"Arrived at {place_of(arrival.progress)} after {arrival.time - given:.1f} s.", True), False
    progress = reports[-1].progress
    cancelled = any(event.kind == "cancel" and event.time >= given for event in flight.mission_events)
    ending = "Blocked" if progress.phase is Phase.BLOCKED else "Cancelled" if cancelled else "Stopped"
    reason = f": {progress.reason}" if progress.reason else ""
    text = f"{ending} on the way to {place_of(progress)}, with {progress.distance_left:.0f} m left{reason}."
    return Outcome(text, False), ending == "Cancelled"


def _first_and_last_of_each_phase(reports: Iterable[MissionStatus]) -> list[MissionStatus]:
    kept: list[MissionStatus] = []
    for _, run in itertools.groupby(reports, lambda each: (each.progress.phase, each.progress.returning)):
        kept += [next(run), *deque(run, maxlen=1)]  # noqa: B031 (the second takes what the first left)
    return kept


def _return(reports: Sequence[MissionStatus]) -> Outcome:
    why = reports[0].progress.returning
    arrival = next((each for each in reports if each.progress.phase is Phase.ARRIVED), None)
    if arrival:
        return Outcome(f"Returned home {why}, {how_sure(arrival.localization)}.", why == ON_REQUEST)
    return Outcome(f"Turned home {why}, and stopped with {reports[-1].progress.distance_left:.0f} m left.", False)


def troubles_of(entries: Sequence[Entry], start: float) -> list[str]:
    """Each cause once, with when and how often."""
    by_cause: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.trouble:
            by_cause.setdefault(entry.cause, []).append(entry)
    return [
        f"{first.text}, at {first.start - start:.1f} s" + (f" and {len(more)} more time(s)" if more else "")
        for first, *more in by_cause.values()
    ]
