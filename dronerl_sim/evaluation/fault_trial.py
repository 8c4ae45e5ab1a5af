"""One flight under a named fault, flown as an operator would fly it, with a record of what the operator was shown."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np

from dronerl_core.common.frames import length, turned, wrap
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.flight import Loop, fenced
from dronerl_sim.evaluation.rules import LONGEST_WAIT, time_limit
from dronerl_sim.scenarios import Scenario
from dronerl_sim.simulation import Simulation


class Trial:
    """Takes a scenario and an operator's actions, and keeps the true motion and the stack's answers for judging.

    Nothing more is flown after a collision.
    """

    def __init__(self, scenario: Scenario, settings: Settings, rate: float) -> None:
        self.scenario, self.settings, self.rate = scenario, settings, rate
        self.simulation = Simulation(scenario, settings.camera)
        self.loop = Loop(self.simulation, fenced(settings, scenario), rate=rate)
        self.stack = self.loop.stack
        self.refusal = ""  # of the last request to engage, or of the last goal
        self.handover_speed = math.nan  # the true speed when the computer last lost authority
        self._rows: list[np.ndarray] = []

    @property
    def stopped(self) -> bool:
        return self.stack.state in ("hold", "released")

    @property
    def ended(self) -> bool:
        return bool(self.refusal) or self.stack.state == "released" or self.stack.phase in ("arrived", "blocked")

    @property
    def outcome(self) -> str:
        if self.simulation.collided:
            return "collided"
        if self.refusal:
            return "refused"
        if self.stopped:
            return "held" if self.stack.state == "hold" else "released"
        return self.stack.phase if self.stack.phase in ("arrived", "blocked") else "active"

    @property
    def reason(self) -> str:
        """What the operator is shown now."""
        blocked_by = self.loop.onboard.mission.progress.reason if self.outcome == "blocked" else ""
        return self.refusal or blocked_by or self.stack.summary

    def motion(self, since: float = 0.0) -> np.ndarray:
        """The airframe's true motion vector after each cycle."""
        rows = np.array(self._rows)
        return rows[rows[:, 0] >= since, 1:]

    def engage(self) -> bool:
        """Asks on every cycle, so that a check which passes only now and then is found out."""
        refusals = ["no data yet"]

        def ask() -> None:
            nonlocal refusals
            refusals = refusals and self.stack.engage(self.simulation.time)

        engaged = self.wait(LONGEST_WAIT, lambda: not refusals and self.stack.state == "active", ask)
        self.refusal = "" if engaged else "; ".join(refusals) or self.stack.summary
        return engaged

    def give_goal(self) -> None:
        if self.stack.state != "released":
            self.refusal = self.stack.fly_to(self.scenario.goal - self.simulation.airframe.position)

    def fly_until(self, done: Callable[[], bool] = lambda: False) -> bool:
        """At most until the mission ends, or its time is up."""
        self.wait(time_limit(self.scenario, self.settings.flight.speed), lambda: self.ended or done())
        return done()

    def push(self, seconds: float) -> None:
        """Holds a key at full speed, in the direction from the start to the goal."""
        line = self.scenario.goal - self.scenario.start
        velocity, simulation = line * self.settings.flight.speed / length(line), self.simulation
        self.wait(seconds, act=lambda: self.stack.drive(simulation.time, *turned(velocity, -simulation.airframe.yaw)))

    def turn_to(self, yaw: float) -> None:
        simulation = self.simulation

        def left_to_turn() -> float:
            return wrap(yaw - simulation.airframe.yaw - simulation.airframe.yaw_rate * simulation.airframe.lag)

        self.wait(5.0, lambda: left_to_turn() < 0.1, lambda: self.stack.drive(simulation.time, 0, 0, 0, 1.0))

    def wait(
        self, seconds: float, done: Callable[[], bool] = lambda: False, act: Callable[[], None] = lambda: None
    ) -> bool:
        """Calls `act` after every cycle, and returns whether it ended because it was `done`."""
        simulation, end = self.simulation, self.simulation.time + seconds
        while simulation.time < end - 1e-6 and not (simulation.collided or done()):
            had_authority = simulation.dji.authority
            self.loop.cycle()
            if had_authority and not simulation.dji.authority:
                self.handover_speed = length(simulation.airframe.velocity)
            self._rows.append(np.append(simulation.time, simulation.airframe.motion))
            act()
        return done()
