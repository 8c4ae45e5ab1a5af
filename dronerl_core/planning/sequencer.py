"""A goal's waypoints in order, each with what is to be done there."""

from __future__ import annotations

import math
from typing import Generator, Iterator, Sequence

import numpy as np

from dronerl_core.common.messages import MissedWaypoint, Perception, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.homing import Homing
from dronerl_core.planning.landing import Landing
from dronerl_core.planning.leg import Guidance, Outcome
from dronerl_core.planning.moves import Aim, Moves, lengths_beyond, sees_along
from dronerl_core.planning.status_line import RETURNING
from dronerl_core.planning.travel import Terms, Travel
from dronerl_core.planning.triggers import Triggers

MOST_MISSED = 20  # that progress lists
MOST_GIVEN_WAY = 10.0  # m by which a waypoint that may be missed may move for the fence
SHORTEST_TURNING_LEG = 3.0  # m, in which a heading can be taken up without a stop
HOME = Waypoint(np.zeros(3), home=True)


class Sequencer:
    """Takes waypoints and each perception, keeps the `index` and what was `missed`, and gives each frame's `Aim`."""

    def __init__(self, settings: Settings, homing: Homing) -> None:
        self._arrival_radius, self._homing = settings.flight.arrival_radius, homing
        self.travel, self.triggers = Travel(settings), Triggers()
        self.moves = Moves(self.travel)
        self.landing = Landing(settings, self.moves)
        self.start(())

    @property
    def distance_left(self) -> float:
        return self.travel.distance + self.moves.way_left + (self._beyond[self.index] if self._beyond else 0.0)

    def start(self, waypoints: Sequence[Waypoint]) -> None:
        self.waypoints, self.index = list(waypoints), 0
        self.missed: tuple[MissedWaypoint, ...] = ()
        self.end: np.ndarray | None = None  # where to hover once it is over, if that matters
        self._beyond: list[float] = []
        self.travel.forget()
        self.travel.terrain.forget()
        self.interrupt()

    def interrupt(self) -> None:
        """The next step begins the present waypoint again, since the aircraft may be steered elsewhere meanwhile."""
        self._steps = self._run()
        self.moves.doing, self.moves.way_left = "", 0.0
        self.triggers.stop()
        self.travel.leg_planner.reset()

    def step(self, perception: Perception, now: float) -> Aim | None:
        """None once the last waypoint is done. Raises `Blocked`."""
        self.moves.seen, self.moves.now = perception, now
        return next(self._steps, None)

    def _run(self) -> Iterator[Aim]:
        if not self._beyond:
            self._plan(self.moves.seen)
        while True:
            waypoint, stops = self.waypoints[self.index], self._stops[self.index]
            ending = yield from self._go_home(waypoint) if waypoint.home else self._fly_to(waypoint)
            self.missed = tuple(each for each in self.missed if each.waypoint != self.index)
            if ending.outcome is Outcome.MISSED:
                self.missed = (*self.missed, MissedWaypoint(self.index, ending.missed_by, ending.reason))[-MOST_MISSED:]
            self.end = ending.aim
            if waypoint.hold or (waypoint.has_yaw and (stops or not self.moves.faces(waypoint))):
                yield from self._hold(waypoint)
            if waypoint.picture:
                yield from self._take_picture()
            if waypoint.land:
                self.triggers.stop()
                asked = (self._homing.way() or [self.moves.here()])[-1] if waypoint.home else waypoint
                yield from self.landing.steps(asked.in_odometry(self.moves.seen.localization))
            if self.index == len(self.waypoints) - 1:
                return
            self.index, self.moves.doing = self.index + 1, ""

    def _plan(self, seen: Perception) -> None:
        """Where the aircraft must stop, and how far it is from each waypoint to the next stop and to the end."""
        places = [each.in_odometry(seen.localization) for each in self.waypoints]
        for index, waypoint in enumerate(self.waypoints):
            if waypoint.above_terrain:
                places[index] = np.append(places[index][:2], seen.body.position[2])
        self._beyond = lengths_beyond(places)
        self._stops = []
        for index, (waypoint, before, place) in enumerate(zip(self.waypoints, [seen.body.position, *places], places)):
            yaw, leg = waypoint.yaw_in_odometry(seen.localization), (place - before)[:2]
            turns = waypoint.has_yaw and not (math.hypot(*leg) >= SHORTEST_TURNING_LEG and sees_along(yaw, leg))
            turns_back = index == len(places) - 1 or self.waypoints[index + 1].home
            self._stops.append(bool(turns or turns_back or waypoint.hold or waypoint.home))
        self._to_stop, at_stop = [0.0] * len(places), 0.0
        for index in reversed(range(len(places))):
            at_stop = self._beyond[index] if self._stops[index] else at_stop
            self._to_stop[index] = self._beyond[index] - at_stop

    def _terms(self, waypoint: Waypoint) -> Terms:
        may_miss = waypoint.may_miss or waypoint.land or self.index < len(self.waypoints) - 1
        return Terms(
            None if self._stops[self.index] else self._to_stop[self.index],
            MOST_GIVEN_WAY if may_miss else self._arrival_radius,
            may_miss,
            on_a_line=self.index > 0,
        )

    def _fly_to(self, waypoint: Waypoint) -> Generator[Aim, None, Guidance]:
        leg = self.moves.arrive(waypoint, self._terms(waypoint))
        while True:
            try:
                aim = next(leg)
            except StopIteration as ended:
                return ended.value
            self.triggers.along(self.moves.seen, waypoint, self.index)
            yield aim

    def _go_home(self, waypoint: Waypoint) -> Generator[Aim, None, Guidance]:
        self.moves.doing = RETURNING
        self.triggers.stop()
        self.travel.forget()
        waiting = self.moves.here()
        while not (way := self._homing.way()):
            yield Aim(waiting.position, True, waiting.yaw)
        return (yield from self.moves.follow(way, self._terms(waypoint)))

    def _hold(self, waypoint: Waypoint) -> Iterator[Aim]:
        moves = self.moves
        moves.doing = f"holding for {waypoint.hold:g} s" if waypoint.hold else "turning"
        self.triggers.stop()
        yaw = waypoint.yaw_in_odometry(moves.seen.localization) if not waypoint.home else math.nan
        yield from moves.stay(moves.here(self.end, yaw), waypoint.hold)

    def _take_picture(self) -> Iterator[Aim]:
        if self.triggers.latest and self.triggers.latest.waypoint != self.index:  # That one has this frame.
            here = self.moves.here(self.end)
            yield Aim(here.position, True, here.yaw)
        self.triggers.fire(self.moves.seen, self.index)
