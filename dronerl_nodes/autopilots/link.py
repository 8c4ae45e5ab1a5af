"""What an autopilot adapter implements."""

from __future__ import annotations

import abc
import importlib
from typing import TYPE_CHECKING

from dronerl_core.parameters.settings import Settings
from dronerl_core.vehicle.link import Manoeuvre, NedSetpoint, Telemetry

if TYPE_CHECKING:
    from rclpy.node import Node


class AutopilotLink(abc.ABC):
    """One client's connection to the driver; `dronerl_core.vehicle.link.Link` states the promises.

    The bridge and the supervisor each open their own, so neither may depend on the other's process. The bridge sends
    at 50 Hz, from the moment it calls `acquire` (zeros until the grant). The supervisor only ever sends one zero and
    releases, and reads no telemetry. All calls come from the node's one thread.
    """

    def __init__(self, node: Node, settings: Settings, reads_telemetry: bool) -> None:
        self.node = node
        self.settings = settings
        self.reads_telemetry = reads_telemetry

    @abc.abstractmethod
    def telemetry(self) -> Telemetry | None:
        """The newest, with its age as of this call; None until the driver is first heard. Polled at 50 Hz."""

    @abc.abstractmethod
    def send(self, setpoint: NedSetpoint) -> None: ...

    @abc.abstractmethod
    def acquire(self) -> None: ...

    @abc.abstractmethod
    def begin(self, manoeuvre: Manoeuvre) -> None: ...

    @abc.abstractmethod
    def release(self) -> None: ...

    def trigger_camera(self) -> None:  # noqa: B027 (not every autopilot has a camera to trigger)
        """Pass a mission's trigger on."""

    def close(self) -> None:  # noqa: B027 (an adapter that only uses its node has nothing to close)
        """Called last. A zero and a release made just before must still reach the driver."""


def open_link(node: Node, settings: Settings, reads_telemetry: bool) -> AutopilotLink:
    """The adapter that `hardware.autopilot` names. Only that one is imported, with whatever it depends on."""
    module = importlib.import_module(f"dronerl_nodes.autopilots.{settings.hardware.autopilot}")
    return module.Adapter(node, settings, reads_telemetry)
