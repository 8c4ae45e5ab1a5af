"""The mission stage: turns waypoints into a goal at most 20 m away, and knows when to hover."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.common.messages import Horizon, Perception, Phase, Progress, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.leg import Leg, LegPlanner, Outcome


class Mission:
    """Takes waypoints and each perception, keeps the phase and the leg being flown, and gives the policy's horizon."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._planner = LegPlanner(settings)
        self._sequence = 0
        self._engagement = 0  # of the goals
        self._seen_engagement = 0
        self._waypoints: list[Waypoint] = []
        self._hover_at: np.ndarray | None = None
        self.cancel()

    @property
    def progress(self) -> Progress:
        return Progress(self._phase, self._index, len(self._waypoints), self._distance_left, self._reason)

    def start(self, waypoints: Sequence[Waypoint], engagement: int) -> None:
        if not waypoints:
            raise InputError("a mission needs at least one waypoint")
        for number, waypoint in enumerate(waypoints, 1):
            if not math.isfinite(length(waypoint.position) + waypoint.speed) or waypoint.speed < 0:
                raise InputError(f"waypoint {number} needs a finite position and a speed that is not negative")
        self.cancel()
        self._waypoints, self._engagement = list(waypoints), engagement
        legs = np.linalg.norm(np.diff([waypoint.position for waypoint in waypoints], axis=0), axis=1)
        self._beyond = [*np.cumsum(legs[::-1])[::-1].tolist(), 0.0]  # the route's length after each waypoint
        self._enter(Phase.FLYING)

    def pause(self) -> None:
        if self._phase == Phase.FLYING:
            self._enter(Phase.PAUSED)

    def resume(self) -> None:
        if self._phase in (Phase.PAUSED, Phase.BLOCKED):
            self._enter(Phase.FLYING)

    def cancel(self) -> None:
        self._waypoints = []
        self._index = 0
        self._distance_left = 0.0
        self._leg_start: np.ndarray | None = None
        self._enter(Phase.IDLE)

    def step(self, perception: Perception, now: float) -> Horizon:
        body, engagement = perception.body, perception.engagement
        self._planner.observe(perception)
        if engagement != self._seen_engagement:
            self._seen_engagement, self._hover_at = engagement, None
            if engagement != self._engagement:
                self.cancel()
        speed, aim = self._settings.flight.speed, None
        # A goal can overtake the news of its engagement; it waits for it.
        if self._phase == Phase.FLYING and engagement == self._engagement:
            aim, speed = self._fly(perception, now)
        if aim is None and (self._hover_at is None or not engagement):
            airframe = self._settings.airframe
            self._hover_at = body.position + body.velocity * (airframe.delay + airframe.lag)

        position = self._hover_at if aim is None else aim
        assert position is not None
        leg = (
            (position, position)
            if self._leg_start is None
            else (self._leg_start, self._waypoints[self._index].position)
        )
        self._sequence += 1
        return Horizon(self._sequence, now, perception.sequence, engagement, position, speed, aim is None, *leg)

    def _enter(self, phase: Phase, reason: str = "") -> None:
        self._phase, self._reason = phase, reason
        self._hover_at = None
        self._planner.reset()

    def _fly(self, perception: Perception, now: float) -> tuple[np.ndarray | None, float]:
        """The aim, or None once the mission has ended, and the speed."""
        position, cap = perception.body.position, self._settings.flight.speed
        if self._leg_start is None:
            self._leg_start = position
        while True:
            waypoint, last = self._waypoints[self._index], self._index == len(self._waypoints) - 1
            beyond = self._beyond[self._index]
            leg = Leg(self._leg_start, waypoint.position, min(waypoint.speed or cap, cap), None if last else beyond)
            self._distance_left = length(leg.goal - position) + beyond
            guidance = self._planner.step(perception, leg, now)
            if guidance.outcome is Outcome.UNDER_WAY:
                return guidance.aim, leg.speed
            if last or guidance.outcome is Outcome.BLOCKED:
                self._enter(Phase.ARRIVED if guidance.outcome is Outcome.REACHED else Phase.BLOCKED, guidance.reason)
                self._hover_at = guidance.aim
                return None, leg.speed
            self._leg_start, self._index = leg.goal, self._index + 1
            self._planner.reset()
