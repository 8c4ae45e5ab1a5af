"""Where the lidar sits and what it can see."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.declare import Section, parameter

NO_LIDAR = "none"
LEAST_VIEW = 10.0  # degrees


@dataclass(frozen=True)
class Lidar(Section):
    """One that sees all round its own z axis. The mount is that of its cloud's frame; the defaults are a Mid-360's."""

    name: str = parameter(NO_LIDAR, "For `other`, also set its view and range", choices=(NO_LIDAR, "mid360", "other"))
    topic: str = parameter("lidar/points", "sensor_msgs/PointCloud2, a whole scan in each, in the lidar's own frame")
    forward: float = parameter(0.0, "Mount: ahead of the airframe's centre", "m", (-1.0, 1.0))
    left: float = parameter(0.0, "Mount: left of the centre", "m", (-1.0, 1.0))
    up: float = parameter(0.0, "Mount: above the centre", "m", (-1.0, 1.0))
    roll: float = parameter(0.0, "Mount: right side down", "rad", (-3.1416, 3.1416))
    pitch: float = parameter(0.0, "Mount: looking down", "rad", (-0.8, 0.8))
    yaw: float = parameter(0.0, "Mount: looking left", "rad", (-3.1416, 3.1416))
    min_range: float = parameter(0.1, "A nearer point is no return", "m", (0.05, 1.0))
    max_range: float = parameter(40.0, "Within this, a dark surface still gives a return", "m", (5.0, 300.0))
    lowest: float = parameter(-7.0, "Elevation of the bottom of its view", "deg", (-60.0, 0.0))
    highest: float = parameter(52.0, "And of the top", "deg", (0.0, 60.0))
    blocked: tuple[float, ...] = parameter(
        (),
        "Bearings that it cannot see along, counter-clockwise from its x axis: from, to, from, ...",
        "deg",
        (-360, 360),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.highest - self.lowest < LEAST_VIEW:
            raise InputError(f"highest must be at least {LEAST_VIEW:g} degrees above lowest")
        if len(self.blocked) % 2:
            raise InputError("blocked needs two bearings for each sector")
