"""What the pipeline tells those who only listen: the recorder, the terminal and RViz."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from dronerl_core.common.localization import NOT_LOCALIZED, AutopilotFix, Localization
from dronerl_core.common.messages import BodyState, Measurement, Mover, Perception, Pose, Progress, SmallDepth


@dataclass(frozen=True)
class Frame:
    """A `Perception` without the obstacle memory and the localization, which replay rebuilds from these."""

    sequence: int
    time: float
    engagement: int
    depth: SmallDepth
    camera: Pose
    body: BodyState
    colour: np.ndarray
    autopilot: AutopilotFix = field(default_factory=AutopilotFix)
    measurements: tuple[Measurement, ...] = ()  # all since the last frame; none if the first camera is the only sensor

    @classmethod
    def of(cls, seen: Perception, measurements: tuple[Measurement, ...] = ()) -> Frame:
        sensed = seen.depth, seen.camera, seen.body, seen.colour
        return cls(seen.sequence, seen.time, seen.engagement, *sensed, seen.autopilot, measurements)


@dataclass(frozen=True)
class Movers:
    time: float
    movers: tuple[Mover, ...]


@dataclass(frozen=True)
class MissionStatus:
    time: float
    engagement: int
    progress: Progress
    body: BodyState
    localization: Localization = field(default_factory=lambda: NOT_LOCALIZED)
    distance_home: float = math.nan  # along the way there
    warning: str = ""  # about the battery
    route: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))  # the planner's, in the odometry frame


@dataclass(frozen=True)
class CameraTrigger:
    """The mission asks for a picture now. The pose is that of the airframe's centre, in the map."""

    stamp: float
    number: int  # from 1, since the launch
    waypoint: int  # of the goal, from 0: the one that it is at, or flying to
    position: np.ndarray
    rotation: np.ndarray
    latitude: float  # degrees; this and the next two are NaN without GPS
    longitude: float
    altitude: float


@dataclass(frozen=True)
class ModelInfo:
    path: str
    sha256: str
    provider: str


@dataclass(frozen=True)
class Truth:
    """Where the simulated aircraft really is, in the world's frame. Nothing that flies reads it."""

    time: float
    position: np.ndarray
    velocity: np.ndarray
    yaw: float
    collided: bool
    least_clearance: float
    goal: np.ndarray  # the scenario's, in the odometry frame
