"""A route flown without blocking, for the terminal, the browser and programs alike."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from dronerl_core.common.messages import Phase, Progress
from dronerl_core.planning.status_line import outcome_of_release
from dronerl_tools.missions.route import Route
from dronerl_tools.missions.tally import Tally

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client, Goal

REPORT_TIME = 0.5  # s after an arrival, by which the mission's reports have shown it


class MissionRun:
    """Narrows the fence and sends the route, a goal for each 2,000 points. `poll` follows it and keeps the `tally`.

    It is used as a `Goal` is, with `progress` counted over `route.points`. Neither may be called from a callback.
    """

    goal: Goal  # the stretch being flown
    _arrived_at: float

    def __init__(self, client: Client, route: Route, tally: Tally | None = None) -> None:
        self._client, self._route, self._engagement = client, route, client.status.engagement
        self.tally, self._stretches = tally or Tally(route), route.stretches()
        self._lengths = np.linalg.norm(route.legs, axis=1)
        self._sent = self._stretch_start = 0  # in `route.points`
        self.progress: Progress | None = None
        self.outcome = self.reason = ""
        client.wait_for(lambda: client.status.fence.zones or not client.status.engagement, "the supervisor")
        client.wait_for_mission()
        if refusals := client.narrow_fence(route.zones) if route.zones else []:
            self.outcome, self.reason = "refused", "; ".join(refusals)
        else:
            self._send()

    @property
    def phase(self) -> Phase:
        return self.progress.phase if self.progress else Phase.IDLE

    def poll(self) -> None:
        if self.outcome:
            return
        goal, status, report = self.goal, self._client.status, self._client.mission
        outcome, reason = goal.outcome, goal.reason
        if goal.progress and not goal.progress.returning:
            self._follow(goal.progress)
        if status.engagement != self._engagement and not outcome:  # The mission node may have died, and cannot say so.
            outcome, reason = outcome_of_release(status)
        if outcome != "arrived":
            self.outcome, self.reason = outcome, reason
            return
        # The result may overtake the last feedback, which says whether the last waypoint was missed.
        self._arrived_at = min(self._arrived_at, report.time)
        if report.progress.phase is Phase.ARRIVED:
            self._follow(report.progress)
        elif status.engagement == self._engagement and report.time < self._arrived_at + REPORT_TIME:
            return
        self.tally.pass_up_to(self._sent)
        if self.tally.finished:
            self.outcome, self.reason = outcome, reason
        else:
            self._send()

    def cancel(self) -> None:
        if not self.outcome:  # at once, so that an arrival on its way cannot start the next stretch
            self.goal.cancel()
            self.outcome, self.reason = "cancelled", "hovering"

    def _send(self) -> None:
        stretch = next(self._stretches)
        self._stretch_start, self._sent, self._arrived_at = self._sent, self._sent + len(stretch), math.inf
        self.goal = self._client.send_goal(self._route.waypoints(stretch), self._engagement)

    def _follow(self, progress: Progress) -> None:
        report, first = self._client.mission, self._stretch_start
        left = progress.distance_left + float(self._lengths[self._sent :].sum())
        self.progress = dataclasses.replace(
            progress, waypoint=first + progress.waypoint, waypoints=len(self._lengths), distance_left=left
        )
        self.tally.update(progress, report.localization.to_map(report.body.position, self._route.datum), first)
