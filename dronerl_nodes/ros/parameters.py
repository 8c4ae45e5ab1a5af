"""Another node's parameters.

Run as `python3 -m dronerl_nodes.ros.parameters NODE`, it prints them as JSON, for the launch file.
"""

from __future__ import annotations

import json
import sys
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from dronerl_nodes.ros import runtime, spinning

ATTEMPTS = 30  # of a second each: a driver answers only once it has opened its camera


def read_parameters(node: runtime.GraphNode, owner: str) -> dict[str, Any] | None:
    """None if `owner` does not answer."""
    listed = _call(node, ListParameters, f"{owner}/list_parameters")
    read = listed and _call(node, GetParameters, f"{owner}/get_parameters", names=listed.result.names)
    return read and dict(zip(listed.result.names, map(parameter_value_to_python, read.values)))


def _call(node: runtime.GraphNode, kind: Any, name: str, **request: Any) -> Any:
    """Asks again and again, since a reply is lost if its server has not discovered us yet."""
    client, calls = node.create_client(kind, name), []
    for _ in range(ATTEMPTS):
        calls.append(client.call_async(kind.Request(**request)))
        if node.linger(lambda: any(call.done() for call in calls) or spinning.interrupted(), 1.0):
            break
    return next((call.result() for call in calls if call.done()), None)


def main(owner: str) -> int:
    with spinning.ros_context():
        values = read_parameters(runtime.GraphNode("parameter_reader"), owner)
    if values is None:
        print(f"{owner} does not answer: start that driver first, in this ROS domain", file=sys.stderr)
        return 2
    print(json.dumps(values, default=list))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
