"""The camera node on the stand-in binding, and another driver's camera through topics and TF, as real processes."""

import contextlib
import itertools
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from integration.drivers.rigs import with_zed
from integration.drivers.stand_ins.zed_wrapper import ZedWrapper
from rclpy.qos import qos_profile_sensor_data
from transforms3d.euler import euler2mat

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import quaternion_of, rotation_of
from dronerl_core.common.messages import Intrinsics, Odometry
from dronerl_core.parameters.settings import Settings, read_parameter_files
from dronerl_nodes.launching import hardware
from dronerl_nodes.ros import convert, endpoints, topics
from dronerl_nodes.sensors import mount

pytestmark = [pytest.mark.drivers, pytest.mark.graph]

FACING_LEFT = euler2mat(0, 0, np.pi / 2)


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


def publish_mount(node, settings):
    """A camera 0.2 m ahead and pitched down 0.3, whose eye is 0.06 m left of its own link, and its IMU 0.02 m right."""
    to_optical = np.array([-0.5, 0.5, -0.5, 0.5])
    links = (
        ("base_link", "camera_link", (0.2, 0.0, -0.1), quaternion_of(euler2mat(0, 0.3, 0))),
        ("camera_link", "optical", (0.0, 0.06, 0.0), to_optical),
        ("camera_link", "camera_gyro_optical_frame", (0.0, -0.02, 0.0), to_optical),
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
    node.every_real(0.03, lambda: infos.publish(info))


def publish_pose(node, topic, message):
    """Best effort, as drivers may."""
    publisher = node.create_publisher(type(message), topic, qos_profile_sensor_data)

    def publish():
        if hasattr(message, "header"):
            message.header.stamp = convert.stamp_message(node.now())
        else:
            message.timestamp_sample = round(node.now() * 1e6)
        publisher.publish(message)

    node.every_real(0.03, publish)


def odometry_of(frame, rotation, position=(1.0, 2.0, 3.0)):
    message = convert.odometry_message(Odometry(0.0, np.array(position), quaternion_of(rotation)))
    message.child_frame_id = frame
    return message


def assert_camera_faces_left_at(node, values, message, position, **environment):
    settings = Settings.from_values(values)
    publish_mount(node, settings)
    publish_pose(node, settings.hardware.odometry_source, message)
    moved = listen(node, topics.ODOMETRY)
    with running("odometry", values, **environment):
        assert node.linger(lambda: moved, 60.0)
    odometry = convert.odometry_from(moved[0])
    assert odometry.position == pytest.approx(position) and odometry.tracking and abs(node.now() - odometry.stamp) < 60
    assert rotation_of(odometry.orientation) == pytest.approx(FACING_LEFT, abs=1e-6)


@pytest.mark.parametrize(
    ("files", "frame", "rotation", "position"),
    [
        ("realsense.yaml", "base_link", FACING_LEFT, (0.9825, 2.1, 3.0)),
        ("realsense.yaml,isaac_ros_visual_slam.yaml", "camera_link", FACING_LEFT, (0.94, 2.0, 3.0)),
        ("realsense.yaml,openvins.yaml", "imu", np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), (0.92, 2.0, 3.0)),
    ],
)
def test_the_shipped_files_move_odometry_to_the_depth_camera(node, files, frame, rotation, position):
    assert_camera_faces_left_at(node, read_parameter_files(files), odometry_of(frame, rotation), position)


def test_a_pose_stamped_in_north_east_down(node):
    pose = odometry_of("", np.eye(3), (2.0, 1.0, -3.0)).pose.pose
    values = {"hardware.odometry_source": "/vio", "hardware.odometry_of": "camera", "hardware.odometry_axes": "ned"}
    assert_camera_faces_left_at(node, values, convert.ros_type("geometry_msgs/msg/PoseStamped")(pose=pose), (1, 2, 3))


@pytest.mark.exhaustive  # for the time that its message takes to compile
def test_px4s_own_odometry(node, interfaces):
    environment = interfaces("px4_msgs")
    message = convert.ros_type("px4_msgs/msg/VehicleOdometry")(pose_frame=1, position=[2, 1, -3], q=[1, 0, 0, 0])
    values = {**read_parameter_files("realsense.yaml"), "hardware.odometry_source": "/fmu/out/vehicle_odometry"}
    assert_camera_faces_left_at(node, values, message, (0.9825, 2.1, 3.0), **environment)


def resolved_while_spinning(node, values):
    with ThreadPoolExecutor() as launch:
        reading = launch.submit(hardware.resolved, Settings.from_values(values), set(values))
        assert node.linger(reading.done, 90.0)
    return reading.result()


@pytest.mark.exhaustive
def test_the_zed_wrappers_rate_sets_the_delay_and_its_status_ends_tracking(node, interfaces):
    environment, values = interfaces("zed_msgs"), read_parameter_files("zed_ros2_wrapper.yaml")
    wrapper = ZedWrapper({"general.grab_frame_rate": 15, "general.grab_resolution": "VGA", "depth.max_depth": 15.0})
    settings = resolved_while_spinning(node, values)
    assert (settings.camera.exposure_delay, settings.camera.max_range) == (0.167, 15.0)
    publish_mount(node, settings)
    moved = listen(node, topics.ODOMETRY)
    values["hardware.odometry_delay"] = settings.hardware.odometry_delay
    with running("odometry", values, **environment):
        for tracking in (True, False, True):
            wrapper.tracking = tracking
            assert node.linger(lambda: moved and convert.odometry_from(moved[-1]).tracking == wrapper.tracking, 60.0)
    wrapper.destroy_node()
    last = convert.odometry_from(moved[-1])
    assert last.position[1:] == pytest.approx((2.06, 3.0))
    assert np.abs(np.array(wrapper.stamps) - 0.167 - last.stamp).min() < 1e-5


def test_compressed_depth_is_decoded_with_its_own_header(node):
    name = "/camera/depth/compressedDepth"
    values = {"hardware.camera": "topics", "hardware.depth_topic": name}
    resolved = hardware.resolved(Settings.from_values(values), set(values)).hardware
    assert (resolved.depth_source, resolved.depth_topic) == (name, topics.DEPTH.name)
    png = cv2.imencode(".png", np.full((6, 8), 2500, np.uint16))[1].tobytes()
    kind, header = convert.ros_type("sensor_msgs/msg/CompressedImage"), convert.header_message(7.25, "optical")
    images = [kind(header=header, format="16UC1; compressedDepth", data=bytes(12) + data) for data in (png[:30], png)]
    publisher, depth = node.create_publisher(kind, name, qos_profile_sensor_data), listen(node, topics.DEPTH)
    turns = itertools.cycle(images)
    node.every_real(0.03, lambda: publisher.publish(next(turns)))
    with running("decompressor", {"hardware.depth_source": name}):
        assert node.linger(lambda: len(depth) > 3, 60.0)
    assert depth[0].header == header and np.frombuffer(depth[0].data, "<f4") == pytest.approx([2.5] * 48)


def test_axes_declared_for_no_source_are_refused():
    values = {"hardware.camera": "topics", "hardware.odometry_topic": "/vio", "hardware.odometry_axes": "ned"}
    with pytest.raises(InputError, match="odometry_axes describes hardware.odometry_source"):
        hardware.resolved(Settings.from_values(values), set(values))


def test_a_reliable_subscriber_to_a_best_effort_driver_is_found(node):
    publish_pose(node, "/vio", odometry_of("", FACING_LEFT))
    node.subscribe(topics.ODOMETRY.named("/vio"), lambda message: None)
    node.subscribe(topics.ODOMETRY.named("/vio"), lambda message: None, complete=True)
    assert node.linger(lambda: node.count_subscribers("/vio") == 2 and node.count_publishers("/vio"), 30.0)
    assert endpoints.published_types(node, "/vio") == [topics.ODOMETRY.type]
    (deaf,) = endpoints.deaf_subscribers(node, "/vio")
    assert deaf.startswith("listener (Best effort")


def test_the_mount_is_read_from_static_tf(node):
    values = {"hardware.camera": "topics", "hardware.mount_frame": "base_link"}
    publish_mount(node, Settings.from_values(values))
    camera = resolved_while_spinning(node, values).camera
    assert [getattr(camera, name.split(".")[1]) for name in hardware.MOUNT] == pytest.approx(
        [0.2, 0.06, -0.1, 0, 0.3, 0]
    )
