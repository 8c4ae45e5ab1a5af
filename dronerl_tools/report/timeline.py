"""What happened and why, in order."""

from __future__ import annotations

import enum
import re
from dataclasses import dataclass
from typing import Iterator

import numpy as np

from dronerl_core.common.messages import Phase, Progress
from dronerl_core.safety.events import ORDERLY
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
    trouble: bool = False  # it needs the reader's attention

    @property
    def cause(self) -> str:
        return _without_numbers(self.text)

    @property
    def routine(self) -> bool:
        """A long flight has hundreds of these."""
        return self.kind in (Kind.GUARD, Kind.ODOMETRY) and not self.trouble


def timeline_of(flight: RecordedFlight, track: Track | None) -> list[Entry]:
    entries = [*_mission(flight), *_state_changes(flight), *_limits(flight)]
    entries += [Entry(gap.start, gap.end, Kind.GAP, gap.text, trouble=True) for gap in flight.gaps]
    entries += _jumps(track) if track else []
    return sorted(entries, key=lambda entry: entry.start)


def place_of(progress: Progress) -> str:
    return "the goal" if progress.waypoints == 1 else f"waypoint {progress.waypoint + 1} of {progress.waypoints}"


def _without_numbers(text: str) -> str:
    """The same for one cause, whatever distance it quotes."""
    return re.sub(r"[\d.]+", "", text)


def _jumps(track: Track) -> Iterator[Entry]:
    resets = np.diff(track.resets, prepend=track.resets[0]) > 0
    for sample in np.flatnonzero(resets | (track.steps > NOTABLE_STEP)):
        time, reset = track.times[sample], bool(resets[sample])
        text = f"Odometry {'was reset, by' if reset else 'jumped'} {track.steps[sample]:.2f} m"
        yield Entry(time, time, Kind.ODOMETRY, text, trouble=reset)


def _state_changes(flight: RecordedFlight) -> list[Entry]:
    entries: list[Entry] = []
    before = State.IDLE, False, ""
    for status in flight.statuses:
        if before[0] is State.HOLD:
            entries[-1].end = status.time
        # An alarm hides the cause of a release, which is told once it is over. A hold may change its cause.
        now = status.state, status.alarm, status.summary if status.state is State.HOLD else ""
        if now != before:
            before = now
            held = status.state is State.HOLD and "Holding" in status.summary  # and not braking before a release
            unasked = status.state is State.RELEASED and status.released_by not in ORDERLY
            kind, trouble = Kind.HOLD if held else Kind.AUTHORITY, held or unasked or status.alarm
            entries.append(Entry(status.time, status.time, kind, status.summary, trouble))
    return entries


def _limits(flight: RecordedFlight) -> list[Entry]:
    entries: list[Entry] = []
    latest: dict[str, Entry] = {}
    for command in flight.safe_commands:
        if command.limit and command.state is State.ACTIVE:
            reason = _without_numbers(command.limit)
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
            place = place_of(progress)
            text = {
                Phase.IDLE: "No goal",
                Phase.FLYING: f"Flying to {place}, {progress.distance_left:.0f} m left",
                Phase.PAUSED: f"Paused on the way to {place}",
                Phase.BLOCKED: f"No way to {place}",
                Phase.ARRIVED: f"Arrived at {place}",
            }
            reason = f": {progress.reason}" if progress.reason else ""
            yield Entry(time, time, Kind.MISSION, text[progress.phase] + reason, progress.phase is Phase.BLOCKED)
            before = now
