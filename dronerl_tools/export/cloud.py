"""Everything that the obstacle memory held along a flight, kept in a database."""

from __future__ import annotations

import sqlite3
from pathlib import Path
from typing import Iterator

import numpy as np

from dronerl_core.common.messages import Perception

VOXEL = 0.1  # m
PERIOD = 0.25  # s between looks at the memory
CHUNK = 100_000  # points
_ROW = np.dtype((np.void, 12))  # a point's three float32, to be compared as one


class Cloud:
    """Takes each perception, and gives one point for each voxel of the map: the mean of those that fell in it.

    The memory replaces a point for as long as the camera measures it, and stereo is better the nearer it gets. So a
    point is taken only once it has stopped changing, and only within `reach` of the aircraft.
    """

    def __init__(self, scratch: Path, reach: float) -> None:
        self._reach = reach
        self._database = sqlite3.connect(scratch)
        self._database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            CREATE TABLE voxels (i, j, k, x, y, z, points, PRIMARY KEY (i, j, k)) WITHOUT ROWID;
            """
        )
        self.clear()

    @property
    def count(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM voxels").fetchone()[0])

    def clear(self) -> None:
        self._database.execute("DELETE FROM voxels")
        self._remembered = self._taken = np.empty(0, _ROW)
        self._looked_at = -np.inf
        self._newest: Perception | None = None

    def add(self, seen: Perception) -> None:
        if self._newest and seen.body.resets != self._newest.body.resets:
            self.finish()
        self._newest = seen
        if abs(seen.time - self._looked_at) >= PERIOD - 1e-3:
            self._take(seen, np.isin(_rows(seen), self._remembered))

    def finish(self) -> None:
        """Takes what is still being measured too, since the memory ends here."""
        if self._newest:
            self._take(self._newest, True)

    def chunks(self) -> Iterator[np.ndarray]:
        cursor = self._database.execute("SELECT x / points, y / points, z / points FROM voxels")
        while rows := cursor.fetchmany(CHUNK):
            yield np.array(rows)

    def close(self) -> None:
        self._database.close()

    def _take(self, seen: Perception, settled: np.ndarray | bool) -> None:
        rows = _rows(seen)
        taken = np.isin(rows, self._taken)
        new = settled & ~taken & (np.linalg.norm(seen.obstacles - seen.body.position, axis=1) <= self._reach)
        self._remembered, self._taken, self._looked_at = rows, rows[taken | new], seen.time
        points = seen.localization.to_map(seen.obstacles[new].astype(float))
        self._database.executemany(
            """
            INSERT INTO voxels VALUES (?, ?, ?, ?, ?, ?, 1) ON CONFLICT (i, j, k) DO UPDATE
            SET x = x + excluded.x, y = y + excluded.y, z = z + excluded.z, points = points + 1
            """,
            zip(*np.floor(points / VOXEL).astype(int).T.tolist(), *points.T.tolist()),
        )


def _rows(seen: Perception) -> np.ndarray:
    return np.ascontiguousarray(seen.obstacles, np.float32).view(_ROW).ravel()
