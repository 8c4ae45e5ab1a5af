"""TF for those who watch: map, odom, base_link and the sensors. Nothing that flies reads it back."""

from __future__ import annotations

import math

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped, TransformStamped
from tf2_ros import StaticTransformBroadcaster, TransformBroadcaster
from transforms3d.euler import euler2mat

from dronerl_core.common.frames import quaternion_of
from dronerl_core.common.localization import Localization
from dronerl_core.common.messages import BodyState, Pose
from dronerl_core.estimation.mount import mount_of
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.sensors.odometry import FROM_OPTICAL

# Its axes are right, down and forward.
OPTICAL = Pose(np.zeros(3), FROM_OPTICAL)
MAP_PERIOD = 0.2  # s


class Transforms:
    def __init__(self, node: runtime.FlightNode) -> None:
        self._moving = TransformBroadcaster(node)
        self._fixed = StaticTransformBroadcaster(node)
        self._fixed.sendTransform(
            [
                _transform(0.0, topics.BODY_FRAME, topics.CAMERA_FRAME, mount_of(node.settings.camera)),
                _transform(0.0, topics.CAMERA_FRAME, topics.OPTICAL_FRAME, OPTICAL),
                *(
                    _transform(0.0, topics.BODY_FRAME, topics.frame_of(name), mount_of(sensor))
                    for name, sensor in node.settings.further_sensors.items()
                ),
            ]
        )
        self._poses, self._mapped_at = node.publisher(topics.POSE), -math.inf
        self._mount_frame = node.settings.hardware.mount_frame
        self._placed_by_another = False

    def note_odometry_frame(self, child: str) -> None:
        """A frame can have only one parent, so a base_link that the driver uses is left alone."""
        self._placed_by_another = topics.BODY_FRAME in (child, self._mount_frame)

    def publish(self, body: BodyState, localization: Localization) -> None:
        if not self._placed_by_another:
            pose = Pose(body.position, body.rotation)
            self._moving.sendTransform(_transform(body.stamp, topics.ODOMETRY_FRAME, topics.BODY_FRAME, pose))
        if localization.started and abs(body.stamp - self._mapped_at) >= MAP_PERIOD - 1e-6:
            self._mapped_at, turn = body.stamp, euler2mat(0.0, 0.0, localization.yaw)
            # Dated ahead, as AMCL's is, so that the newest pose can always be looked up in the map.
            correction = Pose(localization.translation, turn)
            self._moving.sendTransform(
                _transform(body.stamp + 2 * MAP_PERIOD, topics.MAP_FRAME, topics.ODOMETRY_FRAME, correction)
            )
            pose = Pose(localization.to_map(body.position), turn @ body.rotation)
            self._poses.publish(_with_covariance(body.stamp, pose, localization.covariance))


def _with_covariance(stamp: float, pose: Pose, level: np.ndarray) -> PoseWithCovarianceStamped:
    message = PoseWithCovarianceStamped(header=convert.header_message(stamp, topics.MAP_FRAME))
    place, turn = message.pose.pose.position, message.pose.pose.orientation
    place.x, place.y, place.z = pose.position.tolist()
    turn.x, turn.y, turn.z, turn.w = quaternion_of(pose.rotation).tolist()
    message.pose.covariance[[0, 1, 6, 7]] = level.ravel()
    return message


def _transform(stamp: float, parent: str, child: str, pose: Pose) -> TransformStamped:
    message = TransformStamped(header=convert.header_message(stamp, parent), child_frame_id=child)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = pose.position.tolist()
    turn.x, turn.y, turn.z, turn.w = quaternion_of(pose.rotation).tolist()
    return message
