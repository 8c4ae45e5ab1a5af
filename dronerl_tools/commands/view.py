"""`dronerl view`"""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import socket
from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_tools.flying import piloting
from dronerl_tools.view import server

NICENESS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", nargs="?", type=Path, help="a recording to show (the flight that is running)")
    parser.add_argument(
        "--port", type=int, help=f"on loopback; 0 is any ({server.USUAL_PORT}, or any if that is taken)"
    )
    piloting.add_graph_argument(parser)
    foreign = parser.add_argument_group("for a bag from another stack, where several topics would fit")
    for role in ("depth", "info", "odometry"):
        foreign.add_argument(f"--{role}", metavar="TOPIC", default="")


def run(arguments: argparse.Namespace) -> int:
    if arguments.port is not None and not 0 <= arguments.port <= 65535:
        raise InputError("--port must be from 0 to 65535")
    if arguments.bag and arguments.on:
        raise InputError("--on chooses between running flights, so it does not go with a recording")
    os.nice(max(NICENESS - os.nice(0), 0))
    with contextlib.closing(server.listen(arguments.port)) as listener:
        if arguments.bag:
            _show_recording(listener, arguments)
        else:
            from dronerl_tools.view.live import show_flight  # A recording needs no ROS.

            show_flight(listener, arguments.on)
    return 0


def _show_recording(listener: socket.socket, arguments: argparse.Namespace) -> None:
    from dronerl_tools.bags.flight import open_flight  # An aircraft need not be able to read bags.
    from dronerl_tools.view.recorded import Recording

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), open_flight(arguments.bag, vars(arguments)) as flight:
        recording = Recording(flight)
        with server.serving(listener, recording, server.Pages()):
            recording.read()
            while True:
                signal.pause()
