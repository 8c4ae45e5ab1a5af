"""The three onboard processes in one object, joined by calls where the graph has topics."""

from __future__ import annotations

import contextlib

import numpy as np

from dronerl_core.common.errors import UnplacedError
from dronerl_core.common.messages import FIRST_CAMERA, NO_COLOUR, Command, Intrinsics, Odometry, Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.scan import Scan
from dronerl_core.pipeline import Pipeline
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.bridge import Bridge
from dronerl_core.safety.messages import SafeCommand
from dronerl_core.safety.supervisor import Supervisor
from dronerl_core.vehicle.link import LinkActions, Telemetry


class Onboard:
    """Pipeline, supervisor and bridge. Takes telemetry, odometry, depth and scans, and gives what to put on the link.

    It keeps the newest `perception`, `command` and `safe_command` for whoever watches.
    """

    def __init__(self, settings: Settings, policy: Policy | None = None) -> None:
        self.pipeline = Pipeline(settings, policy)
        self.mission, self.policy = self.pipeline.mission, self.pipeline.policy
        self.supervisor = Supervisor(settings, sender=1)
        self.bridge = Bridge(settings, sender=2)
        self.perception: Perception | None = None
        self.command: Command | None = None
        self.safe_command: SafeCommand | None = None

    def on_telemetry(self, telemetry: Telemetry | None, now: float) -> None:
        self.bridge.on_telemetry(telemetry, now)
        aircraft = self.bridge.state(now)
        self.supervisor.on_aircraft(aircraft, now)
        self.pipeline.depth.on_aircraft(aircraft)

    def on_odometry(self, odometry: Odometry, now: float) -> None:
        self.pipeline.depth.on_odometry(odometry)
        self.supervisor.on_odometry(odometry, now)

    def on_depth(
        self,
        metres: np.ndarray | None,
        intrinsics: Intrinsics,
        stamp: float,
        now: float,
        colour: np.ndarray = NO_COLOUR,
        camera: str = FIRST_CAMERA,
    ) -> None:
        """`colour` is already small."""
        self.pipeline.depth.on_engagement(self.supervisor.engagement)
        with contextlib.suppress(UnplacedError):
            self._fly_on(self.pipeline.depth.perceive(metres, intrinsics, stamp, now, colour, camera), now)

    def on_scan(self, scan: Scan, now: float) -> None:
        self.pipeline.depth.on_engagement(self.supervisor.engagement)
        with contextlib.suppress(UnplacedError):
            self._fly_on(self.pipeline.depth.perceive_scan(scan, now), now)

    def _fly_on(self, perception: Perception | None, now: float) -> None:
        if perception is None:
            return
        self.perception, self.mission.fence = perception, self.supervisor.map_fence
        _, self.command = self.pipeline.decide(perception, now)
        self.supervisor.on_perception(perception, now)
        self.supervisor.on_command(self.command, now)

    def step(self, now: float) -> LinkActions:
        """What the bridge puts on the link. `supervisor.direct` holds what the supervisor puts on its own."""
        self.safe_command = self.supervisor.step(now)
        self.bridge.on_command(self.safe_command, now)
        return self.bridge.step(now)
