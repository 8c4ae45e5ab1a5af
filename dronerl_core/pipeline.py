"""From a camera frame to a command. The pipeline node, `Stack` and replay all run the stages through these classes."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from dronerl_core.common.messages import NO_COLOUR, Command, Horizon, Intrinsics, Odometry, Perception, Waypoint
from dronerl_core.common.records import Frame
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import DepthReducer, without_depth
from dronerl_core.perception.perceiver import Perceiver
from dronerl_core.planning.mission import Mission
from dronerl_core.policy.policy import Policy


class DepthStage:
    """Takes odometry and depth images, keeps the memory of what was seen, and gives a `Perception` for each image."""

    def __init__(self, settings: Settings) -> None:
        self._reducer = DepthReducer(settings.camera)
        self._perceiver = Perceiver(settings)

    def on_odometry(self, odometry: Odometry) -> None:
        self._perceiver.on_odometry(odometry)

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
        return self._perceiver.perceive(small, now, colour)

    def recall(self, frame: Frame) -> Perception:
        """As `perceive`, for a recorded frame, which is already reduced and placed."""
        return self._perceiver.remember(
            frame.depth, frame.camera, frame.body, frame.engagement, frame.time, frame.colour
        )


class Pipeline:
    """The depth stage, the mission and the policy. Takes frames and goals, and gives an unchecked `Command` a frame.

    `policy` lets many flights share one loaded model.
    """

    def __init__(self, settings: Settings, policy: Policy | None = None) -> None:
        self.depth = DepthStage(settings)
        self.mission = Mission(settings)
        self.policy = policy or Policy(settings)

    def decide(self, perception: Perception, now: float) -> tuple[Horizon, Command]:
        horizon = self.mission.step(perception, now)
        return horizon, self.policy.step(perception, horizon, now)

    def on_mission_call(self, kind: str, waypoints: Sequence[Waypoint] = (), engagement: int = 0) -> None:
        """Start, pause, resume or cancel, by the name under which a `MissionEvent` records it."""
        if kind == "start":
            self.mission.start(waypoints, engagement)
        else:
            {"pause": self.mission.pause, "resume": self.mission.resume, "cancel": self.mission.cancel}[kind]()
