"""A call on the mission, as it is made, recorded and replayed."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.common.messages import Waypoint
from dronerl_core.safety.messages import NO_FENCE, FenceShape


@dataclass(frozen=True)
class MissionEvent:
    time: float
    kind: str  # start, pause, resume, cancel, home or fence
    engagement: int
    waypoints: tuple[Waypoint, ...]  # of a start
    next_horizon: int  # the sequence number of the first horizon made after the call
    reason: str = ""  # for going home
    fence: FenceShape = NO_FENCE  # the new one, in the map
