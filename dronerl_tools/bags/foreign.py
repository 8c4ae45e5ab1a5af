"""Depth, odometry, GPS and heading in a bag from any stack, found by their types."""

from __future__ import annotations

import argparse
import dataclasses
import os
from types import SimpleNamespace
from typing import Any, Iterator, Mapping, NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Intrinsics, Odometry
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import ENCODINGS, decode
from dronerl_nodes.ros import convert, topics
from dronerl_nodes.sensors import compressed_depth
from dronerl_nodes.sensors.odometry import POSE_TYPES, read_odometry
from dronerl_tools.bags.reader import Bag


class Role(NamedTuple):
    types: tuple[str, ...]  # the preferred one first
    words: str


ROLES = {
    "depth": Role(
        (topics.DEPTH.type, compressed_depth.TYPE),
        f"depth images (sensor_msgs/Image in {', '.join(ENCODINGS)}, or compressedDepth)",
    ),
    "info": Role((topics.CAMERA_INFO.type,), "the depth camera's calibration (sensor_msgs/CameraInfo)"),
    "odometry": Role(POSE_TYPES, "odometry (nav_msgs/Odometry, a stamped pose, or px4_msgs/VehicleOdometry)"),
    "gps": Role(("sensor_msgs/msg/NavSatFix",), "GPS (sensor_msgs/NavSatFix)"),
    "imu": Role(("sensor_msgs/msg/Imu",), "the autopilot's attitude (sensor_msgs/Imu)"),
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
        fitting = [topic for topic, stored in bag.topics.items() if stored.type in role.types and stored.count]
        if name == "depth":
            fitting = [topic for topic in fitting if _is_depth(bag.first(topic))]
        if chosen.get(name):
            if chosen[name] not in fitting:
                raise InputError(f"{chosen[name]} does not hold {role.words}; these do: {', '.join(fitting) or 'none'}")
            fitting = [chosen[name]]
        elif name == "info" and "depth" in found:
            fitting = _nearest(fitting, found["depth"])
        else:
            fitting = [topic for topic in fitting if bag.topics[topic].type == role.types[0]] or fitting
        if len(fitting) == 1:
            found[name] = fitting[0]
        else:
            lacking[name] = role.words + (f": choose with --{name} among {', '.join(fitting)}" if fitting else "")
    return found, lacking


def calibrations_of(bag: Bag, image_topic: str) -> list[Intrinsics]:
    """Those that lie nearest to the topic. More than one is ambiguous."""
    fitting = [topic for topic, stored in bag.topics.items() if stored.type in ROLES["info"].types and stored.count]
    return [_intrinsics(bag.first(topic)) for topic in _nearest(fitting, image_topic)]


def _nearest(candidates: list[str], topic: str) -> list[str]:
    """Those that share the most of its namespace."""
    shared = {name: len(os.path.commonprefix([name.split("/"), topic.split("/")])) for name in candidates}
    return [name for name in candidates if shared[name] == max(shared.values())]


def stamp_of(message: Any, recorded: float) -> float:
    return convert.seconds_from(message.header.stamp) or recorded


def odometry_of(message: Any, recorded: float, settings: Settings) -> Odometry:
    """The camera's pose, as the odometry node would make it. With no TF to ask, only PX4's is the airframe's."""
    hardware = settings.hardware
    of_airframe = hardware.odometry_of == "airframe" or (
        hardware.odometry_of == "tf" and not hasattr(message, "header")
    )
    pose = read_odometry(message, hardware.odometry_axes, mount_of(settings.camera) if of_airframe else None)
    return dataclasses.replace(pose, stamp=(pose.stamp or recorded) - hardware.odometry_delay)


def _is_depth(image: Any) -> bool:
    return compressed_depth.is_compressed_depth(image) if hasattr(image, "format") else image.encoding in ENCODINGS


def depth_images(bag: Bag, depth_topic: str, info_topic: str) -> Iterator[tuple[float, np.ndarray, Intrinsics]]:
    """Stamp, metres and calibration."""
    intrinsics = _intrinsics(bag.first(info_topic))
    for topic, recorded, message in bag.messages([depth_topic, info_topic]):
        if topic == info_topic:
            intrinsics = _intrinsics(message)
        elif hasattr(message, "format"):
            yield stamp_of(message, recorded), compressed_depth.decompress(message), intrinsics
        else:
            size = (message.width, message.height, message.step)
            metres = decode(message.data, message.encoding, *size, bool(message.is_bigendian))
            yield stamp_of(message, recorded), metres, intrinsics


def _intrinsics(info: Any) -> Intrinsics:
    """ROS 1 spells K and P in capitals."""
    return convert.intrinsics_from(SimpleNamespace(**{name.lower(): value for name, value in vars(info).items()}))
