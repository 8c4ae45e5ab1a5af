"""Simulated time that waits for the graph, so that a busy computer flies the same flight as an idle one.

After each step the simulator sends a token round the nodes, in the order that data flows. A node passes it on once it
has handled everything that arrived before it, and time moves when the token is back.
"""

from __future__ import annotations

from typing import Any, Callable, Protocol

from dronerl_nodes.ros import spinning, topics

# A pilot is a program that drives the simulation, such as the demo or a test. The ring closes without it.
RING = ("pilot", "depth", "supervisor", "bridge", "simulator")


class Member(Protocol):
    """What the ring needs of a `GraphNode`."""

    def publisher(self, topic: topics.Topic) -> Any: ...

    def subscribe(self, topic: topics.Topic, callback: Callable[[Any], None]) -> Any: ...

    def every_real(self, period: float, callback: Callable[[], None]) -> Any: ...


def token(place: str) -> topics.Topic:
    return topics.Topic(f"lockstep/{place}", "std_msgs/msg/UInt64", topics.EVENT)


def join(node: Member, place: str) -> None:
    onward = node.publisher(token(RING[RING.index(place) + 1]))
    node.subscribe(token(place), lambda message: spinning.when_idle(lambda: onward.publish(message)))


class Conductor:
    """The simulator's end of the ring."""

    def __init__(self, node: Member, on_return: Callable[[], None]) -> None:
        self._to_pilot, self._to_depth = (node.publisher(token(place)) for place in RING[:2])
        self._token = self._to_depth.msg_type()
        self._waiting = False
        self._overdue = False
        self._on_return = on_return
        node.subscribe(token("simulator"), self._receive)
        node.every_real(0.1, self._repeat)

    def send(self) -> None:
        self._token.data += 1
        self._waiting, self._overdue = True, False
        self._publish()

    def _publish(self) -> None:
        (self._to_pilot if self._to_pilot.get_subscription_count() else self._to_depth).publish(self._token)

    def _repeat(self) -> None:
        """A token is lost on a node that has not started yet, or on a pilot that has left."""
        if self._waiting and self._overdue:
            self._publish()
        self._overdue = True

    def _receive(self, message: object) -> None:
        if self._waiting and message == self._token:
            self._waiting = False
            spinning.when_idle(self._on_return)
