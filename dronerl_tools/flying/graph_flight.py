"""One scored flight through the whole ROS 2 graph, as `dronerl_sim.evaluation.flight` flies one without it."""

from __future__ import annotations

import contextlib
import re
import time
from pathlib import Path
from typing import Any, Iterator, Mapping

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Waypoint
from dronerl_core.common.records import Truth
from dronerl_nodes.operator.client import Client, Goal, Unanswered
from dronerl_nodes.ros import convert, lockstep, spinning, topics
from dronerl_sim.evaluation import rules
from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.scenarios import Scenario
from dronerl_tools.flying import piloting
from dronerl_tools.flying.launched import Launched, private_domain

TIMEOUT = 900.0  # real seconds; simulated time waits for every node, and a first start compiles the code
SLOW_START = 10.0


@contextlib.contextmanager
def simulated_graph(arguments: Mapping[str, Any], log: Path, file: str = "sim.launch.py") -> Iterator[SimulatedGraph]:
    """A simulation's launch in a domain of its own, once it is ready to be engaged."""
    with private_domain(), spinning.ros_context([]), contextlib.ExitStack() as cleanup:
        client = cleanup.enter_context(contextlib.closing(Client(topics.SIMULATION, simulated_time=True)))
        launch = cleanup.enter_context(contextlib.closing(Launched(file, arguments, log)))
        try:
            yield SimulatedGraph(client, launch, recorded=arguments.get("record", True))
        except Unanswered as error:
            if spinning.interrupted():
                raise KeyboardInterrupt from None
            reasons = re.findall(r"(?:\] error: |\(see debug for traceback\): )(.*)", launch.output())
            raise InputError(f"{reasons[0] if reasons else error} (the whole log is in {log})") from None


class SimulatedGraph:
    """The operator of a running simulation. Simulated time waits for its `client`; `truth` is every report so far."""

    def __init__(self, client: Client, launch: Launched, recorded: bool) -> None:
        self.client, self._launch = client, launch
        self.truth: list[Truth] = []
        client.patience, client.alive = TIMEOUT, lambda: launch.running and not spinning.interrupted()
        client.subscribe(topics.TRUTH, lambda message: self.truth.append(convert.from_message(message)), complete=True)
        lockstep.join(client, "pilot")
        self._wait_for_start(recorded)

    def fly(self, scenario: Scenario, speed: float) -> tuple[FlightResult, bool]:
        client = self.client
        if not piloting.engage(client):
            refused, now = rules.Verdict(rules.STOPPED, "; ".join(client.status.refusals)), self.truth[-1].time
            return self._scored(scenario, speed, refused, now, now), True
        goal = client.fly_to([Waypoint(self.truth[-1].goal)])
        began = self.truth[-1].time

        def over() -> bool:
            return bool(self._verdict(scenario, speed, goal, began).outcome) or not client.alive()

        piloting.watch(client, goal, over, silence=TIMEOUT)
        verdict = self._verdict(scenario, speed, goal, began)
        if not self._launch.running:
            raise Unanswered("the launch ended")
        ended = self.truth[-1].time
        client.alive = lambda: self._launch.running  # After Ctrl-C too, control is handed back.
        released = piloting.release(client)
        if verdict.outcome == rules.STOPPED:
            client.wait_for(lambda: self.truth[-1].time >= ended + rules.AFTER_STOP, "the simulator")
        verdict = verdict if verdict.outcome else rules.Verdict(rules.STOPPED, "interrupted")
        return self._scored(scenario, speed, verdict, began, ended), released

    def _wait_for_start(self, recorded: bool) -> None:
        client, launched_at = self.client, time.monotonic()
        # Until we spin, we hold the token and time stands still, so that the recorder misses nothing.
        while recorded and client.alive() and not client.count_subscribers(topics.FRAME.name):
            time.sleep(0.02)
            if time.monotonic() - launched_at > 6 * SLOW_START:
                break
        if not client.linger(lambda: client.status or not client.alive(), SLOW_START):
            print("The first start compiles the numerical code, which takes a minute or two ...", flush=True)
        client.wait_for(lambda: client.status and client.mission and self.truth, "the graph")
        latest = client.now() + rules.LONGEST_WAIT
        client.wait_for(lambda: not client.status.refusals or client.now() > latest, "the supervisor")

    def _verdict(self, scenario: Scenario, speed: float, goal: Goal, began: float) -> rules.Verdict:
        """Here the mission always says when it has arrived, as it does to any operator."""
        truth, arrived = self.truth[-1], goal.outcome == "arrived"
        return rules.verdict(
            scenario,
            speed,
            time=truth.time - began,
            position=truth.position.tolist(),
            collided=truth.collided,
            ended_by="" if arrived else goal.reason or goal.outcome,
            progress=self.client.mission.progress,
            arrived=arrived,
        )

    def _scored(
        self, scenario: Scenario, speed: float, verdict: rules.Verdict, began: float, ended: float
    ) -> FlightResult:
        path = np.array([(truth.time - began, *truth.position) for truth in self.truth if truth.time >= began])
        if verdict.outcome != rules.STOPPED:
            path = path[path[:, 0] <= ended - began]
        return FlightResult.of(scenario, speed, verdict, ended - began, path, self.truth[-1].least_clearance)
