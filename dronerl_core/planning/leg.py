"""Flying one leg: where to aim, and when its waypoint is reached, missed or out of reach."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass

import numpy as np

from dronerl_core.common.frames import at_most, length
from dronerl_core.common.messages import BodyState, Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.planning.follower import HORIZON, Follower
from dronerl_core.planning.goal_clearance import LEEWAY, GoalClearance
from dronerl_core.planning.progress_checker import ProgressChecker
from dronerl_core.planning.route_planner import MISS_REACH, Request, Route, RoutePlanner
from dronerl_core.planning.spiral import gaze
from dronerl_core.safety.guard.guard import safety_margin
from dronerl_core.safety.messages import FenceShape

ARRIVAL_SPEED = 0.5  # m/s
STOPPING_RADIUS = 0.5  # m from the place chosen in an occupied goal's stead
MAP_PERIOD = 0.2  # s between the frames that go into the map
KEPT_STALLS, STALLED_NEAR = 32, 6.0  # and the metres from one within which the policy is led closely
HIGH_ABOVE, DESCENT = 8.0, 0.45  # m above both ends of the leg; and the slope at which to come down from there
WAITING_FOR = 10.0  # m, within which a mover may be why the aircraft stands still
CLOSING_IN, CLOSING_SPEED = 2.0, 1.0  # m from where it is to stop; and m/s, once it has slowed within them
NO_WAY = "found no way"
NO_POINTS = np.empty((0, 3))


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
    is_led: bool = False  # the aim follows a route round something, and must not be turned
    yaw: float = math.nan  # to look along, if the policy is not to choose


class LegPlanner:
    """Takes every perception and the leg being flown, keeps the map and the route, and gives `Guidance`.

    `step` only follows the last route. Mapping and searching wait for `catch_up`, which a host may call once the
    frame's command is on its way. If it does not, they are done before the next frame, and the flight is the same.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.planner, self._follower = RoutePlanner(settings), Follower(settings)
        self._goal_clearance = GoalClearance(settings)
        self._routing = settings.flight.routed
        self._unmapped: Perception | None = None
        self._request: Request | None = None
        self._mapped_at, self._resets = -math.inf, 0
        self.reset()
        self._warm_up()

    @property
    def route(self) -> np.ndarray:
        """(corners, 3): the way planned, for viewers. Empty if there is none."""
        return NO_POINTS if self.planner.route is None else self.planner.route.corners

    def observe(self, perception: Perception) -> None:
        """Call with every perception, in flight or not, and before `step`."""
        self.catch_up()
        if perception.body.resets != self._resets:
            self._resets = perception.body.resets
            self._forget()
        if self._routing and not 0 <= perception.time - self._mapped_at < MAP_PERIOD - 1e-3:
            self._unmapped, self._mapped_at = perception, perception.time

    def catch_up(self) -> None:
        if self._unmapped is not None:
            self.planner.map.update(self._unmapped)
        if self._request is not None:
            self.planner.work(self._request)
        self._unmapped = self._request = None

    def reset(self) -> None:
        """Call when a leg begins, resumes or ends. The map stays."""
        self._request, self._stalls = None, NO_POINTS
        self.speed_limit = math.inf  # for the next step's leg
        self.planner.reset()
        self._follower.reset()
        self._goal_clearance.reset()
        self._progress_checker = ProgressChecker()

    def step(self, perception: Perception, leg: Leg, now: float) -> Guidance:
        body, (target, route) = perception.body, self._target_and_route(perception, leg)
        may_be_waiting = any(length(mover.position - body.position) < WAITING_FOR for mover in perception.movers)
        ending = self._stopped(body, leg.goal, target) if leg.beyond is None else self._passed(perception, leg)
        ending = ending or self._at_end_of_short_route(body, leg, route)
        # What seems to fill the last goal may be one of them, not yet tracked.
        if ending and not (may_be_waiting and ending.outcome is Outcome.MISSED and leg.beyond is None):
            return ending

        distance, checker = length(target - body.position), self._progress_checker
        # Full commands would throw a sluggish aircraft to and fro past a place that it has just missed.
        if leg.beyond is not None or distance > 2 * CLOSING_IN:
            self.speed_limit = math.inf
        elif distance < CLOSING_IN and length(body.velocity) < ARRIVAL_SPEED:
            self.speed_limit = CLOSING_SPEED
        target = _keeping_height(target, body.position, leg)
        aim = self._aim(perception, leg, target, route)
        if may_be_waiting:
            checker.excuse(now)
        if checker.stalled(body, distance, leg.speed, route is not None and bool(route.closed_by), now):
            self._note_stall(body.position, aim)
        if checker.exhausted:
            return self._give_up(body, leg)
        if self._routing:
            corridor, on_the_way = (leg.start, leg.goal), leg.beyond is not None
            self._request = Request(
                body, perception.obstacles, target, corridor, leg.fence, on_the_way, self._stalls, now
            )
        yaw = gaze(aim, body, route.sense, self._settings.camera) if route and route.sense else math.nan
        return Guidance(Outcome.UNDER_WAY, aim, is_led=route is not None and self._follower.is_leading, yaw=yaw)

    def _target_and_route(self, perception: Perception, leg: Leg) -> tuple[np.ndarray, Route | None]:
        """The goal, or the place to stop in its stead; and the route, if that is still of use."""
        body, route = perception.body, self.planner.route
        if leg.beyond is not None or not self._settings.guarded:
            return leg.goal, route
        target = self._goal_clearance.place_to_stop(leg.goal, body.position, perception.obstacles)
        may_go_straight = route is not None and not route.must_be_led and not self._stalled_within(body, 2.0)
        # Within reach, the obstacle memory is finer and fresher than the map.
        return target, None if may_go_straight and self._goal_clearance.is_in_reach(target, perception) else route

    def _aim(self, perception: Perception, leg: Leg, target: np.ndarray, route: Route | None) -> np.ndarray:
        """Past a waypoint on the way the horizon carries straight on, so that the policy does not slow for it."""
        body, beyond = perception.body, leg.beyond or 0.0
        stalled_here, offset = self._stalled_within(body, STALLED_NEAR), target - body.position
        led = self._follower.aim(route, perception, target, leg.speed, stalled_here, beyond) if route else None
        if led is not None:
            return led
        return body.position + offset * min(length(offset) + beyond, HORIZON) / max(length(offset), 1e-6)

    def _forget(self) -> None:
        self.planner.map.clear()
        self._unmapped, self._mapped_at = None, -math.inf
        self.reset()

    def _warm_up(self) -> None:
        """Before a wall, behind it and overhead, so that nothing is left to compile in flight."""
        scene = warm_up_scene(self._settings)
        self._goal_clearance.place_to_stop(np.zeros(3), np.ones(3), np.zeros((1, 3), np.float32))
        for goal in ((4.0, 0.0, 0.0), (0.0, 0.0, 5.0)):
            for _ in range(3):
                self.observe(scene)
                self.step(scene, Leg(np.zeros(3), np.array(goal), 1.0), 0.0)
            self.reset()
        self._forget()
        self.planner.durations.clear()

    def _stalled_within(self, body: BodyState, distance: float) -> bool:
        return any(length(stall - body.position) < distance for stall in self._stalls)

    def _turning_room(self, body: BodyState) -> float:
        airframe = self._settings.airframe
        return max(self._settings.flight.arrival_radius, length(body.velocity) * (airframe.delay + airframe.lag) / 2)

    def _passed(self, perception: Perception, leg: Leg) -> Guidance | None:
        """A waypoint on the way counts once it is close. It is missed once past, as close as a tree on it allows."""
        body = perception.body
        ahead = leg.goal - body.position
        distance = length(ahead)
        is_past = max(float(ahead @ (leg.goal - leg.start)), float(ahead @ body.velocity)) <= 0
        cut_the_corner = is_past and self._goal_clearance.is_clear(leg.goal, perception)
        if distance <= self._turning_room(body) + cut_the_corner * LEEWAY:
            return Guidance(Outcome.REACHED)
        is_beside = distance <= self._settings.airframe.radius + self._settings.flight.clearance + 1.0
        if is_beside and ((is_past and not self._follower.is_leading) or self._stalled_within(body, 2.0)):
            return Guidance(Outcome.MISSED, None, distance, f"could get no nearer than {distance:.1f} m")
        return None

    def _stopped(self, body: BodyState, goal: np.ndarray, target: np.ndarray) -> Guidance | None:
        if length(body.velocity) >= ARRIVAL_SPEED:
            return None
        distance = length(goal - body.position)
        occupied, there = self._goal_clearance.occupied, length(target - body.position) <= STOPPING_RADIUS
        if not occupied and distance <= self._settings.flight.arrival_radius + (there and target is not goal) * LEEWAY:
            return Guidance(Outcome.REACHED, target)
        if there and target is not goal and (occupied or self._progress_checker.stalls):
            return _occupied(target, distance)
        return None

    def _at_end_of_short_route(self, body: BodyState, leg: Leg, route: Route | None) -> Guidance | None:
        distance = length(leg.goal - body.position)
        if route is None or not route.is_short or distance > MISS_REACH:
            return None
        left = length(route.corners[-1] - body.position)
        if leg.beyond is not None:
            return _occupied(None, distance) if left <= self._turning_room(body) else None
        there = left <= 2 * STOPPING_RADIUS and length(body.velocity) < ARRIVAL_SPEED
        return _occupied(body.position, distance) if there else None

    def _note_stall(self, position: np.ndarray, aim: np.ndarray) -> None:
        """The aircraft got no farther this way, whatever the map says: try another."""
        airframe = self._settings.airframe
        ahead = at_most(aim - position, 1.3 * (airframe.radius + safety_margin(airframe.delay, airframe.lag)))
        self._stalls = np.vstack([position + ahead, self._stalls[: KEPT_STALLS - 1]])
        self.planner.replan_now()

    def _give_up(self, body: BodyState, leg: Leg) -> Guidance:
        route, distance = self.planner.route, length(leg.goal - body.position)
        if self._goal_clearance.occupied:
            cause = "the goal is occupied"
        elif route is not None and route.closed_by:
            *others, last = route.closed_by
            cause = f"it is closed by {', '.join(others)}{' and ' if others else ''}{last}"
        elif self._progress_checker.is_stuck:
            cause = "every opening tried was too tight, or could not be seen into"
        else:
            cause = "a long search led no nearer"
        self._forget()  # Whoever tries again may have moved what was in the way.
        if leg.beyond is not None and distance <= MISS_REACH:
            return Guidance(Outcome.MISSED, None, distance, f"could get no nearer than {distance:.1f} m: {cause}")
        return Guidance(Outcome.BLOCKED, reason=f"{NO_WAY}, {distance:.0f} m short: {cause}")


def _keeping_height(goal: np.ndarray, position: np.ndarray, leg: Leg) -> np.ndarray:
    """Height is slow to gain. After a climb over something, it is kept for the next until it is time to descend."""
    x, y, z = (position - goal).tolist()
    is_high = position[2] > max(leg.start[2], goal[2]) + HIGH_ABOVE
    return goal + (0.0, 0.0, z) if is_high and z < DESCENT * math.hypot(x, y) else goal


def _occupied(place: np.ndarray | None, distance: float) -> Guidance:
    reason = f"the goal is occupied: this is the nearest safe point, {distance:.1f} m from it"
    return Guidance(Outcome.MISSED, place, distance, reason)
