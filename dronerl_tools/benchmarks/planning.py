"""What the planner costs in time and memory, and the narrowest gap that each airframe is led through."""

from __future__ import annotations

import dataclasses
import functools
import time
from typing import Any

import numpy as np

from dronerl_core.parameters.settings import PRESETS
from dronerl_sim.evaluation.benchmark_cases import BENCHMARK_CASES, BenchmarkCase
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import Loop, fly
from dronerl_sim.evaluation.rules import ARRIVED
from dronerl_sim.world.structures import Structure, wall_with_gap
from dronerl_tools.benchmarks.options import Options, print_header, print_row

FLIGHTS, SEED = 10, 300
TIMED_ROW = 22
LONG_ROUTE = (0.0, 0.0, 3.0), (1000.0, 0.0, 3.0)
SPARES = (0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.8)  # m on each side of the airframe
GAP_ROUTE = (0.0, 0.0, 3.0), (14.0, 0.0, 3.0)
GAP_AHEAD, GAP_ASIDE, GAP_HEIGHT = 8.0, 1.5, 12.0  # m


class Watcher:
    """Does each frame's mapping and searching itself, to time it."""

    def __init__(self) -> None:
        self.frames: list[float] = []
        self.searches: list[float] = []
        self.map_size = 0

    def __call__(self, loop: Loop) -> None:
        leg_planner, before = loop.onboard.mission.leg_planner, time.thread_time()
        leg_planner.catch_up()
        self.frames.append(time.thread_time() - before)
        self.searches += leg_planner.planner.durations
        leg_planner.planner.durations.clear()
        self.map_size = max(self.map_size, leg_planner.planner.map.size)


def run(options: Options) -> dict[str, Any]:
    parts = {"time": _time, "memory": _memory, "gaps": _gaps}
    return {name: parts[name](options) for name in options.chosen_rows(parts)}


def _watched(campaign: Campaign, number: int) -> tuple[Watcher, str]:
    watcher = Watcher()
    return watcher, fly(campaign.scenario(number), campaign.settings, rate=campaign.rate, watch=watcher).outcome


def _time(options: Options) -> dict[str, Any]:
    campaign = options.campaign(BENCHMARK_CASES[TIMED_ROW], TIMED_ROW)
    watchers = [each for each, _ in each_flight(functools.partial(_watched, campaign), options.count(FLIGHTS), "time")]
    print_header(f"CPU time on row {TIMED_ROW}", "Timed", "Median, ms", "99th percentile, ms", "Longest, ms")
    results = {}
    for name, title in (("searches", "A whole replan"), ("frames", "Mapping and searching after one frame")):
        times = 1000 * np.concatenate([getattr(watcher, name) for watcher in watchers])
        median, rare, longest = np.percentile(times, (50, 99, 100)).tolist()
        print_row([title, f"{len(times):,}", f"{median:.2f}", f"{rare:.1f}", f"{longest:.1f}"])
        results[name] = {"timed": len(times), "p50_ms": median, "p99_ms": rare, "longest_ms": longest}
    print()
    return results


def _memory(options: Options) -> dict[str, Any]:
    print_header("1 km of forest-36", "Outcome", "Map, MB")
    results = {}
    for airframe in ("small", "m300"):
        campaign = options.campaign(BenchmarkCase("forest-36", airframe, 5.0, "outdoor", 1.0, 0.0), SEED)
        watcher, outcome = _watched(dataclasses.replace(campaign, routes=np.array([LONG_ROUTE])), 0)
        print_row([airframe, outcome, f"{watcher.map_size / 1e6:.1f}"])
        results[airframe] = {"outcome": outcome, "megabytes": watcher.map_size / 1e6}
    print()
    return results


def _gaps(options: Options) -> dict[str, Any]:
    count = options.count(FLIGHTS)
    print_header("Airframe", "Its width, m", f"Narrowest gap passed in all {count} flights, m")
    results = {}
    for airframe in PRESETS:
        campaign = options.campaign(BenchmarkCase("thesis", airframe, 2.0, "outdoor", 1.0, 0.0), SEED)
        width = 2 * campaign.settings.airframe.radius
        gaps = [width + 2 * spare for spare in SPARES]
        passed = (gap for gap in gaps if all(each_flight(functools.partial(_passes, campaign, gap), count)))
        narrowest = results[airframe] = next(passed, None)
        print_row([airframe, f"{width:.2f}", f"{narrowest:.2f}" if narrowest else f"over {gaps[-1]:.2f}"])
    return results


def _passes(campaign: Campaign, gap: float, number: int) -> bool:
    """Through an upright slot in an endless wall, to the left and the right of the straight line by turns."""
    wall = wall_with_gap(GAP_AHEAD, GAP_ASIDE * (-1) ** number, GAP_HEIGHT / 2, gap, GAP_HEIGHT)
    slotted = dataclasses.replace(campaign, world=Structure(wall, 3.0, 0.2), routes=np.array([GAP_ROUTE]))
    return slotted.fly(number).outcome == ARRIVED
