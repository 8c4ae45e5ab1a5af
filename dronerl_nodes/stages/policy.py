"""Publishes the policy's commands, and which model gave them."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from dronerl_core.common.messages import Command
from dronerl_core.common.records import ModelInfo
from dronerl_core.policy.policy import Policy
from dronerl_nodes.ros import convert, runtime, topics


class PolicyNode(runtime.CompanionNode):
    def __init__(self, host: runtime.FlightNode, policy: Policy) -> None:
        super().__init__("policy", host)
        model = policy.model
        path, sha256 = (str(model.path), model.sha256) if model else (self.settings.flight.model, "")
        self._info = ModelInfo(path, sha256, policy.provider)
        self._seconds = math.nan
        self._command = self.publisher(topics.COMMAND)
        self.publisher(topics.MODEL).publish(convert.to_message(self._info))
        self.diagnose("model", self._diagnosis)
        self.get_logger().info(f"Model: {path}; provider: {self._info.provider}")

    def send(self, command: Command, seconds: float) -> None:
        """`seconds` is how long the mission and the policy took over it."""
        self._command.publish(convert.to_message(dataclasses.replace(command, time=self.now(), sender=self.sender)))
        self._last, self._seconds = command, seconds

    def _diagnosis(self) -> runtime.Diagnosis:
        values = {**dataclasses.asdict(self._info), "milliseconds": 1000 * self._seconds}
        if math.isnan(self._seconds):
            return runtime.WARN, "waiting for depth", values
        if not _is_finite(self._last):
            return runtime.ERROR, "the model's output is not a number", values
        return runtime.OK, f"running on {self._info.provider}", values


def _is_finite(command: Command) -> bool:
    return bool(np.isfinite([*command.velocity, command.yaw_rate]).all())
