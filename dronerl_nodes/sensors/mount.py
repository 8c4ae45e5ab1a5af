"""Where another driver's depth camera sits, according to static TF.

Run as `python3 -m dronerl_nodes.sensors.mount FRAME INFO_TOPIC`, it prints the mount as JSON, for the launch file.
"""

from __future__ import annotations

import json
import sys
from typing import Any

import numpy as np
from rclpy.time import Time
from tf2_ros import Buffer, TransformException
from transforms3d.euler import mat2euler

from dronerl_core.common.frames import rotation_of
from dronerl_core.common.messages import Pose
from dronerl_nodes.ros import runtime, spinning, topics
from dronerl_nodes.sensors.odometry import FROM_OPTICAL

STATIC_TF = topics.Topic("/tf_static", "tf2_msgs/msg/TFMessage", topics.Qos(depth=100, durable=True, stream=False))
LONGEST_WAIT = 20.0


class CameraLocator:
    """Keeps /tf_static and the frame that CameraInfo names, and gives the camera's pose in any frame joined to it.

    It leaves /tf alone: a mount does not move, and that topic is busy.
    """

    def __init__(self, node: runtime.GraphNode, info_topic: str) -> None:
        self._info_topic = info_topic
        self._transforms = Buffer()
        self._optical_frame: str | None = None
        node.subscribe(STATIC_TF, self._on_transforms)
        node.subscribe(topics.CAMERA_INFO.named(info_topic), self._on_info)

    def pose_in(self, frame: str) -> Pose | None:
        """Of the camera, with forward-left-up axes."""
        if self._optical_frame is None:
            return None
        try:
            found = self._transforms.lookup_transform(frame, self._optical_frame, Time()).transform
        except TransformException:
            return None
        shift, turn = found.translation, found.rotation
        optical = rotation_of(np.array([turn.x, turn.y, turn.z, turn.w]))
        return Pose(np.array([shift.x, shift.y, shift.z]), optical @ FROM_OPTICAL.T)

    def why_not(self, frame: str) -> str:
        if self._optical_frame is None:
            return f"nothing has come on {self._info_topic}: start the camera's driver first"
        return f"/tf_static does not lead from '{frame}' to the camera's frame '{self._optical_frame}'"

    def _on_transforms(self, message: Any) -> None:
        for transform in message.transforms:
            self._transforms.set_transform_static(transform, "tf_static")

    def _on_info(self, info: Any) -> None:
        self._optical_frame = info.header.frame_id


def main(frame: str, info_topic: str) -> int:
    with spinning.ros_context():
        locator = CameraLocator(runtime.GraphNode("mount_reader"), info_topic)
        spinning.spin_until(lambda: locator.pose_in(frame) or spinning.interrupted(), LONGEST_WAIT)
        pose = locator.pose_in(frame)
    if pose is None:
        print(locator.why_not(frame), file=sys.stderr)
        return 2
    names = ("forward", "left", "up", "roll", "pitch", "yaw")
    values = (*pose.position, *mat2euler(pose.rotation))
    print(json.dumps({f"camera.{name}": round(float(value), 5) for name, value in zip(names, values)}))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
