"""The tracker: from each sensor's depth to the things that move, with no true states and nothing learned."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Mover
from dronerl_core.perception.movers.evidence import History, weigh
from dronerl_core.perception.movers.segments import (
    MOST_SEGMENTS,
    NO_SEGMENT,
    SEGMENT,
    Record,
    find_segments,
    range_sigma,
)
from dronerl_core.perception.movers.tracks import MOST_TRACKS, NO_TRACK, TRACK, associate, half_extent
from dronerl_core.perception.pinhole import unproject

KEPT_MEASUREMENTS = 28
MOST_MOVERS = 32  # the nearest
BRIEFLY = 0.16  # s for which a mover that was missed still claims the cells in its box
SMALLEST = 0.25  # m of half length and half width
UNSEEN_HEIGHT = 1.5  # m for which a mover is taken to go on past an end that is hidden or out of view
LONGEST_UNSEEN = 2.5  # m, likewise, behind its front


class Ownership(NamedTuple):
    """For each cell of a measurement."""

    owners: np.ndarray  # the id of the track that it is part of, or 0
    moving: np.ndarray  # whether it lies on a mover


def new_history(shape: tuple[int, ...], intrinsics: np.ndarray, growth: float, sight: float, sensor: int) -> History:
    """For a sensor whose measurements are views by rows by columns."""
    depths, poses = np.zeros((KEPT_MEASUREMENTS, *shape), np.uint16), np.zeros((KEPT_MEASUREMENTS, shape[0], 12), "f4")
    return History(depths, depths.copy(), poses, np.full(KEPT_MEASUREMENTS, -1e9), intrinsics, growth, sight, sensor)


class Tracker:
    """Takes the measurements of any sensors, keeps a track of every upright thing in them, and gives the movers."""

    def __init__(self) -> None:
        self._tracks = np.zeros(MOST_TRACKS, TRACK)
        self._segments, self._pooled = np.zeros(MOST_SEGMENTS, SEGMENT), np.zeros(MOST_TRACKS, SEGMENT)
        self._last_id = 0

    @property
    def moving_ids(self) -> np.ndarray:
        return self._tracks["id"][self._tracks["moving"]]

    def add(self, depths: np.ndarray, free: np.ndarray, poses: np.ndarray, stamp: float, past: History) -> Ownership:
        """`depths` holds the surfaces of each view, and `free` how far each cell is empty. `past` is the sensor's."""
        owners, moving, self._last_id = _add(
            self._tracks, self._segments, self._pooled, depths, free, poses, stamp, past, self._last_id
        )
        return Ownership(owners, moving)

    def movers(self, stamp: float, centre: np.ndarray) -> tuple[Mover, ...]:
        """As they were at `stamp`, nearest to `centre` first."""
        rows = _describe(self._tracks, stamp, centre)
        return tuple(Mover(int(row[0]), stamp, row[1:4], row[4:7], row[7:10], *row[10:].tolist()) for row in rows)


@jit
def _add(
    tracks: np.ndarray,
    segments: np.ndarray,
    pooled: np.ndarray,
    depths: np.ndarray,
    free: np.ndarray,
    poses: np.ndarray,
    stamp: float,
    past: History,
    last_id: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    newest = np.argmin(past.stamps)
    past.depths[newest], past.free[newest], past.poses[newest], past.stamps[newest] = depths, free, poses, stamp
    labels, count = find_segments(depths, poses, past.intrinsics, past.growth, segments)
    origin, focal = poses[0, :3], float(past.intrinsics[0])
    slots, last_id = associate(
        tracks, segments[:count], pooled, origin, focal, past.growth, stamp, past.sensor, last_id
    )
    weigh(tracks, pooled, labels, slots, past, newest)

    owners, moving = np.zeros(depths.shape, np.float32), np.zeros(depths.shape, np.bool_)
    for cell in np.ndindex(depths.shape):
        if labels[cell] != NO_SEGMENT and slots[labels[cell]] != NO_TRACK:
            owners[cell] = tracks[slots[labels[cell]]].id
    for slot in range(len(tracks)):
        if tracks[slot].moving and stamp - tracks[slot].seen < BRIEFLY:
            _claim(tracks[slot], depths, poses, past, stamp, owners, moving)
    return owners, moving, last_id


@jit
def _box(track: Record, stamp: float) -> tuple[float, ...]:
    """Its centre, half length, half width and half height, and the cosine and sine of its heading."""
    x, y, vx, vy = track.state
    lag, speed = stamp - track.time, math.hypot(vx, vy)
    cos, sin = (vx / speed, vy / speed) if speed > 1e-6 else (1.0, 0.0)
    length, width = (
        max(half_extent(track.spread, cos, sin), SMALLEST),
        max(half_extent(track.spread, -sin, cos), SMALLEST),
    )
    # Something wide and fast that comes head on, as a van does, hides its length.
    hidden = min(max(3.0 * (width - 0.6) - length, 0.0), LONGEST_UNSEEN) * min(max(speed - 1.5, 0.0), 1.0)
    top = track.top + lag * track.climb + 0.1 + UNSEEN_HEIGHT * track.open_top
    bottom = track.top + lag * track.climb - track.height - 0.1 - UNSEEN_HEIGHT * track.open_bottom
    x, y = x + lag * vx - hidden * cos, y + lag * vy - hidden * sin
    return x, y, (top + bottom) / 2, length + hidden, width, (top - bottom) / 2, cos, sin


@jit
def _claim(
    track: Record,
    depths: np.ndarray,
    poses: np.ndarray,
    past: History,
    stamp: float,
    owners: np.ndarray,
    moving: np.ndarray,
) -> None:
    """The cells in a mover's box are its own, a roof included. A trunk that only touches it in the picture is not."""
    x, y, z, length, width, height, cos, sin = _box(track, stamp)
    away = math.hypot(x - poses[0, 0], y - poses[0, 1])
    slack = 0.2 + 0.02 * away + 2 * range_sigma(away, past.growth)
    farthest = (math.hypot(away + length + width + slack, abs(z - poses[0, 2]) + height)) * 1000
    for view, row, column in np.ndindex(depths.shape):
        millimetres = depths[view, row, column]
        if not UNKNOWN_MM < millimetres < FAR_MM:
            continue
        is_own = owners[view, row, column] == track.id
        if millimetres < farthest and (is_own or not owners[view, row, column]):
            px, py, pz = unproject(millimetres * 0.001, row, column, poses[view], past.intrinsics)
            along, across = cos * (px - x) + sin * (py - y), cos * (py - y) - sin * (px - x)
            margin = slack if is_own else slack / 2
            if abs(along) < length + margin and abs(across) < width + margin and abs(pz - z) < height + margin:
                for beside in range(max(column - 1, 0), min(column + 2, depths.shape[2])):  # and its smeared edges
                    moving[view, row, beside] |= beside == column or depths[view, row, beside] == UNKNOWN_MM
                continue
        if is_own:
            owners[view, row, column] = 0


@jit
def _describe(tracks: np.ndarray, stamp: float, centre: np.ndarray) -> np.ndarray:
    """A row for each mover, with the numbers of a `Mover` but its stamp."""
    rows, count = np.empty((len(tracks), 12)), 0
    for slot in range(len(tracks)):
        track = tracks[slot]
        if track.moving:
            x, y, z, length, width, height, _, _ = _box(track, stamp)
            sigma = math.sqrt(max(track.covariance[2, 2], track.covariance[3, 3]))
            motion = x, y, z, track.state[2], track.state[3], track.climb
            rest = 2 * length, 2 * width, 2 * height, sigma, max(stamp - track.seen, 0.0)
            rows[count, 0], rows[count, 1:7], rows[count, 7:] = track.id, motion, rest
            count += 1
    nearest = np.argsort((rows[:count, 1] - centre[0]) ** 2 + (rows[:count, 2] - centre[1]) ** 2)
    return rows[nearest[:MOST_MOVERS]]
