"""Flying one leg: where to aim, and when its waypoint is reached, missed or out of reach."""

from __future__ import annotations

import enum
from dataclasses import dataclass

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import BodyState, Perception
from dronerl_core.parameters.flight import STRAIGHT
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.planning.goal_clearance import GoalClearance
from dronerl_core.planning.progress_checker import ProgressChecker
from dronerl_core.planning.router import HORIZON, Router
from dronerl_core.safety.messages import FenceShape

ARRIVAL_SPEED = 0.5  # m/s
STOPPING_RADIUS = 0.5  # m from the place chosen in an occupied goal's stead
NO_WAY = "found no way"


@dataclass(frozen=True)
class Leg:
    """In the odometry frame, where the ends and the fence may creep from one step to the next."""

    start: np.ndarray
    goal: np.ndarray
    speed: float
    beyond: float | None = None  # m of the mission after this goal; None if the aircraft is to stop there
    fence: FenceShape | None = None


class Outcome(enum.Enum):
    UNDER_WAY = enum.auto()
    REACHED = enum.auto()
    MISSED = enum.auto()  # something is in the goal's place, and the aircraft is as near as is safe
    BLOCKED = enum.auto()


@dataclass(frozen=True)
class Guidance:
    outcome: Outcome
    aim: np.ndarray | None = None  # the policy's horizon; once the leg is over, where to hover, if it matters
    missed_by: float = 0.0  # m
    reason: str = ""  # why it was missed or is blocked


class LegPlanner:
    """Takes every perception and the leg being flown, keeps what it has learned of the way, and gives `Guidance`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._router = Router(settings)
        self._goal_clearance = GoalClearance(settings)
        self._routing = settings.flight.routing and settings.flight.model != STRAIGHT
        scene = warm_up_scene(settings)
        self._router.aim(scene.body.position, np.array([9.0, 0.0, 0.0]), scene.obstacles, 0.0)
        self._goal_clearance.place_to_stop(np.zeros(3), np.ones(3), np.zeros((1, 3), np.float32))
        self.reset()

    @property
    def route(self) -> np.ndarray:
        """(corners, 3): the way planned, for viewers. Empty if there is none."""
        return self._router.detour

    def observe(self, perception: Perception) -> None:
        """Call with every perception, in flight or not, and before `step`."""

    def reset(self) -> None:
        """Call when a leg begins, resumes or ends."""
        self._router.reset()
        self._goal_clearance.reset()
        self._progress_checker = ProgressChecker()

    def step(self, perception: Perception, leg: Leg, now: float) -> Guidance:
        body, target = perception.body, leg.goal
        if leg.beyond is not None:
            if self._passed(body, leg):
                return Guidance(Outcome.REACHED)
        else:
            if self._settings.guarded:
                target = self._goal_clearance.place_to_stop(leg.goal, body.position, perception.obstacles)
            if ending := self._stopped(body, leg.goal, target):
                return ending
        return self._aim(perception, leg, target, now)

    def _passed(self, body: BodyState, leg: Leg) -> bool:
        """A waypoint on the way counts once it is close, or abeam and as close as a tree on it would allow."""
        airframe, flight = self._settings.airframe, self._settings.flight
        ahead = leg.goal - body.position
        turning_room = length(body.velocity) * (airframe.delay + airframe.lag) / 2
        if length(ahead) <= max(flight.arrival_radius, turning_room):
            return True
        beside = length(ahead) <= airframe.radius + flight.clearance + 1.0
        return beside and (self._progress_checker.stalls > 0 or float(ahead @ (leg.goal - leg.start)) <= 0)

    def _stopped(self, body: BodyState, goal: np.ndarray, target: np.ndarray) -> Guidance | None:
        if length(body.velocity) >= ARRIVAL_SPEED:
            return None
        distance = length(goal - body.position)
        occupied, there = self._goal_clearance.occupied, length(target - body.position) <= STOPPING_RADIUS
        if not occupied and distance <= self._settings.flight.arrival_radius:
            return Guidance(Outcome.REACHED, target)
        if there and target is not goal and (occupied or self._progress_checker.stalls):
            reason = f"the goal is occupied: this is the nearest safe point, {distance:.1f} m from it"
            return Guidance(Outcome.MISSED, target, distance, reason)
        return None

    def _aim(self, perception: Perception, leg: Leg, goal: np.ndarray, now: float) -> Guidance:
        position = perception.body.position
        aim = self._router.aim(position, goal, perception.obstacles, now) if self._routing else goal
        if self._progress_checker.stalled(
            perception.body, length(goal - position), leg.speed, self._router.no_way, now
        ):
            self._router.blacklist(position, aim)
        if self._progress_checker.exhausted:
            reason = f"{NO_WAY}: the goal is occupied" if self._goal_clearance.occupied else NO_WAY
            return Guidance(Outcome.BLOCKED, reason=reason)
        # Past a waypoint on the way the horizon carries straight on, so that the policy does not slow for it.
        distance = length(aim - position)
        reach = min(distance + (leg.beyond or 0.0), HORIZON)
        return Guidance(Outcome.UNDER_WAY, position + (aim - position) * reach / max(distance, 1e-6))
