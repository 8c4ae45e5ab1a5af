"""Leads the policy along a route, by the point that it is given for a goal."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.polyline import lengths_to, points_along, progress_along
from dronerl_core.planning.route_planner import Route
from dronerl_core.planning.sight import Sight

HORIZON = 20.0  # m; the policy's goal is never farther
LONG_DETOUR, SHORT_DETOUR = 7.0, 0.6  # m of extra route at which leading starts, and ends
HIGH_DETOUR, LOW_DETOUR = 1.6, 0.5  # m above or below the straight line, likewise
SAMPLES = np.linspace(0.0, HORIZON, 11)  # m along the route, at which its height is judged
FAN, FAN_REACH = np.radians(np.linspace(-40, 40, 17)), 6.0  # What shuts all these bearings within these metres is wide.
LOOK_AHEAD, LOOK_AHEAD_TIME = 1.5, 0.8  # m, and s of flight
SHORTER = np.array([1.0, 0.8, 0.6, 0.45, 0.3])  # shares of that, tried in turn where a corner hides the route
# The navigator chooses its own way to a far goal, and heads straight for a near one. If it strays from a strict
# route by over acos(HEEDING) for PATIENCE seconds, its goal is kept within SHORT_LEAD metres for SHORT_LEAD_TIME.
HEEDING, PATIENCE, SHORT_LEAD, SHORT_LEAD_TIME = 0.85, 0.6, 1.3, 1.5
# It may refuse a tight gap that the route takes, and would pace before it. After flying over acos(REFUSING) from both
# the route and the goal for REFUSAL seconds, at over WALKING m/s, it is led strictly for STRICT_TIME.
REFUSING, REFUSAL, WALKING, STRICT_TIME = 0.4, 1.0, 0.6, 8.0
DAWDLING, DAWDLE_TIME = 0.3, 1.0  # of the speed cap, and the seconds under it after which any detour is led


class Follower:
    """Takes each route and perception, keeps whether it is leading and how far it has got, and gives the aim.

    The policy passes trunks better unled, so it keeps the goal itself until something wide or high is in the way.
    """

    def __init__(self, settings: Settings) -> None:
        self._airframe, self._sight = settings.airframe, Sight(settings)
        self.reset()

    def reset(self) -> None:
        self.is_leading = False
        self._route: Route | None = None
        self._heeded_at = self._short_until = self._strict_until = -math.inf
        self._refusing_since = self._brisk_at = math.inf

    def aim(
        self, route: Route, perception: Perception, goal: np.ndarray, speed: float, stalled_here: bool, beyond: float
    ) -> np.ndarray | None:
        """None if the goal itself will do. `beyond` is how far the flight goes on after the route's end."""
        position, strictly = perception.body.position, route.must_be_led or perception.time < self._strict_until
        if length(perception.body.velocity) > DAWDLING * speed:
            self._brisk_at = perception.time
        if route is not self._route:
            self._route, self._lengths, self._progress = route, lengths_to(route.corners), 0.0
            keenly = self.is_leading or stalled_here or perception.time > self._brisk_at + DAWDLE_TIME
            self.is_leading = strictly or self._needs_leading(route, perception, goal, keenly)
        lengths = self._lengths
        self._progress = progress = progress_along(route.corners, *position.tolist(), self._progress + 3.0)
        aheads = progress + (LOOK_AHEAD + LOOK_AHEAD_TIME * speed) * SHORTER
        offsets = points_along(route.corners, aheads) - position
        self._watch_for_refusal(perception, offsets[0], goal - position)
        if not self.is_leading:
            self._heeded_at = perception.time
            return None
        chosen, run = self._sight.first_clear(perception, offsets)
        offset = offsets[chosen]
        offset[2] = self._sight.visible_rise(perception, offset)

        # The policy slows for a near goal, and swerves for what lies before a far one.
        to_corner = lengths[min(np.searchsorted(lengths, aheads[chosen]), len(lengths) - 1)] - progress
        reach = min(max(to_corner, self._braking_room(speed)), lengths[-1] - progress + beyond, run + 0.5, HORIZON)
        # Elsewhere it strays to pass a trunk, and a short lead would all but stop it.
        longest = self._longest_lead(perception, offset, strictly or stalled_here)
        reach = min(max(reach, length(offset)), longest)
        return position + offset * reach / max(length(offset), 1e-6)

    def _watch_for_refusal(self, perception: Perception, *ways: np.ndarray) -> None:
        velocity, now = perception.body.velocity, perception.time
        speed = length(velocity)
        refusing = speed > WALKING and all(velocity @ way < REFUSING * speed * length(way) for way in ways)
        self._refusing_since = min(self._refusing_since, now) if refusing else math.inf
        if now - self._refusing_since > REFUSAL:
            self._strict_until = now + STRICT_TIME

    def _braking_room(self, speed: float) -> float:
        """The distance from its goal at which the navigator begins to slow."""
        airframe = self._airframe
        return 0.6 + speed * (0.12 + 0.3 * (airframe.delay + airframe.lag)) + speed**2 / (1.3 * airframe.acceleration)

    def _longest_lead(self, perception: Perception, offset: np.ndarray, strictly: bool) -> float:
        velocity, now = perception.body.velocity, perception.time
        if not strictly or float(velocity @ offset) > HEEDING * length(velocity) * length(offset):
            self._heeded_at = now
        elif now - self._heeded_at > PATIENCE:
            self._short_until = now + SHORT_LEAD_TIME
        return SHORT_LEAD if now < self._short_until else HORIZON

    def _needs_leading(self, route: Route, perception: Perception, goal: np.ndarray, keenly: bool) -> bool:
        if route.is_short:
            return True
        start = route.corners[0]
        offsets, direct = points_along(route.corners, SAMPLES) - start, goal - start
        level = max(math.hypot(*direct[:2]), 1e-6)
        heights = offsets[:, 2] - direct[2] * np.clip(offsets[:, :2] @ direct[:2] / level**2, 0.0, 1.0)
        extra, height = self._lengths[-1] - length(direct), float(np.abs(heights).max())
        if extra <= SHORT_DETOUR and height <= LOW_DETOUR:
            return False
        if keenly or extra > LONG_DETOUR or height > HIGH_DETOUR:
            return True
        bearings, reach = math.atan2(direct[1], direct[0]) + FAN, min(level, FAN_REACH)
        fan = reach * np.column_stack([np.cos(bearings), np.sin(bearings), np.full(len(FAN), direct[2] / level)])
        return self._sight.first_clear(perception, fan)[1] < reach
