"""One true pose, as each kind of estimator would report it."""

import math
from types import SimpleNamespace as Message

import numpy as np
import pytest
from transforms3d.euler import euler2mat, euler2quat

from dronerl_core.common.frames import quaternion_of, rotation_of
from dronerl_core.common.messages import Odometry, Pose
from dronerl_nodes.sensors.odometry import TrackingGate, along_ros_axes, read_odometry

HEADER = Message(stamp=Message(sec=12, nanosec=500_000_000))


def pose_stamped(position, orientation):
    pose = Message(
        position=Message(**dict(zip("xyz", position))), orientation=Message(**dict(zip("xyzw", orientation)))
    )
    return Message(header=HEADER, pose=pose)


def with_covariance(position, orientation):
    return Message(header=HEADER, pose=Message(pose=pose_stamped(position, orientation).pose, covariance=np.zeros(36)))


def px4(**changes):
    """3 m north, 1 m east and 2 m up, heading 30 degrees, with the nose 0.1 up and the right side 0.2 down."""
    fields = {"position": [3, 1, -2], "q": euler2quat(0.2, 0.1, math.radians(30)), "pose_frame": 1}
    return Message(timestamp=12_600_000, timestamp_sample=12_500_000, **{**fields, **changes})


@pytest.mark.parametrize("kind", [pose_stamped, with_covariance])
def test_ros_axes_pass_unchanged(kind):
    odometry = read_odometry(kind((1, 2, 3), quaternion_of(euler2mat(0.1, 0.2, 0.3))))
    assert (odometry.stamp, odometry.position.tolist(), odometry.tracking) == (12.5, [1, 2, 3], True)
    assert rotation_of(odometry.orientation) == pytest.approx(euler2mat(0.1, 0.2, 0.3))


@pytest.mark.parametrize(
    ("message", "axes"), [(px4(), "ros"), (px4(), "optical"), (pose_stamped((3, 1, -2), np.roll(px4().q, -1)), "ned")]
)
def test_north_east_down(message, axes):
    odometry = read_odometry(message, axes)
    assert (odometry.stamp, odometry.position.tolist(), odometry.tracking) == (12.5, [1, 3, 2], True)
    assert rotation_of(odometry.orientation) == pytest.approx(euler2mat(0.2, -0.1, math.radians(60)))


def test_optical_axes():
    """5 m ahead, 1 m right and 2 m up, turned 0.3 to the right: about y, which points down."""
    odometry = read_odometry(pose_stamped((1, -2, 5), (0, math.sin(0.15), 0, math.cos(0.15))), "optical")
    assert odometry.position.tolist() == [5, -1, 2]
    assert rotation_of(odometry.orientation) == pytest.approx(euler2mat(0, 0, -0.3))


def test_an_optical_frame_in_a_level_world_and_a_camera_that_tf_places_in_it():
    looking_along_x = pose_stamped((1, 2, 3), (-0.5, 0.5, -0.5, 0.5))
    assert rotation_of(read_odometry(looking_along_x, "optical_child").orientation) == pytest.approx(np.eye(3))
    # TF speaks in the child's own axes, so the answer is the same whether or not they are declared.
    to_its_right = Pose(np.array([0.1, 0, 0]), np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]]))
    for axes in ("optical_child", "ros"):
        odometry = read_odometry(looking_along_x, axes, along_ros_axes(to_its_right, axes))
        assert odometry.position == pytest.approx([1, 1.9, 3])
        assert rotation_of(odometry.orientation) == pytest.approx(np.eye(3))


@pytest.mark.parametrize(
    "message",
    [
        px4(position=[math.nan] * 3),
        px4(q=[math.nan, 0, 0, 0]),
        px4(pose_frame=0),
        pose_stamped((0, 0, 0), (0, 0, 0, 0)),
    ],
)
def test_an_unknown_pose_is_not_tracked(message):
    assert not read_odometry(message).tracking


def test_no_pose_that_the_wrapper_repeats_while_lost_passes_as_tracked():
    gate, passed = TrackingGate(), []
    for frame, (x, tracking) in enumerate([(0, True), (1, True), (1, False), (1, False), (2, True), (3, True)]):
        judged = gate.judge(Odometry(frame, np.array([x, 0, 0]), np.array([0, 0, 0, 1])), frame / 30)
        gate.on_status(tracking, frame / 30)
        passed.append(judged and judged.tracking)
    assert passed == [False, True, None, False, False, True]
    assert not gate.judge(Odometry(6, np.ones(3), np.array([0, 0, 0, 1])), 1.0).tracking, "the status has stopped"
