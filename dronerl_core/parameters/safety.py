"""The supervisor's limits."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.declare import Section, parameter


@dataclass(frozen=True)
class Safety(Section):
    """Thresholds of the fault table in docs/safety.md."""

    shadow: bool = parameter(False, "Run everything, but never take authority or send a setpoint")
    input_timeout: float = parameter(0.25, "Oldest usable depth, odometry, command or telemetry", "s", (0.1, 1.0))
    peer_timeout: float = parameter(0.2, "Silence after which supervisor or bridge releases alone", "s", (0.1, 1.0))
    operator_timeout: float = parameter(1.0, "Silence after which a commanding terminal is lost", "s", (0.3, 5.0))
    grant_timeout: float = parameter(3.0, "Wait for the aircraft to grant authority", "s", (0.5, 10.0))
    hold_allowance: float = parameter(3.0, "HOLD before a release; refills at quarter speed", "s", (0.5, 10.0))
    min_depth_rate: float = parameter(5.0, "Slowest usable depth", "Hz", (2.0, 30.0))
    min_known_share: float = parameter(0.1, "A frame with fewer measured pixels is blind", within=(0.01, 0.9))
    stick_threshold: float = parameter(0.15, "Stick deflection that is a takeover", within=(0.02, 0.5))
    min_battery: float = parameter(0.15, "Share of the battery at which control goes back", within=(0.0, 0.9))
    tilt_tolerance: float = parameter(3.0, "Odometry's tilt against the autopilot's, to engage", "deg", (0.5, 10.0))


@dataclass(frozen=True)
class Fence(Section):
    """Measured from the first engagement point of a flight, to the airframe's centre."""

    radius: float = parameter(50.0, "Farthest horizontal distance", "m", (3.0, 5000.0))
    floor: float = parameter(4.0, "Farthest descent", "m", (0.5, 500.0))
    ceiling: float = parameter(10.0, "Highest climb", "m", (0.5, 500.0))
    corridor: float = parameter(30.0, "Farthest horizontal distance from the current leg", "m", (3.0, 500.0))
    margin: float = parameter(1.0, "How far short of every line the aircraft stops", "m", (0.3, 10.0))
    polygon: tuple[float, ...] = parameter((), "Corners to stay within: east, north, east, north, ...", "m")
    keep_out: tuple[float, ...] = parameter((), "Circles to stay out of: east, north, radius, east, ...", "m")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("radius", "floor", "ceiling", "corridor"):
            if getattr(self, name) <= self.margin:
                raise InputError(
                    f"{name} must be more than the margin of {self.margin:g} m, or there is no room to fly"
                )
        if len(self.polygon) % 2 or len(self.polygon) in (2, 4):
            raise InputError("polygon needs an east and a north for each of three corners or more")
        if len(self.keep_out) % 3 or any(radius <= 0 for radius in self.keep_out[2::3]):
            raise InputError("keep_out needs an east, a north and a positive radius for each circle")
