"""The thinnest pole that is reliably avoided at each speed."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import numpy as np

from dronerl_core.parameters.settings import PRESETS
from dronerl_sim.evaluation.benchmark_cases import BenchmarkCase
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.evaluation.rules import ARRIVED
from dronerl_sim.world.primitives import trunks, world_of
from dronerl_tools.benchmarks.options import Options, print_header, print_row

FLIGHTS = 20
SPEEDS = (1.0, 3.0, 5.0, 7.0)
DIAMETERS = (0.01, 0.02, 0.04, 0.06, 0.1, 0.15, 0.2, 0.3)  # m
RUN_UP, RUN_OUT = 4.0, 2.0  # s of flight at the cap, before the pole and after it; each with 3 m more
SEED = 100


def run(options: Options) -> dict[str, Any]:
    count = options.count(FLIGHTS)
    print_header("Airframe", "m/s", f"Thinnest pole passed in all {count} flights, cm")
    results: dict[str, Any] = {}
    for airframe in PRESETS:
        for speed in SPEEDS:
            campaign = options.campaign(BenchmarkCase("thesis", airframe, speed, "field", 1.0, 0.0), SEED)
            route = (0.0, 0.0, 3.0), (6 + (RUN_UP + RUN_OUT) * speed, 0.0, 3.0)
            campaign = dataclasses.replace(campaign, routes=np.array([route]))
            passed = (d for d in DIAMETERS if all(each_flight(functools.partial(_passes, campaign, d), count)))
            thinnest = results.setdefault(airframe, {})[speed] = next(passed, None)
            print_row([airframe, f"{speed:g}", f"{thinnest * 100:g}" if thinnest else f"over {DIAMETERS[-1] * 100:g}"])
    return results


def _passes(campaign: Campaign, diameter: float, number: int) -> bool:
    """The pole stands where the aircraft would have flown had it not been there."""
    scenario = dataclasses.replace(campaign.scenario(number), world=world_of(np.empty(0)))
    path = fly(scenario, campaign.settings).path
    x, y = path[np.abs(path[:, 1] - 3 - RUN_UP * campaign.settings.flight.speed).argmin(), 1:3, None]
    blocked = dataclasses.replace(scenario, world=world_of(trunks(x, y, np.array([diameter / 2]))))
    return fly(blocked, campaign.settings).outcome == ARRIVED
