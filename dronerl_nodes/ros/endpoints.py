"""Who publishes a topic, with which type, and who listens to it in vain."""

from __future__ import annotations

from typing import Any, Callable, Sequence

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible

from dronerl_core.common.errors import InputError
from dronerl_nodes.ros import convert, topics
from dronerl_nodes.ros.runtime import GraphNode

SEARCH_PERIOD = 0.5


def published_types(node: Node, topic: str) -> list[str]:
    """One for each publisher."""
    return [publisher.topic_type for publisher in node.get_publishers_info_by_topic(node.resolve_topic_name(topic))]


def deaf_subscribers(node: Node, topic: str) -> list[str]:
    """Those that a publisher's quality of service cannot serve, each with the reason."""
    deaf = []
    for subscriber in node.get_subscriptions_info_by_topic(topic):
        for publisher in node.get_publishers_info_by_topic(topic):
            verdict, reason = qos_check_compatible(publisher.qos_profile, subscriber.qos_profile)
            if verdict == QoSCompatibility.ERROR:
                deaf.append(f"{subscriber.node_name} ({reason.replace('ERROR: ', '').strip(';')})")
    return deaf


class AnyOf:
    """A topic that may have any of several types. It subscribes once a publisher shows which.

    `trouble` says why the topic is not to be used now. `complain` is told that while there is any publisher.
    """

    def __init__(
        self,
        node: GraphNode,
        name: str,
        types: Sequence[str],
        take: Callable[[Any], None],
        complain: Callable[[str], None] = lambda trouble: None,
    ) -> None:
        self._node, self._name, self._types, self._take, self._complain = node, name, types, take, complain
        self._type = ""
        self._subscription: Any = None
        self.trouble = f"nothing publishes {name}"
        node.every_real(SEARCH_PERIOD, self._look)
        self._look()

    def _look(self) -> None:
        published = published_types(self._node, self._name)
        self.trouble = topics.why_unusable(self._name, published, self._types)
        if self.trouble and published:
            self._complain(self.trouble)
        if not self.trouble and published[0] != self._type:
            if self._subscription:  # DDS gives a process one type for each name.
                self._node.destroy_subscription(self._subscription)
            self._type = published[0]
            topic = topics.Topic(self._name, _installed(self._type), topics.ODOMETRY.qos)
            self._subscription = self._node.subscribe(topic, self._take)


def _installed(kind: str) -> Any:
    try:
        return convert.ros_type(kind)
    except ModuleNotFoundError as error:
        raise InputError(f"reading {kind} needs {error.name}: source the workspace that holds it") from None
