"""The mission stage: turns waypoints into a goal at most 20 m away, and knows when to hover."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.common.messages import BodyState, Horizon, Perception, Phase, Progress, Waypoint
from dronerl_core.parameters.flight import STRAIGHT
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.planning.goal_clearance import GoalClearance
from dronerl_core.planning.progress_checker import ProgressChecker
from dronerl_core.planning.router import HORIZON, Router

ARRIVAL_SPEED = 0.5  # m/s
STOPPING_RADIUS = 0.5  # m from the place chosen in an occupied goal's stead
NO_WAY = "found no way"


class Mission:
    """Takes waypoints and each perception, keeps the phase and the leg being flown, and gives the policy's horizon."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._router = Router(settings)
        self._goal_clearance = GoalClearance(settings)
        self._routing = settings.flight.routing and settings.flight.model != STRAIGHT
        self._sequence = 0
        self._engagement = 0  # of the goals
        self._seen_engagement = 0
        self._waypoints: list[Waypoint] = []
        self._hover_at: np.ndarray | None = None
        scene = warm_up_scene(settings)
        self._router.aim(scene.body.position, np.array([9.0, 0.0, 0.0]), scene.obstacles, 0.0)
        self._goal_clearance.place_to_stop(np.zeros(3), np.ones(3), np.zeros((1, 3), np.float32))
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
        if engagement != self._seen_engagement:
            self._seen_engagement, self._hover_at = engagement, None
            if engagement != self._engagement:
                self.cancel()
        speed, aim = self._settings.flight.speed, None
        # A goal can overtake the news of its engagement; it waits for it.
        if self._phase == Phase.FLYING and engagement == self._engagement:
            self._advance(perception)
            speed = min(self._waypoints[self._index].speed or speed, speed)
            if self._phase == Phase.FLYING:
                aim = self._aim(perception, speed, now)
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
        self._new_leg()

    def _new_leg(self) -> None:
        self._router.reset()
        self._goal_clearance.reset()
        self._progress_checker = ProgressChecker()

    def _advance(self, perception: Perception) -> None:
        body = perception.body
        if self._leg_start is None:
            self._leg_start = body.position
        while self._index < len(self._waypoints) - 1 and self._passed(body, self._leg_start):
            self._leg_start = self._waypoints[self._index].position
            self._index += 1
            self._new_leg()
        goal = self._waypoints[self._index].position
        distance = length(goal - body.position)
        self._distance_left = distance + self._beyond[self._index]
        self._target = goal
        if self._index == len(self._waypoints) - 1 and self._settings.guarded:
            self._target = self._goal_clearance.place_to_stop(goal, body.position, perception.obstacles)
        if length(body.velocity) >= ARRIVAL_SPEED:
            return
        occupied, there = self._goal_clearance.occupied, length(self._target - body.position) <= STOPPING_RADIUS
        if not occupied and self._distance_left <= self._settings.flight.arrival_radius:
            self._enter(Phase.ARRIVED)
            self._hover_at = self._target
        elif there and self._target is not goal and (occupied or self._progress_checker.stalls):
            self._enter(
                Phase.BLOCKED, f"the goal is occupied: this is the nearest safe point, {distance:.1f} m from it"
            )
            self._hover_at = self._target

    def _passed(self, body: BodyState, leg_start: np.ndarray) -> bool:
        """A waypoint on the way counts once it is close, or abeam and as close as a tree on it would allow."""
        airframe, flight = self._settings.airframe, self._settings.flight
        goal = self._waypoints[self._index].position
        ahead = goal - body.position
        turning_room = length(body.velocity) * (airframe.delay + airframe.lag) / 2
        if length(ahead) <= max(flight.arrival_radius, turning_room):
            return True
        beside = length(ahead) <= airframe.radius + flight.clearance + 1.0
        return beside and (self._progress_checker.stalls > 0 or float(ahead @ (goal - leg_start)) <= 0)

    def _aim(self, perception: Perception, speed: float, now: float) -> np.ndarray | None:
        position, goal = perception.body.position, self._target
        aim = self._router.aim(position, goal, perception.obstacles, now) if self._routing else goal
        if self._progress_checker.stalled(perception.body, length(goal - position), speed, self._router.no_way, now):
            self._router.blacklist(position, aim)
        if self._progress_checker.exhausted:
            self._enter(Phase.BLOCKED, f"{NO_WAY}: the goal is occupied" if self._goal_clearance.occupied else NO_WAY)
            return None
        # Past a waypoint on the way the horizon carries straight on, so that the policy does not slow for it.
        distance = length(aim - position)
        return position + (aim - position) * min(distance + self._beyond[self._index], HORIZON) / max(distance, 1e-6)
