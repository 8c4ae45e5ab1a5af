"""Where the depth camera sits and what it can see."""

from __future__ import annotations

from dataclasses import dataclass

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.declare import Section, parameter


@dataclass(frozen=True)
class Camera(Section):
    """The mount is that of the point that depth and odometry refer to: on a ZED, the left eye."""

    depth: bool = parameter(
        True, "False flies by the other sensors or, with none, a monocular model: no guard, at most 1.5 m/s"
    )
    forward: float = parameter(0.2159, "Mount: ahead of the airframe's centre", "m", (-1.0, 1.0))
    left: float = parameter(0.0, "Mount: left of the centre", "m", (-1.0, 1.0))
    up: float = parameter(-0.1778, "Mount: above the centre", "m", (-1.0, 1.0))
    roll: float = parameter(0.0, "Mount: right side down", "rad", (-3.1416, 3.1416))
    pitch: float = parameter(0.0, "Mount: looking down", "rad", (-0.5, 0.5))
    yaw: float = parameter(0.0, "Mount: looking left", "rad", (-0.3, 0.3))
    min_range: float = parameter(0.3, "Nearest depth that the camera measures", "m", (0.05, 3.0))
    max_range: float = parameter(20.0, "Depth beyond this counts as far", "m", (3.0, 60.0))
    view_across: float = parameter(
        102.0, "Field of view to simulate; in flight CameraInfo gives it", "deg", (40.0, 140.0)
    )
    view_down: float = parameter(69.0, "Its height", "deg", (30.0, 120.0))
    exposure_delay: float = parameter(0.0, "How long before its stamp a frame was exposed", "s", (0.0, 0.3))
    propeller_width: float = parameter(0.25, "Share of the width masked in each upper corner", within=(0.0, 0.5))
    propeller_height: float = parameter(0.25, "Share of the height masked there", within=(0.0, 0.5))
    mask_file: str = parameter("", "Image of any size whose black pixels are masked, in place of the corners")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_range >= self.max_range:
            raise InputError("min_range must be less than max_range")


@dataclass(frozen=True)
class FurtherCamera(Camera):
    """A depth camera besides the first. It may face any way, and gives no odometry."""

    depth: bool = parameter(False, "True if this camera is fitted")
    forward: float = parameter(0.0, "Mount: ahead of the airframe's centre", "m", (-1.0, 1.0))
    up: float = parameter(0.0, "Mount: above the centre", "m", (-1.0, 1.0))
    pitch: float = parameter(0.0, "Mount: looking down", "rad", (-1.5708, 1.5708))
    yaw: float = parameter(0.0, "Mount: looking left; 3.1416 is backward", "rad", (-3.1416, 3.1416))
    depth_topic: str = parameter("", "Its rectified depth; empty is camera2/depth, and so on")
    info_topic: str = parameter("", "Its CameraInfo; empty is camera2/camera_info, and so on")
