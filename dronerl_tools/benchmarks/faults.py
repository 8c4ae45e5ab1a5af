"""Each named fault in closed loop, on all four airframes: how the flights ended, and what the operator was told."""

from __future__ import annotations

import dataclasses
import re
from collections import Counter
from typing import Any, Iterable

from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.fault_cases import FAULT_ROWS, MOST_COLLISIONS, FaultRow
from dronerl_sim.evaluation.rules import COLLIDED
from dronerl_tools.benchmarks.options import Options, print_header, print_row

FLIGHTS = 100


def run(options: Options) -> dict[str, Any]:
    names, count = options.chosen_rows(FAULT_ROWS), options.count(FLIGHTS)
    print_header("Row", "Fault", "Flights", "Collided", "Outcomes", "Right result", "Otherwise", "Most often shown")
    rows = {}
    for name in names:
        seed = options.seed_for(list(FAULT_ROWS).index(name))
        row = FaultRow(name, seed, options.conditions or "field", options.model)
        results = rows[name] = list(each_flight(row.fly, count, name))
        for case in dict.fromkeys(result.case for result in results):
            flights = [result for result in results if result.case == case]
            # Reasons that differ only in a measured number are one reason.
            reasons = Counter(re.sub(r"(?<![\w.])\d+\.\d+", "#", flight.reason) for flight in flights)
            print_row(
                [name, case, len(flights), sum(flight.outcome == COLLIDED for flight in flights)]
                + [_tally(flight.outcome for flight in flights), sum(not flight.wrong for flight in flights)]
                + [_tally(flight.wrong for flight in flights if flight.wrong), reasons.most_common(1)[0][0]]
            )

    flown = [result for results in rows.values() for result in results]
    collisions, right = sum(result.outcome == COLLIDED for result in flown), sum(not result.wrong for result in flown)
    print(
        f"\n{collisions} collisions in {len(flown):,} flights (target: at most {MOST_COLLISIONS} in "
        f"{FLIGHTS * len(FAULT_ROWS):,}); the right result in {right:,}"
    )
    listed = {name: [dataclasses.asdict(result) for result in results] for name, results in rows.items()}
    return {"rows": listed, "collisions": collisions, "right": right}


def _tally(names: Iterable[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(names).most_common())
