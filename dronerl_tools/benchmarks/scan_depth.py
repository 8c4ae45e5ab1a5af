"""Depth in a scan against Intel's Embree, which is given the same voxels as triangles, on the same views."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any, Callable

import numpy as np
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import Intrinsics
from dronerl_core.perception.pinhole import pack_intrinsics
from dronerl_sim.world.interface import pixel_rays
from dronerl_sim.world.surveyed.clouds import voxel_grid
from dronerl_sim.world.surveyed.readers import read_contents
from dronerl_sim.world.surveyed.triangles import EmbreeScene
from dronerl_sim.world.surveyed.voxels import Voxels
from dronerl_tools.benchmarks.options import print_header, print_row

SCANS = ("scans/understorey.laz", "scans/pine.laz", "scans/crowns.laz")
SIDE = 30.0  # m of each scan that both are given; the whole of the largest would be 60 million triangles
ROUNDS = 3


def run(scans: list[Path], intrinsics: Intrinsics, far: float, views: int) -> dict[str, Any]:
    print_header(
        *("Scan", "Voxels", "dronerl, frames a second", "Embree", "Pixels within a voxel, %"),
        *("dronerl, s to build", "Embree"),
    )
    figures = {}
    for path in scans:
        row = figures[path.stem] = compare(_middle_of(read_contents(path).points), intrinsics, far, views)
        print_row(
            [path.name, f"{row['voxels']:,}", f"{row['frames_per_s']:.0f}", f"{row['embree_frames_per_s']:.0f}"]
            + [f"{100 * row['within_a_voxel']:.3f}", f"{row['build_s']:.2f}", f"{row['embree_build_s']:.1f}"]
        )
    return figures


def compare(points: np.ndarray, intrinsics: Intrinsics, far: float, count: int) -> dict[str, float]:
    """Times are the processor's, on one core."""
    bounds = np.array([points.min(axis=1), points.max(axis=1)])
    corner, size = voxel_grid(points, bounds)
    Voxels(points[:, :1].copy(), corner, size)  # Loads the compiled code.
    ours, build = _timed(lambda: Voxels(points, corner, size))
    solid = np.zeros(((bounds[1] - corner) / size).astype(int) + 3, np.bool_)
    solid[tuple(((points.T - corner) / size).astype(int).T + 1)] = True
    vertices, faces = _skin(solid)
    theirs, their_build = _timed(lambda: EmbreeScene(corner + (vertices - 1) * np.float32(size), faces))

    random = np.random.default_rng(0)
    views: list[tuple[np.ndarray, np.ndarray]] = []
    rays = pixel_rays(*pack_intrinsics(intrinsics).tolist(), intrinsics.height, intrinsics.width).reshape(-1, 3)
    while len(views) < count:
        position = bounds[0] + random.uniform((0.3, 0.3, 0.1), 0.7) * (bounds[1] - bounds[0])
        if np.linalg.norm(ours.offsets(position[None], 1.0)) > 0.5:
            views.append((position, rays @ euler2mat(*random.uniform(-0.3, 0.3, 2), random.uniform(0, math.tau)).T))

    def all_views(caster: Voxels | EmbreeScene) -> tuple[list[np.ndarray], float]:
        return _timed(lambda: [caster.cast(*view, far) for view in views])

    rounds = [(all_views(ours), all_views(theirs)) for _ in range(ROUNDS)]
    depths, times = [depth for depth, _ in rounds[0]], np.array([[spent for _, spent in pair] for pair in rounds])
    return {
        "voxels": int(solid.sum()),
        "frames_per_s": count / times[:, 0].min(),
        "embree_frames_per_s": count / times[:, 1].min(),
        "within_a_voxel": float((np.abs(np.minimum(depths[0], far) - np.minimum(depths[1], far)) <= size).mean()),
        "build_s": build,
        "embree_build_s": their_build,
    }


def _middle_of(points: np.ndarray) -> np.ndarray:
    offsets = points - np.median(points, axis=1, keepdims=True)
    return offsets.compress(np.abs(offsets[:2]).max(axis=0) < SIDE / 2, axis=1)


def _skin(solid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two triangles for each face between a solid voxel and an empty one."""
    squares = []
    for axis in range(3):
        normal, u, v = np.roll(np.eye(3, dtype=np.float32), -axis, axis=0)
        corners = np.argwhere(np.diff(solid, axis=axis)).astype(np.float32) + normal
        squares.append(corners[:, None] + np.array([0 * u, u, u + v, v]))
    vertices = np.concatenate(squares).reshape(-1, 3)
    return vertices, np.arange(len(vertices), dtype=np.int32).reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _timed(job: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return job(), time.process_time() - began
