"""Weighted A* over the costmap's nodes, in slices that can be spread over frames. Lengths are in voxels."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import Vector
from dronerl_core.planning.costmap import (
    MOST_TILES,
    NODES,
    OBSTACLE,
    RANGE,
    SPENT,
    TO_FENCE,
    TOLL,
    UNREACHED,
    Rules,
    Tiles,
    X,
    Y,
    Z,
    build_tile,
    nearest_line,
    node_in,
    survey,
    tightest_between,
    tile_at,
)
from dronerl_core.planning.voxel_map import CELL, Blocks

GREED = 1.25  # the heuristic's weight
# What height costs, beside distance. Among tall trees a climb seldom ends where it was meant to, and takes spirals.
CLIMB, CLIMB_AMONG_TALL = 0.8, 2.4
LOYALTY = 0.75  # of the toll along the last route, so that two nearly equal ways do not take turns
TILE_WORK = 25  # expansions that take as long as a tile with a surface near
NODE_BITS = 20
BEARINGS = 24
START = -1  # as a parent

# `Frontier.state`: the heap's size, the best end so far and its cost, the node nearest the goal and its distance, and a
# bit for each kind of thing that barred a step.
QUEUED, END, END_COST, NEAREST, NEAREST_DISTANCE, BARRED_BY = range(6)


class Query(NamedTuple):
    start: Vector
    goal: Vector
    far_enough: float  # A route may end this far from a goal that is beyond the planning range.
    miss_reach: float  # It may also end within this of a goal that cannot be reached,
    miss_cost: float  # at this cost for each voxel short.
    climb: float


class Frontier(NamedTuple):
    heap: np.ndarray  # the estimate, then NODE_BITS of node
    parents: np.ndarray
    state: np.ndarray


def new_frontier() -> Frontier:
    return Frontier(np.zeros(MOST_TILES * NODES, np.int64), np.zeros(MOST_TILES * NODES, np.int32), np.zeros(6))


@jit
def effort(a: Vector, b: Vector, climb: float) -> float:
    level, height = math.sqrt((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2), abs(b[2] - a[2])
    return max(level, height) + climb * height


@jit
def _distance(a: Vector, b: Vector) -> float:
    return math.sqrt((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2 + (b[2] - a[2]) ** 2)


@jit
def _point(rows: np.ndarray, row: int) -> Vector:
    return np.float64(rows[row, X]), np.float64(rows[row, Y]), np.float64(rows[row, Z])


@jit
def _push(heap: np.ndarray, size: int, key: int) -> None:
    while size and heap[(size - 1) >> 1] > key:
        heap[size], size = heap[(size - 1) >> 1], (size - 1) >> 1
    heap[size] = key


@jit
def _pop(heap: np.ndarray, size: int) -> int:
    """`size` is what is left afterwards."""
    top, last, at = heap[0], heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1 + (2 * at + 2 < size and heap[2 * at + 2] < heap[2 * at + 1])
        if heap[child] >= last:
            break
        heap[at], at = heap[child], child
    heap[at] = last
    return top


@jit
def begin(frontier: Frontier, tiles: Tiles, blocks: Blocks, rules: Rules, query: Query, last: np.ndarray) -> None:
    """`last` holds points along the route to stay loyal to."""
    nodes, favoured = tiles.nodes, 0
    for i in range(len(last)):
        x, y, z = int(last[i, 0]), int(last[i, 1]), int(last[i, 2])
        node = node_in(tile_at(tiles.window, x, y, z) or build_tile(tiles, blocks, rules, x, y, z), x, y, z)
        if node != favoured and nodes[node, TOLL] >= 1.0:
            nodes[node, TOLL], favoured = nodes[node, TOLL] - (1.0 - LOYALTY), node
    state = frontier.state
    state[QUEUED], state[BARRED_BY] = 0, 0
    state[END], state[END_COST], state[NEAREST], state[NEAREST_DISTANCE] = START, UNREACHED, START, UNREACHED


@jit
def advance(
    frontier: Frontier, tiles: Tiles, blocks: Blocks, rules: Rules, query: Query, budget: int, is_first: bool
) -> bool:
    """Does `budget` expansions' worth of work. True once the search is over."""
    heap, parents, state = frontier
    index, distances, nodes, counts, tightness = (
        tiles.window,
        tiles.distances,
        tiles.nodes,
        tiles.counts,
        rules.tightness,
    )
    queued, barred_by, goal = int(state[QUEUED]), int(state[BARRED_BY]), query.goal
    budget += TILE_WORK * counts[1]
    while budget > TILE_WORK * counts[1]:
        if is_first:
            node, here, spent, is_first = START, query.start, 0.0, False
            to_fence = nearest_line(rules.lines, here[0], here[1])[0]
        else:
            if queued == 0 or queued > len(heap) - 27 or (heap[0] >> NODE_BITS) / 16 >= state[END_COST]:
                state[BARRED_BY] = barred_by | (queued > len(heap) - 27) << int(-RANGE)
                return True
            queued -= 1
            node = _pop(heap, queued) & (1 << NODE_BITS) - 1
            here, spent, to_fence = _point(nodes, node), np.float64(nodes[node, SPENT]), nodes[node, TO_FENCE]
            if spent < 0:
                continue
            nodes[node, SPENT] = -1.0  # settled
        budget -= 1
        x, y, z = int(here[0]), int(here[1]), int(here[2])
        for corner in range(8):
            i, j, k = x + (corner >> 2) * 8 - CELL, y + (corner >> 1 & 1) * 8 - CELL, z + (corner & 1) * 8 - CELL
            if tile_at(index, i, j, k) == 0:
                build_tile(tiles, blocks, rules, i, j, k)
        # From a place that is too tight, any step will do that gets no tighter.
        squeezed = int(distances[tile_at(index, x, y, z), x & 15, y & 15, z & 15])

        left, ending = _distance(here, goal), UNREACHED
        if left < state[NEAREST_DISTANCE]:
            state[NEAREST], state[NEAREST_DISTANCE] = node, left
        if left <= query.far_enough:
            ending = spent
        elif left < 2.5 * CELL and is_open(tiles, blocks, rules, here, goal):
            ending = spent + effort(here, goal, query.climb)
        elif left < query.miss_reach:
            ending = spent + query.miss_cost * left
        if ending < state[END_COST]:
            state[END], state[END_COST] = node, ending

        for step in range(27):
            i, j, k = x + (step // 9 - 1) * CELL, y + (step // 3 % 3 - 1) * CELL, z + (step % 3 - 1) * CELL
            other = node_in(tile_at(index, i, j, k), i, j, k)
            toll = nodes[other, TOLL]
            if toll < 0:
                barred_by |= 1 << int(-toll)
                continue
            if nodes[other, SPENT] <= spent:
                continue
            there = _point(nodes, other)
            span = effort(here, there, query.climb)
            if spent + span * toll >= nodes[other, SPENT]:
                continue
            if to_fence + nodes[other, TO_FENCE] < math.hypot(there[0] - here[0], there[1] - here[1]):
                continue  # The step could cross a line.
            if step // 9 != 1 and step // 3 % 3 != 1:  # A diagonal step must not slip between two costly cells.
                beside = (
                    nodes[node_in(tile_at(index, x, j, k), x, j, k), TOLL],
                    nodes[node_in(tile_at(index, i, y, k), i, y, k), TOLL],
                )
                toll = max(toll, min(beside))
            tightest = tightest_between(index, distances, here, there)
            if tightness[tightest] < 0 and tightest < max(squeezed, 1):
                barred_by |= 1 << int(-OBSTACLE)
                continue
            total = spent + span * (toll + abs(tightness[tightest]))
            if total < nodes[other, SPENT]:
                nodes[other, SPENT], parents[other] = total, node
                _push(heap, queued, int((total + GREED * effort(there, goal, query.climb)) * 16) << NODE_BITS | other)
                queued += 1
    state[QUEUED], state[BARRED_BY] = queued, barred_by
    return False


@jit
def is_open(tiles: Tiles, blocks: Blocks, rules: Rules, a: Vector, b: Vector) -> bool:
    """For the last step. A goal may lie at the fence's margin, in a cell whose node does not."""
    for corner in range(8):
        x, y, z = (
            int(a[0] if corner & 4 else b[0]),
            int(a[1] if corner & 2 else b[1]),
            int(a[2] if corner & 1 else b[2]),
        )
        if tile_at(tiles.window, x, y, z) == 0:
            build_tile(tiles, blocks, rules, x, y, z)
    to_fence = nearest_line(rules.lines, a[0], a[1])[0] + nearest_line(rules.lines, b[0], b[1])[0]
    is_clear = rules.tightness[tightest_between(tiles.window, tiles.distances, a, b)] >= 0
    return is_clear and to_fence >= math.hypot(b[0] - a[0], b[1] - a[1])


@jit
def path_to(frontier: Frontier, tiles: Tiles, start: Vector, end: int) -> np.ndarray:
    count, node = 1, end
    while node != START:
        count, node = count + 1, frontier.parents[node]
    path, node = np.empty((count, 3)), end
    for row in range(count - 1, -1, -1):
        path[row, 0], path[row, 1], path[row, 2] = _point(tiles.nodes, node) if row else start
        node = frontier.parents[node] if row else START
    return path


@jit
def pull_taut(tiles: Tiles, blocks: Blocks, rules: Rules, path: np.ndarray) -> np.ndarray:
    """The path's corners, after cutting across wherever that is no tighter and costs no more."""
    costs, tightest = np.zeros(len(path)), np.zeros(len(path), np.int64)
    for i in range(1, len(path)):
        a, b = _point(path, i - 1), _point(path, i)
        tightest[i], toll = survey(tiles, blocks, rules, a, b)
        costs[i] = costs[i - 1] + effort(a, b, CLIMB) * (max(toll, 1.0) if toll > 0 else 2.0)
    corners, count = np.zeros(len(path), np.int64), 1
    while corners[count - 1] < len(path) - 1:
        here = corners[count - 1]
        farthest, candidate, failures = here + 1, here + 1, 0
        while candidate < len(path) - 1 and failures < 4:
            candidate = min(candidate + 1 + (candidate - here) // 6, len(path) - 1)
            a, b = _point(path, here), _point(path, candidate)
            least, toll = survey(tiles, blocks, rules, a, b)
            as_roomy = least >= min(tightest[here + 1 : candidate + 1].min(), 16)
            if toll > 0 and as_roomy and effort(a, b, CLIMB) * toll <= 1.05 * (costs[candidate] - costs[here]):
                farthest, failures = candidate, 0
            else:
                failures += 1
        corners[count], count = farthest, count + 1
    return path[corners[:count]]


@jit
def walled_share(tiles: Tiles, blocks: Blocks, rules: Rules, centre: Vector, reach: float) -> float:
    """Of the level bearings from a point, the share that meet a surface within `reach`."""
    walled = 0
    for bearing in range(BEARINGS):
        cos, sin = math.cos(bearing * math.tau / BEARINGS), math.sin(bearing * math.tau / BEARINGS)
        for step in range(int(reach) + 1):
            x, y, z = int(centre[0] + step * cos), int(centre[1] + step * sin), int(centre[2])
            tile = tile_at(tiles.window, x, y, z) or build_tile(tiles, blocks, rules, x, y, z)
            if tiles.distances[tile, x & 15, y & 15, z & 15] <= 3:
                walled += 1
                break
    return walled / BEARINGS
