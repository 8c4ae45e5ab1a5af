"""Our depth camera against MuJoCo's `mj_multiRay` among trunks, and against Embree in scans, on the same views."""

from __future__ import annotations

import math
import time
from pathlib import Path
from typing import Any, Callable

import numpy as np
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import Intrinsics, Pose
from dronerl_core.parameters.camera import Camera
from dronerl_core.perception.pinhole import pack_intrinsics
from dronerl_sim.sensors.depth import HEIGHT, WIDTH
from dronerl_sim.world.generators import forest
from dronerl_sim.world.primitives import PrimitiveWorld, world_of
from dronerl_tools.benchmarks import scan_depth
from dronerl_tools.benchmarks.mujoco_world import MujocoCamera, MujocoWorld
from dronerl_tools.benchmarks.options import Options, print_header, print_row

SIDE, VIEWS, ROUNDS = 80.0, 100, 3
CAMERA = Camera()
INTRINSICS = Intrinsics.from_field_of_view(WIDTH, HEIGHT, CAMERA.view_across, CAMERA.view_down)


def run(options: Options) -> dict[str, Any]:
    random, far, count = np.random.default_rng(0), CAMERA.max_range, options.count(VIEWS)
    (world, views), (large, large_views) = (_stand(random, side, count) for side in (SIDE, 10 * SIDE))
    intrinsics, image = pack_intrinsics(INTRINSICS), np.empty((HEIGHT, WIDTH), np.float32)
    theirs, whole = MujocoCamera(INTRINSICS, far), MujocoWorld(world.trunk_table())
    culled = [MujocoWorld(theirs.in_view(world.trunk_table(), view.position, view.rotation)) for view in views]

    def ours(stand: PrimitiveWorld, view: Pose) -> None:
        stand.render_depth(view.position, view.rotation, intrinsics, far, image)

    worst, aimed = 0.0, [theirs.aim(view.rotation) for view in views]
    for view, rays, scene in zip(views, aimed, culled):
        ours(world, view)
        theirs.cast(scene, view.position, rays)
        worst = max(worst, float(np.abs(np.minimum(image, far) - np.minimum(theirs.depth(), far)).max()))
    figures = {
        "frames_per_s": _rate(lambda index: ours(world, views[index]), count),
        "mujoco_frames_per_s": _rate(lambda n: theirs.cast(whole, views[n].position, aimed[n]), count),
        "mujoco_culled_frames_per_s": _rate(lambda n: theirs.cast(culled[n], views[n].position, aimed[n]), count),
        "large_world_frames_per_s": _rate(lambda index: ours(large, large_views[index]), count),
    }
    ratio = figures["frames_per_s"] / figures["mujoco_frames_per_s"]
    print_header(f"{WIDTH}x{HEIGHT}, one core", "Trunks", "Frames a second")
    names = ("dronerl", "MuJoCo", "MuJoCo, given only the trunks in view", "dronerl")
    for name, stand, rate in zip(names, (world, world, world, large), figures.values()):
        print_row([name, f"{len(stand.trunk_table()):,}", f"{rate:,.0f}"])
    print(f"\n{ratio:.0f} times MuJoCo; the worst pixel differs by {worst * 1000:.3f} mm")
    paths = [Path(options.data, name) for name in scan_depth.SCANS] if options.data else []
    paths = [path for path in paths[: 1 if options.quick else None] if path.is_file()]
    print("" if paths else "Scans are compared with Embree when --data names a folder that has them (docs/worlds.md).")
    scans = scan_depth.run(paths, INTRINSICS, far, count) if paths else {}
    return {**figures, "worst_difference_m": worst, "scans": scans}


def _stand(random: np.random.Generator, side: float, count: int) -> tuple[PrimitiveWorld, list[Pose]]:
    world = world_of(forest(random, (0.0, side, 0.0, side), 25.0))
    views: list[Pose] = []
    while len(views) < count:  # Away from the edges, so that every view is full of trees.
        position = np.array([*random.uniform(25, side - 25, 2), random.uniform(2, 4)])
        if world.obstacle_distance(position) > 0.3:
            views.append(Pose(position, euler2mat(*random.uniform(-0.3, 0.3, 2), random.uniform(0, math.tau))))
    return world, views


def _rate(draw: Callable[[int], None], count: int) -> float:
    best = math.inf
    for _ in range(ROUNDS):
        began = time.process_time()
        for index in range(count):
            draw(index)
        best = min(best, time.process_time() - began)
    return count / best
