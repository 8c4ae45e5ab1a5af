"""What turns a bag of each older format into the next one.

Messages are read with the definitions that the bag itself stores, so a new field with a default, a dropped field, and
a new or dropped parameter need no entry here. A field whose meaning changes takes a new name.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, Mapping

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings


@dataclass(frozen=True)
class Upgrade:
    # "Message.field" that the older format lacks, and its value from the stored message: `lambda old: old.other_name`
    fields: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    # Each renamed parameter's old name, and its new one
    parameters: Mapping[str, str] = field(default_factory=dict)


UPGRADES = {
    # Releases 0.1 and 0.2 marked a reset by its step alone.
    1: Upgrade(fields={"BodyState.resets": lambda old: int(old.step > 0.5)}),
}


def fields_since(bag_format: int) -> dict[str, Callable[[Any], Any]]:
    return {name: fill for step in _steps(bag_format) for name, fill in step.fields.items()}


def upgraded_parameters(recorded: Mapping[str, Any], bag_format: int) -> tuple[dict[str, Any], list[str]]:
    """Those that this release accepts, under today's names, and why it does not accept each of the others."""
    values = dict(recorded)
    for step in _steps(bag_format):
        values = {step.parameters.get(name, name): value for name, value in values.items()}
    known = Settings().values()
    notes = [f"This release has no parameter {name}" for name in values if name not in known]
    values = {name: value for name, value in values.items() if name in known}
    while True:
        try:
            Settings.from_values(values)
        except InputError as error:
            refused = str(error).split()[0]
            if refused not in values:
                raise
            del values[refused]
            notes.append(f"In this release {error}, so its default applies")
        else:
            return values, notes


def _steps(bag_format: int) -> list[Upgrade]:
    return [step for number, step in sorted(UPGRADES.items()) if number >= bag_format]
