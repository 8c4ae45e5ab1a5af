"""In a crowd, leads the policy up over people's heads: most of those who could walk into it are out of view."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import Horizon, Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.sight import Sight
from dronerl_core.safety.messages import FenceShape

CROWD, CROWD_RANGE, CROWD_MEMORY = 2, 16.0, 8.0  # movers within so many metres, in the last so many seconds
CLIMB, DESCENT = 0.4, 0.27  # slopes that a forward camera sees along, and the policy keeps to
HIGHEST_LIFT, HEADROOM = 3.3, 0.3  # m above the goal; and under the fence's margin


class CrowdLift:
    """Takes each horizon and perception, keeps when it last saw a crowd, and gives the horizon, raised if need be."""

    def __init__(self, settings: Settings) -> None:
        self._enabled = settings.flight.routed
        self._radius, self._room = settings.airframe.radius, settings.flight.mover_clearance
        self._sight = Sight(settings)
        self._top, self._seen_at = 0.0, -math.inf

    def lead(self, horizon: Horizon, perception: Perception, fence: FenceShape) -> Horizon:
        """`fence` is in the map."""
        if horizon.hover or not self._enabled:
            self._seen_at = -math.inf
            return horizon
        position, goal = perception.body.position, horizon.leg_end
        tops = [
            float(mover.position[2] + mover.size[2] / 2)
            for mover in perception.movers
            if length(mover.position - position) < CROWD_RANGE
        ]
        if len(tops) >= CROWD:
            self._top, self._seen_at = float(np.median(tops)), perception.time
        ceiling = fence.ceiling - fence.margin - HEADROOM - float(perception.localization.translation[2])
        lowest, highest = self._top + self._radius, min(goal[2] + HIGHEST_LIFT, ceiling)
        if not 0 <= perception.time - self._seen_at < CROWD_MEMORY or lowest > highest:
            return horizon
        final_descent = goal[2] + DESCENT * (length((goal - position)[:2]) - 2 * horizon.speed)
        wanted = min(lowest + self._room, highest, final_descent)
        x, y, z = (horizon.position - position).tolist()
        rise = math.hypot(x, y) * min(max((wanted - position[2]) / (1.0 + 1.5 * horizon.speed), -CLIMB), CLIMB)
        if rise <= z:
            return horizon
        rise = self._sight.visible_rise(perception, np.array([x, y, rise]))
        return dataclasses.replace(horizon, position=position + (x, y, rise))
