"""What is recorded, and where."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.parameters.declare import Section


@dataclass(frozen=True)
class Recording(Section):
    pass
