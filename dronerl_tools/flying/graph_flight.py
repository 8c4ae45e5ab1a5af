"""One scored flight through the whole ROS 2 graph, as `dronerl_sim.evaluation.flight` flies one without it."""

from __future__ import annotations

import contextlib
import math
import re
import time
from pathlib import Path
from typing import Any, Mapping

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Phase, Waypoint
from dronerl_nodes.operator.client import Client, Goal, Unanswered
from dronerl_nodes.ros import convert, lockstep, spinning, topics
from dronerl_sim.evaluation import flight as rules
from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.scenarios import Scenario
from dronerl_tools.flying import piloting
from dronerl_tools.flying.launched import Launched, private_domain

TIMEOUT = 900.0  # real seconds; simulated time waits for every node, and a first start compiles the kernels
SLOW_START = 10.0


def fly_graph(scenario: Scenario, speed: float, arguments: Mapping[str, Any], log: Path) -> tuple[FlightResult, bool]:
    """The flight, and whether the pilot had control at the end. `arguments` must give sim.launch.py that scenario."""
    with private_domain(), spinning.ros_context([]), contextlib.ExitStack() as cleanup:
        client = cleanup.enter_context(contextlib.closing(Client(topics.SIMULATION, simulated_time=True)))
        launch = cleanup.enter_context(contextlib.closing(Launched("sim.launch.py", arguments, log)))
        try:
            return _Pilot(client, launch, scenario, speed).fly(recorded=arguments.get("record", True))
        except Unanswered as error:
            if spinning.interrupted():
                raise KeyboardInterrupt from None
            reasons = re.findall(r"(?:\] error: |\(see debug for traceback\): )(.*)", launch.output())
            raise InputError(f"{reasons[0] if reasons else error} (the whole log is in {log})") from None


class _Pilot:
    def __init__(self, client: Client, launch: Launched, scenario: Scenario, speed: float) -> None:
        self._client, self._scenario, self._speed = client, scenario, speed
        self._launch = launch
        self._truth: list[Any] = []
        client.patience, client.alive = TIMEOUT, lambda: launch.running and not spinning.interrupted()
        client.subscribe(topics.TRUTH, lambda message: self._truth.append(convert.from_message(message)), complete=True)
        lockstep.join(client, "pilot")

    def fly(self, recorded: bool) -> tuple[FlightResult, bool]:
        client = self._client
        self._wait_for_start(recorded)
        if not piloting.engage(client):
            return self._scored(rules.STOPPED, self._truth[-1].time, "; ".join(client.status.refusals)), True
        goal = client.fly_to([Waypoint(self._truth[-1].goal)])
        began = self._truth[-1].time
        piloting.watch(client, goal, lambda: self._verdict(goal, began)[0] or not client.alive(), silence=TIMEOUT)
        outcome, reason = self._verdict(goal, began)
        if not self._launch.running:
            raise Unanswered("the launch ended")
        ended = self._truth[-1].time
        client.alive = lambda: self._launch.running  # After Ctrl-C too, control is handed back.
        released = piloting.release(client)
        if outcome == rules.STOPPED:
            client.wait_for(lambda: self._truth[-1].time >= ended + rules.AFTER_STOP, "the simulator")
        return self._scored(outcome or rules.STOPPED, began, reason if outcome else "interrupted", ended), released

    def _wait_for_start(self, recorded: bool) -> None:
        client, launched_at = self._client, time.monotonic()
        # Until we spin, we hold the token and time stands still, so that the recorder misses nothing.
        while recorded and client.alive() and not client.count_subscribers(topics.FRAME.name):
            time.sleep(0.02)
            if time.monotonic() - launched_at > 6 * SLOW_START:
                break
        if not client.linger(lambda: client.status or not client.alive(), SLOW_START):
            print("The first start compiles the numerical kernels, which takes a minute or two ...", flush=True)
        client.wait_for(lambda: client.status and client.mission and self._truth, "the graph")
        latest = client.now() + rules.LONGEST_WAIT
        client.wait_for(lambda: not client.status.refusals or client.now() > latest, "the supervisor")

    def _verdict(self, goal: Goal, began: float) -> tuple[str, str]:
        """The outcome and its reason, or nothing while the flight goes on."""
        truth, scenario = self._truth[-1], self._scenario
        if truth.collided:
            return rules.COLLIDED, ""
        if goal.outcome:
            return (rules.ARRIVED, "") if goal.outcome == "arrived" else (rules.STOPPED, goal.reason)
        if not rules.in_band(scenario, truth.position.tolist()):
            return rules.STOPPED, "left the height band"
        if self._client.mission.progress.phase is Phase.BLOCKED:
            return rules.STOPPED, "found no way"
        return (rules.TIMED_OUT if truth.time - began > rules.time_limit(scenario, self._speed) else ""), ""

    def _scored(self, outcome: str, began: float, reason: str, ended: float = -math.inf) -> FlightResult:
        last, duration = self._truth[-1], max(ended - began, 0.0)
        path = np.array([(truth.time - began, *truth.position) for truth in self._truth if truth.time >= began])
        if outcome != rules.STOPPED:
            path = path[path[:, 0] <= duration]
        outcome = rules.COLLIDED if last.collided else outcome
        return FlightResult(
            outcome, duration, path, last.least_clearance, self._scenario.shortest_path, self._speed, reason
        )
