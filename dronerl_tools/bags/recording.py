"""A bag of ours as a stream of records, for a reader whose memory must not grow with the flight."""

from __future__ import annotations

import itertools
import json
from typing import Any, Iterator, Mapping

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Command, Horizon
from dronerl_core.common.records import CameraTrigger, Frame, MissionStatus, ModelInfo, Truth
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.mission_event import MissionEvent
from dronerl_core.safety.journal import Journal
from dronerl_core.safety.messages import AircraftState, SafeCommand, Status
from dronerl_nodes.recording import contents
from dronerl_nodes.ros import convert
from dronerl_tools.bags import upgrades
from dronerl_tools.bags.reader import Bag

KINDS = (
    Frame,
    Horizon,
    Command,
    MissionEvent,
    MissionStatus,
    ModelInfo,
    SafeCommand,
    Journal,
    Status,
    AircraftState,
    Truth,
    CameraTrigger,
)


class Recording:
    """Takes a bag, keeps what its header says, and gives its messages one by one as the core's dataclasses.

    `given` are the parameters to read it with if it holds none.
    """

    def __init__(self, bag: Bag, given: Mapping[str, Any] | None = None) -> None:
        self.bag = bag
        self.notes = bag.notes
        self.parameters: dict[str, Any] = {}
        self.simulated_time = False
        self.release = ""  # that flew it, if the bag says
        self._reader = convert.MessageReader(upgrades.fields_since(1))
        self._own = _own_topics(bag)
        for _, _, message in itertools.islice(bag.messages([contents.stored_name(contents.HEADER)]), 1):
            self._read_header(message.data)
        self.settings = Settings.from_values(self.parameters or given or {})
        if self._own and not self.parameters:
            self.notes.append("The bag does not say which parameters were flown, so the defaults apply")

    def records(self, *kinds: type) -> Iterator[Any]:
        """In order of time."""
        for topic, _, message in self.bag.messages([topic for topic, kind in self._own.items() if kind in kinds]):
            yield self._converted(message, self._own[topic])

    def _read_header(self, text: str) -> None:
        try:
            header = json.loads(text)
            if header["format"] > contents.FORMAT:
                raise InputError(f"{self.bag.path} is in bag format {header['format']}: it needs a newer dronerl")
            self.simulated_time, recorded = header["simulated_time"], dict(header["parameters"])
            self.release = str(header["release"]) if header["format"] > 1 else "0.1 or 0.2"
        except (json.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{self.bag.path} is damaged: its parameters cannot be read") from None
        self.parameters, notes = upgrades.upgraded_parameters(recorded, header["format"])
        self.notes += notes

    def _converted(self, message: Any, kind: type) -> Any:
        try:
            return self._reader.read(message, kind)
        except (AttributeError, ValueError) as error:
            raise InputError(
                f"{self.bag.path} holds a {kind.__name__} that this dronerl cannot read: {error}"
            ) from None


def _own_topics(bag: Bag) -> dict[str, type]:
    """By type, since `ros2 bag record` keeps whichever namespace the flight had."""
    kinds: dict[str, type] = {f"dronerl/msg/{kind.__name__}": kind for kind in KINDS}
    own = {topic: kinds[stored.type] for topic, stored in bag.topics.items() if stored.type in kinds and stored.count}
    namespaces = sorted({topic.rpartition("/")[0] for topic in own})
    if len(namespaces) > 1:
        raise InputError(f"{bag.path} holds several flights at once, in {' and '.join(namespaces)}")
    return own
