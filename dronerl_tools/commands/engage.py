"""`dronerl engage`"""

from __future__ import annotations

import argparse

from dronerl_nodes.operator.client import connect
from dronerl_tools.flying import piloting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    piloting.add_graph_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    with connect(arguments.on) as client:
        return 0 if piloting.engage(client) else 1
