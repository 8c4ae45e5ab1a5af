"""The lasting map: what is occupied, free and unknown, in blocks of voxels that exist only where the camera has looked.

Surfaces come from the obstacle memory, which has already confirmed them. Whatever a later view sees through is cleared,
so a thing that has left, or that drift has misplaced, goes when it is next looked at.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import UNKNOWN_MM, Perception
from dronerl_core.perception.movers.prediction import box_distance, predicted
from dronerl_core.perception.obstacles import SIGHT, depth_error
from dronerl_core.perception.pinhole import project

BLOCK, CELL = 16, 4  # voxels along a block, and along a cell; the shifts by 4 and 2 in this package are these
SEEN, CLOSE, SURFACE = 1, 2, 4  # a cell's flags: seen through; looked at from close by; holds an occupied voxel
MOST_BLOCKS = 60_000
TABLE_SIZE = 1 << 17
SPARE_BLOCKS = 4000  # more than one view can add
SURFACE_SIGHT = 16.0  # m
FREE_SIGHT = 19.0  # m; past the farthest surfaces, so that the air over the last ground seen is not unknown
CLOSE_SIGHT = 7.0  # m; from farther off, noise fattens a surface, and a twig may be missed
BEHIND = 1.0  # m past a surface, to which a close look counts
UNPROVEN, SMEAR = 4.0, 0.6  # s for which a mover may have passed for an obstacle; and m by which noise widened it


class Blocks(NamedTuple):
    """Slot 0 stays empty, and stands for every block that does not exist."""

    table: np.ndarray  # slots, hashed by place
    places: np.ndarray  # (slots, 3), in blocks
    columns: np.ndarray  # (slots, 16, 16) uint16: a bit for each occupied voxel, from the bottom up
    cells: np.ndarray  # (slots, 4, 4, 4) flags


class VoxelMap:
    """Takes perceptions, and keeps `blocks` in the odometry frame. When it is full, the farthest quarter is dropped."""

    def __init__(self, voxel: float, radius: float, most_blocks: int = MOST_BLOCKS) -> None:
        self.voxel, self._radius, self._most_blocks = voxel, radius, most_blocks
        self.blocks = Blocks(
            np.zeros(TABLE_SIZE, np.int32),
            np.zeros((most_blocks, 3), np.int32),
            np.zeros((most_blocks, BLOCK, BLOCK), np.uint16),
            np.zeros((most_blocks, *[BLOCK // CELL] * 3), np.uint8),
        )
        self._used = 1
        self.clear()

    def clear(self) -> None:
        for array in self.blocks[1:]:
            array[: self._used] = 0
        self._used = 1
        _rebuild_table(self.blocks.table, self.blocks.places, self._used)
        self._swept: set[int] = set()

    @property
    def size(self) -> int:
        """Bytes in use."""
        return self.blocks.table.nbytes + sum(array[: self._used].nbytes for array in self.blocks[1:])

    def update(self, perception: Perception) -> None:
        centre = np.array(perception.body.position)
        if self._used > self._most_blocks - SPARE_BLOCKS:
            self._drop_farthest(centre)
        fresh = [mover for mover in perception.movers if mover.id not in self._swept]
        self._swept = {mover.id for mover in perception.movers}
        _sweep(*self.blocks[:3], self.voxel, predicted(fresh, perception.depth.stamp))
        free = perception.free
        for newest in free.newest.tolist():
            view = (np.array(array[newest]) for array in (free.depths, free.poses, free.lenses))
            self._used = _look(*self.blocks, self._used, self.voxel, *view, centre, self._radius)
        self._used = _occupy(*self.blocks, self._used, self.voxel, np.array(perception.obstacles), centre)

    def is_seen(self, point: np.ndarray) -> bool:
        """Whether the camera has looked through the cell that holds this point."""
        x, y, z = (math.floor(value / self.voxel) for value in point.tolist())
        slot = find_block(self.blocks.table, self.blocks.places, x >> 4, y >> 4, z >> 4)
        return bool(self.blocks.cells[slot, x >> 2 & 3, y >> 2 & 3, z >> 2 & 3] & SEEN)

    def occupied(self) -> np.ndarray:
        """The centre of every occupied voxel."""
        bits = np.unpackbits(self.blocks.columns[: self._used, ..., None].view(np.uint8), axis=-1, bitorder="little")
        found = np.argwhere(bits)
        return (self.blocks.places[found[:, 0]] * BLOCK + found[:, 1:] + 0.5) * self.voxel

    def _drop_farthest(self, centre: np.ndarray) -> None:
        away = np.linalg.norm(self.blocks.places[1 : self._used] * (BLOCK * self.voxel) - centre, axis=1)
        kept = 1 + np.argsort(away, kind="stable")[: self._used * 3 // 4]
        self._used = 1 + len(kept)
        for array in self.blocks[1:]:
            array[1 : self._used], array[self._used :] = array[kept], 0
        _rebuild_table(self.blocks.table, self.blocks.places, self._used)


@jit
def _entry(table: np.ndarray, places: np.ndarray, x: int, y: int, z: int) -> int:
    """Where in the table this block is, or would go."""
    entry = (x * 73856093 ^ y * 19349663 ^ z * 83492791) & (TABLE_SIZE - 1)
    while table[entry] and (
        places[table[entry], 0] != x or places[table[entry], 1] != y or places[table[entry], 2] != z
    ):
        entry = (entry + 1) & (TABLE_SIZE - 1)
    return entry


@jit
def find_block(table: np.ndarray, places: np.ndarray, x: int, y: int, z: int) -> int:
    return table[_entry(table, places, x, y, z)]


@jit
def _add_block(table: np.ndarray, places: np.ndarray, slot: int, x: int, y: int, z: int) -> None:
    table[_entry(table, places, x, y, z)] = slot
    places[slot, 0], places[slot, 1], places[slot, 2] = x, y, z


@jit
def _rebuild_table(table: np.ndarray, places: np.ndarray, used: int) -> None:
    table[:] = 0
    for slot in range(1, used):
        _add_block(table, places, slot, int(places[slot, 0]), int(places[slot, 1]), int(places[slot, 2]))


@jit
def _occupy(
    table: np.ndarray,
    places: np.ndarray,
    columns: np.ndarray,
    cells: np.ndarray,
    used: int,
    voxel: float,
    points: np.ndarray,
    centre: np.ndarray,
) -> int:
    for i in range(len(points)):
        if (points[i, 0] - centre[0]) ** 2 + (points[i, 1] - centre[1]) ** 2 + (
            points[i, 2] - centre[2]
        ) ** 2 > SURFACE_SIGHT**2:
            continue
        x, y = math.floor(points[i, 0] / voxel), math.floor(points[i, 1] / voxel)
        z = math.floor(points[i, 2] / voxel)
        slot = find_block(table, places, x >> 4, y >> 4, z >> 4)
        if slot == 0 and used < len(places):
            slot, used = used, used + 1
            _add_block(table, places, slot, x >> 4, y >> 4, z >> 4)
        if slot:
            columns[slot, x & 15, y & 15] |= 1 << (z & 15)
            cells[slot, x >> 2 & 3, y >> 2 & 3, z >> 2 & 3] |= SURFACE
    return used


@jit
def _sweep(table: np.ndarray, places: np.ndarray, columns: np.ndarray, voxel: float, movers: np.ndarray) -> None:
    """Clears the way that each has come. Whatever else stood there comes back from the obstacle memory."""
    for index in range(len(movers)):
        x, y, z, east, north, _, length, width, height = movers[index, :9]
        half = np.array([max(length, width) + SMEAR, max(length, width) + SMEAR, height + SMEAR])
        for earlier in np.arange(0.0, UNPROVEN, (length + SMEAR) / max(math.hypot(east, north), 0.5)):
            low = np.floor((np.array([x - earlier * east, y - earlier * north, z]) - half) / voxel).astype(np.int64)
            for i, j in np.ndindex(int(2 * half[0] / voxel) + 2, int(2 * half[1] / voxel) + 2):
                for k in range(low[2], low[2] + int(2 * half[2] / voxel) + 2):
                    u, v = low[0] + i, low[1] + j
                    slot = find_block(table, places, u >> 4, v >> 4, k >> 4)
                    centre = (u + 0.5) * voxel, (v + 0.5) * voxel, (k + 0.5) * voxel
                    if columns[slot, u & 15, v & 15] and box_distance(movers, index, centre, -earlier) < SMEAR:
                        columns[slot, u & 15, v & 15] &= 0xFFFF ^ 1 << (k & 15)


@jit
def _look(
    table: np.ndarray,
    places: np.ndarray,
    columns: np.ndarray,
    cells: np.ndarray,
    used: int,
    voxel: float,
    free: np.ndarray,
    pose: np.ndarray,
    intrinsics: np.ndarray,
    centre: np.ndarray,
    radius: float,
) -> int:
    """Marks the cells that a view passes through, and clears the voxels that it or the airframe does."""
    side = BLOCK * voxel
    reach, bulge = int(FREE_SIGHT / side) + 1, 0.87 * side
    across, down = intrinsics[2] / intrinsics[0], intrinsics[3] / intrinsics[1]
    first = np.floor(centre / side).astype(np.int64) - reach
    for offset in np.ndindex(2 * reach + 1, 2 * reach + 1, 2 * reach + 1):
        bx, by, bz = first[0] + offset[0], first[1] + offset[1], first[2] + offset[2]
        dx, dy, dz = (bx + 0.5) * side - pose[0], (by + 0.5) * side - pose[1], (bz + 0.5) * side - pose[2]
        ahead, away = pose[3] * dx + pose[6] * dy + pose[9] * dz, math.sqrt(dx * dx + dy * dy + dz * dz)
        outside = max(
            (abs(pose[4] * dx + pose[7] * dy + pose[10] * dz) - across * ahead) / math.hypot(1.0, across),
            (abs(pose[5] * dx + pose[8] * dy + pose[11] * dz) - down * ahead) / math.hypot(1.0, down),
        )
        if away > FREE_SIGHT or (outside > bulge and away > bulge + 2 * radius):
            continue
        slot = find_block(table, places, bx, by, bz)
        if slot and away < 1.2 * SIGHT + bulge:
            _clear(columns[slot], cells[slot], (bx, by, bz), voxel, free, pose, intrinsics, centre, radius)
        wanted = SEEN | CLOSE if away < CLOSE_SIGHT + bulge else SEEN
        for i, j, k in np.ndindex(4, 4, 4):
            if cells[slot, i, j, k] & wanted == wanted:
                continue
            x, y, z = (bx + (i + 0.5) / 4) * side, (by + (j + 0.5) / 4) * side, (bz + (k + 0.5) / 4) * side
            ahead, row, column = project(x, y, z, pose, intrinsics)
            depth = free[row, column] * 0.001 if 0 <= row < free.shape[0] and 0 <= column < free.shape[1] else 0.0
            squared = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2
            flags = SEEN * (
                0 < ahead < depth - 0.7 * CELL * voxel - depth_error(ahead) / 2 or squared < (CELL * voxel) ** 2
            )
            flags |= CLOSE * (depth > 0 and ahead < depth + BEHIND and squared < CLOSE_SIGHT**2)
            if flags and slot == 0 and used < len(places):
                slot, used = used, used + 1
                _add_block(table, places, slot, bx, by, bz)
            if slot:
                cells[slot, i, j, k] |= flags
    return used


@jit
def _clear(
    columns: np.ndarray,
    cells: np.ndarray,
    place: tuple[int, int, int],
    voxel: float,
    free: np.ndarray,
    pose: np.ndarray,
    intrinsics: np.ndarray,
    centre: np.ndarray,
    radius: float,
) -> None:
    """In one block."""
    rows, width = free.shape
    for cell in np.ndindex(4, 4, 4):
        cells[cell] &= SEEN | CLOSE
    for i, j in np.ndindex(BLOCK, BLOCK):
        left, k = int(columns[i, j]), -1
        x, y = (place[0] * BLOCK + i + 0.5) * voxel, (place[1] * BLOCK + j + 0.5) * voxel
        while left:
            is_occupied, left, k = left & 1, left >> 1, k + 1
            if not is_occupied:
                continue
            z = (place[2] * BLOCK + k + 0.5) * voxel
            ahead, row, column = project(x, y, z, pose, intrinsics)
            sight = CLOSE_SIGHT + 2.0 if cells[i >> 2, j >> 2, k >> 2] & CLOSE else SIGHT + 1.0
            in_view = 0 <= row < rows and 0 <= column < width and ahead < sight
            flown = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 + (z - centre[2]) ** 2 < (radius + voxel) ** 2
            beyond = (ahead + depth_error(ahead) / 3 + voxel / 2) * 1000
            is_gone = in_view and beyond < free[row, column]
            if is_gone:  # A ray through a voxel's centre may have grazed past the surface that is in it.
                pixels = int(0.7 * voxel * intrinsics[0] / ahead + 0.8)
                for down, right in ((pixels, 0), (-pixels, 0), (0, pixels), (0, -pixels)):
                    beside = free[min(max(row + down, 0), rows - 1), min(max(column + right, 0), width - 1)]
                    is_gone &= not UNKNOWN_MM < beside < beyond
            if flown or is_gone:
                columns[i, j] ^= 1 << k
            else:
                cells[i >> 2, j >> 2, k >> 2] |= SURFACE
