"""Reading an autopilot's parameters by name. No I/O, and the time is an argument."""

from __future__ import annotations

import math
import struct
from collections import deque
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from dronerl_nodes.links.firmware import Firmware

FIRST_PASSES = 2
REFRESH_PERIOD = 0.2


def value_of(message: Any, firmware: Firmware) -> float:
    """Of a PARAM_VALUE."""
    if firmware.integers_as_bytes and message.param_type == mavlink.MAV_PARAM_TYPE_INT32:
        return struct.unpack("<i", struct.pack("<f", message.param_value))[0]
    return message.param_value


class ParameterReader:
    """Takes PARAM_VALUE messages, keeps their `values`, and gives the next name to ask for.

    Neither firmware answers for a name that it lacks, and a request can be lost. So every name is asked for quickly
    at first, twice if need be, and then slowly for ever, which also shows what a ground station changes.
    """

    def __init__(self, firmware: Firmware) -> None:
        self.values: dict[str, float] = {}
        self._firmware = firmware
        self._urgent = deque(firmware.parameters * FIRST_PASSES)
        self._round = deque(firmware.parameters)
        self._next_refresh = -math.inf

    @property
    def settled(self) -> bool:
        return not self._urgent

    def next_request(self, now: float) -> str | None:
        """Call once a cycle: ArduPilot queues only a few requests."""
        while self._urgent:
            if (name := self._urgent.popleft()) not in self.values:
                return name
        if now < self._next_refresh:
            return None
        self._next_refresh = now + REFRESH_PERIOD
        self._round.rotate(-1)
        return self._round[-1]

    def on_value(self, message: Any) -> None:
        if message.param_id in self._round and math.isfinite(value := value_of(message, self._firmware)):
            self.values[message.param_id] = value
