"""The sensors besides the first camera: a lidar, and more depth cameras."""

from __future__ import annotations

import functools
import math
from typing import Callable, NamedTuple

import numpy as np

from dronerl_core.common.messages import Intrinsics, Pose
from dronerl_core.estimation.mount import mount_of, mounted
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.perception.lidar import sees_along
from dronerl_core.perception.pinhole import pack_intrinsics
from dronerl_sim.sensors.conditions import Conditions
from dronerl_sim.sensors.depth import HEIGHT, WIDTH, DepthNoise
from dronerl_sim.world.interface import NO_HIT, World

RAYS, SCAN_PERIOD, SCAN_AGE, RANGE_NOISE = 20_000, 0.1, 0.1, 0.02  # a scan; s; s, of its last point; m
SWEEPS = (SCAN_AGE + SCAN_PERIOD / 2, SCAN_AGE)  # the ages at which its left half and its right half are cast
PATTERNS = 11  # of rays, which scans take by turns

BodyAt = Callable[[float], "tuple[float, Pose]"]  # from an age, the time and the airframe's true pose


class Points(NamedTuple):
    stamp: float
    points: np.ndarray
    times: np.ndarray  # s after the stamp


class SimulatedLidar:
    """Rays fall at random over its view, as a Livox's nearly do, and the aircraft moves between a scan's halves."""

    def __init__(self, lidar: Lidar, world: World, random: np.random.Generator) -> None:
        self.parameters, self.mount, self._world, self._random = lidar, mount_of(lidar), world, random
        self._scans = int(random.integers(PATTERNS))

    def scan(self, body_at: BodyAt) -> Points:
        lidar, self._scans = self.parameters, self._scans + 1
        clouds, times = [], []
        for time, directions, ranges in self._sweeps(body_at):
            hit = np.flatnonzero((lidar.min_range <= ranges) & (ranges < NO_HIT))
            clouds.append(directions[hit] * (ranges[hit] + self._random.normal(0.0, RANGE_NOISE, len(hit)))[:, None])
            times.append(np.full(len(hit), time))
        return Points(time - SCAN_PERIOD / 2, np.concatenate(clouds), np.concatenate(times) - time + SCAN_PERIOD / 2)

    def _sweeps(self, body_at: BodyAt) -> list[tuple[float, np.ndarray, np.ndarray]]:
        """The time of each, its rays in the lidar's frame, and their true ranges."""
        sweeps = []
        for age, directions in zip(SWEEPS, _pattern(self.parameters, self._scans % PATTERNS)):
            time, body = body_at(age)
            pose = mounted(body, self.mount)
            ranges = self._world.cast_rays(pose.position, directions @ pose.rotation.T, self.parameters.max_range, time)
            sweeps.append((time, directions, ranges))
        return sweeps


@functools.lru_cache(maxsize=PATTERNS)
def _pattern(lidar: Lidar, number: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(number)
    bearings = np.sort(random.uniform(0.0, math.tau, RAYS))
    ups = random.uniform(math.sin(math.radians(lidar.lowest)), math.sin(math.radians(lidar.highest)), RAYS)
    levels = np.sqrt(1 - ups**2)
    rays = np.column_stack([levels * np.cos(bearings), levels * np.sin(bearings), ups])
    rays = rays[sees_along(lidar, rays)]
    return rays[rays[:, 1] >= 0], rays[rays[:, 1] < 0]


class SimulatedFurtherCamera:
    """Its depth has the conditions' noise and age, as the first camera's has."""

    def __init__(
        self,
        camera: Camera,
        world: World,
        conditions: Conditions,
        random: np.random.Generator,
        size: tuple[int, int] = (WIDTH, HEIGHT),
    ) -> None:
        self.mount, self._world, self._age = mount_of(camera), world, conditions.depth_age
        self.intrinsics = Intrinsics.from_field_of_view(*size, camera.view_across, camera.view_down)
        self.noise = DepthNoise(conditions, camera, self.intrinsics, random)

    def depth(self, body_at: BodyAt) -> tuple[float, np.ndarray]:
        time, body = body_at(self._age)
        image = self._true_depth(time, mounted(body, self.mount))
        self.noise.apply(image)
        return time, image

    def _true_depth(self, time: float, pose: Pose) -> np.ndarray:
        view = self.intrinsics
        image, lens = np.empty((view.height, view.width), np.float32), pack_intrinsics(view)
        self._world.render_depth(pose.position, pose.rotation, lens, self.noise.reach, image, time)
        return image
