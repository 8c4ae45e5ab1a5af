"""Every name in the graph, with its type and quality of service. No ROS is imported, so bag readers can use it too.

Names are relative. An aircraft, a simulation and a replay each live in a namespace of their own, so that on one
computer they never hear each other.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from dronerl_core.common.localization import MAP, ODOM
from dronerl_core.parameters.camera import Camera, FurtherCamera
from dronerl_core.parameters.settings import Settings

AIRCRAFT = "/dronerl"
SIMULATION = "/dronerl_sim"
REPLAY = "/dronerl_replay"

MAP_FRAME, ODOMETRY_FRAME = MAP, ODOM
BODY_FRAME = "base_link"
CAMERA_FRAME = "depth_camera"  # forward, left, up
OPTICAL_FRAME = "depth_camera_optical"


class Qos(NamedTuple):
    """A publisher's. All are reliable, which suits either kind of subscriber."""

    depth: int
    durable: bool  # a subscriber that joins late can have what is kept
    stream: bool  # a flight node takes only the newest, and never waits for a lost one


STREAM = Qos(depth=1, durable=False, stream=True)
RECORDED = Qos(depth=200, durable=True, stream=True)  # a recorder that starts late or stalls misses nothing
LATCHED = Qos(depth=1, durable=True, stream=False)
EVENT = Qos(depth=10, durable=False, stream=False)


class Topic(NamedTuple):
    name: str
    type: Any  # "package/msg/Name", or the class
    qos: Qos = STREAM

    def named(self, name: str) -> Topic:
        return self._replace(name=name)


# The parameters hardware.depth_topic, colour_topic, info_topic and odometry_topic rename these four.
DEPTH = Topic("camera/depth", "sensor_msgs/msg/Image")
COLOUR = Topic("camera/colour", "sensor_msgs/msg/Image")
CAMERA_INFO = Topic("camera/camera_info", "sensor_msgs/msg/CameraInfo")
ODOMETRY = Topic("camera/odometry", "nav_msgs/msg/Odometry", Qos(depth=10, durable=False, stream=True))
POINTS = Topic("lidar/points", "sensor_msgs/msg/PointCloud2")  # lidar.topic renames it

PERCEPTION = Topic("perception", "dronerl/msg/Perception")
FRAME = Topic("frame", "dronerl/msg/Frame", RECORDED)
MOVERS = Topic("movers", "dronerl/msg/Movers")
HORIZON = Topic("horizon", "dronerl/msg/Horizon", RECORDED)
COMMAND = Topic("command", "dronerl/msg/Command", RECORDED)
POSE = Topic("pose", "geometry_msgs/msg/PoseWithCovarianceStamped")
MODEL = Topic("model", "dronerl/msg/ModelInfo", LATCHED)

GOAL_POSE = Topic("goal_pose", "geometry_msgs/msg/PoseStamped", EVENT)
MISSION_STATUS = Topic("mission_status", "dronerl/msg/MissionStatus", RECORDED)
MISSION_EVENT = Topic("mission_event", "dronerl/msg/MissionEvent", RECORDED)
CAMERA_TRIGGER = Topic("camera_trigger", "dronerl/msg/CameraTrigger", RECORDED)

SAFE_COMMAND = Topic("safe_command", "dronerl/msg/SafeCommand", RECORDED)
STATUS = Topic("status", "dronerl/msg/Status", RECORDED)
JOURNAL = Topic("journal", "dronerl/msg/Journal", RECORDED)
AIRCRAFT_STATE = Topic("aircraft_state", "dronerl/msg/AircraftState", RECORDED)
OPERATOR_INPUT = Topic("operator_input", "dronerl/msg/OperatorInput", Qos(depth=10, durable=False, stream=True))
CMD_VEL = Topic("cmd_vel", "geometry_msgs/msg/Twist")  # or TwistStamped

DIAGNOSTICS = Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
CLOCK = Topic("/clock", "rosgraph_msgs/msg/Clock")
TRUTH = Topic("truth", "dronerl/msg/Truth", Qos(depth=200, durable=False, stream=True))

FLY_TO = "fly_to"  # dronerl/action/FlyTo
PAUSE = "pause"  # std_srvs/srv/Trigger, like the next four
CANCEL = "cancel"
HOME = "home"
RESUME = "resume"
RELEASE = "release"
ENGAGE = "engage"  # dronerl/srv/Engage
TAKE_OFF = "take_off"  # dronerl/srv/TakeOff
NARROW_FENCE = "narrow_fence"  # dronerl/srv/NarrowFence


def of_camera(name: str, settings: Settings) -> tuple[Topic, Topic]:
    """Its depth and its CameraInfo."""
    camera: Camera = getattr(settings, name)
    named = camera if isinstance(camera, FurtherCamera) else settings.hardware
    return DEPTH.named(named.depth_topic or f"{name}/depth"), CAMERA_INFO.named(
        named.info_topic or f"{name}/camera_info"
    )


def frame_of(sensor: str) -> str:
    """Of a further sensor: forward, left, up. A driver's own frames have other names."""
    return f"{sensor}_mount"


def why_unusable(topic: str, published: Sequence[str], readable: Sequence[str]) -> str:
    """Empty for exactly one publisher, of a type that can be read."""
    if not published:
        return f"nothing publishes {topic}"
    if len(published) > 1:
        return f"{topic} has {len(published)} publishers, and must have one"
    return "" if published[0] in readable else f"{topic} is {published[0]}, and must be {' or '.join(readable)}"
