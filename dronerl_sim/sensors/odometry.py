"""What visual odometry makes of the true path."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat

from dronerl_core.common.frames import length, turned
from dronerl_core.common.messages import Pose
from dronerl_sim.sensors.conditions import Conditions
from dronerl_sim.sensors.jumps import Jumps, level_direction

JUMP_SIZE, JUMP_TIME = 0.2, 1.0  # m, and s until it is undone


class PoseError(NamedTuple):
    """In the world's axes."""

    drift: np.ndarray  # m, jumps included
    noise: np.ndarray  # m, of this sample alone
    rotation: np.ndarray  # from the true orientation to the reported one


NO_ERROR = PoseError(np.zeros(3), np.zeros(3), np.eye(3))


def true_mount(declared: Pose, conditions: Conditions, random: np.random.Generator) -> Pose:
    pitch_error = conditions.mount_pitch_error * random.uniform(-1, 1)
    return Pose(declared.position, declared.rotation @ euler2mat(conditions.injection.camera_roll, pitch_error, 0))


class OdometryNoise:
    """Takes each true movement, keeps the drift, scale and yaw errors that add up, and gives the pose's error."""

    def __init__(self, conditions: Conditions, random: np.random.Generator, fine: np.random.Generator) -> None:
        """`random` draws the drift and the jumps, and `fine` all the rest."""
        self._fine = fine
        self._drift_rate = conditions.drift * level_direction(random)
        self._jumps = Jumps(JUMP_SIZE, JUMP_TIME, conditions.jump_rate, random)
        self._scale = (1 + conditions.scale_error * fine.uniform(-1, 1)) * conditions.injection.odometry_scale
        self._yaw_rate = fine.uniform(*conditions.yaw_drift) * fine.choice((-1, 1))
        self._sigmas = np.repeat([fine.uniform(*conditions.position_noise), conditions.angle_noise], 3)
        self._flown, self._distortion = 0.0, np.zeros(3)

    def after(self, moved: np.ndarray, time: float) -> PoseError:
        yaw, noise = self._yaw_rate * time, self._sigmas * self._fine.standard_normal(6)
        self._flown += length(moved)
        self._distortion += self._scale * turned(moved, yaw) - moved
        drift = self._jumps.added_to(self._drift_rate * self._flown + self._distortion, time)
        roll, pitch, yaw_noise = noise[3:].tolist()
        return PoseError(drift, noise[:3], euler2mat(roll, pitch, yaw + yaw_noise))
