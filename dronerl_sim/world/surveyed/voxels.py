"""A point cloud as solid cubes, one for each voxel that holds a point."""

from __future__ import annotations

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy import ndimage

from dronerl_core.common.jit import jit
from dronerl_sim.world.interface import NO_HIT

BRICK = 8  # voxels along a brick's side
NUDGE = 1e-7  # of a ray's parameter, to step across a face
BATCH = 256  # rays that advance together
EIGHT_VOXELS = 0x330033  # the bits of the 2³ voxels at a word's first corner
HIT, LEFT = 1, 2  # how a ray ends


class Voxels:
    """Takes 3 x N points, and gives ranges and distances to their cubes.

    Only bricks of 8³ voxels that hold a point are kept, each as eight 64-bit words of 4³ voxels. A dense grid has each
    such brick's number and, for an empty brick, minus the count of bricks to the nearest that is not.
    """

    def __init__(self, points: np.ndarray, corner: np.ndarray, size: float) -> None:
        """`corner` is a voxel's, below every point on each axis."""
        self.corner, self.size = corner, size
        occupied = np.zeros(((points.max(axis=1) - corner) / size + 1).astype(int) // BRICK + 1, np.bool_)
        _mark_bricks(points, corner, 1 / size, occupied)
        count = int(occupied.sum())
        self._grid = -ndimage.distance_transform_cdt(~occupied, "chessboard")
        self._grid[occupied] = np.arange(1, count + 1)
        self._words = np.zeros((count + 1) * 8, np.int64)  # Brick 0 is empty.
        _mark_voxels(points, corner, 1 / size, self._grid, self._words)

    def cast(self, origin: np.ndarray, directions: np.ndarray, far: float) -> np.ndarray:
        return _cast(self._grid, self._words, (origin - self.corner) / self.size, directions, 1 / self.size, far)

    def offsets(self, points: np.ndarray, reach: float, enough: float = 0.0) -> np.ndarray:
        found = _offsets(
            self._grid, self._words, (points - self.corner) / self.size, reach / self.size, enough / self.size
        )
        return found * self.size


@jit
def _mark_bricks(points: np.ndarray, corner: np.ndarray, per_metre: float, occupied: np.ndarray) -> None:
    for n in range(points.shape[1]):
        i, j, k = _voxel_of(points, n, corner, per_metre)
        occupied[i >> 3, j >> 3, k >> 3] = True


@jit
def _mark_voxels(points: np.ndarray, corner: np.ndarray, per_metre: float, grid: np.ndarray, words: np.ndarray) -> None:
    for n in range(points.shape[1]):
        i, j, k = _voxel_of(points, n, corner, per_metre)
        words[grid[i >> 3, j >> 3, k >> 3] * 8 + _word(i, j, k)] |= 1 << _bit(i, j, k)


@jit
def _voxel_of(points: np.ndarray, n: int, corner: np.ndarray, per_metre: float) -> tuple[int, int, int]:
    x, y, z = points[0, n] - corner[0], points[1, n] - corner[1], points[2, n] - corner[2]
    return int(x * per_metre), int(y * per_metre), int(z * per_metre)


@jit
def _word(i: int, j: int, k: int) -> int:
    return (i & 4) | (j & 4) >> 1 | (k & 4) >> 2


@jit
def _bit(i: int, j: int, k: int) -> int:
    return (i & 3) << 4 | (j & 3) << 2 | (k & 3)


@jit
def _cast(
    grid: np.ndarray, words: np.ndarray, origin: np.ndarray, directions: np.ndarray, per_metre: float, far: float
) -> np.ndarray:
    """Keeps a batch of rays going, and puts a new one in the place of each that ends. `origin` is in voxels."""
    ranges = np.full(len(directions), NO_HIT, np.float32)
    rays, numbers = np.empty((8, BATCH)), np.empty(BATCH, np.int64)  # rows as `_advance` reads them
    count, waiting = 0, 0
    while count or waiting < len(directions):
        while count < BATCH and waiting < len(directions):
            enter, leave = 0.0, far
            for axis in range(3):
                rate = directions[waiting, axis] * per_metre
                rate = rate if abs(rate) > 1e-9 else 1e-9
                rays[2 + axis, count], rays[5 + axis, count] = rate, 1 / rate
                a, b = (0.01 - origin[axis]) / rate, (grid.shape[axis] * BRICK - 0.01 - origin[axis]) / rate
                enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
            rays[0, count], rays[1, count], numbers[count] = enter, leave, waiting
            count, waiting = count + (enter < leave), waiting + 1
        endings = _advance(grid, words, origin[0], origin[1], origin[2], rays, count)
        for n in range(count - 1, -1, -1):
            if endings[n] & HIT:
                ranges[numbers[n]] = rays[0, n]
            if endings[n]:
                count -= 1
                numbers[n] = numbers[count]
                for row in range(8):
                    rays[row, n] = rays[row, count]
    return ranges


@jit
def _advance(
    grid: np.ndarray, words: np.ndarray, x: float, y: float, z: float, rays: np.ndarray, count: int
) -> np.ndarray:
    """Takes each ray a few steps, each across the largest empty box round its tip, and says which have ended.

    The look-ups have a loop to themselves, and nothing branches, so that the other two loops are vectorised.
    """
    t, leave, dx, dy, dz, per_x, per_y, per_z = rays[0], rays[1], rays[2], rays[3], rays[4], rays[5], rays[6], rays[7]
    cells, (_, ny, nz), work = grid.ravel(), grid.shape, np.empty((3, BATCH), np.int64)
    entries, found, endings = work[0], work[1], work[2]
    for _ in range(4):
        for n in range(count):
            i, j, k = np.int32(x + t[n] * dx[n]), np.int32(y + t[n] * dy[n]), np.int32(z + t[n] * dz[n])
            entries[n], found[n] = ((i >> 3) * ny + (j >> 3)) * nz + (k >> 3), _word(i, j, k)
        for n in range(count):
            entry = cells[np.uint64(entries[n])]
            entries[n], found[n] = entry, words[np.uint64(max(entry, 0) * 8 + found[n])]
        for n in range(count):
            i, j, k = np.int32(x + t[n] * dx[n]), np.int32(y + t[n] * dy[n]), np.int32(z + t[n] * dz[n])
            entry, word, bit = entries[n], found[n], _bit(i, j, k)
            side = 1 << (int(entry < 0) + int(word == 0) + int((word >> (bit & 0b101010)) & EIGHT_VOXELS == 0))
            beyond = max(-1 - entry, 0) * BRICK
            across = side + 2 * beyond
            out = min(
                (np.int32((i & -side) - beyond + (across if dx[n] > 0 else 0)) - x) * per_x[n],
                (np.int32((j & -side) - beyond + (across if dy[n] > 0 else 0)) - y) * per_y[n],
                (np.int32((k & -side) - beyond + (across if dz[n] > 0 else 0)) - z) * per_z[n],
            )
            out = max(out, t[n]) + NUDGE
            ending = ((word >> bit) & 1) * HIT + (out >= leave[n]) * LEFT
            endings[n], t[n] = ending, t[n] if ending else out
    return endings


@jit
def _offsets(grid: np.ndarray, words: np.ndarray, points: np.ndarray, reach: float, enough: float) -> np.ndarray:
    """All in voxels. Searches a ball that doubles, from the least distance that the grid allows."""
    offsets = np.zeros((len(points), 3))
    nx, ny, nz = grid.shape
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        i, j, k = (min(max(int(x) >> 3, 0), nx - 1), min(max(int(y) >> 3, 0), ny - 1), min(max(int(z) >> 3, 0), nz - 1))
        ball, offsets[n, 2] = max(-1 - grid[i, j, k], 0) * float(BRICK), reach
        while ball < reach:
            ball = min(max(2 * ball, BRICK), reach)
            found = _within(grid, words, x, y, z, ball, enough)
            if found[0] < ball * ball:
                offsets[n, 0], offsets[n, 1], offsets[n, 2] = found[1:]
                break
    return offsets


@jit
def _within(
    grid: np.ndarray, words: np.ndarray, x: float, y: float, z: float, ball: float, enough: float
) -> tuple[float, float, float, float]:
    """The squared distance and the offset from the nearest cube, if it is inside the ball."""
    best = (ball * ball, 0.0, 0.0, 0.0)
    for i in range(max(math.floor(x - ball) >> 3, 0), min((math.floor(x + ball) >> 3) + 1, grid.shape[0])):
        for j in range(max(math.floor(y - ball) >> 3, 0), min((math.floor(y + ball) >> 3) + 1, grid.shape[1])):
            level = _outside(x, i * BRICK, BRICK) ** 2 + _outside(y, j * BRICK, BRICK) ** 2
            if level >= best[0]:
                continue
            rise = math.sqrt(best[0] - level)
            k, top = max(math.floor(z - rise) >> 3, 0), min(math.floor(z + rise) >> 3, grid.shape[2] - 1)
            while k <= top:
                entry = grid[i, j, k]
                for index in range(8 if entry > 0 else 0):
                    word = words[entry * 8 + index]
                    u, v, w = i * BRICK + (index & 4), j * BRICK + (index & 2) * 2, k * BRICK + (index & 1) * 4
                    if not word or _outside(x, u, 4) ** 2 + _outside(y, v, 4) ** 2 + _outside(z, w, 4) ** 2 >= best[0]:
                        continue
                    while word:
                        bit = trailing_zeros(word)
                        word &= word - 1
                        dx, dy = _outside(x, u + (bit >> 4), 1), _outside(y, v + (bit >> 2 & 3), 1)
                        dz = _outside(z, w + (bit & 3), 1)
                        if dx * dx + dy * dy + dz * dz < best[0]:
                            best = (dx * dx + dy * dy + dz * dz, dx, dy, dz)
                    if best[0] < enough * enough:
                        return best
                k += max(-entry, 1)
    return best


@jit
def _outside(value: float, low: int, width: int) -> float:
    return value - min(max(value, low), low + width)
