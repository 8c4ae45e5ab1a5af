"""Other estimators' poses, in whatever message and axes they use, as `Odometry`.

It only reads attributes and imports no ROS, so it serves live messages and those from a bag alike.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import numpy as np

from dronerl_core.common.frames import quaternion_of, rotation_of
from dronerl_core.common.messages import Odometry, Pose
from dronerl_nodes.ros import convert

POSE_TYPES = (
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "px4_msgs/msg/VehicleOdometry",
)
TRACKING_TYPES = ("zed_msgs/msg/PosTrackStatus", "zed_interfaces/msg/PosTrackStatus")  # the second up to wrapper 4.1
TRACKING_TIMEOUT = 0.5  # s; a status comes with every pose

# Each turns coordinates along those axes into forward-left-up, or for a world frame into any with z up.
FROM_FRD = np.diag([1.0, -1.0, -1.0])
FROM_NED = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])  # to east-north-up
FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
# The choices of hardware.odometry_axes: the world frame's axes, and the child frame's.
AXES = {
    "ros": (np.eye(3), np.eye(3)),
    "ned": (FROM_NED, FROM_FRD),
    "optical": (FROM_OPTICAL, FROM_OPTICAL),
    "optical_child": (np.eye(3), FROM_OPTICAL),
}


def read_odometry(message: Any, axes: str = "ros", camera: Pose | None = None) -> Odometry:
    """The pose of the message's child frame, with z up and forward-left-up axes.

    With `camera`, which is given along those axes, the camera's pose instead. PX4 has its own axes, whatever `axes` is.
    """
    world, child = AXES["ned" if _is_px4(message) else axes]
    odometry = _as_sent(message)
    if not 0.9 < math.hypot(*odometry.orientation) < 1.1:  # An unset quaternion must not come out as a level aircraft.
        return dataclasses.replace(odometry, tracking=False)
    position, rotation = world @ odometry.position, world @ rotation_of(odometry.orientation) @ child.T
    if camera is not None:
        position, rotation = position + rotation @ camera.position, rotation @ camera.rotation
    return dataclasses.replace(odometry, position=position, orientation=quaternion_of(rotation))


def along_ros_axes(camera: Pose, axes: str) -> Pose:
    """A pose that TF gives along the child frame's own axes, as `read_odometry` takes it."""
    child = AXES[axes][1]
    return Pose(child @ camera.position, child @ camera.rotation)


def stamp_of(message: Any) -> float:
    """PX4 counts microseconds, which its DDS client moves onto this computer's clock."""
    return message.timestamp_sample / 1e6 if _is_px4(message) else convert.seconds_from(message.header.stamp)


def is_tracking(status: Any) -> bool:
    """By one of `TRACKING_TYPES`."""
    return bool(status.odometry_status == 0)


class TrackingGate:
    """Marks poses as untracked by a status that comes apart from them. Keeps the last pose and the last status.

    zed-ros2-wrapper repeats its pose under fresh stamps while it is lost, and sends each status after its pose.
    """

    def __init__(self) -> None:
        self._tracking = False
        self._status_at = -math.inf
        self._position = np.full(3, math.nan)
        self._repeats = 0

    def on_status(self, tracking: bool, now: float) -> None:
        self._tracking, self._status_at = tracking, now

    def is_silent(self, now: float) -> bool:
        return now - self._status_at > TRACKING_TIMEOUT

    def judge(self, odometry: Odometry, now: float) -> Odometry | None:
        """None for the first repeat of a pose, whose own status is still to come."""
        self._repeats = self._repeats + 1 if np.array_equal(odometry.position, self._position) else 0
        self._position = odometry.position
        if self._repeats == 1:
            return None
        return dataclasses.replace(odometry, tracking=odometry.tracking and self._tracking and not self.is_silent(now))


def _is_px4(message: Any) -> bool:
    return hasattr(message, "timestamp_sample")


def _as_sent(message: Any) -> Odometry:
    if _is_px4(message):
        position = np.array(message.position, float)
        known = bool(message.pose_frame) and bool(np.isfinite(position).all())  # NED and FRD differ only in heading
        return Odometry(stamp_of(message), position, np.roll(np.array(message.q, float), -1), known)
    if hasattr(message.pose, "covariance"):
        return convert.odometry_from(message)
    at, turn = message.pose.position, message.pose.orientation
    return Odometry(stamp_of(message), np.array([at.x, at.y, at.z]), np.array([turn.x, turn.y, turn.z, turn.w]))
