"""Where a sensor sits on the airframe."""

from __future__ import annotations

import numpy as np
from transforms3d.euler import euler2mat

from dronerl_core.common.messages import Pose
from dronerl_core.parameters.camera import Camera


def mount_of(camera: Camera) -> Pose:
    """The camera's pose in the airframe's own axes."""
    return Pose(np.array([camera.forward, camera.left, camera.up]), euler2mat(camera.roll, camera.pitch, camera.yaw))
