"""The rows of the navigation benchmark, each beside the policy alone and `straight`."""

from __future__ import annotations

import dataclasses
import math
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from dronerl_core.parameters.flight import STRAIGHT
from dronerl_sim.evaluation.benchmark_cases import (
    BENCHMARK_CASES,
    MOST_COLLISIONS_IN_A_ROW,
    POLICY_ALONE_ROWS,
    POLICY_ALONE_TARGET,
    ROW_GROUPS,
)
from dronerl_sim.evaluation.campaign import Campaign, Score
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.evaluation.picture import draw_flights
from dronerl_sim.evaluation.rules import ARRIVED, COLLIDED
from dronerl_tools.benchmarks.options import Options, arrivals, percent, print_header, print_row

PICTURED = 8


class Pictured(NamedTuple):
    row: int
    campaign: Campaign
    number: int
    flight: FlightResult

    @property
    def caption(self) -> str:
        row, alone = BENCHMARK_CASES[self.row], "" if self.campaign.settings.guarded else ", policy alone"
        return f"Row {self.row}, flight {self.number}: {Path(row.world).stem}, {row.airframe}, {row.speed:g} m/s{alone}"


def run(options: Options) -> dict[str, Any]:
    campaigns = {row: options.campaign(BENCHMARK_CASES[row], seed=row) for row in options.chosen_rows(BENCHMARK_CASES)}
    print_header(
        *("Row", "World", "Airframe", "m/s", "Conditions", "Arrived, % (95 % interval)", "Target", "Collided", "Pace"),
        *("Target", "Clearance, m", "From the goal, m", "Policy alone, %", "`straight`, %", "Missed"),
    )
    results, typical, failed = {}, [], []
    for number, campaign in campaigns.items():
        row, group = BENCHMARK_CASES[number], next(group for group in ROW_GROUPS if number in group.rows)
        count = options.count(group.flights)
        flights = list(each_flight(campaign.fly, count, f"row {number}"))
        score = Score.of(flights)
        unassisted = options.campaign(row, number, assisted=False)
        fewer = max(int(count * group.baseline_share), 1)
        lone_flights = list(each_flight(unassisted.fly, fewer, f"row {number}, alone"))
        alone, straight = Score.of(lone_flights), options.campaign(row, number, STRAIGHT, assisted=False).score(fewer)
        missed = _misses(number, score, alone)
        misses = [flight.miss for flight in flights if flight.outcome == ARRIVED]
        from_goal = statistics.mean(misses) if misses else math.nan
        arrived = arrivals(score)
        print_row(
            [
                number,
                Path(row.world).stem,
                row.airframe,
                f"{row.speed:g}",
                row.conditions,
                arrived,
                percent(row.arrived),
            ]
            + [score.outcomes[COLLIDED], f"{score.pace:.3f}", f"{row.pace:.2f}", f"{score.clearance:.2f}"]
            + [f"{from_goal:.2f}", percent(alone.arrived), percent(straight.arrived), ", ".join(missed)]
        )
        failures = [index for index, flight in enumerate(flights) if flight.outcome != ARRIVED]
        results[number] = {
            **dataclasses.asdict(score),
            "from_goal": from_goal,
            "policy_alone": dataclasses.asdict(alone),
            "straight": dataclasses.asdict(straight),
            "missed": missed,
            "failures": {index: f"{flights[index].outcome} {flights[index].reason}".strip() for index in failures},
        }
        typical.append(Pictured(number, campaign, 0, flights[0]))
        failed += _first_failures(number, campaign, flights) + _first_failures(number, unassisted, lone_flights)

    collisions = sum(result["outcomes"][COLLIDED] for result in results.values())
    print()
    for group in ROW_GROUPS:
        flown = [results[number] for number in group.rows if number in results]
        if flown:
            print(
                f"Rows {group.rows[0]} to {group.rows[-1]}: {sum(each['outcomes'][COLLIDED] for each in flown)} "
                f"collisions in {sum(each['flights'] for each in flown):,} flights "
                f"(target: at most {group.most_collisions} in {group.flights * len(group.rows):,})"
            )
    if options.pictures:
        _draw(options.pictures / "typical-flights.png", typical[-PICTURED:])
        failed.sort(key=lambda each: (not each.campaign.settings.guarded, each.flight.outcome != COLLIDED))
        _draw(options.pictures / "failed-flights.png", failed[:PICTURED])
    return {"rows": results, "collisions": collisions}


def _misses(number: int, score: Score, alone: Score) -> list[str]:
    met = {
        "arrivals": score.arrived >= BENCHMARK_CASES[number].arrived,
        "pace": score.pace >= BENCHMARK_CASES[number].pace,
        "collisions": score.outcomes[COLLIDED] <= MOST_COLLISIONS_IN_A_ROW,
        "policy alone": number not in POLICY_ALONE_ROWS or alone.arrived >= POLICY_ALONE_TARGET,
    }
    return [name for name, is_met in met.items() if not is_met]


def _first_failures(row: int, campaign: Campaign, flights: list[FlightResult]) -> list[Pictured]:
    return [Pictured(row, campaign, *each) for each in enumerate(flights) if each[1].outcome != ARRIVED][:2]


def _draw(path: Path, flights: list[Pictured]) -> None:
    panels = [(each.campaign.scenario(each.number), each.flight, each.caption) for each in flights]
    if panels:
        path.parent.mkdir(parents=True, exist_ok=True)
        draw_flights(path, panels)
