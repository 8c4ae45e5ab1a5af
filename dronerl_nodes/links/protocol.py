"""JSON datagrams between a link process and its clients.

The socket is in Linux's abstract namespace: no other host can reach it, a container on the host's network can, only one
process can own it, and a crash leaves no file behind. Times are CLOCK_MONOTONIC, which all of those processes share.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
import socket
import time
from typing import Any, Iterator

import numpy as np

from dronerl_core.vehicle.link import Manoeuvre, Telemetry

SETPOINT, ACQUIRE, RELEASE, LISTEN, INSPECT, REPORT = "setpoint", "acquire", "release", "listen", "inspect", "report"
BEGIN, TRIGGER = "begin", "trigger"


def address_of(name: str) -> bytes:
    return b"\0dronerl-link/" + name.encode()


class Endpoint:
    """Neither sending nor receiving ever blocks."""

    def __init__(self, address: bytes = b"") -> None:
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.setblocking(False)
        self.socket.bind(address)  # for an empty address the kernel picks one

    def send(self, address: bytes, kind: str, **content: Any) -> None:
        # A peer that is gone or frozen shows as silence, which both sides watch for.
        with contextlib.suppress(OSError):
            self.socket.sendto(json.dumps({"kind": kind, "time": time.monotonic(), **content}).encode(), address)

    def receive(self) -> Iterator[tuple[dict[str, Any], bytes]]:
        while True:
            try:
                data, sender = self.socket.recvfrom(65536)
            except BlockingIOError:
                return
            yield json.loads(data), sender


def pack(telemetry: Telemetry) -> dict[str, Any]:
    return {**vars(telemetry), "velocity_ned": telemetry.velocity_ned.tolist(), "sticks": telemetry.sticks.tolist()}


def unpack(report: dict[str, Any]) -> Telemetry:
    """With its age as of now."""
    sent = Telemetry(**report["telemetry"])
    return dataclasses.replace(
        sent,
        age=sent.age + time.monotonic() - report["time"],
        velocity_ned=np.array(sent.velocity_ned),
        sticks=np.array(sent.sticks),
        refusals=tuple(sent.refusals),
        manoeuvre=Manoeuvre(sent.manoeuvre),
    )
