"""The rows with movers, and the tracker's error, time and false movers."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any, Sequence

import numpy as np

from dronerl_sim.evaluation.benchmark_cases import BENCHMARK_CASES, MOVER_CASES
from dronerl_sim.evaluation.campaign import Campaign, Score
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import FlightResult, fly
from dronerl_sim.evaluation.rules import ARRIVED, COLLIDED
from dronerl_sim.evaluation.tracker_score import SCORED_RANGE, TrackerScore
from dronerl_tools.benchmarks.arenas import ARENA_CASES, run_rows
from dronerl_tools.benchmarks.options import Options, arrivals, percent, print_header, print_row

FLIGHTS = 100
STILL, STILL_FLIGHTS = "still", 20
STILL_ROWS = (14, 15, 16, 17, 18, 19, 20, 21, 23, 26)  # those of scans only if their files are there
MOST_ERROR, MOST_MILLISECONDS, MOST_FALSE = 0.115, 2.4, 0.01


def run(options: Options) -> dict[str, Any]:
    chosen = options.chosen_rows([*MOVER_CASES, *ARENA_CASES, STILL])
    results: dict[str, Any] = {"rows": {}}
    scores: list[TrackerScore] = []
    if rows := [row for row in MOVER_CASES if row in chosen]:
        print_header(
            *("Row", "Movers", "Flights", "Arrived, % (95 % interval)", "Target", "Collided", "Pace"),
            *("Room, m (median; least)", "Velocity error, m/s", "Found, %"),
        )
    for row in rows:
        flights, tracked = _fly_all(options.campaign(MOVER_CASES[row], row), options.count(FLIGHTS), f"row {row}")
        results["rows"][row] = _report_row(row, flights, tracked)
        scores += tracked
    if rows:
        figures = results["tracker"] = _tracker_figures(scores)
        print(
            f"\nTracker: mean velocity error {figures['velocity_error']:.3f} m/s within {SCORED_RANGE:g} m (target "
            f"{MOST_ERROR:g}), and {figures['milliseconds']:.2f} ms of CPU a frame (target {MOST_MILLISECONDS:g})\n"
        )
    if arenas := [row for row in ARENA_CASES if row in chosen]:
        results["arenas"] = run_rows(options, arenas, options.count(FLIGHTS))
        print()
    if STILL in chosen:
        results[STILL] = _still_worlds(options)
    return results


def _report_row(row: int, flights: Sequence[FlightResult], tracked: Sequence[TrackerScore]) -> dict[str, Any]:
    case, score, figures = MOVER_CASES[row], Score.of(flights), _tracker_figures(tracked)
    rooms = [flight.least_room for flight in flights]
    print_row(
        [row, case.movers.replace(",", ", "), len(flights)]
        + [arrivals(score), percent(case.arrived)]
        + [score.outcomes[COLLIDED], f"{score.pace:.2f}", f"{np.median(rooms):.2f}; {min(rooms):.2f}"]
        + [f"{figures['velocity_error']:.3f}", percent(figures["found"])]
    )
    failures = {
        number: f"{flight.outcome} after {flight.time:.1f} s {flight.reason}".strip()
        for number, flight in enumerate(flights)
        if flight.outcome != ARRIVED
    }
    return {**dataclasses.asdict(score), "room": float(np.median(rooms)), "tracker": figures, "failures": failures}


def _still_worlds(options: Options) -> dict[str, Any]:
    print_header("Still row", "Flights", "Frames", "With a false mover, %", "Tracker, ms")
    results = {}
    scores: list[TrackerScore] = []
    for row in STILL_ROWS:
        case = BENCHMARK_CASES[row]
        if "/" not in case.world or (options.data and (options.data / case.world).is_file()):
            _, tracked = _fly_all(options.campaign(case, row), options.count(STILL_FLIGHTS), f"row {row}")
            figures = results[str(row)] = _tracker_figures(tracked)
            print_row(
                [
                    row,
                    len(tracked),
                    figures["frames"],
                    f"{100 * figures['false']:.2f}",
                    f"{figures['milliseconds']:.2f}",
                ]
            )
            scores += tracked
    figures = results["all"] = _tracker_figures(scores)
    print(f"\n{figures['false']:.2%} of {figures['frames']:,} frames hold a false mover (target {MOST_FALSE:.0%})")
    return results


def _fly_all(campaign: Campaign, count: int, label: str) -> tuple[Sequence[FlightResult], Sequence[TrackerScore]]:
    flights, scores = zip(*each_flight(functools.partial(_fly_watched, campaign), count, label))
    return flights, scores


def _fly_watched(campaign: Campaign, number: int) -> tuple[FlightResult, TrackerScore]:
    score = TrackerScore()
    return fly(campaign.scenario(number), campaign.settings, rate=campaign.rate, watch=score), score


def _tracker_figures(scores: Sequence[TrackerScore]) -> dict[str, float]:
    errors = [error for score in scores for error in score.velocity_errors]
    frames, in_view = sum(score.frames for score in scores), sum(score.in_view for score in scores)
    return {
        "frames": frames,
        "velocity_error": float(np.mean(errors)) if errors else math.nan,
        "found": sum(score.found for score in scores) / in_view if in_view else math.nan,
        "false": sum(score.false_frames for score in scores) / max(frames, 1),
        "milliseconds": 1000 * sum(score.seconds for score in scores) / max(frames, 1),
    }
