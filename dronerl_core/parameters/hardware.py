"""The autopilot link and the camera driver."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.parameters.declare import Section


@dataclass(frozen=True)
class Hardware(Section):
    pass
