"""The calls made on a supervisor, in order. Making the same calls again gives the same commands."""

from __future__ import annotations

import enum
import itertools
from dataclasses import dataclass
from typing import Any, Iterator

import numpy as np

from dronerl_core.common.messages import Odometry
from dronerl_core.safety.messages import OperatorInput, Zone
from dronerl_core.safety.supervisor import Supervisor


class Call(enum.IntEnum):
    """Each comment says what an entry's key is."""

    ODOMETRY = 0  # the message's stamp
    PERCEPTION = 1  # the message's sequence number, as for the next three
    COMMAND = 2
    AIRCRAFT = 3
    OPERATOR = 4
    PUBLISHERS = 5  # 1 if a topic has several
    ENGAGE = 6  # when the request was made
    RELEASE = 7
    SHUT_DOWN = 8
    NARROW_FENCE = 9  # how many of the journal's zones it takes
    STEP = 10  # the steady clock
    HANDED_BACK = 11
    TAKE_OFF = 12  # when the request was made


@dataclass(frozen=True)
class Journal:
    """Every call since the last journal, ending with the step that made the safe command of this sequence number."""

    sequence: int
    sender: int  # what the supervisor was made with
    kinds: np.ndarray  # uint8
    times: np.ndarray  # the `now` of each
    keys: np.ndarray
    # The subjects that a recorder could miss on their own topics, in order.
    zones: tuple[Zone, ...]
    odometry: np.ndarray  # nine numbers each: stamp, position, orientation, tracking
    operator_inputs: tuple[OperatorInput, ...]

    def entries(self) -> Iterator[tuple[Call, float, float, Any]]:
        """The arguments of `apply`. The subject is None where it is a recorded message, to be found by its key."""
        zones, odometry, operator = iter(self.zones), iter(self.odometry.reshape(-1, 9)), iter(self.operator_inputs)
        for kind, now, key in zip(map(Call, self.kinds.tolist()), self.times.tolist(), self.keys.tolist()):
            subject: Any = None
            if kind is Call.ODOMETRY:
                row = next(odometry)
                subject = Odometry(float(row[0]), row[1:4], row[4:8], bool(row[8]))
            elif kind is Call.OPERATOR:
                subject = next(operator)
            elif kind is Call.NARROW_FENCE:
                subject = list(itertools.islice(zones, int(key)))
            yield kind, now, key, subject


def apply(supervisor: Supervisor, kind: Call, now: float, key: float, subject: Any = None) -> Any:
    """Make one call and return its result. `subject` is the message that the key names, or the zones."""
    calls = {
        Call.ODOMETRY: lambda: supervisor.on_odometry(subject, now),
        Call.PERCEPTION: lambda: supervisor.on_perception(subject, now),
        Call.COMMAND: lambda: supervisor.on_command(subject, now),
        Call.AIRCRAFT: lambda: supervisor.on_aircraft(subject, now),
        Call.OPERATOR: lambda: supervisor.on_operator(subject, now),
        Call.PUBLISHERS: lambda: supervisor.on_publishers(bool(key)),
        Call.ENGAGE: lambda: supervisor.engage(now, key),
        Call.TAKE_OFF: lambda: supervisor.take_off(now, key),
        Call.RELEASE: lambda: supervisor.release(now),
        Call.SHUT_DOWN: supervisor.shut_down,
        Call.NARROW_FENCE: lambda: supervisor.narrow_fence(subject),
        Call.HANDED_BACK: supervisor.on_handed_back,
        Call.STEP: lambda: supervisor.step(now, key),
    }
    return calls[kind]()


class JournalWriter:
    """Makes calls on a supervisor and writes them down."""

    def __init__(self, supervisor: Supervisor, sender: int) -> None:
        self._supervisor, self._sender = supervisor, sender
        self._begin()

    def call(self, kind: Call, now: float, key: float = 0.0, subject: Any = None) -> Any:
        self._entries.append((kind, now, key))
        if kind is Call.ODOMETRY:
            self._odometry += [subject.stamp, *subject.position, *subject.orientation, subject.tracking]
        elif kind is Call.OPERATOR:
            self._operator.append(subject)
        elif kind is Call.NARROW_FENCE:
            self._zones += subject
        return apply(self._supervisor, kind, now, key, subject)

    def take(self, sequence: int) -> Journal:
        kinds, times, keys = np.array(self._entries, dtype=float).T
        subjects = tuple(self._zones), np.array(self._odometry, dtype=float), tuple(self._operator)
        self._begin()
        return Journal(sequence, self._sender, kinds.astype(np.uint8), times, keys, *subjects)

    def _begin(self) -> None:
        self._entries: list[tuple[float, float, float]] = []
        self._zones: list[Zone] = []
        self._odometry: list[float] = []
        self._operator: list[OperatorInput] = []
