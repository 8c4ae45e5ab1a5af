"""A stand-in for zed-ros2-wrapper's node, in the test's own process.

Its traps are the real one's: while lost it repeats its last pose under fresh stamps and with an ordinary covariance,
and says so only on `pose/status`, after that pose.
"""

import numpy as np

from dronerl_core.common.messages import Odometry
from dronerl_nodes.ros import convert
from dronerl_nodes.ros.runtime import GraphNode


class ZedWrapper(GraphNode):
    """It moves along x at 1 m/s. `lost_at` are the stamps of the poses that it did not track."""

    def __init__(self, parameters):
        super().__init__("zed_node", "/zed", start_parameter_services=True)
        self.declare_parameters("", list(parameters.items()))
        self.tracking, self.lost_at, self.stamps = True, [], []
        self._position = np.array([1.0, 2.0, 3.0])
        self._status_type = convert.ros_type("zed_msgs/msg/PosTrackStatus")
        self._poses = self.create_publisher(convert.ros_type("nav_msgs/msg/Odometry"), "~/odom", 10)
        self._statuses = self.create_publisher(self._status_type, "~/pose/status", 10)
        self.every_real(1 / 30, self._grab)

    def _grab(self):
        self.stamps.append(self.now())
        if self.tracking:
            self._position = self._position + (1 / 30, 0, 0)
        else:
            self.lost_at.append(self.stamps[-1])
        pose = convert.odometry_message(Odometry(self.stamps[-1], self._position, np.array([0, 0, 0, 1.0])))
        pose.child_frame_id = "camera_link"
        self._poses.publish(pose)
        self._statuses.publish(self._status_type(odometry_status=0 if self.tracking else 1, spatial_memory_status=3))
