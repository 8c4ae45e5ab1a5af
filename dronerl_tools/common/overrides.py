"""Parameters given on the command line, in files or one by one."""

from __future__ import annotations

import argparse
from typing import Any

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.reference import typed
from dronerl_core.parameters.settings import Settings, read_parameter_files


def add_override_arguments(parser: Any, what: str) -> None:
    parser.add_argument(
        "--params-file",
        action="append",
        default=[],
        metavar="FILE",
        help=f"{what}: YAML files, as params_file:= takes them",
    )
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="one, such as flight.speed=2")


def overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for listed in arguments.params_file:
        values.update(read_parameter_files(listed))
    for setting in arguments.set:
        name, equals, text = setting.replace(":=", "=", 1).partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {setting!r}")
        values[name] = typed(name, text, Settings().values().get(name))
    return values


def flight_overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    """For a simulated flight, whose own options win over `--set`."""
    named = {
        "flight.speed": arguments.speed,
        "flight.model": arguments.model,
        "flight.guard": False if arguments.no_guard else None,
        "airframe.name": arguments.airframe,
    }
    return {**overrides(arguments), **{name: value for name, value in named.items() if value is not None}}


def override_words(arguments: argparse.Namespace) -> list[str]:
    """The same options again, for a command that is suggested next."""
    given = (("--params-file", arguments.params_file), ("--set", arguments.set))
    return [word for option, values in given for value in values for word in (option, value)]
