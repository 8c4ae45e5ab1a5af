"""A bag as the flight that it records, in dronerl_core's own terms."""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
import math
from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple

import numpy as np

from dronerl_core.common.errors import UnplacedError
from dronerl_core.common.frames import rotation_of, yaw_of
from dronerl_core.common.localization import NOT_LOCALIZED, Localization
from dronerl_core.common.messages import Command, Horizon, Odometry, Perception
from dronerl_core.common.records import Frame, MissionStatus, ModelInfo, Truth
from dronerl_core.parameters.settings import PRESETS, Settings
from dronerl_core.pipeline import DepthStage
from dronerl_core.planning.mission_event import MissionEvent
from dronerl_core.safety.journal import Journal
from dronerl_core.safety.messages import AircraftState, SafeCommand, Status
from dronerl_nodes.ros import convert, topics
from dronerl_tools.bags import foreign
from dronerl_tools.bags.paged import PagedList
from dronerl_tools.bags.reader import Bag, open_bag
from dronerl_tools.bags.recording import KINDS, Recording

LEAST_GAP = 0.5  # s without odometry
NUMBERED = "time", "sequence"
COLUMNS = {
    Horizon: (*NUMBERED, "perception_sequence"),
    Command: (*NUMBERED, "perception_sequence"),
    SafeCommand: NUMBERED,
    AircraftState: NUMBERED,
    MissionStatus: ("time",),
    Status: ("time",),
}


class FrameTime(NamedTuple):
    sequence: int
    time: float
    stamp: float
    odometry_stamp: float


@dataclass(frozen=True)
class Gap:
    start: float
    end: float
    text: str
    restart: bool = False


@contextlib.contextmanager
def open_flight(
    path: str | Path, chosen_topics: Mapping[str, Any] | None = None, given: Mapping[str, Any] | None = None
) -> Iterator[RecordedFlight]:
    """`given` are the parameters to read it with if it holds none: its odometry's axes and its camera's mount."""
    with open_bag(path) as bag:
        yield RecordedFlight(bag, chosen_topics, given)


class RecordedFlight(Recording):
    """Takes a bag, and gives its messages as lists of the core's dataclasses, with its `settings`, `gaps` and `notes`.

    The lists lie mostly on disk. Depth stays in the bag, and is read again when it is asked for.
    """

    def __init__(
        self, bag: Bag, chosen_topics: Mapping[str, Any] | None = None, given: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(bag, given)
        self.topics, self.lacking = foreign.find_topics(bag, chosen_topics or {})
        self.odometry: PagedList[Odometry] = PagedList("stamp")
        self.frame_times: PagedList[FrameTime] = PagedList(*NUMBERED)
        self._records: dict[type, PagedList] = {kind: PagedList(*COLUMNS.get(kind, ())) for kind in KINDS}
        self._fixes, self._headings = array("d"), array("d")
        self._read()

        self.horizons: PagedList[Horizon] = self._records[Horizon]
        self.commands: PagedList[Command] = self._records[Command]
        self.mission_events: PagedList[MissionEvent] = self._records[MissionEvent]
        self.mission_statuses: PagedList[MissionStatus] = self._records[MissionStatus]
        self._report_times = self.mission_statuses.column("time")
        self.safe_commands: PagedList[SafeCommand] = self._records[SafeCommand]
        self.journals: PagedList[Journal] = self._records[Journal]
        self.statuses: PagedList[Status] = self._records[Status]
        self.aircraft: PagedList[AircraftState] = self._records[AircraftState]
        self.truths: PagedList[Truth] = self._records[Truth]
        self.model: ModelInfo | None = next(iter(self._records[ModelInfo]), None)
        # In a bag of ours, the aircraft's state and the small depth fill the roles of the standard topics.
        for role in ("gps", "imu") * bool(self.aircraft) + ("depth", "info") * bool(self.frame_times):
            self.lacking.pop(role, None)
        self.fixes = np.frombuffer(self._fixes).reshape(-1, 3)  # time, latitude, longitude
        self.headings = np.frombuffer(self._headings).reshape(-1, 2)  # time, radians clockwise from north
        self.gaps = self._find_gaps()
        firsts = [each[0].time for each in (self.frame_times, self.statuses) if each]
        self.start: float = min([*firsts, *(first.stamp for first in self.odometry[:1])], default=bag.start)

    def lacks(self, *roles: str) -> list[str]:
        return [self.lacking[role] for role in roles or self.lacking if role in self.lacking]

    def changed_settings(self, changes: Mapping[str, Any]) -> Settings:
        """Another airframe brings its own preset, in place of the recorded values."""
        other = changes.get("airframe.name", self.settings.airframe.name) != self.settings.airframe.name
        preset = {name for values in PRESETS.values() for name in values} if other else set()
        return Settings.from_values({**{k: v for k, v in self.parameters.items() if k not in preset}, **changes})

    def localization_at(self, time: float) -> Localization:
        """The last that was reported by then, or the first."""
        reports = self.mission_statuses
        return (
            reports[max(bisect.bisect_right(self._report_times, time) - 1, 0)].localization
            if reports
            else NOT_LOCALIZED
        )

    def frames(self) -> Iterator[Frame]:
        return self.records(Frame)

    def perceptions(self, stage: DepthStage, engagement: int = 0) -> Iterator[Perception]:
        """The depth stage, run again. `engagement` is for another stack's bag, which has none of its own."""
        for frame in self.frames():
            seen = stage.recall(frame)
            yield seen if seen.sequence == frame.sequence else dataclasses.replace(seen, sequence=frame.sequence)
        if self.frame_times or self.lacks("depth", "info", "odometry"):
            return
        fed = 0
        stage.on_engagement(engagement)
        for stamp, metres, intrinsics in foreign.depth_images(self.bag, self.topics["depth"], self.topics["info"]):
            while fed < len(self.odometry) and (fed == 0 or self.odometry[fed - 1].stamp < stamp):
                stage.on_odometry(self.odometry[fed])
                fed += 1
            try:
                placed = stage.perceive(metres, intrinsics, stamp, stamp)
            except UnplacedError:
                continue
            if placed:
                yield placed

    def _read(self) -> None:
        roles = {topic: role for role, topic in self.topics.items() if role in ("odometry", "gps", "imu")}
        for topic, recorded, message in self.bag.messages([*self._own, *roles]):
            kind, role = self._own.get(topic), roles.get(topic)
            if kind is Frame:
                self.frame_times.append(
                    FrameTime(message.sequence, message.time, message.depth.stamp, message.body.stamp)
                )
            elif kind:
                record = self._converted(message, kind)
                self._records[kind].append(record)
                if kind is AircraftState and math.isfinite(record.telemetry.age):
                    stamp, telemetry = record.time - record.telemetry.age, record.telemetry
                    self._fixes.extend((stamp, telemetry.latitude, telemetry.longitude))
                    self._headings.extend((stamp, telemetry.heading))
            elif role == "odometry" and not (self._own and self.bag.topics[topic].type == topics.ODOMETRY.type):
                self.odometry.append(foreign.odometry_of(message, recorded, self.settings))
            elif role == "odometry":
                odometry = convert.odometry_from(message)
                self.odometry.append(odometry if odometry.stamp else dataclasses.replace(odometry, stamp=recorded))
            elif role == "gps" and message.status.status >= 0:
                self._fixes.extend((foreign.stamp_of(message, recorded), message.latitude, message.longitude))
            elif role == "imu" and message.orientation_covariance[0] >= 0:
                turn = message.orientation
                yaw = yaw_of(rotation_of(np.array([turn.x, turn.y, turn.z, turn.w])))
                self._headings.extend((foreign.stamp_of(message, recorded), math.pi / 2 - yaw))

    def _find_gaps(self) -> list[Gap]:
        streams: dict[str, PagedList[Any]] = {
            "depth frames": self.frame_times,
            "horizons": self.horizons,
            "policy commands": self.commands,
            "safe commands": self.safe_commands,
            "aircraft states": self.aircraft,
        }
        late = [first for first in self.frame_times[:1] if first.sequence > 1]
        gaps = [
            Gap(first.time, first.time, f"Recording began {first.sequence - 1} depth frames late") for first in late
        ]
        for name, stream in streams.items():
            skipped = np.diff(stream.column("sequence")).astype(int) - 1
            for row in np.flatnonzero(skipped).tolist():
                missing, (start, end) = int(skipped[row]), stream.column("time")[row : row + 2].tolist()
                text = f"{missing} {name} were not recorded" if missing > 0 else f"The {name} begin again: a restart"
                gaps.append(Gap(start, end, text, restart=missing < 0))
        stamps = self.odometry.column("stamp")
        pauses = np.diff(stamps)
        for index in np.flatnonzero(pauses > max(LEAST_GAP, 5 * np.median(pauses))) if len(pauses) else ():
            gaps.append(Gap(stamps[index], stamps[index + 1], f"No odometry for {pauses[index]:.1f} s"))
        return sorted(gaps, key=lambda gap: gap.start)
