"""`dronerl release`"""

from __future__ import annotations

import argparse
import contextlib

from dronerl_nodes.operator.client import GRAPHS, Client, find_graphs
from dronerl_nodes.ros import spinning
from dronerl_tools.flying import piloting


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--on", choices=tuple(GRAPHS), help="release only this one; the default is all that are running"
    )


def run(arguments: argparse.Namespace) -> int:
    """Releases what it finds at once, and only then takes the time to look for more."""
    with spinning.ros_context([]):
        confirmed = {graph: _release(graph) for graph in find_graphs(arguments.on, discovery_time=0.0)}
        confirmed.update({graph: _release(graph) for graph in find_graphs(arguments.on) if graph not in confirmed})
    return 0 if all(confirmed.values()) else 1


def _release(graph: str) -> bool:
    with contextlib.closing(Client(GRAPHS[graph])) as client:
        return piloting.release(client)
