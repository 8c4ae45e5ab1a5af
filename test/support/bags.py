"""Bags in every container, for the readers to open."""

import contextlib
import sqlite3
from pathlib import Path

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from dronerl_core.common.frames import quaternion_of, rotation_of
from dronerl_core.parameters.settings import Settings
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation

# A short flight of our own. docs/replay.md gives the command that makes it again.
RECORDED = Path(__file__).parents[1] / "recorded" / "bag"

# From forward-left-up to right-down-forward, and to forward-right-down; each pair is the world's and the child's.
_OPTICAL, _DOWN = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]]), np.diag([1.0, -1, -1])
AXES = {
    "ros": (np.eye(3),) * 2,
    "ned": (_DOWN,) * 2,
    "optical": (_OPTICAL,) * 2,
    "optical_child": (np.eye(3), _OPTICAL),
}


def copied(target, storage="MCAP", compression=None, keep=lambda topic, seconds: True, edit=lambda topic, data: data):
    """The recorded flight, written again by another library."""
    writer = rosbag2.Writer(target, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with AnyReader([RECORDED]) as reader, writer:
        added = {
            old.id: writer.add_connection(old.topic, old.msgtype, typestore=reader.typestore)
            for old in reader.connections
        }
        for old, nanoseconds, data in reader.messages():
            if keep(old.topic, (nanoseconds - reader.start_time) / 1e9):
                writer.write(added[old.id], nanoseconds, edit(old.topic, data))
    return target


def as_humble_leaves_it(target, source=RECORDED):
    """sqlite3 with no message definitions, and no metadata.yaml either, as after a killed `ros2 bag record`."""
    target.mkdir()
    with AnyReader([source]) as reader, contextlib.closing(sqlite3.connect(target / "a_0.db3")) as database:
        database.executescript(
            """
            CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT);
            INSERT INTO schema VALUES(3, 'humble');
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format, offered_qos_profiles);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
            """
        )
        topics = [(each.id, each.topic, each.msgtype) for each in reader.connections]
        database.executemany("INSERT INTO topics VALUES(?, ?, ?, 'cdr', '')", topics)
        messages = [(each.id, nanoseconds, bytes(data)) for each, nanoseconds, data in reader.messages()]
        database.executemany("INSERT INTO messages VALUES(NULL, ?, ?, ?)", messages)
        database.commit()
    return target


def another_stacks(
    target,
    world,
    cameras=("front",),
    seconds=3.0,
    velocity=(1.5, 0.0, 0.0),
    pose="Odometry",
    axes="ros",
    depth="16UC1",
    scale=1.0,
):
    """A ROS 1 bag of an aircraft that flies at a trunk, `world`'s first, at 1.5 m/s. It holds nothing of ours.

    `pose` and `depth` name the messages' types, and `scale` multiplies the depth, as a wrong unit does.
    """
    store = get_typestore(Stores.ROS1_NOETIC)
    px4 = "uint64 timestamp_sample\nuint8 pose_frame\nfloat32[3] position\nfloat32[4] q"
    store.register(get_types_from_msg(px4, "px4_msgs/msg/VehicleOdometry"))

    def made(name, *fields, **named):
        package, kind = name.split("/")
        return store.types[f"{package}/msg/{kind}"](*fields, **named)

    def header(stamp):
        return made(
            "std_msgs/Header", 0, made("builtin_interfaces/Time", *divmod(round((1e9 + stamp) * 1e9), 10**9)), ""
        )

    def pose_message(odometry):
        outer, inner = AXES[axes]
        position, turn = outer @ odometry.position, quaternion_of(outer @ rotation_of(odometry.orientation) @ inner.T)
        if pose == "VehicleOdometry":
            microseconds = round((1e9 + odometry.stamp) * 1e6)
            return made("px4_msgs/VehicleOdometry", microseconds, 1, np.float32(position), np.float32(np.roll(turn, 1)))
        plain = made(
            "geometry_msgs/Pose", made("geometry_msgs/Point", *position), made("geometry_msgs/Quaternion", *turn)
        )
        if pose == "PoseStamped":
            return made("geometry_msgs/PoseStamped", header(odometry.stamp), plain)
        doubted = made("geometry_msgs/PoseWithCovariance", plain, np.zeros(36))
        still = made("geometry_msgs/Twist", *[made("geometry_msgs/Vector3", 0, 0, 0)] * 2)
        twist = made("geometry_msgs/TwistWithCovariance", still, np.zeros(36))
        return made("nav_msgs/Odometry", header(odometry.stamp), "", doubted, twist)

    def camera_messages(stamp, metres, intrinsics):
        millimetres = np.clip(1000 * scale * np.nan_to_num(metres, posinf=60), 0, 65535).astype("<u2")
        pixels = (scale * metres).astype("<f4") if depth == "32FC1" else millimetres
        matrix = np.array([intrinsics.fx, 0, intrinsics.cx, 0, intrinsics.fy, intrinsics.cy, 0, 0, 1.0])
        size, whole = (
            (header(stamp), intrinsics.height, intrinsics.width),
            made("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
        )
        if depth == "compressedDepth":
            data = np.append(np.zeros(12, np.uint8), cv2.imencode(".png", millimetres)[1])
            image = made("sensor_msgs/CompressedImage", header(stamp), "16UC1; compressedDepth png", data)
        else:
            image = made("sensor_msgs/Image", *size, depth, 0, pixels.strides[0], pixels.view(np.uint8).ravel())
        return {
            "depth/info": made(
                "sensor_msgs/CameraInfo", *size, "", np.zeros(5), matrix, np.zeros(9), np.zeros(12), 0, 0, whole
            ),
            "depth/image": image,
            "colour/image": made("sensor_msgs/Image", header(stamp), 1, 1, "rgb8", 0, 3, np.zeros(3, np.uint8)),
            "colour/info": made(
                "sensor_msgs/CameraInfo", *size, "", np.zeros(5), 0 * matrix, np.zeros(9), np.zeros(12), 0, 0, whole
            ),
        }

    scenario = draw_scenario(world, "m300", "clean", 0, route=[(0, 0, 3), (20, 0, 3)])
    simulation = Simulation(scenario, Settings().camera, heading=0.0)
    simulation.airframe.command(np.array(velocity), 0.0)
    with rosbag1.Writer(target) as writer:
        connections = {}
        while simulation.time < seconds:
            simulation.advance(0.05)
            seen = camera_messages(*simulation.depth(), simulation.intrinsics)
            messages = {f"/{camera}/{name}": message for camera in cameras for name, message in seen.items()}
            for topic, message in {"/vio": pose_message(simulation.odometry()), **messages}.items():
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
                data = store.serialize_ros1(message, message.__msgtype__)
                writer.write(connections[topic], round((1e9 + simulation.time) * 1e9), data)
    return target
