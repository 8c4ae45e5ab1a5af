"""Flying to one waypoint after another, each moved inside the fence if need be."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.localization import MAP
from dronerl_core.common.messages import Perception, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.lane_keeping import kept_to_lane
from dronerl_core.planning.leg import Guidance, Leg, LegPlanner, Outcome
from dronerl_core.planning.route_planner import MISS_REACH
from dronerl_core.planning.terrain import Terrain
from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.geofence.placement import in_odometry
from dronerl_core.safety.messages import NO_FENCE

NEAR_THE_FENCE = "it is too near the fence for so uncertain a position"
NOTABLE_UNCERTAINTY = 0.5  # m of added margin


class Terms(NamedTuple):
    """How a waypoint is to be flown to."""

    beyond: float | None  # m to the next stop; None to stop here
    leeway: float  # m by which it may move for the fence
    may_miss: bool = True
    on_a_line: bool = False  # that someone planned, and to which the aircraft returns after a swerve


class Travel:
    """Takes a waypoint and each perception, keeps the `leg` and where it began, and gives `Guidance`.

    Waypoints and the `fence` stay in their own frames, and are put into the odometry frame anew on every step.
    """

    def __init__(self, settings: Settings) -> None:
        self._flight = settings.flight
        self.leg_planner, self.terrain = LegPlanner(settings), Terrain()
        self.fence = NO_FENCE
        self.forget()

    def forget(self) -> None:
        """The next leg begins wherever the aircraft then is."""
        self.leg: Leg | None = None
        self._start: Waypoint | None = None
        self.distance = 0.0  # to the waypoint

    def step(self, perception: Perception, waypoint: Waypoint, terms: Terms, now: float) -> Guidance:
        position, localization, cap = perception.body.position, perception.localization, self._flight.speed
        if self._start is None:
            self._start = Waypoint.in_map(position, localization) if waypoint.frame == MAP else Waypoint(position)
        goal = waypoint.in_odometry(localization)
        if waypoint.above_terrain:
            goal = np.append(goal[:2], self.terrain.height_at(goal, perception) + waypoint.position[2])
        fence = Geofence(in_odometry(self.fence, localization, position))
        allowed = fence.nearest_allowed(goal)
        moved = math.inf if allowed is None else length(allowed - goal)
        excluded = allowed is None or moved > terms.leeway
        self.leg = leg = Leg(
            self._start.in_odometry(localization),
            goal if allowed is None else allowed,
            min(waypoint.speed or cap, cap, self.leg_planner.speed_limit),
            None if excluded else terms.beyond,
            fence.shape if fence.shape.zones else None,
        )
        self.distance = length(goal - position)
        guidance = self.leg_planner.step(perception, leg, now)
        if leg.beyond is not None and length(leg.goal - position) <= waypoint.radius:
            guidance = Guidance(Outcome.REACHED)
        if guidance.outcome is Outcome.UNDER_WAY and allowed is not None:
            if not terms.on_a_line or guidance.aim is None or guidance.is_led:
                return guidance
            return Guidance(Outcome.UNDER_WAY, kept_to_lane(guidance.aim, position, leg.start, leg.goal, leg.speed))

        ending = self._ending(guidance, terms, excluded, moved, fence, position)
        if ending.outcome is not Outcome.BLOCKED:
            shifted = moved or waypoint.above_terrain
            self._start = Waypoint.in_map(leg.goal, localization) if shifted else waypoint
        self.leg_planner.reset()
        return ending

    def _ending(
        self, guidance: Guidance, terms: Terms, excluded: bool, moved: float, fence: Geofence, position: np.ndarray
    ) -> Guidance:
        uncertainty = max((zone.uncertainty for zone in fence.shape.zones), default=0.0)
        no_room = f"the position may be {uncertainty:.1f} m off, which leaves no room at the fence"
        place = None if guidance.outcome is Outcome.UNDER_WAY else guidance.aim
        if excluded:
            return Guidance(Outcome.BLOCKED, place, reason=no_room)
        if guidance.outcome is Outcome.REACHED and moved <= self._flight.arrival_radius:
            return guidance
        if terms.may_miss and (guidance.outcome is not Outcome.BLOCKED or self.distance <= MISS_REACH):
            return Guidance(Outcome.MISSED, place, self.distance, guidance.reason or NEAR_THE_FENCE)
        at_the_fence = uncertainty > NOTABLE_UNCERTAINTY and fence.room(position.tolist()) < 2 * fence.shape.margin
        reasons = guidance.reason, no_room * at_the_fence
        return Guidance(Outcome.BLOCKED, place, reason="; ".join(filter(None, reasons)) or no_room)
