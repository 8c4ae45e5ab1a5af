"""Depth, odometry, GPS and heading in a bag from any stack, found by their types."""

from __future__ import annotations

import argparse
import os
from types import SimpleNamespace
from typing import Any, Iterator, Mapping, NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Intrinsics
from dronerl_core.perception.depth import ENCODINGS, decode
from dronerl_nodes.ros import convert, topics
from dronerl_tools.bags.reader import Bag


class Role(NamedTuple):
    type: str
    words: str


ROLES = {
    "depth": Role(topics.DEPTH.type, f"depth images (sensor_msgs/Image in {', '.join(ENCODINGS)})"),
    "info": Role(topics.CAMERA_INFO.type, "the depth camera's calibration (sensor_msgs/CameraInfo)"),
    "odometry": Role(topics.ODOMETRY.type, "odometry (nav_msgs/Odometry)"),
    "gps": Role("sensor_msgs/msg/NavSatFix", "GPS (sensor_msgs/NavSatFix)"),
    "imu": Role("sensor_msgs/msg/Imu", "the autopilot's attitude (sensor_msgs/Imu)"),
}


def add_topic_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a bag from another stack, where several topics would fit")
    for name, role in ROLES.items():
        group.add_argument(f"--{name}", metavar="TOPIC", default="", help=role.words)


def find_topics(bag: Bag, chosen: Mapping[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    """The topic for each role that has one, and for each other role the reason."""
    found: dict[str, str] = {}
    lacking: dict[str, str] = {}
    for name, role in ROLES.items():
        fitting = [topic for topic, stored in bag.topics.items() if stored.type == role.type and stored.count]
        if name == "depth":
            fitting = [topic for topic in fitting if bag.first(topic).encoding in ENCODINGS]
        if chosen.get(name):
            if chosen[name] not in fitting:
                raise InputError(f"{chosen[name]} does not hold {role.words}; these do: {', '.join(fitting) or 'none'}")
            fitting = [chosen[name]]
        elif name == "info" and "depth" in found:
            fitting = _nearest(fitting, found["depth"])
        if len(fitting) == 1:
            found[name] = fitting[0]
        else:
            lacking[name] = role.words + (f": choose with --{name} among {', '.join(fitting)}" if fitting else "")
    return found, lacking


def calibrations_of(bag: Bag, image_topic: str) -> list[Intrinsics]:
    """Those that lie nearest to the topic. More than one is ambiguous."""
    fitting = [topic for topic, stored in bag.topics.items() if stored.type == ROLES["info"].type and stored.count]
    return [_intrinsics(bag.first(topic)) for topic in _nearest(fitting, image_topic)]


def _nearest(candidates: list[str], topic: str) -> list[str]:
    """Those that share the most of its namespace."""
    shared = {name: len(os.path.commonprefix([name.split("/"), topic.split("/")])) for name in candidates}
    return [name for name in candidates if shared[name] == max(shared.values())]


def stamp_of(message: Any, recorded: float) -> float:
    return convert.seconds_from(message.header.stamp) or recorded


def depth_images(bag: Bag, depth_topic: str, info_topic: str) -> Iterator[tuple[float, np.ndarray, Intrinsics]]:
    """Stamp, metres and calibration."""
    intrinsics = _intrinsics(bag.first(info_topic))
    for topic, recorded, message in bag.messages([depth_topic, info_topic]):
        if topic == info_topic:
            intrinsics = _intrinsics(message)
        else:
            size = (message.width, message.height, message.step)
            metres = decode(message.data, message.encoding, *size, bool(message.is_bigendian))
            yield stamp_of(message, recorded), metres, intrinsics


def _intrinsics(info: Any) -> Intrinsics:
    """ROS 1 spells K and P in capitals."""
    return convert.intrinsics_from(SimpleNamespace(**{name.lower(): value for name, value in vars(info).items()}))
