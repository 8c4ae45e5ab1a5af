"""The flown track, kept in a file."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Iterator

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import Perception

PERIOD = 0.2  # s between points
LONGEST_GAP = 2.0  # s; after more, nobody knows which way the aircraft went
CHUNK = 10_000  # points
POINT = np.dtype(
    [
        ("stamp", "f8"),
        ("position", "f8", 3),
        ("heading", "f8"),  # degrees clockwise from north
        ("speed", "f8"),
        ("uncertainty", "f8"),
        ("engaged", "?"),
        ("segment", "i8"),  # from 1; a new one begins after a gap, and when control changes hands
        ("after_gap", "?"),
    ]
)


class Track:
    """Takes each perception, and gives the airframe's centre five times a second."""

    def __init__(self, scratch: Path) -> None:
        self._file = scratch.open("w+b")
        self.clear()

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self.count = self._segment = 0
        self.length = self.worst_uncertainty = 0.0
        self._stamp, self._engaged, self._position = -math.inf, False, np.zeros(3)

    def add(self, seen: Perception) -> None:
        body, localization, engaged = seen.body, seen.localization, bool(seen.engagement)
        elapsed = body.stamp - self._stamp
        if not body.tracking or (0 <= elapsed < PERIOD - 1e-3 and engaged == self._engaged):
            return
        position, after_gap = localization.to_map(body.position), not 0 <= elapsed <= LONGEST_GAP
        self._segment += after_gap or engaged != self._engaged
        self.length += 0.0 if after_gap else length(position - self._position)
        heading = math.degrees(math.pi / 2 - body.yaw - localization.yaw) % 360 if localization.started else math.nan
        uncertainty = localization.earth_uncertainty if localization.on_earth else math.nan
        point = body.stamp, position, heading, length(body.velocity), uncertainty, engaged, self._segment, after_gap
        self._file.write(np.array(point, POINT).tobytes())
        self._stamp, self._engaged, self._position, self.count = body.stamp, engaged, position, self.count + 1
        self.worst_uncertainty = float(np.fmax(self.worst_uncertainty, uncertainty))

    def chunks(self) -> Iterator[np.ndarray]:
        self._file.seek(0)
        while content := self._file.read(CHUNK * POINT.itemsize):
            yield np.frombuffer(content, POINT)

    def close(self) -> None:
        self._file.close()
