"""`dronerl train`: from nothing, or from an existing model, to a checked ONNX file."""

from __future__ import annotations

import argparse
import math
import shlex
import sys
from pathlib import Path

from dronerl_core.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_tools.outputs import writing
from dronerl_tools.overrides import add_override_arguments, overrides

ROUNDS_A_MINUTE = 120  # what one busy laptop core manages; fixing it keeps a run repeatable
DEFAULT_MINUTES = 20.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", choices=["navigator"])
    parser.add_argument(
        "--out", type=Path, required=True, help="the ONNX file; its card, logs and checkpoint go beside it"
    )
    length = parser.add_mutually_exclusive_group()
    length.add_argument(
        "--minutes", type=float, default=DEFAULT_MINUTES, help="train for at most this long (default: %(default)g)"
    )
    length.add_argument("--rounds", type=int, help="train for exactly this many rounds, however long they take")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--from", dest="start_from", metavar="MODEL", help="fine-tune this model, by name or file")
    add_override_arguments(parser, "your own airframe, camera and top speed")


def run(arguments: argparse.Namespace) -> int:
    from dronerl_core.model import find_model

    out: Path = arguments.out
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise InputError(f"--out must name an .onnx file, not {out}")
    if not 0 < arguments.minutes <= 10_000 or (arguments.rounds is not None and arguments.rounds < 1):
        raise InputError("train for more than 0 and at most 10,000 minutes, or for at least one round")
    if arguments.seed < 0:
        raise InputError("--seed must not be negative")
    if out.exists():
        raise InputError(f"{out} exists: choose another name, or delete it first")
    values = overrides(arguments)
    own = Settings.from_values(values) if values else None
    start_from = find_model(arguments.start_from) if arguments.start_from else None
    with writing(out.with_suffix(".logs")) as logs:
        logs.mkdir(exist_ok=True)

    from dronerl_learn.navigator.session import Request, train
    from dronerl_learn.navigator.trainer import FINE_TUNING, Recipe

    rounds = arguments.rounds or math.ceil(arguments.minutes * ROUNDS_A_MINUTE)
    minutes = math.inf if arguments.rounds else arguments.minutes
    request = Request(
        rounds, minutes, arguments.seed, arguments.device, start_from, own, FINE_TUNING if start_from else Recipe()
    )
    words = [Path(word).name for word in sys.argv[1:]]  # A card gets shared, and this machine's folders should not be.
    if train(request, out, shlex.join(["dronerl", *words])):
        return 0
    print("Interrupted. The same command carries on from here.", file=sys.stderr)
    return 130
