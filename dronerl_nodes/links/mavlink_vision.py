"""Our odometry, as the autopilot's external vision source. No I/O, and the time is an argument."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np
from transforms3d.euler import mat2euler

from dronerl_core.common.frames import turned, wrap
from dronerl_core.common.messages import BodyState

OLDEST_SAMPLE = 0.25
LONGEST_GAP = 0.5
SHORTEST_PERIOD = 0.03  # at most 4.3 kB/s, which a 115200 baud port can still take beside the setpoints
HEADING_TIME = 10.0  # follows odometry's slow drift in yaw


def socket_name(link_name: str) -> str:
    return f"{link_name}/vision"


class VisionPose(NamedTuple):
    """The airframe's centre. Axes are forward, right and down; z is down, and yaw runs clockwise."""

    position: Sequence[float]
    roll: float
    pitch: float
    yaw: float
    resets: int


def vision_pose(body: BodyState, now: float) -> VisionPose | None:
    """Carried forward to `now`, so that the firmware need not know our delay. None unless it can be trusted.

    Silence is the one sign of lost tracking that both firmwares obey on their default parameters.
    """
    age = now - body.stamp
    if not body.tracking or abs(age) > OLDEST_SAMPLE:
        return None
    x, y, z = (body.position + body.velocity * age).tolist()
    roll, pitch, yaw = mat2euler(body.rotation)
    return VisionPose((x, -y, -z), roll, -pitch, -yaw - body.yaw_rate * age, body.resets)


class VisionAligner:
    """Takes poses in odometry's frame, keeps where that lies, and gives them in the autopilot's north-east-down frame.

    Odometry starts anywhere and points anywhere. So at first, after a reset and after an outage, the pose is joined to
    the autopilot's own position and heading, and the reset is counted. So the firmware sees no jump.
    """

    def __init__(self) -> None:
        self._last: VisionPose | None = None
        self._last_time = -math.inf
        self._position = np.zeros(3)
        self._turn = 0.0  # from odometry's frame to the autopilot's
        self._resets = 0

    def align(
        self, pose: VisionPose, now: float, position: Sequence[float], heading: float, armed: bool
    ) -> VisionPose | None:
        """`position` and `heading` are the autopilot's. None for a pose that comes too soon after the last."""
        elapsed, last = now - self._last_time, self._last
        if elapsed < SHORTEST_PERIOD:
            return None
        error = wrap(heading - pose.yaw - self._turn)
        if last is None or pose.resets != last.resets or elapsed > LONGEST_GAP:
            self._position, self._turn, self._resets = np.array(position), self._turn + error, self._resets + 1
        else:
            self._turn += error * (elapsed / HEADING_TIME if armed else 1.0)  # a compass settles before take-off
            self._position = self._position + turned(np.subtract(pose.position, last.position), self._turn)
        self._last, self._last_time = pose, now
        return pose._replace(
            position=self._position.tolist(), yaw=wrap(pose.yaw + self._turn), resets=self._resets % 256
        )
