"""The options that say what a mission file means, for each command that reads one."""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_tools.missions.items import MissionPlan
from dronerl_tools.missions.itinerary import Itinerary, itinerary_of
from dronerl_tools.missions.options import Options


def add_meaning_arguments(parser: argparse.ArgumentParser) -> None:
    doubts = parser.add_argument_group("where the file could mean two things")
    doubts.add_argument("--route", type=int, metavar="N", help="which of its lines or waylines to fly")
    doubts.add_argument("--repeats", type=int, metavar="N", help="how often to take a jump that repeats for ever")
    doubts.add_argument("--xy", choices=("metres", "degrees"), help="what a table's x and y are in")
    altitudes = doubts.add_mutually_exclusive_group()
    altitudes.add_argument("--altitude", type=metres, metavar="M", help="fly all of it this high above take-off")
    altitudes.add_argument("--above-home", action="store_true", help="its altitudes are above the take-off point")
    altitudes.add_argument(
        "--home-elevation",
        type=metres,
        metavar="M",
        help="they are above sea level, and the take-off point is at this",
    )


def metres(text: str) -> float:
    with contextlib.suppress(ValueError):
        if abs(float(text)) <= 10_000:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of metres, up to 10,000")


def options_of(arguments: argparse.Namespace) -> Options:
    names = {field.name for field in dataclasses.fields(Options)}
    return Options(**{name: value for name, value in vars(arguments).items() if name in names})


def announced_itinerary(path: Path, plan: MissionPlan, options: Options, step: int | None = None) -> Itinerary:
    """Prints how the file was taken."""
    try:
        itinerary = itinerary_of(plan, options, step)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    skipped = [f"Skipped: {each}." for each in itinerary.skipped]
    print(f"{path.name} is in {plan.axes.value}.", *itinerary.notes, *skipped, sep="\n", flush=True)
    return itinerary
