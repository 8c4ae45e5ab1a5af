"""Many flights, on every core, and what they add up to."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.policy import Policy
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import RATE, FlightResult, fly
from dronerl_sim.evaluation.rules import ARRIVED, OUTCOMES
from dronerl_sim.scenarios import Scenario, draw_scenario
from dronerl_sim.sensors.conditions import Conditions
from dronerl_sim.world.coordinates import Coordinates
from dronerl_sim.world.interface import World


@dataclass(frozen=True)
class Campaign:
    """Flight number n is the same flight on any machine, whatever else is flown."""

    world: str | World
    settings: Settings
    conditions: str | Conditions = "field"
    seed: int = 0
    routes: np.ndarray | None = None
    rate: float = RATE
    movers: str = ""

    @property
    def coordinates(self) -> Coordinates:
        return self.scenario(0).world.coordinates

    def scenario(self, number: int) -> Scenario:
        route = None if self.routes is None else self.routes[number % len(self.routes)]
        airframe, speed = self.settings.airframe, self.settings.flight.speed
        return draw_scenario(self.world, airframe, self.conditions, self.seed, number, route, self.movers, speed)

    def check(self, count: int) -> None:
        """Refuses a bad model, world or route now, not after an hour of flying."""
        Policy(self.settings)
        for number in range(1 if self.routes is None else min(count, len(self.routes))):
            try:
                self.scenario(number)
            except InputError as error:
                raise InputError(f"route {number + 1}: {error}" if number else str(error)) from None

    def fly(self, number: int) -> FlightResult:
        return fly(self.scenario(number), self.settings, rate=self.rate)

    def score(self, count: int) -> Score:
        return Score.of(list(each_flight(self.fly, count)))


@dataclass(frozen=True)
class Score:
    flights: int
    outcomes: dict[str, int]
    arrived: float  # share
    interval: tuple[float, float]  # Wilson, 95 %
    pace: float  # NaN with no arrival
    clearance: float  # the first percentile of the flights' least

    @classmethod
    def of(cls, flights: Sequence[FlightResult]) -> Score:
        counts = Counter(flight.outcome for flight in flights)
        paces = [flight.pace for flight in flights if math.isfinite(flight.pace)]
        return cls(
            flights=len(flights),
            outcomes={outcome: counts[outcome] for outcome in OUTCOMES},
            arrived=counts[ARRIVED] / len(flights),
            interval=wilson(counts[ARRIVED], len(flights)),
            pace=float(np.mean(paces)) if paces else math.nan,
            clearance=float(np.percentile([flight.least_clearance for flight in flights], 1)),
        )

    @property
    def account(self) -> str:
        """Two lines: the outcomes, and the share that arrived."""
        outcomes = ", ".join(f"{number} {outcome.replace('_', ' ')}" for outcome, number in self.outcomes.items())
        low, high = self.interval
        return f"{outcomes}\nArrived {self.arrived:.1%} (95 % interval {low:.1%} to {high:.1%})"


def wilson(successes: int, trials: int) -> tuple[float, float]:
    from scipy.stats import binomtest  # Slow to import, and needed only when the flights are over.

    low, high = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)
