"""The memory that the other stages share, made of the measurements of any number of sensors."""

from __future__ import annotations

import dataclasses
import functools
import time
from typing import Collection

import numpy as np

from dronerl_core.common.messages import (
    FIRST_CAMERA,
    LIDAR,
    NO_COLOUR,
    BodyState,
    Intrinsics,
    Measurement,
    Mover,
    Perception,
    Pose,
    SmallDepth,
)
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.channels import CameraChannel, LidarChannel, Reading
from dronerl_core.perception.depth import COLUMNS, ROWS, DepthReducer
from dronerl_core.perception.free_space import FreeSpace
from dronerl_core.perception.movers.tracker import Tracker
from dronerl_core.perception.obstacles import NO_POINTS, hidden_by, remember, without_owners
from dronerl_core.perception.pinhole import pack_intrinsics, pack_pose

LONGEST_BLIND_GAP = 5.0  # s; the memory may no longer line up with the odometry after more


class Perceiver:
    """Takes measurements, keeps the obstacle memory, the free space and the tracks, and gives a `Perception`.

    `read` a measurement, `add` it if its sensor works, and take a `snapshot` whenever one is to be flown on.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._sensors = settings, settings.sensors
        self.tracker_seconds = 0.0  # of CPU time, since the start
        self._sequence = 0
        self._last: Measurement | None = None

    def _forget(self) -> None:
        self._channels: dict[str, CameraChannel | LidarChannel] = {}
        self._poses: dict[str, Pose] = {}  # of each sensor that is in use, when it last measured
        self._tracker, self._points, self._free = Tracker(), NO_POINTS, FreeSpace(self._settings.airframe.radius)
        self._engagement = 0

    def read(self, measurement: Measurement) -> Reading:
        last, self._last, name, view = self._last, measurement, measurement.sensor, measurement.views[0]
        if (
            last is None
            or measurement.body.resets != last.body.resets
            or abs(view.stamp - last.views[0].stamp) > LONGEST_BLIND_GAP
            or (name in self._channels and view.intrinsics != self._channels[name].cells)
        ):
            self._forget()
        if name not in self._channels:
            sensor = self._sensors[name]
            own = list(self._sensors).index(name), view.intrinsics, view.millimetres.shape
            self._channels[name] = (
                LidarChannel(sensor, *own) if isinstance(sensor, Lidar) else CameraChannel(sensor, *own)
            )
        return self._channels[name].read(measurement)

    def add(self, measurement: Measurement, reading: Reading) -> None:
        channel, points, poses = self._channels[measurement.sensor], self._points, reading.poses
        if reading.covers is not None:
            points = points[~hidden_by(points, reading.covers, poses[0], channel.intrinsics)]
        began, stamp = time.thread_time(), measurement.views[0].stamp
        owners, moving = self._tracker.add(
            reading.seen, np.maximum(reading.free, reading.seen), poses, stamp, channel.past
        )
        self.tracker_seconds += time.thread_time() - began
        surfaces, free, movers = reading.surfaces, reading.free, self._tracker.moving_ids
        if len(movers):
            points, surfaces, free = without_owners(points, movers), surfaces * ~moving, free * ~moving
        airframe = np.array(measurement.body.position), self._settings.airframe.radius
        for view in range(len(poses)):
            seen = surfaces[view], free[view], poses[view], channel.intrinsics
            points = remember(points, *seen, *airframe, owners[view], channel.noise, channel.sight)
        self._points, self._poses[measurement.sensor] = points, measurement.poses[0]
        channel.views.add(reading.trusted, poses)

    def distrust(self, sensors: Collection[str]) -> None:
        """What they saw to be free no longer counts. Their obstacles stay."""
        for name in sensors:
            if self._poses.pop(name, None):
                self._channels[name].views.clear()

    def snapshot(self, measurement: Measurement, reading: Reading, colour: np.ndarray = NO_COLOUR) -> Perception:
        """Of all that is known, just after this measurement."""
        name, engagement, body = measurement.sensor, measurement.engagement, measurement.body
        depth, pose, centre = measurement.views[0], measurement.poses[0], np.array(body.position)
        if engagement and engagement != self._engagement:
            height = self._poses.get(LIDAR, pose).position[2]  # A lidar sees little below itself.
            self._free.on_engagement(centre, pose.position, self._channels[name].blind_run, height)
        self._engagement, self._sequence = engagement, self._sequence + 1
        views = [self._channels[each].views for each in self._sensors if each in self._poses or each == name]
        gazes = [yaw for each, at in self._poses.items() for yaw in self._channels[each].gazes(at)]
        return Perception(
            sequence=self._sequence,
            time=measurement.time,
            engagement=engagement,
            depth=depth,
            camera=pose,
            body=body,
            obstacles=self._points[:, :3].copy(),
            free=self._free.snapshot(views, gazes, centre, piloted=not engagement),
            colour=colour,
            covered_share=reading.covered_share,
            clear_bearing=reading.clear_bearing if name == FIRST_CAMERA else 0.0,
            movers=self._tracker.movers(depth.stamp, centre),
            sensor=name,
        )

    def remember(
        self,
        depth: SmallDepth,
        camera: Pose,
        body: BodyState,
        engagement: int,
        now: float,
        colour: np.ndarray = NO_COLOUR,
    ) -> Perception:
        """All three steps, for a frame of the first camera."""
        measurement = Measurement(FIRST_CAMERA, now, engagement, (depth,), (camera,), body)
        reading = self.read(measurement)
        self.add(measurement, reading)
        return self.snapshot(measurement, reading, colour)


def warm_up_scene(settings: Settings) -> Perception:
    """A made-up view of a wall. Stages run on it at start-up, so that no code is compiled or loaded in flight."""
    return _wall_seen_by(settings.airframe, settings.camera)


@functools.lru_cache(maxsize=8)
def _wall_seen_by(airframe: Airframe, camera: Camera) -> Perception:
    intrinsics = Intrinsics.from_field_of_view(128, 72, 102.0, 69.0)
    depth = DepthReducer(camera).reduce(np.full((72, 128), 2.0, np.float32), intrinsics, 0.0)
    pose = Pose(np.zeros(3), np.eye(3))
    hidden_by(NO_POINTS, np.array(depth.millimetres), pack_pose(pose), pack_intrinsics(intrinsics))
    without_owners(NO_POINTS, np.ones(1, np.int64))
    perceiver, grey = Perceiver(Settings(airframe, camera)), np.full((ROWS, COLUMNS, 3), 128, np.uint8)
    for engagement, ahead in ((1, 3.0), (2, -3.0), (2, 0.0)):
        body = BodyState(0.0, np.array([ahead, 0.0, 0.0]), pose.rotation, np.zeros(3), 0.0, 0.0)
        perception = perceiver.remember(depth, pose, body, engagement, 0.0, grey)
    walker = Mover(1, 0.0, np.array([1.0, 1.0, 0.0]), np.array([0.0, -1.0, 0.0]), np.ones(3), 0.1, 0.0)
    return dataclasses.replace(perception, movers=(walker,))
