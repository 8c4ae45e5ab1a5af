"""What a metre costs at each place, worked out from the map and the fence one tile at a time, as a search gets there.

A tile covers one block of the map. It holds each voxel's distance from the nearest surface, and one node for each cell,
at the cell's roomiest voxel. So a search takes steps of a cell, and still finds a gap that is narrower than one.
Everything here is in voxels, counted from the corner of a window about the aircraft.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import Vector
from dronerl_core.planning.voxel_map import BLOCK, SEEN, SURFACE, Blocks, find_block

WINDOW = (128, 128, 64)  # tiles
MOST_TILES = 5000
NODES = 64  # in a tile
REACH = 5  # voxels; a greater distance from a surface is not told from this one
ROOMY = REACH * REACH
PADDED = BLOCK + 2 * REACH

# A node's fields. TOLL multiplies the length flown there, apart from what a tight place adds; or it says what bars it.
X, Y, Z, TOLL, TO_FENCE, SPENT = range(6)
OBSTACLE, FENCE, KEEP_OUT, CEILING, FLOOR, UNSEEN_DEPTH, RANGE = (-1.0 - code for code in range(7))
UNREACHED = 1e9

SUSPICION, MOST_SUSPICION = 0.12, 5.0  # of an unknown cell, for each cell of surface about it: surfaces tend to go on
# Over and under a wall TALL cells high, within TALL_REACH blocks, the unknown is probably more of the same. So ways
# round are tried first, and then one climb as high as it may go: peering over each part in turn would take for ever.
TALL, TALL_REACH, TALL_TOLL, HOPEFUL_TOLL = 6, 7, 160.0, 50.0
HOLE_TOLL = 40.0  # of an unknown cell of such a wall, with a surface in it or just above and below it
FENCE_TOLL, FENCE_BAND = 0.6, 6.0  # at the fence's margin, and the voxels within which it fades
DOUBT = 7  # added to a squared distance
STALL_TOLL = 6.0


class Rules(NamedTuple):
    """What one search must respect."""

    corner: tuple[int, int, int]  # of the window, in the map's blocks
    tightness: np.ndarray  # the toll at each squared distance from a surface, or OBSTACLE
    lines: np.ndarray  # the fence: capsules' outlines, as two ends, a radius, an extra margin, and FENCE or KEEP_OUT
    margin: float  # from those lines
    floor: float
    ceiling: float
    lowest_unseen: float  # Unknown space below this is taken for ground.
    hopeful_height: float  # where something tall is likeliest to have ended
    stalls: np.ndarray  # rows of x, y, z and radius, where the aircraft could not get on


class Tiles(NamedTuple):
    """Tile 0 is barred, and stands for those that do not fit."""

    window: np.ndarray  # each place's tile; 0 until a tile is built
    places: np.ndarray  # (tiles, 3)
    distances: np.ndarray  # (tiles, 16, 16, 16) uint8, squared
    nodes: np.ndarray  # (tiles * NODES, 6)
    counts: np.ndarray  # tiles built, and those of them with a surface near


def new_tiles() -> Tiles:
    tiles = Tiles(
        np.zeros(WINDOW, np.int16),
        np.zeros((MOST_TILES, 3), np.int16),
        np.zeros((MOST_TILES, BLOCK, BLOCK, BLOCK), np.uint8),
        np.zeros((MOST_TILES * NODES, 6), np.float32),
        np.array([1, 0]),
    )
    tiles.nodes[:NODES, TOLL] = RANGE
    return tiles


def discard(tiles: Tiles) -> None:
    tiles.window[tuple(tiles.places[: tiles.counts[0]].T)] = 0
    tiles.counts[:] = 1, 0


@jit
def tile_at(index: np.ndarray, x: int, y: int, z: int) -> int:
    """The window wraps round, but a search runs out of range before it meets itself."""
    return index[x >> 4 & WINDOW[0] - 1, y >> 4 & WINDOW[1] - 1, z >> 4 & WINDOW[2] - 1]


@jit
def node_in(tile: int, x: int, y: int, z: int) -> int:
    return tile * NODES + (x >> 2 & 3) * 16 + (y >> 2 & 3) * 4 + (z >> 2 & 3)


@jit
def nearest_line(lines: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """The distance to the nearest of the fence's lines, from either side and less its extra margin, and its kind."""
    least, kind = 1e9, FENCE
    for i in range(len(lines)):
        px, py, ex, ey = x - lines[i, 0], y - lines[i, 1], lines[i, 2] - lines[i, 0], lines[i, 3] - lines[i, 1]
        along = min(max((px * ex + py * ey) / (ex * ex + ey * ey + 1e-9), 0.0), 1.0)
        distance = abs(math.sqrt((px - along * ex) ** 2 + (py - along * ey) ** 2) - lines[i, 4]) - lines[i, 5]
        if distance < least:
            least, kind = distance, lines[i, 6]
    return least, kind


@jit
def build_tile(tiles: Tiles, blocks: Blocks, rules: Rules, x: int, y: int, z: int) -> int:
    """The tile that holds this voxel."""
    place = x >> 4, y >> 4, z >> 4
    inside = 0 <= place[0] < WINDOW[0] and 0 <= place[1] < WINDOW[1] and 0 <= place[2] < WINDOW[2]
    tile = tiles.counts[0]
    if not inside or tile == MOST_TILES:
        return 0
    tiles.window[place], tiles.counts[0] = tile, tile + 1
    tiles.places[tile, 0], tiles.places[tile, 1], tiles.places[tile, 2] = place
    around, table, places = np.empty((3, 3, 3), np.int32), blocks.table, blocks.places
    bx, by, bz = rules.corner[0] + place[0] - 1, rules.corner[1] + place[1] - 1, rules.corner[2] + place[2] - 1
    for i, j, k in np.ndindex(3, 3, 3):
        around[i, j, k] = find_block(table, places, bx + i, by + j, bz + k)
    distances, nodes = tiles.distances[tile], tiles.nodes[tile * NODES : (tile + 1) * NODES]
    flags = blocks.cells[around[1, 1, 1]]
    if _measure(distances, blocks.columns, around):
        tiles.counts[1] += 1
        _give_benefit_of_doubt(distances, flags)
    _place_nodes(nodes, distances, place)
    walls = _wall_tolls(table, places, blocks.cells, bx + 1, by + 1, bz + 1, rules.hopeful_height - BLOCK * place[2])
    _set_tolls(nodes, flags, _surfaces_about(blocks.cells, around), walls, rules)
    return tile


def _column_table() -> np.ndarray:
    """For the bits from REACH below a voxel to REACH above it, the squared distance to the nearest one that is set."""
    offsets = np.arange(-REACH, REACH + 1)
    is_set = np.arange(1 << len(offsets))[:, None] >> (offsets + REACH) & 1
    return np.where(is_set, offsets**2, ROOMY).min(axis=1).astype(np.uint8)


_IN_COLUMN = _column_table()


@jit
def _measure(distances: np.ndarray, columns: np.ndarray, around: np.ndarray) -> bool:
    """A Euclidean distance transform, one axis after another. False if no surface is near."""
    upright, found = np.empty(PADDED * PADDED * BLOCK, np.uint8), False
    if around.any():
        upright[:] = ROOMY
        for i in range(PADDED):
            x = i + BLOCK - REACH
            for j in range(PADDED):
                y = j + BLOCK - REACH
                bits = 0
                for layer in range(3):
                    bits |= int(columns[around[x >> 4, y >> 4, layer], x & 15, y & 15]) << BLOCK * layer
                bits = bits >> BLOCK - REACH & (1 << PADDED) - 1
                if bits:
                    found = True
                    for k in range(BLOCK):
                        upright[(i * PADDED + j) * BLOCK + k] = _IN_COLUMN[bits >> k & len(_IN_COLUMN) - 1]
    if not found:
        distances.reshape(-1)[:] = ROOMY
        return False
    spread = _spread(_spread(upright, BLOCK), PADDED * BLOCK)
    flat = distances.reshape(BLOCK, BLOCK * BLOCK)
    for i in range(BLOCK):
        row = spread[i * PADDED * BLOCK :]
        for j in range(BLOCK * BLOCK):
            flat[i, j] = row[j]
    return True


@jit
def _spread(squares: np.ndarray, stride: int) -> np.ndarray:
    """Along the axis with this stride, which loses REACH at each end. Flat loops over bytes vectorise."""
    spread = np.full(len(squares) - 2 * REACH * stride, ROOMY, np.uint8)
    for shift in range(1, 2 * REACH):
        shifted, extra = squares[shift * stride :], np.uint8((shift - REACH) ** 2)
        for i in range(len(spread)):
            spread[i] = min(spread[i], np.uint8(shifted[i] + extra))
    return spread


@jit
def _give_benefit_of_doubt(distances: np.ndarray, flags: np.ndarray) -> None:
    """A gap that has been seen through, but only from afar, is wider than it looked."""
    for x, y, z in np.ndindex(4, 4, 4):
        if flags[x, y, z] == SEEN:
            for i, j, k in np.ndindex(4, 4, 4):
                squared = distances[4 * x + i, 4 * y + j, 4 * z + k]
                distances[4 * x + i, 4 * y + j, 4 * z + k] = min(squared + DOUBT * (squared > 1), ROOMY)


# A cell's voxels, from its middle outward.
_OUTWARD = np.array(sorted(np.ndindex(4, 4, 4), key=lambda voxel: math.dist(voxel, (1.6, 1.6, 1.6))))


@jit
def _place_nodes(nodes: np.ndarray, distances: np.ndarray, place: tuple[int, int, int]) -> None:
    for node in range(NODES):
        x, y, z = (node >> 4) * 4, (node >> 2 & 3) * 4, (node & 3) * 4
        most, best = -1, 0
        for voxel in range(len(_OUTWARD)):
            squared = int(distances[x + _OUTWARD[voxel, 0], y + _OUTWARD[voxel, 1], z + _OUTWARD[voxel, 2]])
            if squared > most:
                most, best = squared, voxel
                if most == ROOMY:
                    break
        nodes[node, X] = place[0] * BLOCK + x + _OUTWARD[best, 0] + 0.5
        nodes[node, Y] = place[1] * BLOCK + y + _OUTWARD[best, 1] + 0.5
        nodes[node, Z] = place[2] * BLOCK + z + _OUTWARD[best, 2] + 0.5
        nodes[node, TOLL], nodes[node, SPENT] = most, UNREACHED


@jit
def _surfaces_about(cells: np.ndarray, around: np.ndarray) -> np.ndarray:
    """For each cell, how many hold a surface within three to each side and one above or below."""
    totals = np.zeros((11, 11, 4), np.int32)  # summed from the corner
    counts = np.zeros((4, 4, 4), np.int32)
    if around.any():
        for i, j, k in np.ndindex(10, 10, 4):
            x, y, here = i + 1, j + 1, 0
            for z in range(k + 3, k + 6):
                here += cells[around[x >> 2, y >> 2, z >> 2], x & 3, y & 3, z & 3] // SURFACE
            totals[x, y, k] = here + totals[i, y, k] + totals[x, j, k] - totals[i, j, k]
        for i, j, k in np.ndindex(4, 4, 4):
            counts[i, j, k] = totals[i + 7, j + 7, k] - totals[i, j + 7, k] - totals[i + 7, j, k] + totals[i, j, k]
    return counts


@jit
def _wall_tolls(
    table: np.ndarray, places: np.ndarray, cells: np.ndarray, x: int, y: int, z: int, hopeful_height: float
) -> np.ndarray:
    """What the surfaces above and below each of a block's cells add to its toll, should it be unknown."""
    surfaces, tolls = np.zeros((4, 4, 4 * (2 * TALL_REACH + 1)), np.bool_), np.zeros((4, 4, 4))
    found = False
    for layer in range(2 * TALL_REACH + 1):
        slot = find_block(table, places, x, y, z + layer - TALL_REACH)
        for cell in range(NODES if slot else 0):
            if cells[slot, cell >> 4, cell >> 2 & 3, cell & 3] & SURFACE:
                surfaces[cell >> 4, cell >> 2 & 3, 4 * layer + (cell & 3)] = found = True
    for column in range(16 if found else 0):
        i, j, count, lowest, highest = column >> 2, column & 3, 0, 0, 0
        for height in range(surfaces.shape[2]):
            if surfaces[i, j, height]:
                count, lowest, highest = count + 1, lowest if count else height, height
        is_wall = count >= TALL // 2 and highest - lowest + 1 >= TALL
        for k in range(4):
            height = 4 * TALL_REACH + k
            if is_wall and not lowest <= height <= highest:
                tolls[i, j, k] = HOPEFUL_TOLL if 4 * k + 2 > hopeful_height else TALL_TOLL
            elif is_wall and (surfaces[i, j, height] or (surfaces[i, j, height - 1] and surfaces[i, j, height + 1])):
                tolls[i, j, k] = HOLE_TOLL
    return tolls


@jit
def _set_tolls(nodes: np.ndarray, flags: np.ndarray, surfaces: np.ndarray, walls: np.ndarray, rules: Rules) -> None:
    """Until now each node's TOLL is its squared distance from a surface."""
    lines, stalls, tightness = rules.lines, rules.stalls, rules.tightness
    fence_is_near = nearest_line(lines, nodes[0, X], nodes[0, Y])[0] < rules.margin + FENCE_BAND + 1.5 * BLOCK
    for node in range(NODES):
        x, y, z, cell = nodes[node, X], nodes[node, Y], nodes[node, Z], (node >> 4, node >> 2 & 3, node & 3)
        to_fence, kind = nearest_line(lines, x, y) if fence_is_near else (rules.margin + FENCE_BAND, FENCE)
        toll = 1.0 + FENCE_TOLL * max(1.0 - (to_fence - rules.margin) / FENCE_BAND, 0.0)
        for i in range(len(stalls)):
            away = math.sqrt((x - stalls[i, 0]) ** 2 + (y - stalls[i, 1]) ** 2 + (z - stalls[i, 2]) ** 2)
            toll += STALL_TOLL * max(1.0 - (away / stalls[i, 3]) ** 2, 0.0)
        if not flags[cell] & SEEN:
            toll += min(SUSPICION * surfaces[cell], MOST_SUSPICION) + walls[cell]
            if z < rules.lowest_unseen:
                toll = UNSEEN_DEPTH
        if tightness[int(nodes[node, TOLL])] < 0:
            toll = OBSTACLE
        elif to_fence < rules.margin:
            toll = kind
        elif not rules.floor <= z <= rules.ceiling:
            toll = CEILING if z > rules.ceiling else FLOOR
        nodes[node, TOLL], nodes[node, TO_FENCE] = toll, to_fence


@jit
def tightest_between(index: np.ndarray, distances: np.ndarray, a: Vector, b: Vector) -> int:
    """The least squared distance from a surface after `a`, up to `b`. The tiles between must have been built."""
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    steps, least = int(math.sqrt(dx * dx + dy * dy + dz * dz) / 1.2) + 1, ROOMY
    for step in range(1, steps + 1):
        x, y, z = int(a[0] + dx * step / steps), int(a[1] + dy * step / steps), int(a[2] + dz * step / steps)
        least = min(least, int(distances[tile_at(index, x, y, z), x & 15, y & 15, z & 15]))
    return least


@jit
def survey(tiles: Tiles, blocks: Blocks, rules: Rules, a: Vector, b: Vector) -> tuple[int, float]:
    """Along any segment: the least squared distance from a surface after `a`, and the mean toll, or what bars it."""
    index, distances, nodes, tightness = tiles.window, tiles.distances, tiles.nodes, rules.tightness
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    steps, least, total = int(math.sqrt(dx * dx + dy * dy + dz * dz) / 1.2) + 1, ROOMY, 0.0
    for step in range(1, steps + 1):
        x, y, z = int(a[0] + dx * step / steps), int(a[1] + dy * step / steps), int(a[2] + dz * step / steps)
        tile = tile_at(index, x, y, z)
        if tile == 0:
            tile = build_tile(tiles, blocks, rules, x, y, z)
        squared, toll = int(distances[tile, x & 15, y & 15, z & 15]), nodes[node_in(tile, x, y, z), TOLL]
        least = min(least, squared)
        if tightness[squared] < 0:
            return least, OBSTACLE
        if toll < 0:
            return least, toll
        total += toll + tightness[squared]
    return least, total / steps
