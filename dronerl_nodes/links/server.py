"""The main loop of a link process: 50 times a second, from its clients through the watchdog to the driver and back."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import time
from typing import Any, Callable, Protocol

from dronerl_core.common.errors import InputError
from dronerl_core.vehicle.link import Link, Manoeuvre, NedSetpoint, Telemetry
from dronerl_nodes.links import protocol
from dronerl_nodes.links.watchdog import Watchdog

PERIOD = 0.02
FORGET_LISTENER_AFTER = 2.0
LONGEST_EXIT = 3.0  # spent waiting for the aircraft to confirm a release; launch sends SIGTERM after 5 s


class Driver(Link, Protocol):
    facts: dict[str, float]  # the aircraft's settings that `inspect` has found so far

    def telemetry(self) -> Telemetry: ...

    def trigger_camera(self) -> None:
        """If the autopilot has one to trigger."""

    def inspect(self) -> None:
        """Start reading the settings that `dronerl doctor` reports."""

    def adopt(self) -> None:
        """A client says that the link process before this one had authority."""


class Server:
    """Takes its clients' datagrams, passes what the watchdog allows to the driver, and sends telemetry back."""

    def __init__(self, endpoint: protocol.Endpoint, driver: Driver, timeout: float, listen_only: bool) -> None:
        self._endpoint = endpoint
        self._driver = driver
        self._listen_only = listen_only
        self._listeners: dict[bytes, float] = {}
        self.watchdog = Watchdog(timeout)

    def step(self, leaving: bool) -> Telemetry:
        for request, client in self._endpoint.receive():
            self._handle(request, client)
        if leaving and self.watchdog.flying:
            self.watchdog.on_release()
        telemetry, now = self._driver.telemetry(), time.monotonic()
        if not self._listen_only:
            was_flying = self.watchdog.flying
            self.watchdog.step(telemetry, now).apply(self._driver)
            if was_flying and self.watchdog.stopped_by:
                print(f"released: {self.watchdog.stopped_by}", flush=True)
        self._listeners = {client: at for client, at in self._listeners.items() if now - at < FORGET_LISTENER_AFTER}
        for client in self._listeners:
            self._endpoint.send(client, protocol.REPORT, telemetry=protocol.pack(telemetry), facts=self._driver.facts)
        return telemetry

    def _handle(self, request: dict[str, Any], client: bytes) -> None:
        kind, now = request["kind"], time.monotonic()
        if kind == protocol.SETPOINT:
            self.watchdog.on_setpoint(NedSetpoint(*request["setpoint"]), request["time"])
        elif kind == protocol.ACQUIRE:
            self.watchdog.on_acquire(request["time"], now)
        elif kind == protocol.BEGIN:
            self.watchdog.on_begin(Manoeuvre(request["manoeuvre"]), request["time"], now)
        elif kind == protocol.TRIGGER and self.watchdog.flying and not self._listen_only:
            self._driver.trigger_camera()
        elif kind == protocol.RELEASE:
            self.watchdog.on_release()
        elif kind == protocol.INSPECT and not self.watchdog.flying:
            self._driver.inspect()
        elif kind == protocol.LISTEN:
            if request["in_control"] and client not in self._listeners:
                self._driver.adopt()
            self._listeners[client] = now


def common_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--name", default="dronerl", help="hardware.link_name")
    parser.add_argument("--timeout", type=float, default=0.3, help="seconds of silence that stop the aircraft")
    parser.add_argument("--listen-only", action="store_true", help="pass telemetry on, and command nothing")
    parser.add_argument("--parent", type=int, help="stop when this is no longer the parent process")
    return parser


def serve(arguments: argparse.Namespace, open_driver: Callable[[], Driver]) -> int:
    """Runs until a signal comes, then hands authority back before it returns."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, frame: signals.append(number))
    try:
        server = Server(_own_socket(arguments.name), open_driver(), arguments.timeout, arguments.listen_only)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2

    due = time.monotonic()
    while not signals and arguments.parent in (None, os.getppid()):
        server.step(leaving=False)
        due = max(due + PERIOD, time.monotonic())
        time.sleep(max(0.0, due - time.monotonic()))

    # A grant may still be on its way, so a release that looks confirmed is watched a little longer.
    earliest, latest = due + (0.5 if server.watchdog.flying else 0.0), due + LONGEST_EXIT
    while True:
        held = server.step(leaving=True).in_control and not arguments.listen_only
        if time.monotonic() >= (latest if held else earliest):
            break
        time.sleep(PERIOD)
    if held:
        print("the aircraft has not confirmed the release: TAKE OVER with the mode switch", file=sys.stderr)
    return int(held)


def _own_socket(name: str) -> protocol.Endpoint:
    try:
        return protocol.Endpoint(protocol.address_of(name))
    except OSError:
        raise InputError(f"a link process named {name} is already running: stop the other launch first") from None
