"""The map that a page shows, read back as the page reads it."""

import base64
import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from dronerl_core.common.messages import Pose
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_tools.view import voxel_map
from dronerl_tools.view.voxel_map import VOXEL, VoxelMap


@pytest.fixture(scope="module")
def seeing():
    """A perception from a camera that looks along x."""
    scene = warm_up_scene(Settings())

    def perception(position, points):
        camera = Pose(np.array(position, float), np.eye(3))
        return dataclasses.replace(scene, camera=camera, obstacles=np.array(points, np.float32).reshape(-1, 3))

    return perception


def centres(shown):
    found = [np.empty((0, 3))]
    for tile in map(json.loads, shown.parts.values()):
        codes = np.frombuffer(base64.b64decode(tile["cells"]), "<u2")
        found.append(
            tile["corner"] + tile["voxel"] * (np.column_stack([codes >> 11, codes >> 6 & 31, codes & 63]) + 0.5)
        )
    return np.concatenate(found)


@given(st.integers(0, 1000))
def test_every_point_of_the_memory_is_shown_where_it_is(seeing, seed):
    random, shown = np.random.default_rng(seed), VoxelMap()
    position = random.uniform(-5000, 5000, 3)
    points = position + random.uniform(-40, 40, (2, 50, 3))
    for some in points:
        shown.update(seeing(position, some))
    assert cKDTree(centres(shown)).query(points[1], p=np.inf)[0].max() < VOXEL / 2 + 1e-3
    assert cKDTree(points.reshape(-1, 3)).query(centres(shown), p=np.inf)[0].max() < VOXEL / 2 + 1e-3


def test_what_is_in_sight_follows_the_memory_and_the_rest_is_kept(seeing):
    shown = VoxelMap()
    shown.update(seeing((0, 0, 0), [(5.1, 0.1, 0.1), (-5.1, 0.1, 0.1), (20.1, 0.1, 0.1)]))
    before = shown.parts
    shown.update(seeing((0, 0, 0), []))
    assert sorted(centres(shown)[:, 0].round(1)) == [-5.1, 20.1] and len(before) == 3


@pytest.mark.parametrize("limit", ["MOST_VOXELS", "MOST_TILES"])
def test_a_long_flight_drops_the_farthest(seeing, monkeypatch, limit):
    monkeypatch.setattr(voxel_map, limit, 20)
    shown = VoxelMap()
    for x in range(0, 1000, 10):
        shown.update(seeing((x, 0, 0), [(x, 3, 0), (np.nan, 0, 0), (1e9, 0, 0)]))
    assert len(centres(shown)) == 20 and centres(shown)[:, 0].min() > 795
