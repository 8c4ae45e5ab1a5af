"""The ground under a scan or a mesh, found from its lowest points."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from dronerl_core.common.jit import jit
from dronerl_sim.world.interface import NO_HIT

CELL, MOST_CELLS_ACROSS = 1.0, 500  # m; a wider site has wider cells
BALL, BALL_REACH = 50.0, 30.0  # m: the radius of the ball that feels for the ground from below, and of its cap
TOUCH = 0.1  # m within which a point touches that ball
ROUGHNESS, STEEPEST = 0.15, 1.0  # the most that a sheet of ground bends within a cell, as a share of it, and its slope
SUPPORT = 0.5  # m within which other points must lie for a lowest point to be believed
EMPTY = 1e6


class Terrain(NamedTuple):
    """Heights on a square grid, bilinear between its nodes. Past the edge, the edge's height goes on for ever."""

    heights: np.ndarray
    x: float  # of the first node
    y: float
    cell: float
    steepest: float


def terrain_under(points: np.ndarray, lowered: float = 0.0) -> Terrain:
    """Takes 3 x N points. Where none is ground, as under a crown or a ceiling, it is filled in from round about."""
    low, high = points[:2].min(axis=1), points[:2].max(axis=1)
    cell = max(CELL, float((high - low).max()) / MOST_CELLS_ACROSS)
    lowest = _lowest_supported(points, low, cell, tuple(((high - low) / cell).astype(int) + 2))
    ground = _touched(lowest, cell)
    # A ball cannot reach the top of a slope, so it feels again with the site's overall slope taken out.
    nodes = np.indices(lowest.shape).transpose(1, 2, 0) - np.argwhere(ground).mean(axis=0)
    trend = nodes @ np.linalg.lstsq(nodes[ground], lowest[ground] - lowest[ground].mean(), rcond=None)[0]
    ground = _touched(np.where(lowest < EMPTY, lowest - trend, EMPTY), cell)
    ground = ndimage.binary_propagation(ground, mask=ground | _sheets(lowest, cell))
    heights = _filled(lowest - trend, ground) + trend - lowered
    steepest = math.hypot(*(np.abs(np.diff(heights, axis=axis)).max() / cell for axis in (0, 1)))
    return Terrain(heights, float(low[0]) + cell / 2, float(low[1]) + cell / 2, cell, steepest)


def _lowest_supported(points: np.ndarray, low: np.ndarray, cell: float, shape: tuple[int, ...]) -> np.ndarray:
    """Each cell's lowest height, or EMPTY. A false return from under the ground has no others about it."""
    lowest, company = np.full(shape, EMPTY), np.zeros(shape, np.int64)
    _find_lowest(points, low, 1 / cell, lowest, company)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(lowest, 1, constant_values=EMPTY), (3, 3))
    level_with = (np.abs(windows - lowest[..., None, None]) < SUPPORT * cell).sum(axis=(2, 3))
    supported = (lowest < EMPTY) & ((company >= 4) | (level_with >= 4))
    return np.where(supported, lowest, EMPTY) if supported.any() else lowest


@jit
def _find_lowest(points: np.ndarray, low: np.ndarray, per_cell: float, lowest: np.ndarray, company: np.ndarray) -> None:
    for counting in (False, True):
        for n in range(points.shape[1]):
            i, j = int((points[0, n] - low[0]) * per_cell), int((points[1, n] - low[1]) * per_cell)
            if counting:
                company[i, j] += points[2, n] < lowest[i, j] + SUPPORT
            else:
                lowest[i, j] = min(lowest[i, j], points[2, n])


def _touched(lowest: np.ndarray, cell: float) -> np.ndarray:
    """The cells that a ball touches when it is raised under each cell that has points: a morphological opening."""
    steps = math.ceil(BALL_REACH / cell)
    cap = -((np.arange(-steps, steps + 1) * cell) ** 2) / (2 * BALL)
    tops = lowest
    for along in (cap[:, None], cap[None, :]):
        tops = ndimage.grey_erosion(tops, structure=along, mode="constant", cval=EMPTY)
    surface = np.where(lowest < EMPTY, tops, -EMPTY)
    for along in (cap[:, None], cap[None, :]):
        surface = ndimage.grey_dilation(surface, structure=along, mode="constant", cval=-EMPTY)
    return lowest <= surface + TOUCH


def _sheets(lowest: np.ndarray, cell: float) -> np.ndarray:
    """The cells of smooth patches. Those that join the ground are ground: knolls too sharp for the ball."""
    middles = lowest < EMPTY
    for axis in (0, 1):
        bend, rise = (
            ndimage.correlate1d(lowest, k, axis, mode="constant", cval=EMPTY) for k in ((1, -2, 1), (-1, 0, 1))
        )
        middles &= (np.abs(bend) < 2 * ROUGHNESS * cell) & (np.abs(rise) < 2 * STEEPEST * cell)
    return middles


def _filled(heights: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each unknown cell takes the nearest known height, and is then smoothed toward its neighbours."""
    filled = heights[tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))]
    for _ in range(30):
        filled = np.where(known, heights, ndimage.uniform_filter(filled, 3, mode="nearest"))
    return filled


@jit
def height_at(terrain: Terrain, x: float, y: float) -> float:
    heights = terrain.heights
    u = min(max((x - terrain.x) / terrain.cell, 0.0), heights.shape[0] - 1.000001)
    v = min(max((y - terrain.y) / terrain.cell, 0.0), heights.shape[1] - 1.000001)
    i, j = int(u), int(v)
    south = heights[i, j] + (u - i) * (heights[i + 1, j] - heights[i, j])
    north = heights[i, j + 1] + (u - i) * (heights[i + 1, j + 1] - heights[i, j + 1])
    return south + (v - j) * (north - south)


@jit
def from_ground(terrain: Terrain, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The signed distance of each point from the ground's tangent plane below it, and that plane's normal."""
    distances, normals = np.empty(len(points)), np.empty((len(points), 3))
    for n in range(len(points)):
        x, y, step = points[n, 0], points[n, 1], terrain.cell / 2
        height = height_at(terrain, x, y)
        east, north = (
            (height_at(terrain, x + step, y) - height) / step,
            (height_at(terrain, x, y + step) - height) / step,
        )
        up = 1 / math.sqrt(1 + east * east + north * north)
        distances[n], normals[n, 0], normals[n, 1], normals[n, 2] = (
            (points[n, 2] - height) * up,
            -east * up,
            -north * up,
            up,
        )
    return distances, normals


@jit
def cast_at_ground(
    terrain: Terrain, origin: np.ndarray, directions: np.ndarray, far: float, ranges: np.ndarray
) -> None:
    """Shortens each range where the ground comes first. A step is as long as the steepest slope allows."""
    x, y, z = origin[0], origin[1], origin[2]
    above, highest = z - height_at(terrain, x, y), terrain.heights.max()
    for n in range(len(directions)):
        dx, dy, dz = directions[n, 0], directions[n, 1], directions[n, 2]
        closing = terrain.steepest * math.sqrt(dx * dx + dy * dy) - dz
        end = min(far, ranges[n], (highest - z) / dz if dz > 1e-9 else NO_HIT)
        t, gap = 0.0, above
        while closing > 1e-9 and gap > 0 and t + gap / closing < end:
            step = max(gap / closing, 0.2 + 0.03 * t)
            next_gap = z + (t + step) * dz - height_at(terrain, x + (t + step) * dx, y + (t + step) * dy)
            t += step * gap / (gap - next_gap) if next_gap <= 0 else step
            gap = next_gap
        if gap <= 0 and t < end + 1e-6:
            ranges[n] = t
