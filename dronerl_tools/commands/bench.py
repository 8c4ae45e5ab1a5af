"""`dronerl bench`: the figures in docs/benchmarks.md."""

from __future__ import annotations

import argparse
import importlib
import json
import os
from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_tools.commands.join import add_backbone_argument

BENCHMARKS = {
    "navigation": "the rows of the navigation benchmark",
    "movers": "walkers, vans, crowds and arenas, and the tracker's figures",
    "planning": "the time of a replan, the size of the map, and the narrowest gaps",
    "guard": "adversarial policies against the guard and the fence",
    "faults": "each named fault, on four airframes",
    "position": "the position, the fence and the way home, by true position",
    "rival": "the navigator beside NavRL",
    "foreign": "rows 5 and 6 in RotorPy and MuJoCo",
    "handling": "smoothness, height and the stop; a slope, a hedge and a bridge",
    "thin": "the thinnest pole avoided at each speed",
    "simulator": "our depth camera beside MuJoCo's",
    "thesis": "the thesis's method, beside its published tables",
    "transfer": "monocular flight in a new aircraft, season and forest",
    "pictures": "which way monocular models steer in real pictures with measured depth",
    "latency": "from a depth frame to the driver, beside a plain pipeline",
    "endurance": "the longest tick of an hour's flight",
}
TIMED = ("planning", "simulator", "latency", "endurance")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", choices=list(BENCHMARKS), help="; ".join(f"{name}: {what}" for name, what in BENCHMARKS.items())
    )
    parser.add_argument("--quick", action="store_true", help="a tenth of the flights")
    parser.add_argument("--flights", type=int, help="this many flights for each line of the table")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    parser.add_argument("--model", default="navigator")
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("DRONERL_TEST_DATA"), help="the folder of outside data"
    )
    parser.add_argument(
        "--rows",
        nargs="+",
        default=[],
        metavar="ROW",
        help="navigation, movers, thesis, foreign, faults, position and transfer: only these",
    )
    add_backbone_argument(parser)
    parser.add_argument("--conditions", type=str.lower, choices=list(CONDITIONS), help="faults: default field")
    parser.add_argument("--seed", type=int, default=0, help="another value flies other worlds, routes and noise")
    parser.add_argument("--rate", type=float, choices=[10, 20, 30], default=20.0, help="of depth and odometry, Hz")
    parser.add_argument(
        "--seconds", type=float, help="latency: how long to fly each pipeline (default: 60); endurance: in all"
    )
    parser.add_argument("--pictures", type=Path, metavar="DIR", help="navigation and thesis: draw their pictures here")
    parser.add_argument("--cluster", metavar="ADDRESS", help="fly on this Dask scheduler's workers")


def run(arguments: argparse.Namespace) -> int:
    from dronerl_sim.evaluation.cluster import on_cluster
    from dronerl_tools.benchmarks.options import Options

    if arguments.flights is not None and not 1 <= arguments.flights <= 100_000:
        raise InputError("--flights must be from 1 to 100,000")
    if arguments.conditions and arguments.name != "faults":
        raise InputError(f"--conditions is for the faults benchmark; those of {arguments.name} are fixed")
    if arguments.cluster and arguments.name in TIMED:
        raise InputError(f"--cluster is for many flights; {arguments.name} times this machine")
    if arguments.seed < 0:
        raise InputError("--seed must not be negative")
    if arguments.seconds is not None and not 1 <= arguments.seconds <= 3600:
        raise InputError("--seconds must be from 1 to 3,600")
    if arguments.json and (arguments.json.is_dir() or not os.access(arguments.json.parent, os.W_OK)):
        raise InputError(f"cannot write {arguments.json}")
    beside_checkout = Path("../shared/data")
    data = arguments.data or (beside_checkout if beside_checkout.is_dir() else None)
    options = Options(
        arguments.model,
        arguments.quick,
        arguments.flights,
        tuple(arguments.rows),
        data,
        arguments.rate,
        arguments.pictures,
        arguments.seconds,
        arguments.seed,
        arguments.conditions,
        arguments.backbone,
    )
    with on_cluster(arguments.cluster, [arguments.model]):
        figures = importlib.import_module(f"dronerl_tools.benchmarks.{arguments.name}").run(options)
    if arguments.json:
        strict = json.loads(json.dumps(figures), parse_constant=lambda _: None)  # JSON has no NaN.
        arguments.json.write_text(json.dumps(strict, indent=2) + "\n", encoding="utf-8")
    return 0
