"""Streams for a listener that looks less often than they come. What it skips is never deserialised."""

from __future__ import annotations

import functools
import time
from typing import Any, Iterable

from rclpy.serialization import deserialize_message

from dronerl_nodes.ros import convert, topics
from dronerl_nodes.ros.runtime import GraphNode


class Sampler:
    def __init__(self, node: GraphNode, streams: Iterable[topics.Topic]) -> None:
        self._newest: dict[topics.Topic, tuple[bytes, float]] = {}
        for topic in streams:
            node.subscribe(topic, functools.partial(self._keep, topic), raw=True)

    def take(self) -> list[tuple[Any, float]]:
        """The newest of each stream that has spoken since the last call, and when it came, on the monotonic clock."""
        newest, self._newest = self._newest, {}
        return [
            (convert.from_message(deserialize_message(data, convert.ros_type(topic.type))), came)
            for topic, (data, came) in newest.items()
        ]

    def _keep(self, topic: topics.Topic, data: bytes) -> None:
        self._newest[topic] = data, time.monotonic()
