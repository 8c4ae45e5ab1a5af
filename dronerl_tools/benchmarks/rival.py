"""The navigator beside NavRL's released policy: the same routes, airframe and wind."""

from __future__ import annotations

import dataclasses
import functools
from pathlib import Path
from typing import Any, Callable

from dronerl_sim.evaluation.benchmark_cases import BENCHMARK_CASES
from dronerl_sim.evaluation.campaign import Score
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.evaluation.rules import COLLIDED
from dronerl_tools.benchmarks.navrl import TOP_SPEED, fly_navrl
from dronerl_tools.benchmarks.options import Options, percent, print_header, print_row

FLIGHTS = 200
WORLDS_OF_ROWS = (6, 7, 8, 18, 19)


def run(options: Options) -> dict[str, Any]:
    weights, count = options.outside("peers/navrl.npz"), options.count(FLIGHTS)
    print_header("World", "Policy", "Failed, %", "Collided, %", "Pace")
    results: dict[str, Any] = {}
    for number in options.chosen_rows(WORLDS_OF_ROWS):
        row = BENCHMARK_CASES[number]._replace(airframe="small", speed=TOP_SPEED)
        alone = options.campaign(row, number, assisted=False)
        jobs: dict[str, Callable[[int], FlightResult]] = {
            "NavRL": functools.partial(fly_navrl, alone, weights),
            "navigator alone": alone.fly,
            "navigator with the guard": options.campaign(row, number).fly,
        }
        for name, job in jobs.items():
            score = Score.of(list(each_flight(job, count, name)))
            world = Path(row.world).stem
            print_row(
                [
                    world,
                    name,
                    percent(1 - score.arrived),
                    percent(score.outcomes[COLLIDED] / count),
                    f"{score.pace:.3f}",
                ]
            )
            results.setdefault(world, {})[name] = dataclasses.asdict(score)
    return results
