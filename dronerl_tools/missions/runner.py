"""A route flown without blocking, for a program that has other things to do meanwhile."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from dronerl_core.common.messages import Phase, Progress
from dronerl_core.parameters.settings import Settings
from dronerl_tools.missions.flying import Tally
from dronerl_tools.missions.route import Route

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client, Goal

REPORT_TIME = 0.5  # s after an arrival, by which the mission's reports have shown it


class MissionRun:
    """Narrows the fence and sends the first stretch. Each `poll` then sends the next, once its hold is over.

    It is used as a `Goal` is, with `progress` counted over `route.points`. Neither may be called from a callback.
    """

    def __init__(self, client: Client, route: Route, settings: Settings) -> None:
        self._client, self._route, self._engagement = client, route, client.status.engagement
        self._tally, self._stretches = Tally(route, settings), route.stretches()
        self._lengths = np.linalg.norm(route.legs, axis=1)
        self.goal: Goal | None = None  # the stretch being flown
        self._sent = self._stretch_start = 0  # in `route.points`
        self._arrived_at = math.nan
        self._paused = False
        self.progress: Progress | None = None
        self.outcome = self.reason = ""
        client.wait_for(lambda: client.status.fence.zones or not client.status.engagement, "the supervisor")
        if refusals := client.narrow_fence(route.zones) if route.zones else []:
            self.outcome, self.reason = "refused", "; ".join(refusals)
        else:
            self._send()

    @property
    def phase(self) -> Phase:
        return self.progress.phase if self.progress else Phase.IDLE

    @property
    def holding(self) -> bool:
        return self.goal is None and not self.outcome

    def poll(self) -> None:
        if self.outcome:
            return
        if self.goal:
            self._follow(self.goal)
        status = self._client.status
        if status.engagement != self._engagement and not self.outcome:
            self.outcome, self.reason = "released", status.summary
        if self.holding:
            self._hold()

    def pause(self) -> None:
        self._paused = True
        self._client.pause()

    def resume(self) -> None:
        self._paused = False
        self._client.resume()

    def cancel(self) -> None:
        if self.goal:
            self.goal.cancel()
        if not self.outcome:  # at once, so that an arrival on its way cannot start the next stretch
            self.outcome, self.reason = "cancelled", "hovering"

    def missed(self) -> dict[int, float]:
        return self._tally.missed()

    def account(self) -> list[str]:
        return self._tally.account()

    def _send(self) -> None:
        stretch = next(self._stretches)
        self._stretch_start, self._sent = self._sent, self._sent + len(stretch)
        self.goal = self._client.send_goal(self._route.waypoints(stretch), self._engagement)

    def _follow(self, goal: Goal) -> None:
        outcome, report = goal.outcome, self._client.mission
        if goal.progress:
            index = self._stretch_start + goal.progress.waypoint
            left = goal.progress.distance_left + float(self._lengths[self._sent :].sum())
            count = len(self._lengths)
            self.progress = dataclasses.replace(goal.progress, waypoint=index, waypoints=count, distance_left=left)
            place = report.localization.to_map(report.body.position, self._route.datum)
            self._tally.update(place, self._sent if outcome == "arrived" else index)
        if outcome == "arrived":
            self.goal, self._arrived_at = None, self._client.now()
        elif outcome:
            self.outcome, self.reason = outcome, goal.reason

    def _hold(self) -> None:
        report = self._client.mission
        if self.progress:
            self.progress = dataclasses.replace(self.progress, phase=Phase.PAUSED if self._paused else Phase.FLYING)
        if report.progress.returning and report.time > self._arrived_at:
            self.outcome, self.reason = "replaced", f"returning home {report.progress.returning}"
        elif report.time > self._arrived_at + REPORT_TIME and report.progress.phase is not Phase.ARRIVED:
            self.outcome, self.reason = "replaced", "another goal was given"
        elif self._paused or self._client.now() < self._arrived_at + self._route.points[self._sent - 1].hold:
            return
        elif self._sent < len(self._lengths):
            self._send()
        else:
            self.outcome, self.reason = "arrived", "hovering at the last waypoint"
