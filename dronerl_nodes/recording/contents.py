"""What a bag of ours holds, and under which names."""

from __future__ import annotations

import json

import numpy as np

from dronerl_core import __version__
from dronerl_core.common.messages import FAR_MM, LIDAR, UNKNOWN_MM, SmallDepth
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.ros import topics
from dronerl_nodes.ros.topics import Qos, Topic

FORMAT = 2  # raised by each release that changes what a bag holds; dronerl_tools/bags/upgrades.py reads the older ones

HEADER = Topic("recording", "std_msgs/msg/String", topics.LATCHED)
SHARED = (
    Topic("/tf", "tf2_msgs/msg/TFMessage"),
    Topic("/tf_static", "tf2_msgs/msg/TFMessage", topics.LATCHED),
    Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray"),
    Topic("/rosout", "rcl_interfaces/msg/Log", Qos(depth=200, durable=True, stream=True)),
)
OWN = (
    topics.FRAME,
    topics.HORIZON,
    topics.COMMAND,
    topics.MODEL,
    topics.MISSION_EVENT,
    topics.MISSION_STATUS,
    topics.CAMERA_TRIGGER,
    topics.SAFE_COMMAND,
    topics.JOURNAL,
    topics.STATUS,
    topics.AIRCRAFT_STATE,
    topics.OPERATOR_INPUT,
    topics.TRUTH,
)


def recorded_topics(settings: Settings) -> dict[Topic, str]:
    """Each topic, and the name that it has in the running graph."""
    hardware, recording = settings.hardware, settings.recording
    sources = {topic: topic.name for topic in (*OWN, *SHARED)}
    sources[topics.ODOMETRY] = hardware.odometry_topic
    sources[topics.CAMERA_INFO] = hardware.info_topic
    if recording.full_depth:
        sources[topics.DEPTH] = hardware.depth_topic
        for name in settings.further_sensors:
            if name == LIDAR:
                sources[topics.POINTS] = settings.lidar.topic
            else:
                usual, named = (topics.of_camera(name, each) for each in (Settings(), settings))
                sources.update({stored: source.name for stored, source in zip(usual, named)})
    if recording.colour_topic:
        sources[topics.COLOUR] = recording.colour_topic
    return sources


def stored_name(topic: Topic) -> str:
    """In the replay namespace, so that `ros2 bag play` can never command an aircraft."""
    return topic.name if topic.name.startswith("/") else f"{topics.REPLAY}/{topic.name}"


def header_text(settings: Settings, simulated_time: bool) -> str:
    return json.dumps(
        {"format": FORMAT, "release": __version__, "simulated_time": simulated_time, "parameters": settings.values()}
    )


def metres_of(depth: SmallDepth) -> np.ndarray:
    """The stored cells as a REP 118 image: NaN is unknown and +inf is far."""
    cells = depth.millimetres
    return np.select([cells == UNKNOWN_MM, cells == FAR_MM], [np.nan, np.inf], cells / 1000).astype(np.float32)
