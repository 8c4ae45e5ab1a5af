"""What is recorded, and where."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.parameters.declare import Section, parameter


@dataclass(frozen=True)
class Recording(Section):
    enabled: bool = parameter(True, "Record everything that the stack sees and decides")
    directory: str = parameter("", "The bag's folder, never overwritten; empty is a dated one in ~/dronerl/bags")
    full_depth: bool = parameter(False, "Also record every camera's depth at full size, and the lidar's points")
    colour_topic: str = parameter("", "Also record this sensor_msgs/Image topic; the ZED's is camera/colour")
    keep_free: float = parameter(200.0, "Pause recording while the disk has less room than this", "MB", (0.0, 1e9))
