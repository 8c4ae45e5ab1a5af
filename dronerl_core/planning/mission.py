"""The mission stage: turns waypoints into a goal at most 20 m away, and knows when to hover and when to turn home."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Horizon, Perception, Phase, Progress, Waypoint
from dronerl_core.common.records import CameraTrigger, MissionStatus
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.goals import waypoints_refusal
from dronerl_core.planning.homing import ON_LOW_BATTERY, ON_REQUEST, Homing
from dronerl_core.planning.moves import Aim, Blocked
from dronerl_core.planning.sequencer import HOME, Sequencer
from dronerl_core.safety.messages import NO_FENCE


class Mission:
    """Takes goals, the `fence` and each perception, keeps the phase, and gives the policy's horizon."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._homing = Homing(settings)
        self._goal = Sequencer(settings, self._homing)
        self.leg_planner = self._goal.travel.leg_planner
        self._sequence = 0
        self._engagement = 0  # of the goals
        self._seen_engagement = 0
        self._hover_at: np.ndarray | None = None
        self._aim: Aim | None = None  # the last step's
        self.fence = NO_FENCE
        self.cancel()

    @property
    def progress(self) -> Progress:
        goal = self._goal
        counts = goal.index, len(goal.waypoints), goal.distance_left
        return Progress(self._phase, *counts, self._reason, self._returning, goal.missed, goal.moves.doing)

    @property
    def trigger(self) -> CameraTrigger | None:
        """The picture that the last step asked for."""
        return self._goal.triggers.latest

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
        if refusal := waypoints_refusal(waypoints) if waypoints else "a mission needs at least one waypoint":
            raise InputError(refusal)
        self._returning, self._engagement = "", engagement
        self._goal.start(waypoints)
        self._enter(Phase.FLYING)

    def return_home(self, engagement: int, reason: str = ON_REQUEST) -> None:
        """The way is chosen on the next step. The battery's return lands, if the goal that it cuts short would have."""
        waypoints = self._goal.waypoints if self._phase is not Phase.ARRIVED else []
        lands = reason == ON_LOW_BATTERY and any(waypoint.land for waypoint in waypoints)
        self.start([dataclasses.replace(HOME, land=lands)], engagement)
        self._returning = reason

    def pause(self) -> None:
        if self._phase == Phase.FLYING:
            self._enter(Phase.PAUSED)

    def resume(self) -> None:
        if self._phase in (Phase.PAUSED, Phase.BLOCKED):
            self._enter(Phase.FLYING)

    def cancel(self) -> None:
        self._returning = ""
        self._goal.start(())
        self._enter(Phase.IDLE)

    def step(self, perception: Perception, now: float) -> Horizon:
        body, engagement, goal = perception.body, perception.engagement, self._goal
        self._observe(perception)
        if engagement != self._seen_engagement:
            self._seen_engagement, self._hover_at = engagement, None
            if engagement != self._engagement:
                self.cancel()
        may_turn_home = engagement and not (self._aim and self._aim.land)  # A landing is sooner over than any return.
        if may_turn_home and self._homing.battery_calls(perception.time) and not self._under_way_home:
            self.return_home(engagement, ON_LOW_BATTERY)
        # A goal can overtake the news of its engagement; it waits for it.
        aim = self._fly(perception, now) if self._phase == Phase.FLYING and engagement == self._engagement else None
        if aim is None:
            if self._hover_at is None or not engagement:
                airframe = self._settings.airframe
                self._hover_at = body.position + body.velocity * (airframe.delay + airframe.lag)
            aim = Aim(self._hover_at, stay=True)

        leg, self._aim = None if aim.stay and math.isfinite(aim.yaw) else goal.travel.leg, aim
        self._sequence += 1
        return Horizon(
            self._sequence,
            now,
            perception.sequence,
            engagement,
            aim.position,
            leg.speed if leg and not aim.stay else self._settings.flight.speed,
            aim.stay,
            *((leg.start, leg.goal) if leg else (aim.position, aim.position)),
            returning=self.homeward,
            yaw=aim.yaw,
            land=aim.land,
        )

    def catch_up(self) -> None:
        """Maps and searches now, once the command is on its way, and not at the start of the next step."""
        self.leg_planner.catch_up()

    @property
    def _under_way_home(self) -> bool:
        return self._phase == Phase.FLYING and self._goal.waypoints[self._goal.index].home

    def _observe(self, perception: Perception) -> None:
        goal = self._goal
        goal.triggers.latest, goal.travel.fence = None, self.fence
        self.leg_planner.observe(perception)
        goal.landing.observe(perception)
        leg = goal.travel.leg if self._aim and not self._aim.stay else None
        self._homing.observe(perception, leg.speed if leg else 0.0)

    def _enter(self, phase: Phase, reason: str = "", hover_at: np.ndarray | None = None) -> None:
        self._phase, self._reason, self._hover_at = phase, reason, hover_at
        self._goal.interrupt()

    def _fly(self, perception: Perception, now: float) -> Aim | None:
        """None once the goal has ended."""
        try:
            aim = self._goal.step(perception, now)
        except Blocked as blocked:
            self._enter(Phase.BLOCKED, blocked.reason, blocked.place)
            return None
        if aim is None:
            self._enter(Phase.ARRIVED, hover_at=self._goal.end)
        return aim
