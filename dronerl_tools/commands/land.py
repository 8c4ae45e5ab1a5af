"""`dronerl land`"""

from __future__ import annotations

import argparse

from dronerl_nodes.operator.client import Client, connect
from dronerl_tools.flying import piloting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    piloting.add_flight_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with connect(arguments.on) as client:
        return piloting.with_control(client, arguments.engage, lambda: _land(client, arguments.unattended))


def _land(client: Client, unattended: bool) -> int:
    print("Landing here. If it has not seen the ground, it first flies a few metres out and back to look.", flush=True)
    return piloting.attend(client, client.land, unattended)
