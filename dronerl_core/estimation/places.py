"""Recognising a place by the pattern of upright things round it, which looks the same from any side."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit

REACH = 10.0  # m; farther off, depth is too rough
BELOW = 3.0  # m under the aircraft, of the points that count; above it are boughs, and a matcher's false sky
CELL, UPRIGHT = 0.5, 0.8  # m; a cell holds something upright if its points span this height
MERGED = 0.8  # m within which upright cells are one landmark
MOST_LANDMARKS = 96
SPACING = 3.0  # m between keyframes
NEARBY, MOST_TRIED = 7.0, 3  # m from a keyframe, within which it is worth trying; and how many are
LEAST_AGE = 25.0  # m of flight; the obstacle memory still holds the very points of a younger keyframe
MOST_KEYFRAMES = 8000  # then every other one goes
GRID, TOLERANCE, DISTINCT = 0.2, 0.7, 1.0  # m: between shifts tried, to a landmark's partner, and to a rival shift
TURNS = np.radians([0.0, -4.0, 4.0])  # A compass errs differently on another heading.
LEAST_LEAD, LEAD_SHARE = 1.5, 0.3  # in landmarks, and of the best score: by which the best shift must beat any rival
BEHIND_FACE = 0.22  # m from the side of a trunk that is seen to its middle, which is the same from any side
MATCH_SIGMA = 0.3  # m on each axis


class Keyframe(NamedTuple):
    landmarks: np.ndarray  # east and north in the map
    variance: float  # of the position then, on its two axes together
    odometer: float


class Places:
    """Takes landmarks as the aircraft goes, keeps them in bounded memory, and gives the keyframes for a position."""

    def __init__(self) -> None:
        self._keyframes: list[Keyframe] = []
        self._index = np.empty((MOST_KEYFRAMES, 5))  # x, y, z, variance, odometer

    def __len__(self) -> int:
        return len(self._keyframes)

    def add(self, position: np.ndarray, keyframe: Keyframe) -> None:
        """Unless this place already has one that is about as well placed."""
        if (self._index[self._near(position, SPACING / 2), 3] <= keyframe.variance + 4 * MATCH_SIGMA**2).any():
            return
        if len(self) == MOST_KEYFRAMES:
            self._keyframes = self._keyframes[::2]
            self._index[: len(self)] = self._index[::2].copy()
        self._index[len(self)] = *position, keyframe.variance, keyframe.odometer
        self._keyframes.append(keyframe)

    def best_near(self, position: np.ndarray, odometer: float) -> list[Keyframe]:
        """The best placed first. The very best may have seen little, as the one at home has."""
        near = self._near(position, NEARBY)
        old = near[self._index[near, 4] <= odometer - LEAST_AGE]
        return [self._keyframes[each] for each in old[np.argsort(self._index[old, 3], kind="stable")[:MOST_TRIED]]]

    def _near(self, position: np.ndarray, within: float) -> np.ndarray:
        offsets = self._index[: len(self), :3] - position
        return np.flatnonzero(np.einsum("ij,ij->i", offsets, offsets) < within**2)


def shift_between(seen: np.ndarray, known: np.ndarray, window: float) -> np.ndarray | None:
    """What moves the `seen` landmarks onto the `known`, both about the aircraft; None unless one shift stands out."""
    best, rival, east, north = _best_shift(seen, known, window)
    return np.array([east, north]) if best - rival >= max(LEAST_LEAD, LEAD_SHARE * best) else None


@jit
def landmarks_of(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Level offsets from `centre` to trunks, posts and stretches of wall, nearest first."""
    side = int(2 * REACH / CELL) + 1
    cells = np.zeros((side * side, 5))  # the sums of x and y, the count, the lowest and the highest
    for i in range(len(points)):
        x, y, z = points[i, 0] - centre[0], points[i, 1] - centre[1], points[i, 2] - centre[2]
        if x * x + y * y < REACH**2 and -BELOW < z < 0.0:
            cell = cells[int((x + REACH) / CELL) * side + int((y + REACH) / CELL)]
            cell[3], cell[4] = (min(cell[3], z), max(cell[4], z)) if cell[2] else (z, z)
            cell[0], cell[1], cell[2] = cell[0] + x, cell[1] + y, cell[2] + 1
    upright = cells[(cells[:, 4] - cells[:, 3] > UPRIGHT) & (cells[:, 2] >= 3)]
    found, count = np.zeros((MOST_LANDMARKS, 3)), 0
    for i in np.argsort((upright[:, 0] ** 2 + upright[:, 1] ** 2) / upright[:, 2] ** 2):
        x, y, slot = upright[i, 0] / upright[i, 2], upright[i, 1] / upright[i, 2], 0
        while (
            slot < count
            and math.hypot(x - found[slot, 0] / found[slot, 2], y - found[slot, 1] / found[slot, 2]) > MERGED
        ):
            slot += 1
        if slot < MOST_LANDMARKS:
            for field in range(3):
                found[slot, field] += upright[i, field]
            count = max(count, slot + 1)
    return found[:count, :2] / found[:count, 2:]


@jit
def _best_shift(seen: np.ndarray, known: np.ndarray, window: float) -> tuple[float, float, float, float]:
    """Each pair of landmarks votes for the shifts that would join it. Gives the best score, a rival's, the shift."""
    half, spread = int(window / GRID), int(TOLERANCE / GRID) + 1
    side = 2 * half + 1
    scores = np.zeros((side, side))
    for turn in TURNS:
        votes, cos, sin = np.zeros((side, side)), math.cos(turn), math.sin(turn)
        for a in range(len(seen)):
            for b in range(len(known)):
                x = (known[b, 0] - cos * seen[a, 0] + sin * seen[a, 1]) / GRID + half
                y = (known[b, 1] - sin * seen[a, 0] - cos * seen[a, 1]) / GRID + half
                for i in range(max(int(x) - spread, 0), min(int(x) + spread + 1, side)):
                    for j in range(max(int(y) - spread, 0), min(int(y) + spread + 1, side)):
                        votes[i, j] += max(1 - ((i - x) ** 2 + (j - y) ** 2) * (GRID / TOLERANCE) ** 2, 0.0)
        scores = np.maximum(scores, votes)
    row, column = divmod(int(scores.argmax()), side)
    rival = 1.0  # Any one landmark can be joined to another.
    for i in range(side):
        for j in range(side):
            if math.hypot(i - row, j - column) * GRID > DISTINCT:
                rival = max(rival, scores[i, j])
    return scores[row, column], rival, (row - half) * GRID, (column - half) * GRID
