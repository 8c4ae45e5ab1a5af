"""Voxels and triangles against Embree, trimesh and brute force."""

import numpy as np
import pytest
import trimesh

from dronerl_core.common.messages import Intrinsics
from dronerl_sim.world.interface import NO_HIT
from dronerl_sim.world.surveyed.triangles import Triangles
from dronerl_sim.world.surveyed.voxels import Voxels
from dronerl_tools.benchmarks.scan_depth import compare


def test_voxel_depth_agrees_with_embree():
    random = np.random.default_rng(0)
    clumps = np.repeat(random.uniform(0, 12, (3, 60)), 300, axis=1) + random.normal(0, 0.15, (3, 18_000))
    assert compare(clumps, Intrinsics.from_field_of_view(96, 54, 102, 69), 20.0, 10)["within_a_voxel"] > 0.9995


def test_rays_along_an_axis_and_from_outside_the_grid():
    voxels = Voxels(np.array([[0.05, 3.05], [0.05, 0.05], [0.05, 0.05]]), np.zeros(3), 0.1)
    directions = np.vstack([np.eye(3), -np.eye(3)])
    assert voxels.cast(np.array([1.0, 0.05, 0.05]), directions, 20.0) == pytest.approx(
        [2.0, NO_HIT, NO_HIT, 0.9, NO_HIT, NO_HIT], abs=1e-5
    )
    assert voxels.cast(np.array([3.05, 0.05, 9.0]), directions, 20.0)[5] == pytest.approx(8.9, abs=1e-5)
    assert voxels.cast(np.array([3.05, 0.05, 9.0]), directions, 8.0)[5] == NO_HIT


@pytest.mark.parametrize("reach", [0.7, 10.0])
def test_the_nearest_voxel_is_the_nearest_of_all(reach):
    random = np.random.default_rng(1)
    centres, points = (random.integers(0, 100, (300, 3)) + 0.5) * 0.1, random.uniform(-3, 13, (400, 3))
    expected = np.linalg.norm(np.maximum(np.abs(points[:, None] - centres) - 0.05, 0), axis=2).min(axis=1)
    offsets = Voxels(centres.T.copy(), np.zeros(3), 0.1).offsets(points, reach)
    assert np.linalg.norm(offsets, axis=1) == pytest.approx(np.minimum(expected, reach))


@pytest.mark.parametrize("count", [1, 5, 203])
def test_the_nearest_triangle_is_the_nearest_of_all(count):
    random = np.random.default_rng(count)
    corners = random.uniform(0, 10, (count, 1, 3)) + random.normal(0, 1.5, (count, 3, 3))
    points = random.uniform(0, 10, (100, 3))
    offsets = Triangles(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3)).offsets(points, 50.0)
    for point, offset in zip(points, offsets):
        each = point - trimesh.triangles.closest_point(corners, np.tile(point, (count, 1)))
        assert offset == pytest.approx(each[np.linalg.norm(each, axis=1).argmin()], abs=1e-6)
