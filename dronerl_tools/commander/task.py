"""One goal, mission or return, as the user's program follows it."""

from __future__ import annotations

import math
from typing import Callable, NamedTuple

from dronerl_core.common.messages import Phase
from dronerl_core.planning.status_line import outcome_of_release
from dronerl_nodes.operator.client import Goal, Return, Unanswered
from dronerl_tools.commander.connection import Connection
from dronerl_tools.missions.runner import MissionRun


class Feedback(NamedTuple):
    waypoint: int  # the one being flown to, from 0
    waypoints: int
    distance_left: float  # m, along the legs
    paused: bool


class Task:
    """It is flown whether or not anyone waits for it. `outcome` is empty until it ends, and `reason` then says why."""

    def __init__(self, connection: Connection, flown: Goal | Return | MissionRun) -> None:
        self._connection, self._client, self._flown = connection, connection.client, flown
        self._engagement = self._client.status.engagement
        self.feedback = Feedback(0, 0, math.nan, False)
        self.outcome = self.reason = ""
        self.missed: dict[int, float] = {}  # a mission's items that it passed too far from, and by how many metres
        self.skipped: list[str] = []  # and those that are not flown, such as camera commands

    def wait(self, seconds: float = math.inf) -> str:
        """The outcome, or "" if it is still being flown after so long. Ctrl-C cancels it."""
        try:
            if not self.outcome:
                self._connection.wait(lambda: self.outcome, seconds)
        except KeyboardInterrupt:
            self.cancel()
            raise
        return self.outcome

    def pause(self) -> None:
        self._while_flown(self._client.pause)

    def resume(self) -> None:
        self._while_flown(self._client.resume)

    def cancel(self) -> None:
        """The aircraft brakes and hovers."""
        self._while_flown(self._cancel)

    def update(self) -> str:
        """On the connection's thread. Returns the outcome."""
        if not self.outcome:
            try:
                outcome, self.reason = self._ending()
            except Unanswered as error:
                outcome, self.reason = "unanswered", str(error)
            self.outcome = outcome  # last, since another thread reads the rest once it sees this
        return self.outcome

    def _ending(self) -> tuple[str, str]:
        flown, status = self._flown, self._client.status
        if isinstance(flown, MissionRun):
            flown.poll()
            self.missed = dict(flown.tally.missed())
        if progress := flown.progress:
            paused = progress.phase is Phase.PAUSED
            self.feedback = Feedback(progress.waypoint, progress.waypoints, progress.distance_left, paused)
        if flown.outcome:
            return flown.outcome, flown.reason
        if status.engagement != self._engagement:  # The mission node may have died, and cannot say so.
            return outcome_of_release(status)
        if progress and progress.phase is Phase.BLOCKED:  # It would hover for ever, waiting to be resumed.
            flown.cancel()
            return "blocked", progress.reason
        return "", ""

    def _cancel(self) -> None:
        """Returns only once it has been heard, since the program may end next."""
        client, flown = self._client, self._flown
        flown.cancel()
        goal = flown.goal if isinstance(flown, MissionRun) else flown
        client.wait_for(lambda: goal.outcome or not client.status.engagement, "the mission node")
        self.update()

    def _while_flown(self, request: Callable[[], object]) -> None:
        self._connection.call(lambda: self.outcome or request())
