"""`dronerl eval`: many simulated flights through the onboard code, without ROS."""

from __future__ import annotations

import argparse
import math
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import PRESETS, Settings
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.overrides import add_override_arguments, flight_overrides
from dronerl_tools.missions.arguments import add_meaning_arguments, options_of
from dronerl_tools.missions.options import Options

if TYPE_CHECKING:
    import numpy as np

    from dronerl_sim.evaluation.campaign import Campaign

DEFAULT_FLIGHTS, REHEARSALS, MOST_FLIGHTS = 100, 20, 100_000
PICTURED, REASONS = 6, 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--world",
        help="open, thesis, slalom, forest-N, clutter, canopy, boughs, walls, "
        "or a CSV, LAS, LAZ, PLY, PCD, OBJ, STL or GLB file",
    )
    parser.add_argument("--movers", default="", help="walker, van, crowd or another in docs/movers.md, or a CSV file")
    parser.add_argument("--model", help="a shipped model's name, straight, or an ONNX file (default: navigator)")
    parser.add_argument("--routes", type=Path, help="CSV of starts and goals, one flight a row (default: drawn)")
    parser.add_argument("--airframe", type=str.lower, choices=list(PRESETS), help="default: m300")
    parser.add_argument("--speed", type=float, help="m/s (default: 1)")
    parser.add_argument(
        "--conditions", type=str.lower, choices=list(CONDITIONS), default="field", help="default: field"
    )
    parser.add_argument("--fault", metavar="NAME", help="inject one of the faults that docs/simulation.md lists")
    parser.add_argument(
        "--flights", type=int, help=f"default: {DEFAULT_FLIGHTS}, one for each route, or {REHEARSALS} of a mission"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rate", type=float, default=20.0, help="of depth and odometry, Hz (default: 20)")
    parser.add_argument("--no-guard", action="store_true", help="turn the obstacle guard off")
    rehearsal = parser.add_argument_group("rehearsing a mission")
    rehearsal.add_argument("--mission", type=Path, metavar="FILE", help="fly this, as `dronerl mission` would")
    rehearsal.add_argument(
        "--start", type=float, nargs=2, metavar=("X", "Y"), help="in the world's coordinates (default: the plan's home)"
    )
    add_meaning_arguments(parser)
    add_override_arguments(parser, "other parameters")
    parser.add_argument("--out", type=Path, help="folder for flights.csv, paths.csv and flights.png")
    parser.add_argument("--cluster", metavar="ADDRESS", help="fly on this Dask scheduler's workers")


def run(arguments: argparse.Namespace) -> int:
    from dronerl_sim.evaluation.cluster import on_cluster

    settings = Settings.from_values(flight_overrides(arguments))
    masks = [getattr(sensor, "mask_file", "") for sensor in settings.sensors.values()]
    with on_cluster(arguments.cluster, [settings.flight.model, arguments.world, arguments.movers, *masks]):
        return _evaluate(arguments, settings)


def _evaluate(arguments: argparse.Namespace, settings: Settings) -> int:
    from dronerl_sim.evaluation.campaign import Score
    from dronerl_sim.evaluation.engine import each_flight
    from dronerl_sim.scenarios import read_routes

    routes = read_routes(arguments.routes) if arguments.routes else None
    count = arguments.flights
    if count is None:
        count = REHEARSALS if arguments.mission else DEFAULT_FLIGHTS if routes is None else len(routes)
    if not 1 <= count <= MOST_FLIGHTS:
        raise InputError(f"the number of flights must be from 1 to {MOST_FLIGHTS:,}, not {count}")
    if not 5 <= arguments.rate <= 100:
        raise InputError(f"--rate must be from 5 to 100 Hz, not {arguments.rate:g}")
    if arguments.mission:
        from dronerl_tools.missions import evaluating

        return evaluating.run(arguments, settings, count)
    if arguments.start or options_of(arguments) != Options():
        raise InputError("--start and the options that say what a file means go with --mission; for routes, --routes")
    campaign = _campaign(arguments, settings, routes)
    campaign.check(count)
    if summary := campaign.scenario(0).world.summary:
        print(summary)
    if arguments.out:
        with writing(arguments.out):
            arguments.out.mkdir(parents=True, exist_ok=True)

    flights = list(each_flight(campaign.fly, count))
    score = Score.of(flights)
    print(score.account + (f" at a pace of {score.pace:.2f}" if math.isfinite(score.pace) else ""))
    print(f"Least clearance {score.clearance:.2f} m (first percentile)")
    if arguments.movers:
        rooms = sorted(flight.least_room for flight in flights)
        print(f"Least clearance from a mover {rooms[0]:.2f} m, and {rooms[count // 2]:.2f} m in the median flight")
    if pathless := sum(math.isnan(flight.shortest_path) for flight in flights):
        print(f"No pace for {pathless} of the routes, which have no known path that fits the airframe")
    for reason, number in Counter(flight.reason for flight in flights if flight.reason).most_common(REASONS):
        print(f"{number} ended with: {reason}")
    if arguments.out:
        from dronerl_sim.evaluation.picture import draw_flights
        from dronerl_sim.evaluation.results import write_results

        write_results(arguments.out, flights, campaign.coordinates)
        failures_first = sorted(range(count), key=lambda number: flights[number].outcome == "arrived")[:PICTURED]
        draw_flights(
            arguments.out / "flights.png", [(campaign.scenario(n), flights[n], f"Flight {n}") for n in failures_first]
        )
        print(f"Wrote flights.csv, paths.csv and flights.png in {arguments.out}")
    return 0


def _campaign(arguments: argparse.Namespace, settings: Settings, routes: np.ndarray | None) -> Campaign:
    from dronerl_sim.evaluation.campaign import Campaign
    from dronerl_sim.evaluation.fault_cases import FaultyCampaign
    from dronerl_sim.faults import fault_named

    own_world = bool(arguments.fault and fault_named(arguments.fault).scene)
    if own_world and arguments.world:
        raise InputError(f"the fault {arguments.fault} brings its own world, so leave out --world")
    if not (own_world or arguments.world):
        raise InputError("--world is needed: forest-25, say, or a file")
    if arguments.fault and arguments.movers:
        raise InputError("--movers does not go with --fault")
    flights = arguments.world, settings, arguments.conditions, arguments.seed, routes, arguments.rate
    return FaultyCampaign(*flights, fault=arguments.fault) if arguments.fault else Campaign(*flights, arguments.movers)
