"""From a camera frame to a command. The pipeline node, `Stack` and replay all run the stages through these classes."""

from __future__ import annotations

import dataclasses
import math
from collections import deque

import numpy as np

from dronerl_core.common.errors import InputError, UnplacedError
from dronerl_core.common.localization import AutopilotFix
from dronerl_core.common.messages import (
    FIRST_CAMERA,
    LIDAR,
    NO_COLOUR,
    Command,
    Horizon,
    Intrinsics,
    Measurement,
    Odometry,
    Perception,
    Pose,
    SmallDepth,
)
from dronerl_core.common.records import Frame
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.estimation.localizer import Localizer
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.channels import Reading
from dronerl_core.perception.depth import COLUMNS, ROWS, DepthReducer, without_depth
from dronerl_core.perception.lidar import ScanReducer, face_poses
from dronerl_core.perception.perceiver import Perceiver, warm_up_scene
from dronerl_core.perception.scan import Scan, scan_of
from dronerl_core.planning.crowd_lift import CrowdLift
from dronerl_core.planning.mission import Mission
from dronerl_core.planning.mission_event import MissionEvent
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.messages import AircraftState
from dronerl_core.safety.monitors.depth import DepthMonitor
from dronerl_core.safety.monitors.sensors import SensorRoster

MOST_UNRECORDED = 256  # measurements between two frames; far more than come while any sensor works
DESKEW_STEP = 0.025  # s between the poses that a scan is corrected by


class DepthStage:
    """Takes odometry, telemetry, depth and points, keeps what was seen and where it is, and gives a `Perception`.

    Every measurement goes into the memory as it comes. A perception is given for those of one sensor, the first that
    works, and None for the others'. `InputError` says why one could not be used.
    """

    def __init__(self, settings: Settings) -> None:
        self._sensors = sensors = settings.sensors
        self._cameras = {
            name: (DepthReducer(sensor), mount_of(sensor), sensor.exposure_delay)
            for name, sensor in sensors.items()
            if isinstance(sensor, Camera)
        }
        self._lidar = ScanReducer(settings.lidar, settings.airframe.radius) if LIDAR in sensors else None
        self._estimator, self._perceiver = Estimator(settings.camera), Perceiver(settings)
        self._roster = SensorRoster(settings) if len(sensors) > 1 else None
        self._localizer = Localizer(settings.safety.shadow)
        self._fix, self._in_air, self._engagement = AutopilotFix(), False, 0
        self._unrecorded: deque[Measurement] = deque(maxlen=MOST_UNRECORDED)
        self._in_frame: tuple[Measurement, ...] = ()
        self._records_all = list(sensors) != [FIRST_CAMERA]
        self._blank = warm_up_scene(settings)
        if self._roster:
            DepthMonitor(settings).warm_up(self._blank)
        if self._lidar:
            self._warm_up_lidar(self._lidar, Perceiver(settings))

    @property
    def tracker_seconds(self) -> float:
        return self._perceiver.tracker_seconds

    def on_odometry(self, odometry: Odometry) -> None:
        self._estimator.update(odometry)

    def on_aircraft(self, aircraft: AircraftState) -> None:
        telemetry, landings = aircraft.telemetry, self._fix.landings
        if math.isfinite(telemetry.age):
            landings, self._in_air = landings + (self._in_air and not telemetry.in_air), telemetry.in_air
        self._fix = fix_of(aircraft, landings)

    def on_engagement(self, engagement: int) -> None:
        self._engagement = engagement

    def perceive(
        self,
        metres: np.ndarray | None,
        intrinsics: Intrinsics,
        stamp: float,
        now: float,
        colour: np.ndarray = NO_COLOUR,
        camera: str = FIRST_CAMERA,
    ) -> Perception | None:
        """`metres` is None for a camera without depth."""
        reducer, mount, delay = self._cameras[camera]
        small = without_depth(intrinsics, stamp) if metres is None else reducer.reduce(metres, intrinsics, stamp)
        if self._roster and small.millimetres.shape != (ROWS, COLUMNS):
            raise InputError(f"beside other sensors, depth must have at least {COLUMNS}x{ROWS} pixels")
        return self._measured(camera, (small,), (self._pose_at(stamp - delay, mount),), now, colour)

    def perceive_scan(self, scan: Scan, now: float) -> Perception | None:
        assert self._lidar
        duration = float(scan.ages.max(initial=0.0))
        ages = np.linspace(0.0, duration, math.ceil(duration / DESKEW_STEP - 1e-3) + 1).tolist()
        poses = [self._pose_at(scan.stamp - age, self._lidar.mount) for age in ages]
        return self._measured(LIDAR, self._lidar.reduce(scan, poses), face_poses(poses[0]), now, NO_COLOUR)

    def frame_of(self, perception: Perception) -> Frame:
        """What `recall` needs to give the last perception again."""
        return Frame.of(perception, self._in_frame)

    def recall(self, frame: Frame) -> Perception:
        """As `perceive`, for a recorded frame, which is already reduced and placed."""
        only = Measurement(FIRST_CAMERA, frame.time, frame.engagement, (frame.depth,), (frame.camera,), frame.body)
        measurements = [each for each in frame.measurements or (only,) if each.sensor in self._sensors]
        if not measurements:
            raise InputError(f"frame {frame.sequence} holds nothing from {' or '.join(self._sensors)}")
        readings = [self._add(measurement) for measurement in measurements]
        return self._snapshot(measurements[-1], readings[-1], frame.colour, frame.autopilot)

    def _pose_at(self, stamp: float, mount: Pose) -> Pose:
        pose = self._estimator.camera_at(stamp, mount)
        if pose is None:
            raise UnplacedError("there is no tracked odometry near its stamp")
        return pose

    def _measured(
        self, sensor: str, views: tuple[SmallDepth, ...], poses: tuple[Pose, ...], now: float, colour: np.ndarray
    ) -> Perception | None:
        assert self._estimator.latest
        measurement = Measurement(sensor, now, self._engagement, views, poses, self._estimator.latest, self._fix.height)
        reading = self._add(measurement)
        if self._records_all:
            self._unrecorded.append(measurement)
        if self._roster and not self._roster.sets_the_pace(sensor):
            return None
        self._in_frame = tuple(self._unrecorded)
        self._unrecorded.clear()
        return self._snapshot(measurement, reading, colour, self._fix)

    def _add(self, measurement: Measurement) -> Reading:
        reading, failed = self._perceiver.read(measurement), {}
        if self._roster:
            alone = dataclasses.replace(
                self._blank,
                time=measurement.time,
                sensor=measurement.sensor,
                depth=measurement.views[0],
                camera=measurement.poses[0],
                body=measurement.body,
                covered_share=reading.covered_share,
                movers=(),
            )
            self._roster.on_measurement(alone, measurement.height)
            failed = self._roster.failed()
            self._perceiver.distrust(failed)
        if measurement.sensor not in failed:
            self._perceiver.add(measurement, reading)
        return reading

    def _snapshot(
        self, measurement: Measurement, reading: Reading, colour: np.ndarray, fix: AutopilotFix
    ) -> Perception:
        perception = self._perceiver.snapshot(measurement, reading, colour)
        localization = self._localizer.update(perception, fix)
        self._estimator.on_localization(localization)
        failed = self._roster.report() if self._roster else ()
        return dataclasses.replace(perception, autopilot=fix, localization=localization, failed=failed)

    def _warm_up_lidar(self, reducer: ScanReducer, spare: Perceiver) -> None:
        pose = self._blank.camera
        views = reducer.reduce(scan_of(0.0, np.ones((100, 3))), [pose])
        spare.read(Measurement(LIDAR, 0.0, 0, views, face_poses(pose), self._blank.body))


def fix_of(aircraft: AircraftState, landings: int) -> AutopilotFix:
    telemetry = aircraft.telemetry
    return AutopilotFix(
        stamp=aircraft.time - telemetry.age,
        heading=telemetry.heading,
        latitude=telemetry.latitude,
        longitude=telemetry.longitude,
        altitude=telemetry.altitude,
        accuracy=telemetry.gps_accuracy,
        height=telemetry.height,
        battery=telemetry.battery,
        landings=landings,
        on_ground=not telemetry.in_air,
    )


class Pipeline:
    """The depth stage, the mission and the policy. Takes frames and goals, and gives an unchecked `Command` a frame.

    `policy` lets many flights share one loaded model.
    """

    def __init__(self, settings: Settings, policy: Policy | None = None) -> None:
        self.depth = DepthStage(settings)
        self.mission = Mission(settings)
        self._crowd_lift = CrowdLift(settings)
        self.policy = policy or Policy(settings)

    def decide(self, perception: Perception, now: float) -> tuple[Horizon, Command]:
        horizon = self._crowd_lift.lead(self.mission.step(perception, now), perception, self.mission.fence)
        return horizon, self.policy.step(perception, horizon, now)

    def on_mission_event(self, event: MissionEvent) -> None:
        mission = self.mission
        if event.kind == "start":
            mission.start(event.waypoints, event.engagement)
        elif event.kind == "home":
            mission.return_home(event.engagement, event.reason)
        elif event.kind == "fence":
            mission.fence = event.fence
        else:
            {"pause": mission.pause, "resume": mission.resume, "cancel": mission.cancel}[event.kind]()
