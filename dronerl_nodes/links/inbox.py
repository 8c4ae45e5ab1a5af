"""The newest message of each kind from a driver, and how old they are."""

from __future__ import annotations

import math
import statistics
import time
from collections import defaultdict, deque
from typing import Any, Sequence

import numpy as np

from dronerl_core.vehicle.link import Telemetry

SLOW_ALLOWANCE = 3.0  # status messages may come once a second


def unheard(reason: str) -> Telemetry:
    """Telemetry that says nothing about the aircraft, only what to check."""
    return Telemetry(math.inf, False, False, 0.0, 0.0, 0.0, np.zeros(3), False, False, np.zeros(4), refusals=(reason,))


class Inbox:
    """`fast` messages show a takeover or steer the command; `slow` ones need only keep coming."""

    def __init__(self, fast: Sequence[str], slow: Sequence[str]) -> None:
        self._allowance = {**dict.fromkeys(fast, 0.0), **dict.fromkeys(slow, SLOW_ALLOWANCE)}
        self._newest: dict[str, Any] = {}
        self._arrivals: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=8))

    def put(self, name: str, message: Any) -> None:
        self._arrivals[name].append(time.monotonic())
        self._newest[name] = message

    def __getitem__(self, name: str) -> Any:
        return self._newest[name]

    def recent(self, name: str) -> Any:
        """For messages that we can do without: None if it has stopped or never came."""
        return self._newest[name] if self.age_of(name) < SLOW_ALLOWANCE else None

    def missing(self) -> list[str]:
        return [name for name in self._allowance if name not in self._newest]

    def age(self) -> float:
        return max(self.age_of(name) - allowance for name, allowance in self._allowance.items())

    def age_of(self, name: str) -> float:
        return time.monotonic() - self._arrivals[name][-1] if name in self._newest else math.inf

    def period_of(self, name: str) -> float:
        """The median of the last few gaps, which one stall of ours does not move. Infinite until there is a gap."""
        arrivals = list(self._arrivals[name])
        gaps = [later - earlier for earlier, later in zip(arrivals, arrivals[1:])]
        return statistics.median_low(gaps) if gaps else math.inf
