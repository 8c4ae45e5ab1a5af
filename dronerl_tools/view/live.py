"""A running flight for a page. It only listens to the graph, and never makes it wait."""

from __future__ import annotations

import contextlib
import math
import socket
import time
from typing import Any

from dronerl_core.common.errors import InputError
from dronerl_nodes.operator.client import GRAPHS, Client, Unanswered, find_graphs
from dronerl_nodes.ros import convert, spinning, topics
from dronerl_nodes.ros.sampler import Sampler
from dronerl_tools.view import feed, server
from dronerl_tools.view.controls import Controls
from dronerl_tools.view.encoding import Parts, encoded
from dronerl_tools.view.scene import Scene

STREAMS = (topics.PERCEPTION, topics.STATUS, topics.AIRCRAFT_STATE, topics.MISSION_STATUS)
PAGES = topics.Topic("view/pages", "std_msgs/msg/UInt32", topics.LATCHED)  # how many are open


def show_flight(listener: socket.socket, on: str | None) -> None:
    """Until a signal comes. A graph that `on` names is waited for, however long it takes to start."""
    with spinning.ros_context([]), contextlib.closing(Client(GRAPHS[on or _only_graph()])) as client:
        client.alive = lambda: not spinning.interrupted()
        pages = server.Pages()
        flight = LiveFlight(client, pages)
        with server.serving(listener, flight, pages):
            flight.run()


def _only_graph() -> str:
    graph, *others = find_graphs(None)
    if others:
        raise InputError("two flights are running: choose with --on aircraft or --on simulation")
    return graph


class LiveFlight:
    """Takes the graph's messages on the main thread, and gives the newest parts to the server's."""

    def __init__(self, client: Client, pages: server.Pages) -> None:
        self._client, self._pages = client, pages
        self._controls = Controls(client, pages)
        self._shown: tuple[Parts, Parts, dict[str, float]] = ({}, {}, {})
        self._counts, self._count = client.publisher(PAGES), 0

    def run(self) -> None:
        client = self._client
        while client.linger(lambda: client.status or spinning.interrupted(), math.inf) and client.alive():
            with contextlib.suppress(Unanswered):
                settings = client.settings()
                client.follow_clock()
                break
        else:
            return
        self._scene, self._streams = Scene(settings), Sampler(client, STREAMS)
        client.subscribe(topics.MISSION_EVENT, self._on_event, complete=True)
        client.every_real(feed.PERIOD, self._refresh)
        self._controls.run(settings)

    def parts(self, page: str, at: float) -> tuple[Parts, Parts]:
        """Ages are worked out here, so that they grow even if the main thread is stuck."""
        (urgent, bulk, heard), now = self._shown, time.monotonic()
        session = {
            "mode": "live",
            "name": self._client.graph,
            "operator": page == self._controls.operator,
            "largest_file": server.LARGEST_FILE,
        }
        ages = {source: int(now - then) for source, then in heard.items()}
        return {**urgent, **self._controls.parts, "session": encoded(session), "ages": encoded(ages)}, bulk

    def on_request(self, request: server.Request) -> None:
        self._controls.on_request(request)

    def _on_event(self, message: Any) -> None:
        self._scene.take(convert.from_message(message), time.monotonic())

    def _refresh(self) -> None:
        scene = self._scene
        for message, came in self._streams.take():
            scene.take(message, came)
        self._shown = scene.parts(), {**scene.path_parts, **scene.map_parts}, dict(scene.heard)
        if self._count != len(self._pages):
            self._count = len(self._pages)
            self._counts.publish(self._counts.msg_type(data=self._count))
