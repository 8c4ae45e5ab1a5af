"""Every onboard stage in one chain, without ROS: the same objects that the nodes hold, called in the same order."""

from __future__ import annotations

import numpy as np

from dronerl_core.common.messages import NO_COLOUR, Command, Intrinsics, Odometry, Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import DepthReducer, without_depth
from dronerl_core.perception.perceiver import Perceiver
from dronerl_core.planning.mission import Mission
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.bridge import Bridge
from dronerl_core.safety.messages import SafeCommand
from dronerl_core.safety.supervisor import Supervisor
from dronerl_core.vehicle.link import LinkActions, Telemetry


class Onboard:
    """In each cycle, hand over whatever has arrived, then call `step`."""

    def __init__(self, settings: Settings, policy: Policy | None = None) -> None:
        self._has_depth = settings.camera.depth
        self.reducer = DepthReducer(settings.camera)
        self.perceiver = Perceiver(settings)
        self.mission = Mission(settings)
        self.policy = policy or Policy(settings)
        self.supervisor = Supervisor(settings, sender=1)
        self.bridge = Bridge(settings, sender=2)
        self.perception: Perception | None = None
        self.command: Command | None = None
        self.safe_command: SafeCommand | None = None

    def on_telemetry(self, telemetry: Telemetry | None, now: float) -> None:
        self.bridge.on_telemetry(telemetry, now)
        self.supervisor.on_aircraft(self.bridge.state(now), now)

    def on_odometry(self, odometry: Odometry, now: float) -> None:
        self.perceiver.on_odometry(odometry)
        self.supervisor.on_odometry(odometry, now)

    def on_depth(
        self, metres: np.ndarray, intrinsics: Intrinsics, stamp: float, now: float, colour: np.ndarray = NO_COLOUR
    ) -> None:
        """`colour` is already small."""
        self.perceiver.on_engagement(self.supervisor.engagement)
        small = self.reducer.reduce(metres, intrinsics, stamp) if self._has_depth else without_depth(intrinsics, stamp)
        perception = self.perceiver.perceive(small, now, colour)
        if perception is None:
            return
        self.perception = perception
        self.command = self.policy.step(perception, self.mission.step(perception, now), now)
        self.supervisor.on_perception(perception, now)
        self.supervisor.on_command(self.command, now)

    def step(self, now: float) -> LinkActions:
        """What the bridge puts on the link. `supervisor.direct` holds what the supervisor puts on its own."""
        self.safe_command = self.supervisor.step(now)
        self.bridge.on_command(self.safe_command, now)
        return self.bridge.step(now)
