"""The autopilot link and the camera driver."""

from __future__ import annotations

import re
from dataclasses import dataclass

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.declare import Section, parameter

ZED_FRAME_RATES = {"HD1080": (15, 30), "HD720": (15, 30, 60), "VGA": (15, 30, 60, 100)}


@dataclass(frozen=True)
class Hardware(Section):
    autopilot: str = parameter("osdk", "The way to the aircraft", choices=("osdk", "psdk", "mavlink", "sim"))
    camera: str = parameter("zed", "A ZED through pyzed, or another driver's topics", choices=("zed", "topics"))

    depth_topic: str = parameter("camera/depth", "Rectified depth: 32FC1 metres, or 16UC1 or mono16 millimetres")
    colour_topic: str = parameter("camera/colour", "Colour with the same view, for a monocular model: 8 bits a channel")
    info_topic: str = parameter("camera/camera_info", "CameraInfo of that depth or, without depth, of the colour")
    odometry_topic: str = parameter("camera/odometry", "nav_msgs/Odometry of the depth camera; z up, and never jumping")
    depth_source: str = parameter("", "compressedDepth, to be decoded and put on depth_topic")
    odometry_source: str = parameter(
        "", "Odometry, PoseStamped, PoseWithCovarianceStamped or PX4's VehicleOdometry, to be put on odometry_topic"
    )
    odometry_of: str = parameter(
        "tf",
        "What that is the pose of: a frame in static TF, the airframe's centre, or the depth camera",
        choices=("tf", "airframe", "camera"),
    )
    odometry_frame: str = parameter("", "That frame in static TF, if the message's child frame is absent or another")
    odometry_axes: str = parameter(
        "ros",
        "Its axes: z up and x forward; z down and x forward; y down and z forward; or those last in a world with z up",
        choices=("ros", "ned", "optical", "optical_child"),
    )
    tracking_topic: str = parameter("", "zed-ros2-wrapper's PosTrackStatus, which says when that source is lost")
    odometry_delay: float = parameter(0.0, "How long before its stamp that source's pose was true", "s", (0.0, 0.3))
    mount_frame: str = parameter("", "Static TF frame at the airframe's centre; if given, the mount is read from TF")
    zed_wrapper: str = parameter("", "zed-ros2-wrapper's node; if given, delays and range follow its parameters")

    zed_resolution: str = parameter("HD720", "Capture size", choices=tuple(ZED_FRAME_RATES))
    zed_fps: int = parameter(30, "Capture rate; depth comes as fast as the GPU allows", "Hz", (15, 100))
    zed_depth_mode: str = parameter(
        "NEURAL",
        "Stereolabs' depth method; NEURAL_LIGHT needs ZED SDK 5",
        choices=("NEURAL", "NEURAL_LIGHT", "NEURAL_PLUS", "ULTRA", "QUALITY", "PERFORMANCE"),
    )
    zed_confidence: int = parameter(95, "Lower values drop more doubtful pixels", within=(1, 100))
    zed_fill: bool = parameter(False, "Fill holes with invented depth, which then counts as seen")
    zed_smoothing: int = parameter(0, "Blend depth over time, which delays a new obstacle", within=(0, 100))
    zed_svo: str = parameter("", "Play this recording in place of the camera; needs safety.shadow")

    start_link: bool = parameter(True, "Start the OSDK or MAVLink link process; false if a container runs it")
    link_name: str = parameter("dronerl", "Name of the link process's local socket")
    ros1_setup: str = parameter("", "setup.bash of the workspace that holds dji_osdk_ros")
    ros1_python: str = parameter("/usr/bin/python3", "The Python that has rospy")
    psdk_namespace: str = parameter("/wrapper/psdk_ros2", "Where psdk_ros2's topics and services are")
    mavlink_url: str = parameter("/dev/ttyACM0", "A serial device, udpin:HOST:PORT or udpout:HOST:PORT")
    mavlink_baud: int = parameter(921600, "Speed of that serial device", "bit/s", (115200, 3000000))
    external_vision: bool = parameter(False, "Send our odometry to a MAVLink autopilot, as its position without GPS")

    def __post_init__(self) -> None:
        super().__post_init__()
        rates = ZED_FRAME_RATES[self.zed_resolution]
        if self.zed_fps not in rates:
            raise InputError(f"zed_fps must be one of {rates} at {self.zed_resolution}, not {self.zed_fps}")
        if not self.mavlink_url.startswith("/dev/") and not re.fullmatch(
            r"udp(in|out):[^:]+:\d{1,5}", self.mavlink_url
        ):
            raise InputError(
                f"mavlink_url must be /dev/..., udpin:HOST:PORT or udpout:HOST:PORT, not {self.mavlink_url!r}"
            )
        if self.odometry_source and self.odometry_source == self.odometry_topic:
            raise InputError("odometry_source is republished on odometry_topic, so leave odometry_topic at its default")
        if self.depth_source and self.depth_source == self.depth_topic:
            raise InputError("depth_source is republished on depth_topic, so leave depth_topic at its default")
        if self.external_vision and self.autopilot != "mavlink":
            raise InputError("external_vision needs autopilot:=mavlink")
        if not 0 < len(self.link_name.encode()) <= 80:
            raise InputError("link_name must have 1 to 80 characters")
