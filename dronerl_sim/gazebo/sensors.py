"""A lidar and further cameras whose ranges Gazebo has rendered. The noise on them stays ours."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from dronerl_core.common.messages import Intrinsics, Pose
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.perception.lidar import sees_along
from dronerl_sim.sensors.conditions import Conditions
from dronerl_sim.sensors.depth import HEIGHT, WIDTH
from dronerl_sim.sensors.further import SCAN_AGE, BodyAt, SimulatedFurtherCamera, SimulatedLidar
from dronerl_sim.world.interface import NO_HIT, World

BEAMS, BEARINGS = 40, 500  # as many rays as ours, but on a grid
LAST_BEARING = math.pi * (1 - 1 / BEARINGS)

Rendered = Callable[[float], bytes]  # from a time, that sensor's float32 ranges


def square_pixels(camera: Camera) -> tuple[int, int]:
    """The width and the height at which Gazebo renders this view."""
    view = Intrinsics.from_field_of_view(WIDTH, HEIGHT, camera.view_across, camera.view_down)
    return WIDTH, round(HEIGHT * view.fx / view.fy)


def ranges_in(data: bytes) -> np.ndarray:
    return np.nan_to_num(np.frombuffer(data, np.float32), nan=np.nan, posinf=NO_HIT, neginf=0.0)


class GazeboLidar(SimulatedLidar):
    def __init__(self, lidar: Lidar, world: World, random: np.random.Generator, rendered: Rendered) -> None:
        super().__init__(lidar, world, random)
        ups, bearings = np.meshgrid(
            np.radians(np.linspace(lidar.lowest, lidar.highest, BEAMS)),
            np.linspace(-LAST_BEARING, LAST_BEARING, BEARINGS),
            indexing="ij",
        )
        rays = np.dstack([np.cos(ups) * np.cos(bearings), np.cos(ups) * np.sin(bearings), np.sin(ups)]).reshape(-1, 3)
        self._rendered, self._open = rendered, sees_along(lidar, rays * (1, 1, 1 - 1e-6))
        self._rays = rays[self._open]

    def _sweeps(self, body_at: BodyAt) -> list[tuple[float, np.ndarray, np.ndarray]]:
        time, _ = body_at(SCAN_AGE)
        return [(time, self._rays, ranges_in(self._rendered(time))[self._open])]


class GazeboCamera(SimulatedFurtherCamera):
    def __init__(
        self, camera: Camera, world: World, conditions: Conditions, random: np.random.Generator, rendered: Rendered
    ) -> None:
        super().__init__(camera, world, conditions, random, square_pixels(camera))
        self._rendered = rendered

    def _true_depth(self, time: float, pose: Pose) -> np.ndarray:
        return ranges_in(self._rendered(time)).reshape(self.intrinsics.height, self.intrinsics.width)
