"""All parameters together, named `section.parameter`."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Mapping

import yaml

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.declare import refuse_unknown
from dronerl_core.parameters.flight import Flight
from dronerl_core.parameters.hardware import Hardware
from dronerl_core.parameters.presets import PRESETS
from dronerl_core.parameters.recording import Recording
from dronerl_core.parameters.safety import Fence, Safety


@dataclass(frozen=True)
class Settings:
    airframe: Airframe = field(default_factory=Airframe)
    camera: Camera = field(default_factory=Camera)
    flight: Flight = field(default_factory=Flight)
    safety: Safety = field(default_factory=Safety)
    fence: Fence = field(default_factory=Fence)
    hardware: Hardware = field(default_factory=Hardware)
    recording: Recording = field(default_factory=Recording)

    @property
    def guarded(self) -> bool:
        return self.flight.guard and self.camera.depth

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Settings:
        """The defaults, under the preset that `airframe.name` picks, under these values."""
        preset = cls().updated({name: value for name, value in values.items() if name == "airframe.name"}).airframe.name
        return cls().updated({**PRESETS[preset], **values})

    def updated(self, values: Mapping[str, Any]) -> Settings:
        refuse_unknown(values, list(self.values()))
        changes: dict[str, dict[str, Any]] = {}
        for name, value in values.items():
            section, key = name.split(".")
            changes.setdefault(section, {})[key] = value
        sections = {}
        for section, changed in changes.items():
            try:
                sections[section] = getattr(self, section).updated(changed)
            except InputError as error:
                raise InputError(f"{section}.{error}") from None
        return dataclasses.replace(self, **sections)

    def values(self) -> dict[str, Any]:
        return dict(_flattened(dataclasses.asdict(self)))


def read_parameter_file(path: str | Path) -> dict[str, Any]:
    """The values in a YAML file of sections, with or without ROS's `/**: ros__parameters:` around them."""
    try:
        tree = yaml.load(Path(path).read_bytes(), _StrictLoader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(tree, dict):
        raise InputError(f"{path} holds no parameters: it needs sections such as `flight:`, each with its own")
    values: dict[str, Any] = {}
    for written, value in _flattened(tree):
        name = written.lower().split("ros__parameters.")[-1]
        if name in values:
            raise InputError(f"{path} sets {name} twice")
        values[name] = value
    return values


class _StrictLoader(yaml.SafeLoader):
    """YAML keeps the last of two equal keys, which would silently drop a limit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
