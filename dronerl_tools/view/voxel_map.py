"""The map that a page shows: the obstacle memory as voxels, which stay after the aircraft has flown on."""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from dronerl_core.common.messages import Perception
from dronerl_core.perception.obstacles import SIGHT
from dronerl_tools.view.encoding import encoded

VOXEL = 0.2  # m
TILE = (32, 32, 64)  # voxels, so that 16 bits say where one lies in its tile
MOST_VOXELS, MOST_TILES = 150_000, 2000  # past either, the farthest tiles are dropped

_TILE_METRES = VOXEL * np.array(TILE)
_TILES = (2**14,) * 3  # about the origin, which is over 50 km each way
_MIDDLE = _TILES[0] // 2

Tile = Tuple[int, int, int]


class VoxelMap:
    """Takes perceptions, and gives `parts`: one for each tile, so that only tiles that change need sending.

    It holds every point of the memory. Within the camera's sight it holds nothing else, so what the aircraft has found
    to be free is free here too. Elsewhere it keeps what was last seen, which the memory thins and then forgets.
    """

    def __init__(self) -> None:
        self.parts: dict[str, str] = {}
        self._tiles: dict[Tile, np.ndarray] = {}  # the sorted keys of each one's voxels

    def update(self, seen: Perception) -> None:
        away = self._distances(seen.camera.position)
        near = [tile for tile, metres in away.items() if metres < SIGHT + math.hypot(*_TILE_METRES)]
        before = np.concatenate([np.empty(0, np.int64), *(self._tiles[tile] for tile in near)])
        keys = np.union1d(before[~_in_sight(_centres(before), seen)], _keys(seen.obstacles))
        firsts = np.flatnonzero(np.diff(keys >> 16, prepend=-1))
        places = np.column_stack(np.unravel_index(keys[firsts] >> 16, _TILES)) - _MIDDLE
        tiles = dict(zip(map(tuple, places.tolist()), np.split(keys, firsts[1:])))

        self.parts = dict(self.parts)  # Whoever holds the last ones may be reading them.
        for tile in set(near) - set(tiles):
            self._drop(tile)
        for tile, voxels in tiles.items():
            self._store(tile, voxels if tile in near or tile not in away else np.union1d(voxels, self._tiles[tile]))
        count = sum(map(len, self._tiles.values()))
        for tile in sorted(set(away) - set(near), key=away.__getitem__, reverse=True):
            if count <= MOST_VOXELS and len(self._tiles) <= MOST_TILES:
                break
            count -= len(self._tiles[tile])
            self._drop(tile)

    def _distances(self, position: np.ndarray) -> dict[Tile, float]:
        centres = (np.reshape(list(self._tiles), (-1, 3)) + 0.5) * _TILE_METRES
        return dict(zip(self._tiles, np.linalg.norm(centres - position, axis=1).tolist()))

    def _store(self, tile: Tile, voxels: np.ndarray) -> None:
        if not np.array_equal(voxels, self._tiles.get(tile, ())):
            self._tiles[tile] = voxels.copy()  # A view would keep all of its update's keys alive.
            cells = (voxels & 0xFFFF).astype("<u2").tobytes()
            self.parts[_name(tile)] = encoded({"corner": tile * _TILE_METRES, "voxel": VOXEL, "cells": cells})

    def _drop(self, tile: Tile) -> None:
        del self._tiles[tile], self.parts[_name(tile)]


def _name(tile: Tile) -> str:
    return "map/" + ",".join(map(str, tile))


def _keys(points: np.ndarray) -> np.ndarray:
    """Each voxel as one number: its tile, and then 16 bits for its place in that."""
    points = points[(np.abs(points) < (_MIDDLE - 1) * _TILE_METRES).all(axis=1)]
    tiles, cells = np.divmod(np.floor(points / VOXEL).astype(np.int64), TILE)
    return np.ravel_multi_index((*(tiles + _MIDDLE).T, *cells.T), (*_TILES, *TILE))


def _centres(keys: np.ndarray) -> np.ndarray:
    indices = np.column_stack(np.unravel_index(keys, (*_TILES, *TILE)))
    return ((indices[:, :3] - _MIDDLE) * TILE + indices[:, 3:] + 0.5) * VOXEL


def _in_sight(points: np.ndarray, seen: Perception) -> np.ndarray:
    offsets, lens = points - seen.camera.position, seen.depth.intrinsics
    ahead, left, up = (offsets @ seen.camera.rotation).T
    within = (np.abs(left) * lens.fx < ahead * lens.width / 2) & (np.abs(up) * lens.fy < ahead * lens.height / 2)
    return within & (np.linalg.norm(offsets, axis=1) < SIGHT)
