"""What the pipeline tells those who only listen: the recorder, the terminal and RViz."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dronerl_core.common.messages import BodyState, Perception, Pose, Progress, SmallDepth, Waypoint


@dataclass(frozen=True)
class Frame:
    """A `Perception` without the obstacle memory, which replay rebuilds from these."""

    sequence: int
    time: float
    engagement: int
    depth: SmallDepth
    camera: Pose
    body: BodyState
    colour: np.ndarray

    @classmethod
    def of(cls, seen: Perception) -> Frame:
        return cls(seen.sequence, seen.time, seen.engagement, seen.depth, seen.camera, seen.body, seen.colour)


@dataclass(frozen=True)
class MissionEvent:
    time: float
    kind: str  # the method of `Mission` that was called: start, pause, resume or cancel
    engagement: int
    waypoints: tuple[Waypoint, ...]  # of a start
    next_horizon: int  # the sequence number of the first horizon made after the call


@dataclass(frozen=True)
class MissionStatus:
    time: float
    engagement: int
    progress: Progress
    body: BodyState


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
