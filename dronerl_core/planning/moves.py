"""What a goal is made of: legs, the way home, turns and holds. Each is a generator that yields one `Aim` a frame."""

from __future__ import annotations

import math
from typing import Generator, Iterator, NamedTuple, Sequence

import numpy as np

from dronerl_core.common.frames import length, wrap
from dronerl_core.common.messages import Perception, Waypoint
from dronerl_core.planning.leg import Guidance, Outcome
from dronerl_core.planning.travel import Terms, Travel

KEPT_WITHIN = math.radians(25)  # of the leg; a nose turned farther would leave the way to the edge of the view
WANDER = math.radians(10)  # more, by which the way flown differs from the leg
FACING, STEADY_TURN = math.radians(4), 0.15  # rad and rad/s
FACING_IN_PASSING = math.radians(12)
LONGEST_SETTLING = 10.0  # s


class Aim(NamedTuple):
    position: np.ndarray
    stay: bool = False
    yaw: float = math.nan  # always given with `stay`
    land: bool = False


class Blocked(Exception):
    """The goal cannot go on. The aircraft hovers, at `place` if that matters."""

    def __init__(self, reason: str, place: np.ndarray | None = None) -> None:
        super().__init__(reason)
        self.reason, self.place = reason, place


class Moves:
    """Is given each frame's `seen` and `now`, keeps what it is `doing`, and gives the generators that read them."""

    seen: Perception
    now: float

    def __init__(self, travel: Travel) -> None:
        self.travel = travel
        self.doing = ""
        self.way_left = 0.0  # m of the way home, after the leg being flown

    def leg(self, waypoint: Waypoint, terms: Terms) -> Generator[Aim, None, Guidance]:
        """Returns how it ended."""
        while (guidance := self.travel.step(self.seen, waypoint, terms, self.now)).outcome is Outcome.UNDER_WAY:
            assert guidance.aim is not None
            yaw = self._kept_yaw(waypoint, guidance.aim) if math.isnan(guidance.yaw) else guidance.yaw
            yield Aim(guidance.aim, yaw=yaw)
        return guidance

    def arrive(self, waypoint: Waypoint, terms: Terms) -> Generator[Aim, None, Guidance]:
        """As `leg`, and raises `Blocked`."""
        guidance = yield from self.leg(waypoint, terms)
        if guidance.outcome is Outcome.BLOCKED:
            raise Blocked(guidance.reason, guidance.aim)
        return guidance

    def follow(self, way: Sequence[Waypoint], last: Terms) -> Generator[Aim, None, Guidance]:
        """Only the end of the way matters: any other corner that cannot be reached is left out."""
        beyond = lengths_beyond([each.in_odometry(self.seen.localization) for each in way])
        for index, corner in enumerate(way[:-1]):
            self.way_left = beyond[index]
            yield from self.leg(corner, Terms(beyond[index], math.inf, on_a_line=index > 0))
        self.way_left = 0.0
        return (yield from self.arrive(way[-1], last._replace(on_a_line=len(way) > 1)))

    def stay(self, place: Waypoint, seconds: float = 0.0, within: float = math.inf) -> Iterator[Aim]:
        """Turns to the place's yaw and comes so near, and then counts the seconds."""
        began, until = self.now, math.inf
        while self.now < until:
            body, localization = self.seen.body, self.seen.localization
            position, yaw = place.in_odometry(localization), place.yaw_in_odometry(localization)
            facing = abs(wrap(yaw - body.yaw)) < FACING and abs(body.yaw_rate) < STEADY_TURN
            settled = facing and length((position - body.position)[:2]) < within
            if math.isinf(until) and (settled or abs(self.now - began) > LONGEST_SETTLING):
                until = self.now + seconds
            yield Aim(position, True, yaw)

    def faces(self, waypoint: Waypoint) -> bool:
        return abs(wrap(waypoint.yaw_in_odometry(self.seen.localization) - self.seen.body.yaw)) < FACING_IN_PASSING

    def here(self, position: np.ndarray | None = None, yaw: float = math.nan) -> Waypoint:
        """In the odometry frame, which is the steadier. What is not given is the aircraft's own."""
        body = self.seen.body
        return Waypoint(
            body.position if position is None else position, has_yaw=True, yaw=body.yaw if math.isnan(yaw) else yaw
        )

    def _kept_yaw(self, waypoint: Waypoint, aim: np.ndarray) -> float:
        """The waypoint's, while the camera would still see both where it is going and where it means to go."""
        body, yaw = self.seen.body, waypoint.yaw_in_odometry(self.seen.localization)
        ways = aim - body.position, body.velocity
        return yaw if all(sees_along(yaw, way, KEPT_WITHIN + WANDER) for way in ways) else math.nan


def sees_along(yaw: float, direction: np.ndarray, within: float = KEPT_WITHIN) -> bool:
    return abs(wrap(math.atan2(direction[1], direction[0]) - yaw)) <= within


def lengths_beyond(points: Sequence[np.ndarray]) -> list[float]:
    """Of the line through them, after each."""
    legs = np.linalg.norm(np.diff(points, axis=0), axis=1)
    return [*np.cumsum(legs[::-1])[::-1].tolist(), 0.0]
