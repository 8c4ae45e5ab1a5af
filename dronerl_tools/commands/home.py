"""`dronerl home`"""

from __future__ import annotations

import argparse

from dronerl_nodes.operator.client import connect
from dronerl_tools.flying import piloting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    piloting.add_flight_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    with connect(arguments.on) as client:
        return piloting.with_control(
            client, arguments.engage, lambda: piloting.return_home(client, arguments.unattended)
        )
