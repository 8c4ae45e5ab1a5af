"""The mission stage: turns waypoints into a goal at most 20 m away, and knows when to hover and when to turn home."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.common.localization import MAP
from dronerl_core.common.messages import Horizon, MissedWaypoint, Perception, Phase, Progress, Waypoint
from dronerl_core.common.records import MissionStatus
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.homing import ON_LOW_BATTERY, ON_REQUEST, Homing
from dronerl_core.planning.lane_keeping import kept_to_lane
from dronerl_core.planning.leg import Guidance, Leg, LegPlanner, Outcome
from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.geofence.placement import in_odometry
from dronerl_core.safety.messages import NO_FENCE

MOST_MISSED = 20  # that progress lists
MOST_GIVEN_WAY = 10.0  # m by which a waypoint on the way may move for the fence; one on the way home, by any
NEAR_THE_FENCE = "it is too near the fence for so uncertain a position"
NOTABLE_UNCERTAINTY = 0.5  # m of added margin


class Mission:
    """Takes waypoints and each perception, keeps the phase and the leg being flown, and gives the policy's horizon.

    Waypoints and the `fence` stay in their own frames, and are put into the odometry frame anew on every step.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.leg_planner = LegPlanner(settings)
        self._homing = Homing(settings)
        self._sequence = 0
        self._engagement = 0  # of the goals
        self._seen_engagement = 0
        self._hover_at: np.ndarray | None = None
        self._waypoints: list[Waypoint] = []
        self.fence = NO_FENCE
        self.cancel()

    @property
    def progress(self) -> Progress:
        count = len(self._waypoints)
        return Progress(
            self._phase, self._index, count, self._distance_left, self._reason, self._returning, self._missed
        )

    @property
    def homeward(self) -> bool:
        return bool(self._returning) and self._phase in (Phase.FLYING, Phase.ARRIVED)

    @property
    def warning(self) -> str:
        return self._homing.warning

    def status(self, perception: Perception, now: float) -> MissionStatus:
        return MissionStatus(
            now,
            perception.engagement,
            self.progress,
            perception.body,
            perception.localization,
            self._homing.distance,
            self.warning,
            self.leg_planner.route,
        )

    def start(self, waypoints: Sequence[Waypoint], engagement: int) -> None:
        if not waypoints:
            raise InputError("a mission needs at least one waypoint")
        for number, waypoint in enumerate(waypoints, 1):
            if not math.isfinite(length(waypoint.position) + waypoint.speed) or waypoint.speed < 0:
                raise InputError(f"waypoint {number} needs a finite position and a speed that is not negative")
        self.cancel()
        self._waypoints, self._engagement = list(waypoints), engagement
        self._enter(Phase.FLYING)

    def return_home(self, engagement: int, reason: str = ON_REQUEST) -> None:
        """The way is chosen on the next step."""
        self.cancel()
        self._returning, self._engagement = reason, engagement
        self._enter(Phase.FLYING)

    def pause(self) -> None:
        if self._phase == Phase.FLYING:
            self._enter(Phase.PAUSED)

    def resume(self) -> None:
        if self._phase in (Phase.PAUSED, Phase.BLOCKED):
            if self._returning:  # It may have been steered elsewhere meanwhile.
                self.return_home(self._engagement, self._returning)
            self._enter(Phase.FLYING)

    def cancel(self) -> None:
        self._waypoints = []
        self._missed: tuple[MissedWaypoint, ...] = ()
        self._index, self._distance_left, self._returning = 0, 0.0, ""
        self._leg_start: Waypoint | None = None
        self._leg: Leg | None = None
        self._enter(Phase.IDLE)

    def step(self, perception: Perception, now: float) -> Horizon:
        body, engagement = perception.body, perception.engagement
        self.leg_planner.observe(perception)
        self._homing.observe(perception, self._leg.speed if self._leg and self._phase == Phase.FLYING else 0.0)
        if engagement != self._seen_engagement:
            self._seen_engagement, self._hover_at = engagement, None
            if engagement != self._engagement:
                self.cancel()
        under_way_home = self._returning and self._phase == Phase.FLYING
        if engagement and self._homing.battery_calls(perception.time) and not under_way_home:
            self.return_home(engagement, ON_LOW_BATTERY)
        aim = None
        # A goal can overtake the news of its engagement; it waits for it.
        if self._phase == Phase.FLYING and engagement == self._engagement:
            self._waypoints = self._waypoints or self._homing.way()
            aim = self._fly(perception, now) if self._waypoints else None
        if aim is None and (self._hover_at is None or not engagement):
            airframe = self._settings.airframe
            self._hover_at = body.position + body.velocity * (airframe.delay + airframe.lag)

        position, leg = self._hover_at if aim is None else aim, self._leg
        assert position is not None
        self._sequence += 1
        return Horizon(
            self._sequence,
            now,
            perception.sequence,
            engagement,
            position,
            leg.speed if leg and aim is not None else self._settings.flight.speed,
            aim is None,
            *((leg.start, leg.goal) if leg else (position, position)),
            returning=self.homeward,
        )

    def catch_up(self) -> None:
        """Maps and searches now, once the command is on its way, and not at the start of the next step."""
        self.leg_planner.catch_up()

    def _enter(self, phase: Phase, reason: str = "") -> None:
        self._phase, self._reason = phase, reason
        self._hover_at = None
        self.leg_planner.reset()

    def _fly(self, perception: Perception, now: float) -> np.ndarray | None:
        """The aim, or None once the mission has ended."""
        position, localization, cap = perception.body.position, perception.localization, self._settings.flight.speed
        if self._leg_start is None:
            in_map = self._waypoints[0].frame == MAP
            self._leg_start = Waypoint.in_map(position, localization) if in_map else Waypoint(position)
            legs = np.linalg.norm(np.diff([each.in_odometry(localization) for each in self._waypoints], axis=0), axis=1)
            self._beyond = [*np.cumsum(legs[::-1])[::-1].tolist(), 0.0]  # the route's length after each waypoint
        radius = self._settings.flight.arrival_radius
        fence = Geofence(in_odometry(self.fence, localization, position))
        while True:
            waypoint, last = self._waypoints[self._index], self._index == len(self._waypoints) - 1
            goal = waypoint.in_odometry(localization)
            allowed = fence.nearest_allowed(goal)
            moved, beyond = math.inf if allowed is None else length(allowed - goal), self._beyond[self._index]
            excluded = allowed is None or moved > (radius if last else math.inf if self._returning else MOST_GIVEN_WAY)
            self._leg = Leg(
                self._leg_start.in_odometry(localization),
                goal if allowed is None else allowed,
                min(waypoint.speed or cap, cap),
                None if last or excluded else beyond,
                fence.shape if fence.shape.zones else None,
            )
            self._distance_left = length(goal - position) + beyond
            guidance = self.leg_planner.step(perception, self._leg, now)
            if guidance.outcome is Outcome.UNDER_WAY and allowed is not None:
                # From wherever the aircraft was, no line was planned.
                if not self._index or guidance.aim is None or guidance.is_led:
                    return guidance.aim
                return kept_to_lane(guidance.aim, position, self._leg.start, self._leg.goal, self._leg.speed)
            if last or excluded or (guidance.outcome is Outcome.BLOCKED and not self._returning):
                self._end(guidance, excluded, fence, position)
                return None
            if (guidance.outcome is Outcome.MISSED or moved > radius) and not self._returning:
                missed = MissedWaypoint(self._index, length(goal - position), guidance.reason or NEAR_THE_FENCE)
                self._missed = (*self._missed, missed)[-MOST_MISSED:]
            self._leg_start = Waypoint.in_map(self._leg.goal, localization) if moved else waypoint
            self._index += 1
            self.leg_planner.reset()

    def _end(self, guidance: Guidance, excluded: bool, fence: Geofence, position: np.ndarray) -> None:
        uncertainty = max((zone.uncertainty for zone in fence.shape.zones), default=0.0)
        no_room = f"the position may be {uncertainty:.1f} m off, which leaves no room at the fence"
        if excluded:
            self._enter(Phase.BLOCKED, no_room)
        elif guidance.outcome is Outcome.REACHED:
            self._enter(Phase.ARRIVED)
        elif uncertainty > NOTABLE_UNCERTAINTY and fence.room(position.tolist()) < 2 * fence.shape.margin:
            self._enter(Phase.BLOCKED, f"{guidance.reason}; {no_room}")
        else:
            self._enter(Phase.BLOCKED, guidance.reason)
        self._hover_at = None if guidance.outcome is Outcome.UNDER_WAY else guidance.aim
