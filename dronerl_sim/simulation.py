"""One aircraft and its camera in one scenario: what the simulator node and batch evaluation both fly."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat, euler2quat, mat2euler

from dronerl_core.common.frames import length
from dronerl_core.common.messages import Intrinsics, Odometry
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.obstacles import pack_intrinsics
from dronerl_sim.scenarios import AIRCRAFT_STREAM, COLOUR_STREAM, DEPTH_STREAM, ODOMETRY_STREAM, WIND_STREAM, Scenario
from dronerl_sim.sensors.colour_camera import GOOD_CAMERA, Traits, apply_camera_model
from dronerl_sim.sensors.conditions import CONDITIONS, GUST_TIME, VERTICAL_GUSTS
from dronerl_sim.sensors.noise import OdometryError, add_depth_noise
from dronerl_sim.vehicle.airframe import SimulatedAirframe
from dronerl_sim.world.geometry import around, clearance_along, ground_height, nearest_surface
from dronerl_sim.world.raycast import render
from dronerl_sim.world.scenery import SCENERIES, Scenery, paint

WIDTH, HEIGHT = 192, 108
LONGEST_STEP = 0.05  # s; also how often the wind changes
HISTORY = 1.0  # s


class StampedPose(NamedTuple):
    """The camera's true pose, and how wrong the odometry was then."""

    time: float
    position: np.ndarray
    rotation: np.ndarray
    error: np.ndarray


class Simulation:
    def __init__(
        self,
        scenario: Scenario,
        camera: Camera | None = None,
        heading: float | None = None,
        size: tuple[int, int] = (WIDTH, HEIGHT),
        scenery: Scenery = SCENERIES["summer"],
        traits: Traits = GOOD_CAMERA,
    ) -> None:
        """`heading` is the starting yaw, counter-clockwise from East; it is drawn if not given."""
        self.scenario = scenario
        self._camera = camera or Settings.from_values({"airframe.name": scenario.airframe.name}).camera
        self._mount = mount_of(self._camera)
        self.intrinsics = Intrinsics.from_field_of_view(*size, self._camera.view_across, self._camera.view_down)
        self._packed_intrinsics = pack_intrinsics(self.intrinsics)

        random, parameters = scenario.random(AIRCRAFT_STREAM), scenario.airframe
        delay, lag = random.uniform(*parameters.delay_range), random.uniform(*parameters.lag_range)
        ahead = scenario.goal - scenario.start
        off_by = math.radians(15) if scenario.conditions == CONDITIONS["thesis"] else math.pi
        yaw = math.atan2(ahead[1], ahead[0]) + random.uniform(-off_by, off_by)
        self.airframe = SimulatedAirframe(parameters, scenario.start, yaw if heading is None else heading, delay, lag)
        # Odometry starts where the camera was switched on: on the ground nearby, and never square to the compass.
        self._to_odometry = euler2mat(0, 0, random.uniform(0.2, 1.37) + math.pi / 2 * random.integers(4))
        x, y = scenario.start[:2] + random.uniform(-2, 2, 2)
        self._odometry_origin = np.array([x, y, ground_height(scenario.world, x, y)])

        self._depth_random, self._wind_random = scenario.random(DEPTH_STREAM), scenario.random(WIND_STREAM)
        self._colour_random = scenario.random(COLOUR_STREAM)
        self._scenery, self._traits = scenery.on_some_day(self._colour_random), traits
        self._gusts = scenario.conditions.gusts * np.array([1.0, 1.0, VERTICAL_GUSTS])
        self._wind = self._gusts * self._wind_random.standard_normal(3)
        self._wind_steps = 0
        self._error = OdometryError(scenario.conditions, scenario.random(ODOMETRY_STREAM))

        self.time = 0.0
        self.least_clearance = math.inf  # between the airframe's sphere and any surface, along the whole path
        self._look_around()
        first = self._stamped_pose(np.zeros(3))
        self._history = deque(first._replace(time=-LONGEST_STEP * back) for back in range(6, -1, -1))

    @property
    def collided(self) -> bool:
        return self.least_clearance <= 0.0

    def to_odometry(self, point: np.ndarray) -> np.ndarray:
        """Where a point of the world lay in the odometry frame at the start, before any drift."""
        return self._to_odometry @ (point - self._odometry_origin)

    def advance(self, dt: float) -> None:
        steps = max(math.ceil(dt / LONGEST_STEP - 1e-6), 1)
        for _ in range(steps):
            self._step(dt / steps)

    def odometry(self) -> Odometry:
        pose = self.pose_at_age(self.scenario.conditions.odometry_age)
        w, x, y, z = euler2quat(*mat2euler(self._to_odometry @ pose.rotation))
        return Odometry(pose.time, self.to_odometry(pose.position + pose.error), np.array([x, y, z, w]))

    def believed_position(self) -> np.ndarray:
        """The airframe's centre according to the latest odometry."""
        pose = self.pose_at_age(self.scenario.conditions.odometry_age)
        lever = pose.rotation @ self._mount.rotation.T @ self._mount.position
        return self.to_odometry(pose.position - lever + pose.error)

    def nearest_point(self) -> np.ndarray:
        """On any surface, in the world's frame."""
        away, *outward = nearest_surface(self._nearby, *self.airframe.position.tolist())
        return self.airframe.position - away * np.array(outward)

    def depth(self) -> tuple[float, np.ndarray]:
        """The capture time, and float32 metres."""
        conditions, camera = self.scenario.conditions, self._camera
        pose = self.pose_at_age(conditions.depth_age)
        image = self._true_depth(pose)
        add_depth_noise(image, conditions, camera.min_range, camera.max_range, self._depth_random)
        return pose.time, image

    def colour(self) -> tuple[float, np.ndarray]:
        """The capture time, which is the depth's, and bytes of red, green and blue."""
        pose = self.pose_at_age(self.scenario.conditions.depth_age)
        depth = np.empty((self.intrinsics.height, self.intrinsics.width), np.float32)
        light = paint(
            self.scenario.world,
            self._scenery,
            pose.position,
            pose.rotation,
            self._packed_intrinsics,
            depth,
        )
        sweep = self.airframe.yaw_rate, float(self.airframe.velocity @ pose.rotation[:, 1])
        return pose.time, apply_camera_model(light, depth, self.intrinsics.fx, sweep, self._traits, self._colour_random)

    def pose_at_age(self, age: float) -> StampedPose:
        """The newest that is at least this old."""
        return next(
            (pose for pose in reversed(self._history) if pose.time <= self.time - age + 1e-6),
            self._history[0],
        )

    def _step(self, dt: float) -> None:
        while self._wind_steps * LONGEST_STEP < self.time - 1e-6:
            kept = math.exp(-LONGEST_STEP / GUST_TIME)
            self._wind = kept * self._wind + math.sqrt(1 - kept**2) * self._gusts * self._wind_random.standard_normal(3)
            self._wind_steps += 1
        before = self.airframe.position
        self.airframe.advance(dt, self._wind)
        self.time += dt
        after = self.airframe.position
        self.least_clearance = min(self.least_clearance, self._clearance_between(before, after))
        self._history.append(self._stamped_pose(self._error.after(after - before, self.time)))
        while self._history[0].time < self.time - HISTORY:
            self._history.popleft()

    def _true_depth(self, pose: StampedPose) -> np.ndarray:
        image = np.empty((self.intrinsics.height, self.intrinsics.width), np.float32)
        render(
            self.scenario.world,
            pose.position,
            pose.rotation,
            self._packed_intrinsics,
            self._camera.max_range,
            0.0,
            image,
        )
        return image

    def _clearance_between(self, before: np.ndarray, after: np.ndarray) -> float:
        if length(after - self._looked_from) > 2.0:
            self._look_around()
        return clearance_along(self._nearby, before, after) - self.scenario.airframe.radius

    def _look_around(self) -> None:
        self._looked_from = self.airframe.position
        self._nearby = around(self.scenario.world, *self._looked_from[:2].tolist(), 8.0)

    def _stamped_pose(self, error: np.ndarray) -> StampedPose:
        rotation = self.airframe.rotation
        return StampedPose(
            self.time, self.airframe.position + rotation @ self._mount.position, rotation @ self._mount.rotation, error
        )
