"""When the guard overrules a velocity for a mover's sake, and where it turns the nose to see the way out."""

from __future__ import annotations

import math
from typing import NamedTuple

from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import ZERO, Vector, norm
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.safety.guard.evasion import ENDLESS, SLIGHT, Wish, crowding_of, give_way, once_turned
from dronerl_core.safety.guard.stopping import BLIND_SPEED, Limits, Surroundings
from dronerl_core.vehicle.model import Motion

SEEN_WELL = math.radians(16)  # off a gaze
WORTH_A_TURN = 3.0  # a crowding; turning away may lose sight of the mover, so a doubtful threat is only watched
WORTH_IT = 1.5  # Keys are overruled only by an escape that crowds movers so many times less.


class Errand(NamedTuple):
    """What the aircraft is about. With no goal, it only waits for a mover or steps aside."""

    to_go: float | None = ENDLESS  # m to the goal
    by_keys: bool = False
    sees: bool = True  # depth and odometry can be trusted at this moment


class GivingWay:
    """Takes what is asked and the surroundings, keeps its last escape, and gives a velocity and a yaw rate."""

    def __init__(self, room: float, airframe: Airframe) -> None:
        self._room, self._turning_time = room, airframe.delay + airframe.yaw_lag
        self._escape = ZERO

    def decide(
        self,
        asked: Vector,
        last: Vector,
        errand: Errand,
        body: BodyState,
        motion: Motion,
        limits: Limits,
        around: Surroundings,
    ) -> tuple[Vector, float]:
        """`last` is the velocity that it gave before. The yaw rate is 0 unless it must look elsewhere."""
        if not errand.sees:  # What it saw a moment ago still allows a slow step aside, but a turn would show nothing.
            limits = limits._replace(speed=min(limits.speed, BLIND_SPEED))
        if errand.to_go is not None:
            way = give_way(Wish(asked, self._room, errand.to_go / max(norm(asked), 0.5)), last, motion, limits, around)
            return way, self._turn_to_see(way, body, around) if errand.sees and way != asked else 0.0
        # From a standstill only the way ahead is known, so it turns to look first. But keys go by the nose.
        may_turn = errand.sees and not errand.by_keys
        stay, turned = Wish(ZERO, self._room), once_turned(around, body.yaw) if may_turn else around
        # A velocity that only holds a place does not last, and must not seem to outrun anyone.
        judged = [Wish(asked, self._room)] if errand.by_keys else [Wish(asked, self._room), stay]
        as_asked = max(crowding_of(wish, motion, limits, around) for wish in judged)
        self._escape = ZERO if as_asked < SLIGHT else give_way(stay, self._escape, motion, limits, turned)
        escaping = crowding_of(Wish(self._escape, self._room), motion, limits, around) if errand.by_keys else 0.0
        if as_asked < SLIGHT + WORTH_IT * escaping:
            return asked, 0.0
        if not may_turn:
            return self._escape, 0.0
        turn = self._turn_to_see(self._escape, body, around) if as_asked > WORTH_A_TURN else 0.0
        return give_way(stay, self._escape, motion, limits, around), turn

    def _turn_to_see(self, way: Vector, body: BodyState, around: Surroundings) -> float:
        """The yaw rate that brings the nearest gaze onto it, or 0 if one is near enough."""
        east, north, _ = way
        x, y = max(around.gazes.tolist(), key=lambda gaze: gaze[0] * east + gaze[1] * north, default=(east, north))
        turn = math.atan2(x * north - y * east, x * east + y * north)
        if math.hypot(east, north) <= 0.1 or abs(turn) <= SEEN_WELL:
            return 0.0
        return 1.3 * turn / self._turning_time - 0.6 * body.yaw_rate
