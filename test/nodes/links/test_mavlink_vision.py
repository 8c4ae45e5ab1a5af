"""Our odometry in the autopilot's frame."""

import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import BodyState
from dronerl_nodes.links.mavlink_vision import VisionAligner, vision_pose

ANGLES = st.floats(-math.pi, math.pi)


def body_at(stamp, forward, left, yaw, **fields):
    """That far from its start, which faced `yaw` in the odometry frame."""
    rotation = euler2mat(0, 0, yaw)
    return BodyState(stamp, rotation @ (forward, left, 0.0) + (7, -3, 2), rotation, np.zeros(3), yaw, 0.0, **fields)


@given(ANGLES, ANGLES)
def test_motion_is_given_by_the_compass_wherever_odometry_points(yaw, heading):
    aligner = VisionAligner()
    for stamp, forward, left in ((0.0, 0.0, 0.0), (0.05, 2.0, 1.0)):
        pose = aligner.align(vision_pose(body_at(stamp, forward, left, yaw), stamp), stamp, (5, 6, -1), heading, True)
    cos, sin = math.cos(heading), math.sin(heading)
    assert pose.position == pytest.approx((5 + 2 * cos + sin, 6 + 2 * sin - cos, -1))
    assert math.remainder(pose.yaw - heading, math.tau) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("stamp", "resets"), [(0.05, 1), (2.0, 0)], ids=["reset", "outage"])
def test_a_break_is_counted_and_the_autopilot_sees_no_jump(stamp, resets):
    aligner = VisionAligner()
    first = aligner.align(vision_pose(body_at(0.0, 0, 0, 1.0), 0.0), 0.0, (0, 0, 0), 0.5, True)
    pose = vision_pose(body_at(stamp, 30, 0, -2.0, resets=resets), stamp)
    second = aligner.align(pose, stamp, (0.1, 0.2, -0.3), 0.5, True)
    assert second.resets == first.resets + 1
    assert (*second.position, second.yaw) == pytest.approx((0.1, 0.2, -0.3, 0.5))


def test_a_late_pose_is_carried_forward_and_a_lost_or_stale_one_is_not_sent():
    body = BodyState(1.0, np.zeros(3), euler2mat(0.1, 0.2, 0), np.array([2.0, 1.0, 0.5]), 0.0, 1.0)
    pose = vision_pose(body, 1.1)
    assert (*pose.position, pose.roll, pose.pitch, pose.yaw) == pytest.approx((0.2, -0.1, -0.05, 0.1, -0.2, -0.1))
    assert vision_pose(body, 1.3) is None and vision_pose(dataclasses.replace(body, tracking=False), 1.0) is None
