"""Whether a track that seems to move really does.

The middle of what is seen of a still thing also slides, as it comes into view or out from behind another. But only a
mover leaves a place empty that it filled, or fills one that was seen to be empty.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import UNKNOWN_MM
from dronerl_core.perception.movers.segments import NEAREST_BIAS, NO_SEGMENT, Record, range_sigma
from dronerl_core.perception.movers.tracks import half_extent
from dronerl_core.perception.pinhole import project, unproject

SLOWEST = 0.4  # m/s
OWN_SPEED_SHARE = 0.07  # of the aircraft's speed, at which odometry's drift and scale make still things seem to move
SURE = 3.0  # sigmas of the velocity
LEAST_TRAVEL = 0.8  # m one way; a bough sways less
MOST_STRAIN = 0.3  # see `TRACK`
TALLEST = 6.0  # m
LEAST_CELLS = 2
LEAST_SHARE, SHOWING_LENGTH = 0.4, 1.0  # of the cells must show the motion; of a longer thing, only this many metres do
LEAST_FIT = 0.6  # the share of them that the motion must explain
POSE_ERROR = 0.06  # of the way flown between two measurements
MOST_CELLS = 60  # tried for each track
NEAR, FAST = 10.0, 2.0  # m, and m/s toward the sensor
PROOF, LEISURELY_PROOF, STRONG_EVIDENCE, MOST_EVIDENCE = 0.19, 0.54, 0.7, 1.5  # s
# Among so many proved movers another is likely. If its range is known to so many metres, it needs less proof.
TRAFFIC, SHARP = 3, 0.06
SHORT_TRAVEL, QUICK_PROOF = 0.3, 0.04  # m and s
KEPT_STILL, KEPT_MOVING, KEPT_MISSING = 0.45, 12.0, 0.5  # s unseen; and s for which its place is seen to be empty
LOST_WITHIN = 2.0  # m of error, at which a mover that is out of sight is dropped
OUTSIDE, HIDDEN, SURFACE, EMPTY = range(4)


class History(NamedTuple):
    """One sensor's last measurements, in a ring."""

    depths: np.ndarray  # (measurements, views, rows, columns)
    free: np.ndarray  # how far each of those cells is empty
    poses: np.ndarray
    stamps: np.ndarray
    intrinsics: np.ndarray
    growth: float  # see `range_sigma`
    sight: float  # m; the sensor's range
    sensor: int  # its number


@jit
def weigh(
    tracks: np.ndarray, pooled: np.ndarray, labels: np.ndarray, slots: np.ndarray, past: History, newest: int
) -> None:
    """Promotes, demotes and drops tracks, after the measurement at `newest` has updated them."""
    stamp, before = past.stamps[newest], (newest - 1) % len(past.stamps)
    period = min(stamp - past.stamps[before], 0.1)
    moved = past.poses[newest, 0, :3] - past.poses[before, 0, :3]
    own_speed = min(math.sqrt((moved * moved).sum()) / max(period, 0.01), 15.0)
    proved, agility = 0, 0.0
    for slot in range(len(tracks)):
        if tracks[slot].moving and tracks[slot].evidence > STRONG_EVIDENCE and stamp - tracks[slot].seen < 2.0:
            proved, agility = proved + 1, agility + tracks[slot].agility
    for slot in range(len(tracks)):
        track = tracks[slot]
        if not track.id:
            continue
        if not pooled[slot].cells:
            track.missing += period * (track.moving and _is_gone(track, past, newest))
            track.evidence *= track.moving or track.sensor != past.sensor  # A matcher's guesses come and go.
            kept = KEPT_STILL + track.moving * track.foresight * min(track.evidence / STRONG_EVIDENCE, 1.0) ** 2
            if track.missing > KEPT_MISSING or stamp - track.seen > kept:
                track.id, track.moving = 0, False
            continue
        sigma = math.sqrt(max(track.covariance[2, 2], track.covariance[3, 3]))
        track.foresight = min(max(LOST_WITHIN / sigma, track.foresight - period), KEPT_MOVING)
        vote, depth = -1, pooled[slot].depth / pooled[slot].cells
        is_likely = proved >= TRAFFIC and range_sigma(depth, past.growth) < SHARP
        if is_likely:  # It is also likely to turn as the others do.
            track.agility = max(track.agility, agility / proved)
        if math.hypot(track.state[2], track.state[3]) < SLOWEST + OWN_SPEED_SHARE * own_speed:
            if stamp - track.born > 0.5:
                track.anchor[:] = track.state[:2]
        elif pooled[slot].cut < 0.1 * pooled[slot].sides and _bears_down(track, past.poses[newest, 0]):
            vote = 1
        elif track.moving or _seems_to_move(track, is_likely):
            vote = _vote(track, pooled[slot], slot, labels, slots, past, newest)
        track.evidence = min(max(track.evidence + vote * period * (1.0 if vote > 0 else 0.7), 0.0), MOST_EVIDENCE)
        needed = QUICK_PROOF if is_likely else _proof_needed(track, past.poses[newest, 0])
        track.moving = track.evidence > (0.0 if track.moving else needed)


@jit
def _proof_needed(track: Record, origin: np.ndarray) -> float:
    """Far things are easily confused, and there is time to be sure, unless they come fast or look like people."""
    is_urgent = (
        math.hypot(track.state[0] - origin[0], track.state[1] - origin[1]) < NEAR or _closing(track, origin) > FAST
    )
    is_a_person = track.open_bottom and 1.2 < track.height < 2.2 and track.spread[0] + track.spread[2] < 0.1
    return PROOF if is_urgent or is_a_person else LEISURELY_PROOF


@jit
def _closing(track: Record, origin: np.ndarray) -> float:
    x, y = track.state[0] - origin[0], track.state[1] - origin[1]
    return -(x * track.state[2] + y * track.state[3]) / max(math.hypot(x, y), 1e-6)


@jit
def _has_travelled(track: Record, metres: float) -> bool:
    x, y, vx, vy = track.state
    c = track.covariance
    sigmas = (vx * vx * c[3, 3] - 2 * vx * vy * c[2, 3] + vy * vy * c[2, 2]) / (c[2, 2] * c[3, 3] - c[2, 3] ** 2)
    return sigmas > SURE**2 and math.hypot(x - track.anchor[0], y - track.anchor[1]) > metres


@jit
def _seems_to_move(track: Record, is_likely: bool) -> bool:
    travel, strain = (SHORT_TRAVEL, 2 * MOST_STRAIN) if is_likely else (LEAST_TRAVEL, MOST_STRAIN)
    return _has_travelled(track, travel) and track.strain < strain and track.height < TALLEST


@jit
def _bears_down(track: Record, origin: np.ndarray) -> bool:
    """Like a vehicle, and coming straight on. So far off single cells are too noisy, and there is no time to wait."""
    size = math.sqrt(3 * (track.spread[0] + track.spread[2]))
    like_a_vehicle = track.open_bottom and 1.2 < track.height < 3.5 and 0.7 < size < 1.8
    head_on = _closing(track, origin) > max(FAST, 0.9 * math.hypot(track.state[2], track.state[3]))
    return like_a_vehicle and head_on and track.strain < 1.3 * MOST_STRAIN and _has_travelled(track, size)


@jit
def _vote(
    track: Record, seen: Record, slot: int, labels: np.ndarray, slots: np.ndarray, past: History, newest: int
) -> int:
    """1 if enough of its cells were where its velocity says, and cannot have stood still; 0 if none can tell."""
    stamp, kept = past.stamps[newest], len(past.stamps)
    depth, speed = seen.depth / seen.cells, math.hypot(track.state[2], track.state[3])
    needed = 0.6 + 2 * depth / past.intrinsics[0] + 1.5 * range_sigma(depth, past.growth)
    earliest, then = max(stamp - needed / speed, track.born), (newest - 1) % kept
    while then != (newest + 2) % kept and past.stamps[then] > past.stamps[(then - 1) % kept] >= earliest:
        then = (then - 1) % kept
    age, frames = stamp - past.stamps[then], (then, (then + 1) % kept)
    moved = past.poses[newest, 0, :3] - past.poses[then, 0, :3]
    doubt, slack = POSE_ERROR * math.sqrt((moved * moved).sum()), 0.15 * speed * age
    half_way = max(0.5 * speed * age, 0.25 + doubt)
    tried, fitting, telling, against, passed, stride = 0, 0, 0, 0, 0, int(seen.cells / MOST_CELLS) + 1
    for view, row, column in np.ndindex(labels.shape):
        if labels[view, row, column] == NO_SEGMENT or slots[labels[view, row, column]] != slot:
            continue
        passed += 1
        if passed % stride:
            continue
        ahead = past.depths[newest, view, row, column] * 0.001
        ahead += NEAREST_BIAS * past.growth * ahead * ahead
        x, y, z = unproject(ahead, row, column, past.poses[newest, view], past.intrinsics)
        was = x - age * track.state[2], y - age * track.state[3], z - age * track.climb
        there = _look(*was, past, then, slack)
        if there in (OUTSIDE, HIDDEN):
            continue
        tried += 1
        here = _look(x, y, z, past, then, doubt, half_way)
        if there == SURFACE or _look(*was, past, frames[1], slack) == SURFACE:
            fitting += 1
            # Twice, since a thin thing is missed in many frames.
            filled = here == EMPTY and _look(x, y, z, past, frames[1], doubt, half_way) == EMPTY
            left = _look(*was, past, newest, doubt, half_way) == EMPTY
            left = left and _look(*was, past, (newest - 1) % kept, doubt, half_way) == EMPTY
            telling += filled or (left and here != SURFACE)
        else:
            against += here == SURFACE
    if tried < LEAST_CELLS:
        return 0
    length = 2 * half_extent(track.spread, track.state[2] / speed, track.state[3] / speed)
    enough = max(LEAST_CELLS, 3 * against, LEAST_SHARE * tried * min(1.0, SHOWING_LENGTH / max(length, 0.1)))
    return 1 if telling >= enough and fitting >= LEAST_FIT * tried else -1


@jit
def _is_gone(track: Record, past: History, newest: int) -> bool:
    return _look(track.state[0], track.state[1], track.top - track.height / 2, past, newest, 0.3) == EMPTY


@jit
def _look(x: float, y: float, z: float, past: History, frame: int, slack: float, most: float = 1e3) -> int:
    """What a measurement had at a point, or within `slack` and a cell to either side of it.

    A surface more than `most` from it in depth is another, however noisy the depth is.
    """
    _, views, rows, columns = past.depths.shape
    for view in range(views):
        ahead, row, column = project(x, y, z, past.poses[frame, view], past.intrinsics)
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        noise = range_sigma(ahead, past.growth)
        tolerance = min(0.15 + 0.02 * ahead + noise + slack, most) * 1000
        cells = min(int(1.5 + slack * past.intrinsics[0] / ahead), 4)
        ahead -= NEAREST_BIAS * past.growth * ahead * ahead
        verdict = EMPTY if ahead + noise < past.sight else HIDDEN
        for beside in range(max(column - cells, 0), min(column + cells + 1, columns)):
            surface = past.depths[frame, view, row, beside]
            if surface != UNKNOWN_MM and abs(surface - ahead * 1000) < tolerance:
                return SURFACE
            if past.free[frame, view, row, beside] < ahead * 1000:
                verdict = HIDDEN
        return verdict
    return OUTSIDE
