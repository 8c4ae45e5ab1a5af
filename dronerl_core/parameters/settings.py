"""All parameters together, named `section.parameter`."""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, Mapping

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import FIRST_CAMERA, LIDAR
from dronerl_core.common.resources import share_path
from dronerl_core.common.tables import read_bytes
from dronerl_core.parameters import yaml_text
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.camera import Camera, FurtherCamera
from dronerl_core.parameters.declare import refuse_unknown
from dronerl_core.parameters.flight import Flight
from dronerl_core.parameters.hardware import Hardware
from dronerl_core.parameters.home import Home
from dronerl_core.parameters.lidar import NO_LIDAR, Lidar
from dronerl_core.parameters.presets import PRESETS
from dronerl_core.parameters.recording import Recording
from dronerl_core.parameters.safety import Fence, Safety

MAX_FILE_BYTES = 200_000
FURTHER_CAMERAS = ("camera2", "camera3", "camera4", "camera5", "camera6")


@dataclass(frozen=True)
class Settings:
    """Takes values by their dotted names, keeps them checked and frozen, and gives them by section."""

    airframe: Airframe = field(default_factory=Airframe)
    camera: Camera = field(default_factory=Camera)
    camera2: FurtherCamera = field(default_factory=FurtherCamera)
    camera3: FurtherCamera = field(default_factory=FurtherCamera)
    camera4: FurtherCamera = field(default_factory=FurtherCamera)
    camera5: FurtherCamera = field(default_factory=FurtherCamera)
    camera6: FurtherCamera = field(default_factory=FurtherCamera)
    lidar: Lidar = field(default_factory=Lidar)
    flight: Flight = field(default_factory=Flight)
    safety: Safety = field(default_factory=Safety)
    fence: Fence = field(default_factory=Fence)
    home: Home = field(default_factory=Home)
    hardware: Hardware = field(default_factory=Hardware)
    recording: Recording = field(default_factory=Recording)

    @property
    def guarded(self) -> bool:
        return self.flight.guard and (self.camera.depth or bool(self.further_sensors))

    @property
    def further_sensors(self) -> dict[str, FurtherCamera | Lidar]:
        """Those fitted besides the first camera, by the names of their sections."""
        lidar = {} if self.lidar.name == NO_LIDAR else {LIDAR: self.lidar}
        return {**lidar, **{name: getattr(self, name) for name in FURTHER_CAMERAS if getattr(self, name).depth}}

    @property
    def sensors(self) -> dict[str, Camera | Lidar]:
        """All that are flown by, in order of preference."""
        further = self.further_sensors
        return {**({FIRST_CAMERA: self.camera} if self.camera.depth or not further else {}), **further}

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
        return dict(_flattened({section: vars(values) for section, values in vars(self).items()}))


def read_parameter_files(listed: str) -> dict[str, Any]:
    """Files separated by commas; a later one wins. A bare name is also looked up among the shipped `params`."""
    values: dict[str, Any] = {}
    for name in [listed] if os.path.isfile(listed) else filter(None, map(str.strip, listed.split(","))):
        path = os.path.expanduser(name)
        if not os.path.exists(path) and os.path.basename(name) == name:
            shipped = {file.name: file for file in share_path("params").glob("*.yaml")}
            path = str(shipped.get(name) or shipped.get(f"{name}.yaml") or path)
        values.update(read_parameter_file(path))
    return values


def read_parameter_file(path: str | Path) -> dict[str, Any]:
    """The values in a YAML file of sections, with or without ROS's `/**: ros__parameters:` around them."""
    content = read_bytes(path, MAX_FILE_BYTES)
    try:
        tree = yaml_text.parse(content)
    except InputError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(tree, dict):
        raise InputError(f"{path} holds no parameters: it needs sections such as `flight:`, each with its own")
    defaults = Settings().values()
    sections = {field.name for field in dataclasses.fields(Settings)}
    values: dict[str, Any] = {}
    for written, value in _flattened(tree):
        name = written.lower().split("ros__parameters.")[-1]
        if name in values:
            raise InputError(f"{path} sets {name} twice")
        if value is None and name in defaults:
            raise InputError(f"{path} gives {name} no value")
        if value is not None or name not in sections:  # A section's lines may all be commented out.
            values[name] = yaml_text.interpreted(value, defaults.get(name))
    return values


def _flattened(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
