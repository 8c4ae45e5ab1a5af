"""Release and pause for a program with threads, so that neither waits behind one of the client's calls."""

from __future__ import annotations

from std_srvs.srv import Trigger

from dronerl_nodes.ros import topics
from dronerl_nodes.ros.runtime import GraphNode

STOPS = (topics.RELEASE, topics.PAUSE)


class Stops:
    def __init__(self, node: GraphNode) -> None:
        self._services = {name: node.create_client(Trigger, name) for name in STOPS}

    def reachable(self, name: str) -> bool:
        return bool(self._services[name].service_is_ready())

    def send(self, name: str) -> None:
        """From any thread. The reply is not awaited."""
        self._services[name].call_async(Trigger.Request())
