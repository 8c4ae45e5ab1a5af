"""Who publishes a topic, and who listens to it in vain."""

from __future__ import annotations

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible


def published_types(node: Node, topic: str) -> list[str]:
    """One for each publisher."""
    return [publisher.topic_type for publisher in node.get_publishers_info_by_topic(topic)]


def deaf_subscribers(node: Node, topic: str) -> list[str]:
    """Those that a publisher's quality of service cannot serve, each with the reason."""
    deaf = []
    for subscriber in node.get_subscriptions_info_by_topic(topic):
        for publisher in node.get_publishers_info_by_topic(topic):
            verdict, reason = qos_check_compatible(publisher.qos_profile, subscriber.qos_profile)
            if verdict == QoSCompatibility.ERROR:
                deaf.append(f"{subscriber.node_name} ({reason.replace('ERROR: ', '').strip(';')})")
    return deaf
