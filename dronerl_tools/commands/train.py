"""`dronerl train`: from nothing, or from an existing model, to a checked ONNX file."""

from __future__ import annotations

import argparse
import dataclasses
import math
import os
import shlex
import sys
from pathlib import Path
from typing import Any, NamedTuple

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_tools.commands.join import add_backbone_argument
from dronerl_tools.common.outputs import check_new_model, command_line, writing
from dronerl_tools.common.overrides import add_override_arguments, override_words, overrides


class Method(NamedTuple):
    summary: str
    minutes: float  # by default
    rounds_a_minute: float  # what one busy laptop core manages; fixing it keeps a run repeatable


METHODS = {
    "navigator": Method("the default policy, which remembers obstacles", 40.0, 40),
    "thesis": Method("the thesis's PPO, from one depth frame", 15.0, 20),
    "monocular": Method("imitation of an expert, from one colour frame", 20.0, 6),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    methods = parser.add_subparsers(dest="method", metavar="METHOD", required=True)
    own = {name: _add_method(methods, name) for name in METHODS}
    own["navigator"].add_argument(
        "--conditions", type=str.lower, choices=list(CONDITIONS), help="fly half the episodes under these"
    )
    thesis, monocular = own["thesis"], own["monocular"]
    thesis.add_argument("--speed", type=float, default=1.0, help="m/s (default: %(default)g)")
    thesis.add_argument("--rate", type=float, default=10.0, help="Hz (default: %(default)g)")
    thesis.add_argument("--no-reference", action="store_true", help="leave out the reward for following the reference")
    monocular.add_argument(
        "--scenery", default="varied", help="varied, summer, winter, beech or pine (default: %(default)s)"
    )
    start = monocular.add_mutually_exclusive_group()
    add_backbone_argument(start)
    start.add_argument("--no-backbone", action="store_true", help="a small network from random weights: no download")
    monocular.add_argument(
        "--flight", type=Path, action="append", metavar="BAG", help="also learn from a piloted flight"
    )
    monocular.add_argument("--colour", metavar="TOPIC", default="", help="its images, where several topics would fit")
    monocular.add_argument("--odometry", metavar="TOPIC", default="", help="its odometry, likewise")


def _add_method(methods: Any, name: str) -> argparse.ArgumentParser:
    method = METHODS[name]
    parser: argparse.ArgumentParser = methods.add_parser(name, help=method.summary)
    parser.add_argument("--out", type=Path, required=True, help="the ONNX file; its card and logs go beside it")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=float, default=method.minutes, help="at most (default: %(default)g)")
    length.add_argument("--rounds", type=int, help="train for exactly this many rounds, however long they take")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--from", dest="start_from", metavar="MODEL", help="fine-tune this model, by name or file")
    add_override_arguments(parser, "your own airframe and camera")
    return parser


def run(arguments: argparse.Namespace) -> int:
    from dronerl_core.policy.model import find_model

    out: Path = arguments.out
    check_new_model(out)
    if not 0 < arguments.minutes <= 10_000 or (arguments.rounds is not None and arguments.rounds < 1):
        raise InputError("train for more than 0 and at most 10,000 minutes, or for at least one round")
    if arguments.seed < 0:
        raise InputError("--seed must not be negative")
    if arguments.method != "navigator" and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("only the navigator trains in several processes: run this one without torchrun")
    values = overrides(arguments)
    own = Settings.from_values(values) if values else None
    start_from = find_model(arguments.start_from) if arguments.start_from else None
    with writing(out.with_suffix(".logs")) as logs:
        recipe = _recipe(arguments)
        logs.mkdir(exist_ok=True)

    from dronerl_learn.session import Request, train

    rounds = arguments.rounds or math.ceil(arguments.minutes * METHODS[arguments.method].rounds_a_minute)
    minutes = math.inf if arguments.rounds else arguments.minutes
    if train(Request(rounds, minutes, arguments.seed, arguments.device, start_from, own, recipe), out, command_line()):
        if os.environ.get("RANK", "0") == "0":
            trial = ["dronerl", "eval", "--world", "thesis", "--model", str(out), *override_words(arguments)]
            print(f"Wrote {out} and its card. Try it with: {shlex.join(trial)}")
        return 0
    print("Interrupted. The same command carries on from here.", file=sys.stderr)
    return 130


def _recipe(arguments: argparse.Namespace) -> Any:
    if arguments.method == "navigator":
        from dronerl_learn.navigator import trainer as navigator

        recipe = navigator.FINE_TUNING if arguments.start_from else navigator.Recipe()
        return dataclasses.replace(recipe, conditions=arguments.conditions)
    if arguments.method == "thesis":
        from dronerl_learn.thesis import trainer as thesis

        return thesis.Recipe(arguments.speed, arguments.rate, not arguments.no_reference)

    from dronerl_learn.monocular import trainer as monocular
    from dronerl_tools.adaptation.footage import piloted_dataset

    chosen = {"colour": arguments.colour, "odometry": arguments.odometry}
    if arguments.start_from and (arguments.backbone or arguments.no_backbone):
        raise InputError("--from keeps that model's own layers, so it goes with neither --backbone nor --no-backbone")
    piloted = piloted_dataset(arguments.flight or [], chosen)
    dagger = monocular.Recipe(arguments.scenery.lower(), piloted, not arguments.no_backbone, arguments.backbone)
    return dataclasses.replace(dagger, learning_rate=monocular.FINE_TUNING_RATE) if arguments.start_from else dagger
