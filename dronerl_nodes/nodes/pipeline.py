"""Depth, mission and policy in one process. Each hands its result straight to the next, and also publishes it."""

from __future__ import annotations

import time
from typing import Any

from dronerl_core.common.messages import Perception
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.stages.cmd_vel import CmdVel
from dronerl_nodes.stages.depth import DepthNode
from dronerl_nodes.stages.mission import MissionNode
from dronerl_nodes.stages.policy import PolicyNode


class PipelineNodes:
    """The three nodes, which convert for one `dronerl_core.pipeline.Pipeline`."""

    def __init__(self) -> None:
        self._depth = DepthNode(self._on_perception)
        self._pipeline = self._depth.pipeline
        self._mission = MissionNode(self._depth, self._pipeline)
        self._policy = PolicyNode(self._depth, self._pipeline.policy)
        self._cmd_vel = CmdVel(self._depth)
        self._depth.listen(self._pipeline.policy.colour_size)
        self._depth.subscribe(topics.STATUS, self._on_status)

    def close(self) -> None:
        self._mission.close()

    def destroy_node(self) -> None:
        for node in (self._depth, self._mission, self._policy):
            node.destroy_node()

    def _on_status(self, message: Any) -> None:
        status = convert.from_message(message)
        self._depth.on_engagement(status.engagement)
        self._mission.on_status(status)

    def _on_perception(self, perception: Perception) -> None:
        self._mission.honour_cancellation()
        began = time.perf_counter()
        horizon, command = self._pipeline.decide(perception, self._depth.now())
        self._policy.send(command, time.perf_counter() - began)
        self._depth.give_way()
        self._mission.report(perception, horizon)
        self._cmd_vel.on_horizon(horizon)


def main() -> int:
    return runtime.run(PipelineNodes)
