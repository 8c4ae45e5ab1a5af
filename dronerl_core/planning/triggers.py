"""When a mission asks for a picture."""

from __future__ import annotations

import math

from dronerl_core.common.frames import length, turned_axes
from dronerl_core.common.geodesy import degrees_at
from dronerl_core.common.messages import Perception, Waypoint
from dronerl_core.common.records import CameraTrigger


class Triggers:
    """Takes each step of a leg, keeps the way and the time since the last picture, and gives `latest`: one a frame."""

    def __init__(self) -> None:
        self.latest: CameraTrigger | None = None  # of this step
        self._count = 0
        self.stop()

    def stop(self) -> None:
        """The next leg with an interval begins with a picture."""
        self._last: float | None = None  # the stamp
        self._owed = 0.0  # intervals

    def along(self, perception: Perception, waypoint: Waypoint, index: int) -> None:
        if not (waypoint.picture_spacing or waypoint.picture_period):
            self.stop()
            return
        body = perception.body
        if self._last is None:
            self._owed = 1.0
        elif waypoint.picture_spacing:
            # By the velocity, since noise on the position would add up even in a hover.
            self._owed += length(body.velocity[:2]) * max(body.stamp - self._last, 0.0) / waypoint.picture_spacing
        else:
            self._owed += max(body.stamp - self._last, 0.0) / waypoint.picture_period
        self._last = body.stamp
        if self._owed >= 1.0:
            self._owed %= 1.0
            self.fire(perception, index)

    def fire(self, perception: Perception, index: int) -> None:
        body, localization = perception.body, perception.localization
        position, origin = localization.to_map(body.position), localization.origin.tolist()
        place = degrees_at(position[0], position[1], origin) if localization.on_earth else (math.nan, math.nan)
        rotation = turned_axes(body.rotation, localization.yaw)
        self._count += self.latest is None
        self.latest = CameraTrigger(body.stamp, self._count, index, position, rotation, *place, origin[2] + position[2])
