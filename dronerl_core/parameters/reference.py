"""The declarations, as help text. Run as a program, it rewrites the tables of the page that it is given."""

from __future__ import annotations

import dataclasses
import sys
from pathlib import Path
from typing import Any, Iterator, NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.parameters import yaml_text
from dronerl_core.parameters.settings import FURTHER_CAMERAS, Settings
from dronerl_core.parameters.simulator import Simulator

MARKER = "<!-- The rest is generated from dronerl_core/parameters/. -->"


class Declaration(NamedTuple):
    name: str
    default: str
    unit: str
    allowed: str
    description: str

    @property
    def summary(self) -> str:
        details = [self.allowed and f"{self.allowed} {self.unit}".strip(), self.default and f"default {self.default}"]
        return "; ".join(filter(None, [self.description, *details]))


def declarations(group: Any, prefix: str = "") -> Iterator[Declaration]:
    """Of `Settings` or of one section."""
    for field in dataclasses.fields(group):
        value, about = getattr(group, field.name), field.metadata
        if dataclasses.is_dataclass(value):
            yield from declarations(value, f"{field.name}.")
            continue
        allowed = "{:g} to {:g}".format(*about["within"]) if about["within"] else ", ".join(about["choices"])
        yield Declaration(prefix + field.name, as_text(value), about["unit"], allowed, about["description"])


def as_text(value: Any) -> str:
    """As it is written in YAML and on a launch line."""
    if isinstance(value, (tuple, list)):
        return f"[{', '.join(map(as_text, value))}]" if value else ""
    if isinstance(value, float):
        return np.format_float_positional(value, trim="0")  # YAML reads 1e-05 as text
    return str(value).lower() if isinstance(value, bool) else str(value)


def typed(name: str, text: str, like: Any) -> Any:
    """The reverse, for a parameter whose default is `like`. A list may go without its brackets: 0,0,3."""
    if isinstance(like, str):
        return text
    try:
        written = yaml_text.parse(f"[{text}]" if isinstance(like, tuple) and not text.startswith("[") else text)
    except InputError:
        raise InputError(f"{name} cannot be {text[:60]!r}") from None
    return yaml_text.interpreted(written, like)


def refreshed(page: str) -> str:
    """The page, with everything after its marker written anew."""
    settings = Settings()
    groups = [(field.name, f"{field.name}.", getattr(settings, field.name)) for field in dataclasses.fields(settings)]
    lines = [page.partition(MARKER)[0] + MARKER]
    for title, prefix, section in [*groups, ("Arguments of sim.launch.py", "", Simulator())]:
        if title in FURTHER_CAMERAS[1:]:
            continue
        title = f"{title} to {FURTHER_CAMERAS[-1]}" if title in FURTHER_CAMERAS else title
        lines += ["", f"## {title}", "", "| Name | Default | Unit | Allowed | Meaning |", "| --- " * 5 + "|"]
        for name, default, *rest in declarations(section, prefix):
            lines.append("| " + " | ".join([f"`{name}`", default and f"`{default}`", *rest]) + " |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(refreshed(path.read_text()))
