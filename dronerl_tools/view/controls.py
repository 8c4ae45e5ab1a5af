"""Carries out what pages ask for. The page that sets the aircraft going is its operator until the release."""

from __future__ import annotations

import itertools
import math
import time
from collections import deque
from typing import Any, Callable

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.goals import OLDEST_CLICK
from dronerl_nodes.operator import presence, terminal
from dronerl_nodes.operator.client import Client, Unanswered
from dronerl_nodes.operator.stops import STOPS, Stops
from dronerl_nodes.ros import topics
from dronerl_tools.missions.placing import site_of
from dronerl_tools.missions.runner import MissionRun
from dronerl_tools.view import feed
from dronerl_tools.view.encoding import Parts, encoded
from dronerl_tools.view.missions import Previews, options_from, run_part
from dronerl_tools.view.server import Pages, Request

POLL = 0.05  # s
LATEST_ANSWER = feed.PERIOD + terminal.ANSWER_TIME
INTRODUCTION = 3 * presence.PERIOD
MOST_WAITING = 16  # requests


class Controls:
    """Takes requests on the server's thread and acts on the main one, through the client that any operator uses.

    It keeps who the `operator` is, and gives `parts`: the last thing to be said, and the mission that is loaded.
    """

    def __init__(self, client: Client, pages: Pages) -> None:
        self._client, self._pages = client, pages
        self.operator = ""
        self.parts: Parts = {}
        self._requests: deque[Request] = deque(maxlen=MOST_WAITING)
        self._stops = Stops(client)
        self._previews = Previews()
        self._presence: presence.Presence | None = None
        self._engagement = 0  # that the operator commands
        self._introduced_at = -math.inf
        self._operator_closed = False
        self._goal: Any = None  # a goal, a return or a mission: whatever a page last started
        self._notice, self._numbers = "null", itertools.count(1)

    def on_request(self, request: Request) -> None:
        """A stop overtakes whatever the main thread is waiting for, and drops all that was asked before it."""
        if request.action in STOPS:
            self._stops.send(request.action)
            self._requests.clear()
        self._requests.append(request)

    def run(self, settings: Settings) -> None:
        client, self._settings = self._client, settings
        while client.alive():
            for step in (self._obey, self._follow_the_flight):
                try:
                    step()
                except InputError as error:
                    self._say(f"{'Not done' if isinstance(error, Unanswered) else 'Refused'}: {error}", bad=True)
            run = run_part(self._goal, self._route, client.mission.localization) if self._on_a_mission else "null"
            self.parts = {"notice": self._notice, "preview": self._previews.newest.part, "run": run}
            client.linger(lambda: self._requests, POLL)

    @property
    def _on_a_mission(self) -> bool:
        return isinstance(self._goal, MissionRun)

    def _obey(self) -> None:
        try:
            request = self._requests.popleft()
        except IndexError:
            return
        actions: dict[str, Callable[[Request], None]] = {
            "engage": self._engage,
            "release": self._hand_back,
            "goto": self._go_to,
            "home": self._go_home,
            "fly": self._fly_mission,
            "pause": self._pause,
            "resume": self._resume,
            "preview": self._preview,
            "discard": lambda _: self._previews.discard(),
        }
        if request.action not in actions:
            raise InputError(f"there is no such thing to do as {request.action!r:.40}")
        if request.action not in STOPS and time.monotonic() - request.seen_at > OLDEST_CLICK:
            raise InputError(f"what the page showed was over {OLDEST_CLICK:g} s old: look, and ask again")
        actions[request.action](request)

    def _engage(self, request: Request) -> None:
        try:
            refusals = self._client.engage()
        except Unanswered:  # It may yet be granted, with no operator.
            self._stops.send(topics.RELEASE)
            raise
        if refusals:
            raise InputError("; ".join(refusals))
        self._take_over(request.page)

    def _hand_back(self, _: Request) -> None:
        client = self._client
        if self._stops.reachable(topics.RELEASE) and client.release():
            self._say(f"The pilot has control of the {client.graph}")
        else:
            self._say(f"The {client.graph} has NOT confirmed the release: take over with the mode switch", bad=True)

    def _go_to(self, request: Request) -> None:
        report, position = self._client.wait_for_mission(), request.values.get("position")
        three = position if isinstance(position, list) and len(position) == 3 else [math.nan]
        if not all(type(metres) in (int, float) and abs(metres) < 1e6 for metres in three):
            raise InputError("a goal is three numbers of metres")
        if request.values.get("resets") != report.body.resets:
            raise InputError("odometry has been reset since that goal was placed")
        waypoint = Waypoint.in_map(np.array(position, float), report.localization)
        self._start(request.page, lambda: self._client.fly_to([waypoint]))

    def _go_home(self, request: Request) -> None:
        self._start(request.page, self._client.return_home)

    def _preview(self, request: Request) -> None:
        client, (options, height) = self._client, options_from(request.values)
        if client.wait_for_mission().progress.phase is Phase.FLYING:
            raise InputError("a mission is placed from a hover: pause first")
        site, name = site_of(client, height), str(request.values.get("name", ""))[:100]
        self._previews.load(name, request.content, options, site, client.mission.localization)

    def _fly_mission(self, request: Request) -> None:
        route = self._previews.route_to_fly(request.values.get("preview"), self._client.wait_for_mission())
        self._start(request.page, lambda: MissionRun(self._client, route))
        self._route = route
        self._previews.discard()

    def _pause(self, _: Request) -> None:
        if not self._client.pause():
            raise InputError("there is no goal to pause")

    def _resume(self, request: Request) -> None:
        if self._client.wait_for_mission().progress.phase in (Phase.IDLE, Phase.ARRIVED):
            raise InputError("there is no goal to resume")
        self._take_over(request.page)
        self._client.resume()

    def _start(self, page: str, start: Callable[[], Any]) -> None:
        """A goal that is refused leaves the one being flown as it was, and its operator too."""
        before = self.operator
        self._take_over(page)
        goal, deadline = start(), time.monotonic() + self._client.patience
        while not (goal.outcome or goal.progress) and time.monotonic() < deadline:
            self._client.linger(lambda: False, POLL)
            if isinstance(goal, MissionRun):
                goal.poll()
        if goal.outcome == "refused":
            self._appoint(before)
            raise InputError(goal.reason)
        self._conclude()
        self._goal = goal

    def _take_over(self, page: str) -> None:
        """The supervisor must know of an operator before the flight depends on one, even if the page is gone by now."""
        client = self._client
        if not client.status.engagement:
            raise InputError("the pilot has control: engage first")
        if (self.operator, self._engagement) == (page, client.status.engagement):
            return
        self._engagement, self._introduced_at = client.status.engagement, math.inf
        self._appoint(page)
        try:
            client.wait_for(lambda: client.count_subscribers(topics.OPERATOR_INPUT.name), "the supervisor")
        finally:
            self._introduced_at = client.steady() + INTRODUCTION
        client.wait_for(lambda: client.steady() > self._introduced_at, "the supervisor")

    def _appoint(self, page: str) -> None:
        """Or no one, with a goodbye to the supervisor."""
        self._presence = self._presence or presence.Presence(self._client, connected=self._operator_is_there)
        self.operator = page
        (self._presence.rejoin if page else self._presence.leave)()

    def _operator_is_there(self) -> bool:
        return self._client.steady() <= self._introduced_at or self._pages.silence(self.operator) <= LATEST_ANSWER

    def _follow_the_flight(self) -> None:
        if self.operator and self._client.status.engagement != self._engagement:
            self._appoint("")
        was_closed = self._operator_closed
        self._operator_closed = bool(self.operator) and self.operator not in self._pages
        if self._operator_closed and not was_closed:  # The supervisor waits a second before it calls an operator lost.
            self._client.pause()
        if self._on_a_mission:
            self._goal.poll()
        if self._goal and self._goal.outcome:
            self._conclude()

    def _conclude(self) -> None:
        """A release says its own reason, in the status."""
        goal, lines = self._goal, self._goal.tally.account() if self._on_a_mission else []
        if goal and goal.outcome not in ("", "released"):
            lines.insert(0, f"{goal.outcome.capitalize()}: {goal.reason}.")
        self._say(" ".join(lines), bad=bool(goal) and goal.outcome != "arrived")
        self._goal = None

    def _say(self, text: str, bad: bool = False) -> None:
        if text:
            self._notice = encoded({"number": next(self._numbers), "text": f"{text.rstrip('.')}.", "bad": bad})
