"""The supervisor's limits."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.parameters.declare import Section


@dataclass(frozen=True)
class Safety(Section):
    pass


@dataclass(frozen=True)
class Fence(Section):
    pass
