"""Cuts a view into the separate upright things in it. The ground is not upright, so it joins none of them."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM
from dronerl_core.perception.pinhole import ray

Record = Any  # an element of a structured array, whose fields compiled code reads as attributes

MOST_SEGMENTS = 800
NO_SEGMENT = -1
OBSCURED_MM = 1  # a return that is not believed: like something very near, it hides whatever is there
NEAREST_BIAS = 0.6  # sigmas by which a cell reads too near, since it holds the nearest of its pixels

# Sums over the cells, so that the parts of one thing can be pooled. x and y are measured from the sensor.
SEGMENT = np.dtype(
    [(name, "f8") for name in ("cells", "x", "y", "xx", "xy", "yy", "depth", "top", "bottom")]
    + [("cut", "f8"), ("sides", "f8")]  # of the cells at its sides, those beyond which it may go on unseen; and all
    + [("open_top", "?"), ("open_bottom", "?")],
    align=True,
)


@jit
def range_sigma(depth: float, growth: float) -> float:
    """`growth` is the sensor's: metres of noise for each m² of depth."""
    return 0.03 + growth * depth * depth


@jit
def without_artefacts(depth: np.ndarray, believed: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
    """A stereo camera's cells, less its guesses at the sky and those that lie between the two sides of an edge.

    A fast mover is slow to be `believed` among such guesses, but below the horizon there is no sky to guess at.
    """
    kept = depth.copy()
    rows, columns = depth.shape
    for row in range(rows):
        for column in range(columns):
            own, left, right = (
                depth[row, column],
                depth[row, max(column - 1, 0)],
                depth[row, min(column + 1, columns - 1)],
            )
            if not UNKNOWN_MM < own < FAR_MM:
                continue
            step = 150 + 0.07 * own
            nearer, farther = min(left or FAR_MM, right or FAR_MM), max(left or FAR_MM, right or FAR_MM)
            if not believed[row, column] and ray(row, column, pose, intrinsics)[2] > -0.6 / intrinsics[1]:
                kept[row, column] = OBSCURED_MM
            elif 0.55 * own < nearer < own - step and farther > own + step:
                kept[row, column] = UNKNOWN_MM
    return kept


@jit
def find_segments(
    depths: np.ndarray, poses: np.ndarray, intrinsics: np.ndarray, growth: float, segments: np.ndarray
) -> tuple[np.ndarray, int]:
    """For the views of one measurement. Fills `segments`, and gives each cell's segment and how many there are."""
    labels = np.full(depths.shape, NO_SEGMENT, np.int16)
    count = 0
    for view in range(len(depths)):
        upright = _upright_links(depths[view], poses[view], intrinsics, growth)
        count = _flood(
            depths[view], upright, poses[view], intrinsics, growth, len(depths) > 1, labels[view], segments, count
        )
    return labels, count


@jit
def _step(depth: float, growth: float) -> float:
    """The most by which two neighbouring cells of one thing differ."""
    return 0.2 + 0.03 * depth + 2.0 * growth * depth * depth


@jit
def _upright_links(depth: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray, growth: float) -> np.ndarray:
    """Whether each cell and the one in the next row are of one surface, which recedes far less than ground would."""
    rows, columns = depth.shape
    links = np.zeros((rows, columns), np.bool_)
    for row in range(rows - 1):
        for column in range(columns):
            first, second = depth[row, column], depth[row + 1, column]
            if min(first, second) <= OBSCURED_MM or max(first, second) == FAR_MM:
                continue
            near, apart = min(first, second) * 0.001, abs(float(first) - second) * 0.001
            if apart < _step(near, growth):
                a, b = ray(row, column, pose, intrinsics)[2], ray(row + 1, column, pose, intrinsics)[2]
                links[row, column] = apart * abs(a + b) < 0.7 * near * abs(a - b) or apart < 0.02 < a
    return links


@jit
def _flood(
    depth: np.ndarray,
    links: np.ndarray,
    pose: np.ndarray,
    intrinsics: np.ndarray,
    growth: float,
    all_round: bool,
    labels: np.ndarray,
    segments: np.ndarray,
    count: int,
) -> int:
    rows, columns = depth.shape
    queue, upward = np.empty(depth.size, np.int32), -1 if pose[11] > 0 else 1  # A camera may be upside down.
    for seed in range(depth.size):
        row, column = divmod(seed, columns)
        if not links[row, column] or labels[row, column] != NO_SEGMENT or count == len(segments):
            continue
        segment = segments[count]
        clear(segment)
        labels[row, column], queue[0], size, done = count, seed, 1, 0
        while done < size:
            row, column = divmod(queue[done], columns)
            done += 1
            own = depth[row, column] * 0.001
            step = _step(own, growth)
            _add_cell(segment, depth, row, column, pose, intrinsics, growth, upward, step)
            for i, j in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if not (0 <= i < rows and 0 <= j < columns):
                    segment.sides += i == row
                    segment.cut += i == row and not all_round
                    continue
                if i != row:
                    joins = links[min(i, row), column]
                else:
                    other = depth[i, j] * 0.001
                    joins = abs(other - own) < step and (links[i, j] or (i > 0 and links[i - 1, j]))
                    segment.sides += not joins
                    segment.cut += depth[i, j] > OBSCURED_MM and other < own - step
                if joins and labels[i, j] == NO_SEGMENT:
                    labels[i, j], queue[size] = count, i * columns + j
                    size += 1
        count += 1
    return count


@jit
def _add_cell(
    segment: Record,
    depth: np.ndarray,
    row: int,
    column: int,
    pose: np.ndarray,
    intrinsics: np.ndarray,
    growth: float,
    upward: int,
    step: float,
) -> None:
    own = depth[row, column] * 0.001
    ahead = own + NEAREST_BIAS * growth * own * own
    dx, dy, dz = ray(row, column, pose, intrinsics)
    x, y, z = ahead * dx, ahead * dy, pose[2] + ahead * dz
    segment.cells += 1
    segment.x += x
    segment.y += y
    segment.xx += x * x
    segment.xy += x * y
    segment.yy += y * y
    segment.depth += ahead
    # An end is open unless something farther is seen past it. Above, so is sky that gave no depth.
    if z > segment.top:
        inside = 0 <= row + upward < len(depth)
        segment.top, segment.open_top = z, not inside or 0 < depth[row + upward, column] * 0.001 < own - step
    if z < segment.bottom:
        inside = 0 <= row - upward < len(depth)
        segment.bottom, segment.open_bottom = z, not inside or depth[row - upward, column] * 0.001 < own + step


@jit
def clear(segment: Record) -> None:
    segment.cells = segment.x = segment.y = segment.xx = segment.xy = segment.yy = 0.0
    segment.depth = segment.cut = segment.sides = 0.0
    segment.top, segment.bottom = -1e9, 1e9


@jit
def pool(whole: Record, part: Record) -> None:
    whole.cells += part.cells
    whole.x += part.x
    whole.y += part.y
    whole.xx += part.xx
    whole.xy += part.xy
    whole.yy += part.yy
    whole.depth += part.depth
    whole.cut += part.cut
    whole.sides += part.sides
    if part.top > whole.top:
        whole.top, whole.open_top = part.top, part.open_top
    if part.bottom < whole.bottom:
        whole.bottom, whole.open_bottom = part.bottom, part.open_bottom


@jit
def spread_of(segment: Record, focal: float, growth: float) -> tuple[float, float, float]:
    """The covariance xx, xy, yy of its cells on the level, less what noise has added along the line of sight."""
    n = segment.cells
    x, y, depth = segment.x / n, segment.y / n, segment.depth / n
    xx, xy, yy = segment.xx / n - x * x, segment.xy / n - x * y, segment.yy / n - y * y
    away = max(math.hypot(x, y), 1e-6)
    ux, uy = x / away, y / away
    along = max(ux * ux * xx + 2 * ux * uy * xy + uy * uy * yy, 1e-9)
    # Noise is along each ray, so the spread that way is shrunk, and with it the part that the two axes share.
    kept = math.sqrt(max(1.0 - (1.3 * range_sigma(depth, growth) * away / depth) ** 2 / along, 0.0))
    shared = (ux * uy * (yy - xx) + (ux * ux - uy * uy) * xy) * kept
    across, along = max(xx + yy - along, (0.25 * depth / focal) ** 2), along * kept * kept
    return (
        ux * ux * along - 2 * ux * uy * shared + uy * uy * across,
        ux * uy * (along - across) + (ux * ux - uy * uy) * shared,
        uy * uy * along + 2 * ux * uy * shared + ux * ux * across,
    )
