"""From a camera frame to a command. The pipeline node, `Stack` and replay all run the stages through these classes."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from dronerl_core.common.localization import AutopilotFix
from dronerl_core.common.messages import NO_COLOUR, Command, Horizon, Intrinsics, Odometry, Perception
from dronerl_core.common.records import Frame
from dronerl_core.estimation.localizer import Localizer
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import DepthReducer, without_depth
from dronerl_core.perception.perceiver import Perceiver
from dronerl_core.planning.giving_way import GivingWay
from dronerl_core.planning.mission import Mission
from dronerl_core.planning.mission_event import MissionEvent
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.messages import AircraftState


class DepthStage:
    """Takes odometry, telemetry and depth, keeps what was seen and where it is, and gives a `Perception` an image."""

    def __init__(self, settings: Settings) -> None:
        self._reducer = DepthReducer(settings.camera)
        self._perceiver = Perceiver(settings)
        self._localizer = Localizer(settings.safety.shadow)
        self._fix, self._in_air = AutopilotFix(), False

    @property
    def tracker_seconds(self) -> float:
        return self._perceiver.tracker_seconds

    def on_odometry(self, odometry: Odometry) -> None:
        self._perceiver.on_odometry(odometry)

    def on_aircraft(self, aircraft: AircraftState) -> None:
        telemetry, landings = aircraft.telemetry, self._fix.landings
        if math.isfinite(telemetry.age):
            landings, self._in_air = landings + (self._in_air and not telemetry.in_air), telemetry.in_air
        self._fix = fix_of(aircraft, landings)

    def on_engagement(self, engagement: int) -> None:
        self._perceiver.on_engagement(engagement)

    def perceive(
        self,
        metres: np.ndarray | None,
        intrinsics: Intrinsics,
        stamp: float,
        now: float,
        colour: np.ndarray = NO_COLOUR,
    ) -> Perception | None:
        """`metres` is None for a camera without depth. Gives None if there is no tracked odometry near `stamp`."""
        small = without_depth(intrinsics, stamp) if metres is None else self._reducer.reduce(metres, intrinsics, stamp)
        perception = self._perceiver.perceive(small, now, colour)
        return perception and self._localized(perception, self._fix)

    def recall(self, frame: Frame) -> Perception:
        """As `perceive`, for a recorded frame, which is already reduced and placed."""
        perception = self._perceiver.remember(
            frame.depth, frame.camera, frame.body, frame.engagement, frame.time, frame.colour
        )
        return self._localized(perception, frame.autopilot)

    def _localized(self, perception: Perception, fix: AutopilotFix) -> Perception:
        localization = self._localizer.update(perception, fix)
        self._perceiver.estimator.on_localization(localization)
        return dataclasses.replace(perception, autopilot=fix, localization=localization)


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
        self._giving_way = GivingWay(settings)
        self.policy = policy or Policy(settings)

    def decide(self, perception: Perception, now: float) -> tuple[Horizon, Command]:
        horizon = self._giving_way.lead(self.mission.step(perception, now), perception, self.mission.fence)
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
