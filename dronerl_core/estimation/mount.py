"""Where a sensor sits on the airframe."""

from __future__ import annotations

import numpy as np
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import Pose
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.lidar import Lidar


def mount_of(sensor: Camera | Lidar) -> Pose:
    """Its pose in the airframe's own axes."""
    return Pose(np.array([sensor.forward, sensor.left, sensor.up]), euler2mat(sensor.roll, sensor.pitch, sensor.yaw))


def mounted(body: Pose, mount: Pose) -> Pose:
    """Where a sensor is, in the frame that `body` is given in."""
    return Pose(body.position + body.rotation @ mount.position, body.rotation @ mount.rotation)
