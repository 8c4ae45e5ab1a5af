"""Which of a frame's surfaces are in the world: those that an earlier frame, from another pose, puts at the same place.

A speck is gone in the next frame. A matcher's guesses at plain sky can agree by chance, so where returns keep
appearing out of nothing, a surface must last for several frames, or stand on one that is already confirmed. So must
one above the horizon where they keep changing: a matcher fills the sky between trunks with the trunks' own depths.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import UNKNOWN_MM
from dronerl_core.perception.obstacles import SIGHT
from dronerl_core.perception.pinhole import project, ray

KEPT_FRAMES = 3  # A thin branch is lost in many.
CLOSE_MATCH = 0.3  # m
CLUTTER_STREAK = 6  # close matches in a row
STREAKS = (2, 4, CLUTTER_STREAK)  # asked for by depth bin: chance matches are rarer close by
CLUTTER_SHARE = 0.05  # of the cells that held nothing, and now hold a return never seen before
ERRATIC_SHARE, ERRATIC_WITHIN = 0.018, 6.7  # likewise, of those that held another depth; m, past which noise does that
CLUTTER_MEMORY = 0.9  # kept from one frame to the next
NEAREST_CLUTTER = 3.0  # m; nothing nearer is ever put down to it
BANDS, DEPTH_BINS = 16, 4  # Clutter is counted by elevation and by depth.
_BIN_RATIO = (SIGHT / NEAREST_CLUTTER) ** (1 / DEPTH_BINS)

# What matching finds of a cell: earlier frames that agree, those of them in a row that agree closely, and where its
# clutter is counted, with a bin of 0 for none.
SIGHTINGS, STREAK, BAND, DEPTH_BIN = range(4)
# What becomes of it.
UNMEASURED, DOUBTED, CONFIRMED = range(3)


class SurfaceConfirmer:
    """Takes each frame with its pose, keeps the last few, and gives a verdict on each cell."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._depths = np.zeros((KEPT_FRAMES, *shape), np.uint16)  # newest first
        self._poses = np.zeros((KEPT_FRAMES, 12), np.float32)
        self._sightings = np.zeros((KEPT_FRAMES, *shape), np.int8)
        self._streaks = np.zeros(shape, np.int8)
        self._clutter = np.zeros((BANDS, DEPTH_BINS + 1))  # returns out of nothing by depth; last, the chances of one
        self._erratic = np.zeros((BANDS, 2))  # returns in place of another depth, and the chances of one

    @property
    def horizon_is_cluttered(self) -> bool:
        level = self._clutter[BANDS // 2 - 1 : BANDS // 2 + 2].tolist()
        return any(max(returns) > CLUTTER_SHARE * chances + 2 for *returns, chances in level)

    def verdicts(self, depth: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
        self._clutter *= CLUTTER_MEMORY
        self._erratic *= CLUTTER_MEMORY
        found = np.zeros((4, *depth.shape), np.int8)
        earlier = self._depths, self._poses, self._sightings, self._streaks
        _match(depth, pose, intrinsics, *earlier, self._clutter, self._erratic, found)
        verdicts = _verdicts(depth, found, self._clutter, self._erratic)
        for kept, newest in ((self._depths, depth), (self._poses, pose), (self._sightings, found[SIGHTINGS])):
            kept[1:], kept[0] = kept[:-1], newest
        self._streaks = found[STREAK]
        return verdicts


@jit
def _tolerance(depth: float) -> float:
    """Stereo noise, and the spread of depths over a few cells of a slanting surface."""
    return 0.06 + 0.04 * depth + 0.008 * depth * depth


@jit
def _match(
    depth: np.ndarray,
    pose: np.ndarray,
    intrinsics: np.ndarray,
    depths: np.ndarray,
    poses: np.ndarray,
    sightings: np.ndarray,
    streaks: np.ndarray,
    clutter: np.ndarray,
    erratic: np.ndarray,
    found: np.ndarray,
) -> None:
    """Looks each surface up in the earlier frames. Fills `found`, and adds to `clutter` and `erratic`."""
    rows, columns = depth.shape
    for row in range(rows):
        for column in range(columns):
            dx, dy, dz = ray(row, column, pose, intrinsics)
            band = min(max(int(BANDS / 2 + BANDS * dz / math.sqrt(dx * dx + dy * dy + dz * dz) / 1.6), 0), BANDS - 1)
            was_empty = depths[0, row, column] == UNKNOWN_MM
            clutter[band, DEPTH_BINS] += was_empty
            erratic[band, 1] += not was_empty
            if not UNKNOWN_MM < depth[row, column] <= SIGHT * 1000:
                continue
            ahead = depth[row, column] * 0.001
            x, y, z = pose[0] + ahead * dx, pose[1] + ahead * dy, pose[2] + ahead * dz
            loose = _tolerance(ahead) * 1000
            close, matched_closely, in_view = min(loose / 2, CLOSE_MATCH * 1000), False, False
            count, run = 0, 0
            for frame in range(KEPT_FRAMES):
                then, at_row, at_column = project(x, y, z, poses[frame], intrinsics)
                if not (0 <= at_row < rows and 0 <= at_column < columns):
                    continue
                in_view = True
                # Most cells show a surface that is long established, and need no search.
                established = frame == 0 and streaks[at_row, at_column] >= CLUTTER_STREAK
                if established and abs(depths[0, at_row, at_column] - then * 1000) < close:
                    count, run, matched_closely = CLUTTER_STREAK, CLUTTER_STREAK, True
                    break
                for i in range(max(at_row - 1, 0), min(at_row + 2, rows)):
                    for j in range(max(at_column - 1, 0), min(at_column + 2, columns)):
                        apart = abs(depths[frame, i, j] - then * 1000)
                        if apart < loose and depths[frame, i, j] != UNKNOWN_MM:
                            count = max(count, sightings[frame, i, j] + 1)
                            matched_closely |= apart < close
                            if frame == 0 and apart < close:
                                run = max(run, streaks[i, j] + 1)
                if matched_closely:
                    break
            found[SIGHTINGS, row, column], found[STREAK, row, column] = min(count, 9), min(run, 9)
            found[BAND, row, column] = band
            if ahead > NEAREST_CLUTTER:
                slot, edge = 0, NEAREST_CLUTTER * _BIN_RATIO
                while ahead > edge and slot < DEPTH_BINS - 1:
                    slot, edge = slot + 1, edge * _BIN_RATIO
                found[DEPTH_BIN, row, column], is_new = slot + 1, in_view and not matched_closely
                clutter[band, slot] += is_new and was_empty
                erratic[band, 0] += is_new and not was_empty and ahead < ERRATIC_WITHIN


@jit
def _verdicts(depth: np.ndarray, found: np.ndarray, clutter: np.ndarray, erratic: np.ndarray) -> np.ndarray:
    cluttered, unsteady = np.zeros((BANDS, DEPTH_BINS + 1), np.bool_), np.zeros(BANDS, np.bool_)
    for band in range(BANDS):
        if band >= BANDS // 2 and erratic[band, 0] > ERRATIC_SHARE * erratic[band, 1] + 8:
            unsteady[max(band - 1, BANDS // 2) : band + 2] = True
        for slot in range(DEPTH_BINS):
            if clutter[band, slot] > CLUTTER_SHARE * clutter[band, DEPTH_BINS] + 2:
                for i in range(max(band - 1, 0), min(band + 2, BANDS)):
                    for j in range(max(slot - 1, 0), min(slot + 2, DEPTH_BINS)):
                        cluttered[i, j + 1] = True
    rows, columns = depth.shape
    verdicts = np.empty((rows, columns), np.uint8)
    for row in range(rows - 1, -1, -1):
        for column in range(columns):
            millimetres, count = depth[row, column], found[SIGHTINGS, row, column]
            band, slot, streak = found[BAND, row, column], found[DEPTH_BIN, row, column], found[STREAK, row, column]
            if millimetres == UNKNOWN_MM:
                verdict = UNMEASURED
            elif millimetres > SIGHT * 1000:
                verdict = CONFIRMED
            elif cluttered[band, slot] or unsteady[band]:
                stands = (
                    count > 0
                    and row + 1 < rows
                    and verdicts[row + 1, column] == CONFIRMED
                    and abs(float(depth[row + 1, column]) - millimetres) < _tolerance(millimetres * 0.001) * 700
                )
                lasts = streak >= STREAKS[min(slot, 2)]
                verdict = CONFIRMED if stands or lasts else UNMEASURED if cluttered[band, slot] else DOUBTED
            elif streak < CLUTTER_STREAK and _is_flying(depth, row, column):
                verdict = DOUBTED
            else:  # Two specks can fall together by chance, but a speck is small.
                verdict = CONFIRMED if count > 1 or (count and _alike_around(depth, row, column) > 2) else DOUBTED
            verdicts[row, column] = verdict
    return verdicts


@jit
def _is_flying(depth: np.ndarray, row: int, column: int) -> bool:
    """A matcher puts an edge's pixels anywhere between its two sides. Unlike a slope's, they differ along it."""
    rows, columns = depth.shape
    own = float(depth[row, column])
    left, right = depth[row, max(column - 1, 0)], depth[row, min(column + 1, columns - 1)]
    above, below = depth[max(row - 1, 0), column], depth[min(row + 1, rows - 1), column]
    step = 60 + 0.04 * own + 3e-6 * own * own
    for a, b, c, d in ((left, right, above, below), (above, below, left, right)):
        behind_an_edge = UNKNOWN_MM < a < own - step or UNKNOWN_MM < b < own - step
        continued = abs(a - own) < step or abs(b - own) < step
        if behind_an_edge and not continued and max(abs(c - own), abs(d - own)) > step:
            return True
    return False


@jit
def _alike_around(depth: np.ndarray, row: int, column: int) -> int:
    """The cell itself included."""
    own, count = float(depth[row, column]), 0
    for i in range(max(row - 1, 0), min(row + 2, depth.shape[0])):
        for j in range(max(column - 1, 0), min(column + 2, depth.shape[1])):
            count += abs(depth[i, j] - own) < _tolerance(own * 0.001) * 1000
    return count
