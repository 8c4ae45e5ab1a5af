"""One aircraft and its camera in one scenario: what the simulator node and batch evaluation both fly."""

from __future__ import annotations

import copy
import math
from collections import deque
from typing import Any, Mapping, NamedTuple

import numpy as np
from transforms3d.euler import euler2mat, euler2quat, mat2euler

from dronerl_core.common.frames import length
from dronerl_core.common.messages import Intrinsics, Odometry, Pose
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.pinhole import pack_intrinsics
from dronerl_sim.changes import changed
from dronerl_sim.scenarios import AIRCRAFT_STREAM, COLOUR_STREAM, DEPTH_STREAM, ODOMETRY_STREAM, WIND_STREAM, Scenario
from dronerl_sim.sensors.colour_camera import GOOD_CAMERA, Traits, apply_camera_model
from dronerl_sim.sensors.depth import HEIGHT, WIDTH, DepthNoise, mask_propellers
from dronerl_sim.sensors.faults import CameraFaults, FaultyCamera
from dronerl_sim.sensors.further import SCAN_PERIOD, Points, SimulatedFurtherCamera, SimulatedLidar
from dronerl_sim.sensors.gps import SimulatedGps
from dronerl_sim.sensors.odometry import NO_ERROR, OdometryNoise, PoseError, true_mount
from dronerl_sim.sensors.stereo import STEREO_SIZE, StereoCamera
from dronerl_sim.vehicle.airframe import SimulatedAirframe, draw_response
from dronerl_sim.vehicle.dji import SimulatedDji
from dronerl_sim.vehicle.wind import Wind
from dronerl_sim.world.moving import MovingWorld
from dronerl_sim.world.scenery import SCENERIES, Scenery, render_colour
from dronerl_sim.world.varied_scenery import VariedScenery

LONGEST_STEP = 0.05  # s; also how often the wind changes
HISTORY = 1.0  # s
GRASS = 0.15  # m
POSE_NOISE_STREAM, GPS_STREAM, CAMERA_FAULT_STREAM, FIRST_FURTHER_STREAM = range(21, 25)


class StampedPose(NamedTuple):
    """The camera's true pose, and how wrong the odometry was then."""

    time: float
    position: np.ndarray
    rotation: np.ndarray
    error: PoseError


class Simulation:
    """Takes a scenario, keeps the true state of its aircraft, and gives what the camera and the autopilot report.

    `scenario.airframe` is the true airframe, whatever the onboard side was told. Commands go to `dji`, or straight to
    `airframe`. `advance` moves both, and injects the conditions' fault when it is due.
    """

    def __init__(
        self,
        scenario: Scenario,
        camera: Camera | None = None,
        heading: float | None = None,
        size: tuple[int, int] = (WIDTH, HEIGHT),
        scenery: Scenery | VariedScenery = SCENERIES["summer"],
        traits: Traits = GOOD_CAMERA,
        airframe: SimulatedAirframe | None = None,
        on_ground: bool = False,
    ) -> None:
        """`heading` is the starting yaw, counter-clockwise from east, or drawn. `airframe` replaces our own physics."""
        self.scenario, conditions = scenario, scenario.conditions
        self._camera = camera or Settings.from_values({"airframe.name": scenario.airframe.name}).camera
        size = STEREO_SIZE if conditions.matcher else size
        self.intrinsics = view = Intrinsics.from_field_of_view(*size, self._camera.view_across, self._camera.view_down)
        self._packed_intrinsics = pack_intrinsics(view)

        random = scenario.random(AIRCRAFT_STREAM)
        delay, lag = draw_response(scenario.airframe, conditions, random)
        ahead = scenario.goal - scenario.start
        yaw = math.atan2(ahead[1], ahead[0]) + conditions.injection.start_turn
        yaw += random.uniform(-conditions.heading_spread, conditions.heading_spread)
        self.airframe = airframe or SimulatedAirframe(
            scenario.airframe, scenario.start, yaw if heading is None else heading, delay, lag, conditions.jerk_limited
        )
        self.movers = movers = copy.deepcopy(scenario.movers, {id(scenario.world): scenario.world})
        self.world = MovingWorld(scenario.world, movers) if movers else scenario.world
        if movers:
            movers.follow(0.0, self.airframe.position, self.airframe.yaw)
        # Odometry starts where the camera was switched on: on the ground nearby, and never square to the compass.
        self._to_odometry = euler2mat(0, 0, random.uniform(0.2, 1.37) + math.pi / 2 * random.integers(4))
        x, y = scenario.start[:2] + random.uniform(-2, 2, 2)
        self._odometry_origin = np.array([x, y, scenario.world.ground_height(x, y)])
        self._mount = true_mount(mount_of(self._camera), conditions, random)
        gps = SimulatedGps(conditions.gps[random.integers(len(conditions.gps))], scenario.random(GPS_STREAM))
        self.dji = SimulatedDji(
            self.airframe, scenario.seed[1], gps, scenario.take_off[2], scenario.world.ground_height
        )
        if on_ground:
            self.dji.manoeuvres.put_down()

        self.depth_noise = DepthNoise(conditions, self._camera, view, scenario.random(DEPTH_STREAM))
        self._colour_random = scenario.random(COLOUR_STREAM)
        self._scenery, self._traits = scenery.on_some_day(self._colour_random), traits
        self._wind, self._wind_steps = Wind(conditions.gusts, LONGEST_STEP, scenario.random(WIND_STREAM)), 0
        self._odometry_noise = OdometryNoise(
            conditions, scenario.random(ODOMETRY_STREAM), scenario.random(POSE_NOISE_STREAM)
        )
        self._stereo = (
            StereoCamera(self.world, self._camera, view, scenario.random(DEPTH_STREAM)) if conditions.matcher else None
        )
        self.camera_faults = CameraFaults()
        self._faulty_camera = FaultyCamera(view, scenario.random(CAMERA_FAULT_STREAM))
        self.lidar: SimulatedLidar | None = None
        self.further_cameras: dict[str, SimulatedFurtherCamera] = {}
        self._scanned_at = -math.inf

        self.time = 0.0
        self.near_the_ground = False  # set while another simulator's autopilot takes off, lands or stands
        self.onset = math.inf  # when the injected fault began
        self._changes = deque(conditions.injection.changes)
        self.least_clearance = math.inf  # between the airframe's sphere and any surface, along the whole path
        self.least_room = math.inf  # the same, of movers alone
        self._look_around()
        first = self._stamped_pose(NO_ERROR)
        self._history = deque(first._replace(time=-LONGEST_STEP * back) for back in range(6, -1, -1))
        self._inject()

    @property
    def collided(self) -> bool:
        return self.least_clearance <= 0.0

    @property
    def odometry_axes(self) -> np.ndarray:
        """From the world's axes to the odometry frame's, as far as those have drifted by now."""
        return self._to_odometry @ self._history[-1].error.rotation

    def to_odometry(self, point: np.ndarray) -> np.ndarray:
        """Where a point of the world lay in the odometry frame at the start, before any drift."""
        return self._to_odometry @ (point - self._odometry_origin)

    def advance(self, dt: float) -> None:
        steps = max(math.ceil(dt / LONGEST_STEP - 1e-6), 1)
        for _ in range(steps):
            self._step(dt / steps)

    def fit(self, sensors: Mapping[str, Camera | Lidar]) -> None:
        """Adds those of `Settings.further_sensors` that it does not have yet."""
        for stream, (name, sensor) in enumerate(sensors.items(), FIRST_FURTHER_STREAM):
            random = self.scenario.random(stream)
            if isinstance(sensor, Lidar):
                self.lidar = self.lidar or SimulatedLidar(sensor, self.world, random)
            elif name not in self.further_cameras:
                self.further_cameras[name] = SimulatedFurtherCamera(
                    sensor, self.world, self.scenario.conditions, random
                )

    def change_camera(self, /, **faults: Any) -> None:
        self.camera_faults = changed(self.camera_faults, faults)

    def odometry(self) -> Odometry:
        pose = self.pose_at_age(self.scenario.conditions.odometry_age)
        w, x, y, z = euler2quat(*mat2euler(self._to_odometry @ pose.error.rotation @ pose.rotation))
        lever = self._lever(pose)  # Odometry's error in yaw turns the camera about the airframe's centre too.
        position = self.to_odometry(
            pose.position + (pose.error.rotation @ lever - lever) + pose.error.drift + pose.error.noise
        )
        return self._faulty_camera.odometry(Odometry(pose.time, position, np.array([x, y, z, w])), self.camera_faults)

    def believed_position(self) -> np.ndarray:
        """The airframe's centre according to the latest odometry, without its white noise or any injected fault."""
        pose = self.pose_at_age(self.scenario.conditions.odometry_age)
        return self.to_odometry(pose.position - self._lever(pose) + pose.error.drift)

    def nearest_point(self) -> np.ndarray:
        """On any still surface, in the world's frame."""
        away, outward = self._nearby.nearest_surface(self.airframe.position, self.time)
        return self.airframe.position - away * outward

    def depth(self) -> tuple[float, np.ndarray]:
        """The stamp, and float32 metres."""
        pose, faults = self.pose_at_age(self.scenario.conditions.depth_age), self.camera_faults
        image = self._stereo.depth(pose.position, pose.rotation, pose.time) if self._stereo else self._true_depth(pose)
        if math.isfinite(faults.textureless_beyond):
            true = self._true_depth(pose) if self._stereo else image
            blank = self._faulty_camera.textureless(true, pose.position, pose.rotation, faults.textureless_beyond)
            image[blank] = np.nan
        if self._stereo:
            mask_propellers(image, self.scenario.conditions.propellers, self.scenario.conditions.propellers)
        else:
            self.depth_noise.apply(image)
        return pose.time - faults.depth_delay, self._faulty_camera.depth(image, faults)

    def further_depths(self) -> list[tuple[str, float, np.ndarray, Intrinsics]]:
        """Each further camera's name, stamp, metres and calibration."""
        cameras = {} if self.camera_faults.further_muted else self.further_cameras
        return [(name, *camera.depth(self._body_at_age), camera.intrinsics) for name, camera in cameras.items()]

    def scan(self) -> Points | None:
        """The lidar's, if one is due."""
        if not self.lidar or self.camera_faults.lidar_muted or self.time < self._scanned_at + SCAN_PERIOD - 1e-6:
            return None
        self._scanned_at, (stamp, points, times) = self.time, self.lidar.scan(self._body_at_age)
        kept = slice(0 if self.camera_faults.lidar_blind else None)
        return Points(stamp, points[kept], times[kept])

    def colour(self) -> tuple[float, np.ndarray]:
        """The capture time, which is the depth's, and bytes of red, green and blue."""
        pose = self.pose_at_age(self.scenario.conditions.depth_age)
        depth = np.empty((self.intrinsics.height, self.intrinsics.width), np.float32)
        light = render_colour(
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
            self._wind.step()
            self._wind_steps += 1
        before = self.airframe.position
        self.airframe.advance(dt, self._wind.velocity)
        self.dji.advance(dt)
        self.time += dt
        after = self.airframe.position
        if self.movers:
            self.movers.follow(self.time, after, self.airframe.yaw)
            room = self.movers.clearance_along(before, after, self.time - dt, self.time) - self.scenario.airframe.radius
            self.least_room = min(self.least_room, room)
        self.least_clearance = min(self.least_clearance, self._clearance_between(before, after), self.least_room)
        self._history.append(self._stamped_pose(self._odometry_noise.after(after - before, self.time)))
        while self._history[0].time < self.time - HISTORY:
            self._history.popleft()
        self._inject()

    def _inject(self) -> None:
        injection = self.scenario.conditions.injection
        if (
            math.isinf(self.onset)
            and (self.dji.authority or not injection.once_engaged)
            and length(self.airframe.position - self.scenario.start) >= injection.once_flown
        ):
            self.onset = self.time
        while self._changes and self.time >= self.onset + self._changes[0].after - 1e-6:
            change = self._changes.popleft()
            self.change_camera(**change.camera)
            if change.autopilot:
                self.dji.change(**change.autopilot)

    def _body_at_age(self, age: float) -> tuple[float, Pose]:
        pose = self.pose_at_age(age)
        return pose.time, Pose(pose.position - self._lever(pose), pose.rotation @ self._mount.rotation.T)

    def _lever(self, pose: StampedPose) -> np.ndarray:
        return pose.rotation @ self._mount.rotation.T @ self._mount.position

    def _true_depth(self, pose: StampedPose) -> np.ndarray:
        image = np.empty((self.intrinsics.height, self.intrinsics.width), np.float32)
        self.world.render_depth(
            pose.position, pose.rotation, self._packed_intrinsics, self.depth_noise.reach, image, pose.time
        )
        return image

    def _clearance_between(self, before: np.ndarray, after: np.ndarray) -> float:
        if length(after - self._looked_from) > 2.0:
            self._look_around()
        radius = self.scenario.airframe.radius
        if not (self.dji.manoeuvres.mode or self.dji.manoeuvres.resting or self.near_the_ground):
            return self._nearby.clearance_along(before, after, self.time) - radius
        # The sphere about the propellers meets the ground before the legs do. Only a touch above that counts.
        lowest = self.scenario.world.ground_height(*after[:2].tolist()) + radius + GRASS
        lifted = np.append(after[:2], max(after[2], lowest))
        clearance = self._nearby.clearance_along(lifted, lifted, self.time) - radius
        return clearance if clearance <= 0 else math.inf

    def _look_around(self) -> None:
        self._looked_from = self.airframe.position
        self._nearby = self.scenario.world.near(self._looked_from, 8.0)

    def _stamped_pose(self, error: PoseError) -> StampedPose:
        rotation = self.airframe.rotation
        position = self.airframe.position + rotation @ self._mount.position
        return StampedPose(self.time, position, rotation @ self._mount.rotation, error)
