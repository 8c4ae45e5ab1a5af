"""How big the aircraft is and how it answers a velocity command."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.parameters.declare import Section, parameter
from dronerl_core.parameters.presets import PRESETS


@dataclass(frozen=True)
class Airframe(Section):
    """The defaults are an M300's. They are assumptions: `dronerl report` fits delay and lag from a flight."""

    name: str = parameter("m300", "Preset that the other airframe and camera values start from", choices=tuple(PRESETS))
    radius: float = parameter(0.72, "Sphere about the centre that holds the whole aircraft", "m", (0.05, 2.0))
    delay: float = parameter(0.2, "Longest time before a command starts to act", "s", (0.0, 1.0))
    lag: float = parameter(0.6, "Longest time constant of the velocity loop", "s", (0.05, 2.0))
    acceleration: float = parameter(4.0, "Acceleration and braking that it can always reach", "m/s²", (0.5, 20.0))
    vertical_acceleration: float = parameter(4.0, "The same up and down, where that is less", "m/s²", (0.3, 20.0))
    jerk: float = parameter(15.0, "How fast its acceleration can always change", "m/s³", (1.0, 200.0))
    vertical_speed: float = parameter(2.0, "Fastest climb or descent", "m/s", (0.1, 5.0))
    yaw_rate: float = parameter(1.5, "Fastest turn", "rad/s", (0.1, 2.6))
    yaw_lag: float = parameter(0.6, "Longest time constant of the yaw rate", "s", (0.01, 2.0))
