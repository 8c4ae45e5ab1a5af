"""Rows 31 to 34: the stack, by its own sensors, beside NavRL's released policy, which is told the true states."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections import Counter
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from dronerl_sim.evaluation.benchmark_cases import WITH_LIDAR, BenchmarkCase
from dronerl_sim.evaluation.campaign import Campaign, Score
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.evaluation.rules import ARRIVED, COLLIDED
from dronerl_sim.scenarios import ROUTE_STREAM, Scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.world.arenas import Trial, navrl_arena, p2m_arena
from dronerl_tools.benchmarks.navrl import fly_navrl
from dronerl_tools.benchmarks.options import Options, arrivals, percent, print_header, print_row

ROOM = {"flight.mover_clearance": 0.5, "flight.clearance": 0.3}  # These movers are not people, and leave no 2 m.
WEIGHTS = "peers/navrl.npz"


class ArenaCase(NamedTuple):
    name: str
    draw: Callable[[np.random.Generator], Trial]
    speed: float
    arrived: float
    published: float


ARENA_CASES = {
    31: ArenaCase("NavRL's, 100 movers", functools.partial(navrl_arena, 100), 2.0, 0.905, 0.81),
    32: ArenaCase("NavRL's, 120 movers", functools.partial(navrl_arena, 120), 2.0, 0.845, 0.687),
    33: ArenaCase("P2M's, 13 movers", functools.partial(p2m_arena, 13, 13), 3.0, 0.825, 0.65),
    34: ArenaCase("P2M's, 25 movers", functools.partial(p2m_arena, 25, 19), 3.0, 0.70, 0.40),
}


@dataclasses.dataclass(frozen=True)
class ArenaCampaign(Campaign):
    row: int = 31

    def scenario(self, number: int) -> Scenario:
        arena, movers, start, goal = ARENA_CASES[self.row].draw(
            np.random.default_rng([self.seed, number, ROUTE_STREAM])
        )
        flight = self.settings.airframe, CONDITIONS["field"], (self.seed, number)
        return Scenario(arena, start, goal, math.nan, *flight, movers=movers)


def campaign(options: Options, row: int, assisted: bool = True) -> ArenaCampaign:
    case = BenchmarkCase(
        "open", "small", ARENA_CASES[row].speed, "field", 0.0, 0.0, {**WITH_LIDAR, **ROOM} if assisted else {}
    )
    return ArenaCampaign(**vars(options.campaign(case, row, assisted=assisted)), row=row)


def run_rows(options: Options, rows: Sequence[int], count: int) -> dict[int, Any]:
    weights = options.outside(WEIGHTS)
    results: dict[int, Any] = {}
    print_header("Row", "Arena", "Flown by", "Flights", "Arrived, % (95 % interval)", "Target", "Published", "Failures")
    for row in rows:
        case, results[row] = ARENA_CASES[row], {}
        jobs: dict[str, Callable[[int], FlightResult]] = {
            "dronerl": campaign(options, row).fly,
            "NavRL": functools.partial(fly_navrl, campaign(options, row, assisted=False), weights),
        }
        for name, job in jobs.items():
            flights = list(each_flight(job, count, f"row {row}, {name}"))
            score, causes = Score.of(flights), Counter(_cause(each) for each in flights if each.outcome != ARRIVED)
            print_row(
                [row, case.name, name, count, arrivals(score)]
                + [percent(case.arrived), percent(case.published)]
                + [", ".join(f"{number} {cause}" for cause, number in causes.most_common())]
            )
            results[row][name] = {**dataclasses.asdict(score), "causes": dict(causes)}
    return results


def _cause(flight: FlightResult) -> str:
    if flight.outcome == COLLIDED:
        return "hit by a mover" if flight.least_room <= 0 else "hit something still"
    return flight.outcome.replace("_", " ")
