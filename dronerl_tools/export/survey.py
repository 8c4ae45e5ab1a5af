"""One pass through a bag, which leaves its track and its map on disk, in the map frame."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import tempfile
from pathlib import Path
from typing import Iterator

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.localization import NOT_LOCALIZED, AutopilotFix
from dronerl_core.common.messages import Perception
from dronerl_core.common.records import CameraTrigger, Frame
from dronerl_core.pipeline import DepthStage, fix_of
from dronerl_core.safety.messages import AircraftState
from dronerl_tools.bags.recording import Recording
from dronerl_tools.export.cloud import Cloud
from dronerl_tools.export.track import Track


@dataclasses.dataclass(frozen=True)
class Survey:
    name: str
    track: Track
    cloud: Cloud | None
    origin: np.ndarray  # the map's latitude, longitude and altitude; NaN without GPS
    has_north: bool  # or else the frame is the odometry's own
    recording: Recording

    @property
    def on_earth(self) -> bool:
        return math.isfinite(self.origin[0])

    def triggers(self) -> Iterator[CameraTrigger]:
        return self.recording.records(CameraTrigger)


@contextlib.contextmanager
def surveyed(recording: Recording, map_range: float | None) -> Iterator[Survey]:
    """With no `map_range` there is no cloud. GPS goes on refining the origin, so only the last one is used."""
    with tempfile.TemporaryDirectory(prefix="dronerl-export-") as scratch, contextlib.ExitStack() as files:
        track = files.enter_context(contextlib.closing(Track(Path(scratch, "track"))))
        cloud = files.enter_context(contextlib.closing(Cloud(Path(scratch, "cloud"), map_range))) if map_range else None
        collectors: list[Track | Cloud] = [track, cloud] if cloud else [track]
        localization = NOT_LOCALIZED
        for seen in _perceptions(recording):
            for collector in collectors:
                if seen.localization.started and not localization.started:  # What came before is in another frame.
                    collector.clear()
                collector.add(seen)
            localization = seen.localization
        if not track.count:
            raise InputError(
                f"{recording.bag.path} holds no frames with a position: export reads the bags that dronerl records"
            )
        if cloud:
            cloud.finish()
        name = recording.bag.path.absolute()
        name = name.parent if name.name == "bag" else name
        yield Survey(name.stem, track, cloud, localization.origin, localization.started, recording)


def _perceptions(recording: Recording) -> Iterator[Perception]:
    """The depth stage, run again. An older bag's frames hold no fix, and are given the newest that was recorded."""
    stage, fix = DepthStage(recording.settings), AutopilotFix()
    for record in recording.records(Frame, AircraftState):
        if isinstance(record, AircraftState):
            fix = fix_of(record, landings=0)
        else:
            yield stage.recall(
                record if math.isfinite(record.autopilot.stamp) else dataclasses.replace(record, autopilot=fix)
            )
