"""The camera node on the stand-in binding, and another driver's camera through topics and TF, as real processes."""

import contextlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from integration.drivers.rigs import with_zed
from rclpy.qos import qos_profile_sensor_data
from transforms3d.euler import euler2mat

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import quaternion_of, rotation_of
from dronerl_core.common.messages import Intrinsics, Odometry
from dronerl_core.parameters.settings import Settings, read_parameter_file
from dronerl_nodes.launching import hardware
from dronerl_nodes.ros import convert, endpoints, topics
from dronerl_nodes.sensors import mount

pytestmark = [pytest.mark.drivers, pytest.mark.graph]

PARAMS = Path(__file__).parents[3] / "params"


@contextlib.contextmanager
def running(name, values=None, **environment):
    words = [word for key, value in (values or {}).items() for word in ("-p", f"{key}:={json.dumps(value)}")]
    main = f"import sys, dronerl_nodes.nodes.{name} as node; sys.exit(node.main())"
    process = subprocess.Popen(
        [sys.executable, "-c", main, "--ros-args", *words],
        env={**os.environ, **environment},
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def listen(node, topic):
    heard = []
    node.subscribe(topic, heard.append, complete=True)
    return heard


@pytest.mark.parametrize("version", ["4.2.5", "5.4.0"])
def test_the_camera_node_through_lost_tracking_corrupt_frames_and_an_unplugging(node, version):
    depth, info, odometry = (listen(node, topic) for topic in (topics.DEPTH, topics.CAMERA_INFO, topics.ODOMETRY))
    colour = listen(node, topics.COLOUR)
    faults = [["frame", 10], ["searching", 10], ["CORRUPTED_FRAME", 3], ["frame", 10], ["CAMERA_NOT_DETECTED", 1]]

    def tracking():
        return [convert.odometry_from(message).tracking for message in odometry]

    def recovered():
        return (
            depth and colour and False in tracking() and tracking()[-1] and len({message.k[0] for message in info}) > 1
        )

    with running("camera", **with_zed(version, script=faults * 100)) as process:
        assert node.linger(recovered, 60.0)
        process.terminate()
        assert process.wait(10) == 0
        log = process.stderr.read()
    assert all(words in log for words in ("tracking is lost", "CORRUPTED_FRAME", "CAMERA_NOT_DETECTED"))
    assert {(image.encoding, image.width, image.height) for image in depth} == {("32FC1", 320, 180)}
    assert {(image.encoding, image.width, image.height) for image in colour} == {("bgra8", 320, 180)}
    assert all(np.isfinite(np.frombuffer(image.data, "<f4")).mean() > 0.9 for image in depth), "a corrupt frame got out"
    assert {convert.seconds_from(m.header.stamp) for m in depth} & {convert.odometry_from(m).stamp for m in odometry}


@pytest.mark.parametrize("version", ["4.2.5", "5.4.0"])
def test_the_camera_node_ends_with_its_recording(node, tmp_path, version):
    (tmp_path / "wood.svo2").touch()
    values = {"hardware.zed_svo": str(tmp_path / "wood.svo2"), "safety.shadow": True}
    with running(
        "camera", values, **with_zed(version, script=[["frame", 3], ["END_OF_SVOFILE_REACHED", 1]])
    ) as process:
        assert process.wait(60) == 0
        assert "the recording has ended" in process.stderr.read()


def test_without_the_sdk_the_camera_node_says_how_to_install_it(node):
    with running("camera") as process:
        assert process.wait(60) == 2
        log = process.stderr.read()
    assert "get_python_api.py" in log and "Traceback" not in log


def test_the_presets_mount_moves_to_the_left_eye_but_a_measured_one_does_not():
    camera = hardware.resolved(Settings(), set()).camera
    assert (camera.forward, camera.left, camera.up) == pytest.approx((0.2059, 0.06, -0.1778))
    values = {"camera.forward": 0.3, "camera.left": 0.0}
    camera = hardware.resolved(Settings.from_values(values), set(values)).camera
    assert (camera.forward, camera.left) == (0.3, 0.0)


def test_a_mount_given_twice_is_refused():
    values = {"hardware.camera": "topics", "hardware.mount_frame": "base_link", "camera.up": 0.1}
    with pytest.raises(InputError, match="remove camera.up"):
        hardware.resolved(Settings.from_values(values), set(values))


def pretend_to_be_the_driver(node, settings):
    """Best effort, with a camera 0.2 m ahead and pitched down 0.3, whose eye is 0.06 m left of its own link."""
    to_optical = np.array([-0.5, 0.5, -0.5, 0.5])
    links = (
        ("base_link", "camera_link", (0.2, 0.0, -0.1), quaternion_of(euler2mat(0, 0.3, 0))),
        ("camera_link", "optical", (0.0, 0.06, 0.0), to_optical),
    )
    transforms = []
    for parent, child, shift, turn in links:
        stamped = convert.ros_type("geometry_msgs/msg/TransformStamped")(child_frame_id=child)
        stamped.header.frame_id, translation, rotation = (
            parent,
            stamped.transform.translation,
            stamped.transform.rotation,
        )
        translation.x, translation.y, translation.z = shift
        rotation.x, rotation.y, rotation.z, rotation.w = turn.tolist()
        transforms.append(stamped)
    node.publisher(mount.STATIC_TF).publish(convert.ros_type(mount.STATIC_TF.type)(transforms=transforms))

    info = convert.camera_info_message(Intrinsics.from_field_of_view(64, 36, 100, 70), 0.0)
    info.header.frame_id = "optical"
    infos = node.create_publisher(type(info), settings.hardware.info_topic, qos_profile_sensor_data)
    kind = convert.ros_type(topics.ODOMETRY.type)
    poses = node.create_publisher(kind, settings.hardware.odometry_source, qos_profile_sensor_data)
    stamps = []

    def publish():
        stamps.append(node.now())
        facing_left = quaternion_of(euler2mat(0, 0, np.pi / 2))
        pose = convert.odometry_message(Odometry(stamps[-1], np.array([1.0, 2.0, 3.0]), facing_left))
        pose.child_frame_id = "camera_link"
        infos.publish(info)
        poses.publish(pose)

    node.every_real(0.03, publish)
    return stamps


@pytest.mark.parametrize(
    ("file", "position", "delay"),
    [("zed_ros2_wrapper.yaml", (0.94, 2.0, 3.0), 0.083), ("realsense.yaml", (0.9825, 2.1, 3.0), 0.0)],
)
def test_the_shipped_files_move_odometry_to_the_depth_camera(node, file, position, delay):
    values = read_parameter_file(PARAMS / file)
    stamps = pretend_to_be_the_driver(node, Settings.from_values(values))
    moved = listen(node, topics.ODOMETRY)
    with running("odometry", values):
        assert node.linger(lambda: moved, 60.0)
    odometry = convert.odometry_from(moved[0])
    assert odometry.position == pytest.approx(position)
    assert rotation_of(odometry.orientation) == pytest.approx(euler2mat(0, 0, np.pi / 2), abs=1e-9)
    assert np.abs(np.array(stamps) - delay - odometry.stamp).min() < 1e-5


def test_a_reliable_subscriber_to_a_best_effort_driver_is_found(node):
    pretend_to_be_the_driver(node, Settings.from_values({"hardware.odometry_source": "/vio"}))
    node.subscribe(topics.ODOMETRY.named("/vio"), lambda message: None)
    node.subscribe(topics.ODOMETRY.named("/vio"), lambda message: None, complete=True)
    assert node.linger(lambda: node.count_subscribers("/vio") == 2 and node.count_publishers("/vio"), 30.0)
    assert endpoints.published_types(node, "/vio") == [topics.ODOMETRY.type]
    (deaf,) = endpoints.deaf_subscribers(node, "/vio")
    assert deaf.startswith("listener (Best effort")


def test_the_mount_is_read_from_static_tf(node):
    values = {"hardware.camera": "topics", "hardware.mount_frame": "base_link", "hardware.odometry_source": "/vio"}
    settings = Settings.from_values(values)
    pretend_to_be_the_driver(node, settings)
    with ThreadPoolExecutor() as launch:
        reading = launch.submit(hardware.resolved, settings, set(values))
        assert node.linger(reading.done, 60.0)
    camera = reading.result().camera
    assert [getattr(camera, name.split(".")[1]) for name in hardware.MOUNT] == pytest.approx(
        [0.2, 0.06, -0.1, 0, 0.3, 0]
    )
