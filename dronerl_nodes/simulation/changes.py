"""The topics on which a JSON object changes the simulated aircraft or camera."""

from __future__ import annotations

import json
from typing import Any, Callable

from dronerl_core.common.errors import InputError
from dronerl_nodes.ros.runtime import GraphNode
from dronerl_nodes.ros.topics import Topic


def accept_changes(node: GraphNode, topic: Topic, change: Callable[..., None]) -> None:
    """Calls `change` with each message's keys and values. A bad message is logged, and changes nothing."""

    def on_message(message: Any) -> None:
        try:
            values = json.loads(message.data)
            if not isinstance(values, dict):
                raise InputError('it must be a JSON object, as in {"key": value}')
            change(**values)
        except json.JSONDecodeError as error:
            node.get_logger().error(f"{topic.name} ignored {message.data!r}: it is not JSON ({error})")
        except InputError as error:
            node.get_logger().error(f"{topic.name} ignored {message.data!r}: {error}")

    node.subscribe(topic, on_message)
