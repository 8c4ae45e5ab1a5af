"""When the aircraft comes home by itself."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.parameters.declare import Section, parameter


@dataclass(frozen=True)
class Home(Section):
    """Home is the first engagement point of a flight."""

    on_low_battery: bool = parameter(True, "Turn home while the battery can still get there with the reserve")
    reserve: float = parameter(
        0.25, "Share of the battery to have left there; at least safety.min_battery", within=(0.0, 0.9)
    )
    on_lost_terminal: bool = parameter(False, "Return when the commanding terminal is lost, and do not release")
