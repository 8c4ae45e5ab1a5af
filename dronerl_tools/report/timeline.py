"""What happened and why, in order."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from typing import Iterator

import numpy as np

from dronerl_core.common.messages import Phase
from dronerl_core.safety.messages import State
from dronerl_tools.bags.flight import RecordedFlight
from dronerl_tools.report.analysis import Track

SAME_EPISODE = 1.0  # s; a limit that returns sooner is the same intervention
NOTABLE_STEP = 0.1  # m


class Kind(enum.Enum):
    AUTHORITY = "authority"
    HOLD = "hold"
    GUARD = "limit"
    MISSION = "mission"
    ODOMETRY = "odometry"
    GAP = "gap"


@dataclass
class Entry:
    start: float
    end: float
    kind: Kind
    text: str


def timeline_of(flight: RecordedFlight, track: Track | None) -> list[Entry]:
    entries = [*_state_changes(flight), *_limits(flight), *_mission(flight)]
    entries += [Entry(gap.start, gap.end, Kind.GAP, gap.text) for gap in flight.gaps]
    if track:
        for sample in np.flatnonzero(track.steps > NOTABLE_STEP):
            time = track.times[sample]
            entries.append(Entry(time, time, Kind.ODOMETRY, f"Odometry jumped {track.steps[sample]:.2f} m"))
    return sorted(entries, key=lambda entry: entry.start)


def _state_changes(flight: RecordedFlight) -> list[Entry]:
    entries: list[Entry] = []
    state = State.IDLE
    for status in flight.statuses:
        if state is State.HOLD:
            entries[-1].end = status.time
        if status.state != state:
            state = status.state
            entries.append(
                Entry(status.time, status.time, Kind.HOLD if state is State.HOLD else Kind.AUTHORITY, status.summary)
            )
    return entries


def _limits(flight: RecordedFlight) -> list[Entry]:
    entries: list[Entry] = []
    latest: dict[str, Entry] = {}
    for command in flight.safe_commands:
        if command.limit and command.state is State.ACTIVE:
            reason = re.sub(r"[\d.]+", "", command.limit)  # the same cause, whatever distance it quotes
            if reason not in latest or command.time - latest[reason].end > SAME_EPISODE:
                latest[reason] = Entry(command.time, command.time, Kind.GUARD, command.limit)
                entries.append(latest[reason])
            latest[reason].end = command.time
    return entries


def _mission(flight: RecordedFlight) -> Iterator[Entry]:
    before = None
    for status in flight.mission_statuses:
        time, progress = status.time, status.progress
        now = (progress.phase, progress.waypoint, progress.waypoints)
        if now != before and (before or progress.phase is not Phase.IDLE):
            place = (
                "the goal" if progress.waypoints == 1 else f"waypoint {progress.waypoint + 1} of {progress.waypoints}"
            )
            text = {
                Phase.IDLE: "No goal",
                Phase.FLYING: f"Flying to {place}, {progress.distance_left:.0f} m left",
                Phase.PAUSED: f"Paused on the way to {place}",
                Phase.BLOCKED: f"No way seen to {place}",
                Phase.ARRIVED: f"Arrived at {place}",
            }
            yield Entry(time, time, Kind.MISSION, text[progress.phase])
            before = now
