"""`dronerl eval --mission`"""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.campaign import Score
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.rules import ARRIVED
from dronerl_sim.scenarios import open_world
from dronerl_sim.world.coordinates import Coordinates
from dronerl_sim.world.generators import generator
from dronerl_sim.world.structures import LAYOUTS
from dronerl_tools.common.outputs import writing
from dronerl_tools.missions import check
from dronerl_tools.missions.arguments import announced_itinerary, options_of
from dronerl_tools.missions.formats import read_mission
from dronerl_tools.missions.lining_up import lined_up
from dronerl_tools.missions.rehearsal import Rehearsal, Rehearsed

MOST_LISTED = 8


def run(arguments: argparse.Namespace, settings: Settings, count: int) -> int:
    if not arguments.world or arguments.routes or arguments.fault or arguments.world.lower() in LAYOUTS:
        raise InputError("--mission goes with a --world that is a file or a forest, and with no --routes or --fault")
    if not np.isfinite(arguments.start or 0.0).all():
        raise InputError("--start must be finite")
    options = options_of(arguments)
    plan = read_mission(arguments.mission, options)
    check.refuse_unlaunchable(settings)
    world = arguments.world if generator(arguments.world) else open_world(arguments.world)
    coordinates = Coordinates() if isinstance(world, str) else world.coordinates
    plan, start, how = lined_up(plan, coordinates, arguments.start)
    itinerary = announced_itinerary(arguments.mission, plan, options)
    rehearsal = Rehearsal(itinerary, world, start, settings, arguments.conditions, arguments.seed, arguments.rate)
    print(how, *check.summary(rehearsal.planned(), settings.flight.speed), sep="\n", flush=True)
    if arguments.out:
        with writing(arguments.out):
            arguments.out.mkdir(parents=True, exist_ok=True)
    rehearsed = list(each_flight(rehearsal.fly, count))
    print(*_account(rehearsed), sep="\n")
    if arguments.out:
        from dronerl_sim.evaluation.results import write_results

        write_results(arguments.out, [each.flight for each in rehearsed], coordinates)
        print(f"Wrote flights.csv and paths.csv in {arguments.out}")
    return 0


def _account(rehearsed: Sequence[Rehearsed]) -> list[str]:
    flights = [each.flight for each in rehearsed]
    score, times = Score.of(flights), [flight.time for flight in flights if flight.outcome == ARRIVED]
    clearances = [flight.least_clearance for flight in flights]
    lines = [
        score.account + (f" in {min(times):.0f} to {max(times):.0f} s" if times else ""),
        f"Least clearance {min(clearances):.2f} m; in half the flights, {np.median(clearances):.2f} m or more",
    ]
    misses = defaultdict(list)
    for each in rehearsed:
        for number, metres in dict(each.missed).items():
            misses[number].append(metres)
    oftenest = sorted(misses.items(), key=lambda pair: -len(pair[1]))
    lines += [
        f"Missed item {number} in {len(by)} of {len(flights)}, by up to {max(by):.1f} m"
        for number, by in oftenest[:MOST_LISTED]
    ]
    if len(misses) > MOST_LISTED or not misses:
        lines.append(f"And {len(misses) - MOST_LISTED} more items were missed" if misses else "No waypoint was missed")
    if triggers := [each.triggers for each in rehearsed if each.triggers]:
        lines.append(f"The camera was triggered {min(triggers)} to {max(triggers)} times")
    reasons = Counter(flight.reason for flight in flights if flight.reason)
    return lines + [f"{number} ended with: {reason}" for reason, number in reasons.most_common(MOST_LISTED)]
