"""Leads the policy round movers, of whose motion it knows nothing, by the point and the speed that it is given."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from dronerl_core.common.frames import length, turned, wrap
from dronerl_core.common.jit import writeable
from dronerl_core.common.messages import Horizon, Perception
from dronerl_core.common.vectors import ZERO, norm, vector_of
from dronerl_core.parameters.flight import STRAIGHT
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.movers.prediction import predicted
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.planning.sight import Sight
from dronerl_core.safety.geofence.geofence import Corridor, Geofence
from dronerl_core.safety.geofence.placement import in_odometry
from dronerl_core.safety.guard.evasion import CHECKED, LONGEST_FORESIGHT, give_way, once_turned
from dronerl_core.safety.guard.guard import NO_GROUND, NOTHING_KNOWN, safety_margin
from dronerl_core.safety.guard.stopping import Limits, Surroundings
from dronerl_core.safety.messages import FenceShape
from dronerl_core.vehicle.model import VehicleModel

LEAD, LEAD_TIME = 3.0, 1.5  # m, and s of flight, to the point that it is given meanwhile
SETTLING = 1.5  # s that it takes to arrive, besides the way there
CUT = 0.35  # m more room is planned, since the policy cuts the corners
WAITING = 0.3  # m/s; slower than this, it keeps its nose toward the goal
SHARPEST = math.radians(50)  # off the nose; for more, the policy would stop to turn
CROWD, CROWD_RANGE, CROWD_MEMORY = 2, 16.0, 8.0  # movers within so many metres, in the last so many seconds
CLIMB, DESCENT = 0.4, 0.27  # slopes that a forward camera sees along, and the policy keeps to
HIGHEST_LIFT, HEADROOM = 3.3, 0.3  # m above the goal; and under the fence's margin
NO_PLANES = np.empty((0, 4))


class GivingWay:
    """Takes each horizon and perception, keeps its last choice, and gives a horizon that leaves movers their room.

    In a crowd it also leads the policy up over their heads: most of those who could walk into it are out of view.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, airframe = settings, settings.airframe
        self._enabled = settings.flight.routing and settings.flight.model != STRAIGHT
        model, margin = VehicleModel.declared(airframe), safety_margin(airframe.delay, airframe.lag)
        self._limits = Limits(airframe.radius, margin, model, model, ZERO, 0.0, airframe.vertical_speed, 0.0)
        self._sight, self._last = Sight(settings), ZERO
        self._crowd_top, self._crowd_seen = 0.0, -math.inf
        ahead = np.array([9.0, 0.0, 0.0])
        self._round(Horizon(0, 0.0, 0, 0, ahead, 1.0, False, ahead, ahead), warm_up_scene(settings), NO_PLANES)

    def lead(self, horizon: Horizon, perception: Perception, fence: FenceShape) -> Horizon:
        """`fence` is in the map."""
        if horizon.hover or not self._enabled:  # The guard gets a hovering aircraft out of the way.
            self._last, self._crowd_seen = ZERO, -math.inf
            return horizon
        ceiling = fence.ceiling - fence.margin - float(perception.localization.translation[2])
        horizon = self._over_the_crowd(horizon, perception, ceiling - HEADROOM)
        if not perception.movers:
            self._last = vector_of(perception.body.velocity)
            return horizon
        position, planes = perception.body.position, NO_PLANES
        if fence.zones:
            corridor = Corridor(horizon.leg_start.tolist(), horizon.leg_end.tolist(), self._settings.fence.corridor)
            planes = Geofence(in_odometry(fence, perception.localization, position)).planes(
                position.tolist(), CHECKED, corridor
            )
        return self._round(horizon, perception, np.array(planes, np.float64))

    def _over_the_crowd(self, horizon: Horizon, perception: Perception, ceiling: float) -> Horizon:
        position, room = perception.body.position, self._settings.flight.mover_clearance
        near = [mover for mover in perception.movers if length(mover.position - position) < CROWD_RANGE]
        if len(near) >= CROWD:
            self._crowd_top = min(float(mover.position[2] + mover.size[2] / 2) for mover in near)
            self._crowd_seen = perception.time
        if not 0 <= perception.time - self._crowd_seen < CROWD_MEMORY:
            return horizon
        wanted, goal = self._crowd_top + self._limits.radius + room, horizon.leg_end
        highest = min(goal[2] + HIGHEST_LIFT, ceiling)
        if self._crowd_top + self._limits.radius > highest:
            return horizon
        wanted = min(wanted, highest, goal[2] + DESCENT * (length((goal - position)[:2]) - 2 * horizon.speed))
        x, y, z = (horizon.position - position).tolist()
        rise = math.hypot(x, y) * min(max((wanted - position[2]) / (1.0 + 1.5 * horizon.speed), -CLIMB), CLIMB)
        if rise <= z:
            return horizon
        rise = self._sight.visible_rise(perception, np.array([x, y, rise]))
        return dataclasses.replace(horizon, position=position + (x, y, rise))

    def _round(self, horizon: Horizon, perception: Perception, fence: np.ndarray) -> Horizon:
        body, delay = perception.body, self._limits.model.delay
        offset = horizon.position - body.position
        distance = length(offset)
        desired = vector_of(offset * min(horizon.speed / max(distance, 1e-6), 1 / LEAD_TIME))
        obstacles = writeable(perception.obstacles)
        movers = predicted(perception.movers, perception.time + delay)
        around = Surroundings(obstacles, NOTHING_KNOWN, fence, np.empty((0, 2)), NO_GROUND, False, movers)
        around = once_turned(around, body.yaw)
        motion = vector_of(body.position + body.velocity * delay), vector_of(body.velocity), ZERO
        limits, room = self._limits._replace(speed=float(horizon.speed)), self._settings.flight.mover_clearance + CUT
        stops = length((horizon.position - horizon.leg_end)[:2]) < self._settings.flight.arrival_radius
        foresight = distance / horizon.speed + SETTLING if stops else LONGEST_FORESIGHT
        self._last = chosen = give_way(desired, self._last, motion, room, foresight, limits, around)
        speed = norm(chosen)
        if chosen == desired:
            return horizon
        if speed < WAITING:
            return dataclasses.replace(horizon, speed=0.01)
        offset, turn = np.array(chosen) * (LEAD / speed + LEAD_TIME), wrap(math.atan2(chosen[1], chosen[0]) - body.yaw)
        if length(body.velocity) > 2 * WAITING:
            offset = turned(offset, min(max(turn, -SHARPEST), SHARPEST) - turn)
        offset[2] = self._sight.visible_rise(perception, offset)
        return dataclasses.replace(horizon, position=body.position + offset, speed=speed)
