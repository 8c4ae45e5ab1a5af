"""The policy stage with a learner in the model's place."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from dronerl_core.common.messages import Command, Horizon, Perception
from dronerl_core.parameters.flight import STRAIGHT
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.adapters import NavigatorAdapter
from dronerl_core.policy.envelope import Envelope
from dronerl_core.policy.observation import STATE, VEHICLE_PARAMETERS
from dronerl_core.policy.policy import Policy
from dronerl_sim.tasks import VIEW_LEEWAY

FULL_SCALE = [STATE.index(name) for name in ("speed", "speed", "speed", "max_yaw_rate")]

Array = TypeVar("Array")


def command_of(action: Array, state: Array) -> Array:
    """From shares of the speed cap and the yaw rate limit to m/s and rad/s, for NumPy's rows or torch's."""
    return action.clip(-1.0, 1.0) * state[:, FULL_SCALE]  # type: ignore[attr-defined, index, no-any-return]


def trained_for(settings: Settings) -> dict[str, list[float]]:
    """The spans of a model that has flown with these settings alone."""
    shown = dict(zip(VEHICLE_PARAMETERS, Envelope(settings, {}).vehicle.tolist()))
    values = {f"airframe.{name}": shown[name] for name in ("radius", "delay", "lag", "acceleration")}
    values.update({"flight.speed": settings.flight.speed, "flight.clearance": settings.flight.clearance})
    views = [round(settings.camera.view_across * (1 + side * VIEW_LEEWAY), 1) for side in (-1, 1)]
    return {**{name: [value, value] for name, value in values.items()}, "camera.view_across": views}


class Agent(Policy):
    """Keeps each frame's `observation`, and gives the command for whatever `answer` is then given.

    The pipeline cannot wait for a learner, so it is given a command to stand still. The answer replaces that before the
    supervisor's next step.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.updated({"flight.model": STRAIGHT}))
        self._navigator = NavigatorAdapter(settings, trained_for(settings))
        self._output = np.zeros(4)
        self.observation: dict[str, np.ndarray] = {}
        self.waiting = False  # for an answer

    def step(self, perception: Perception, horizon: Horizon, now: float) -> Command:
        self._asked, self._output, self.waiting = (perception, horizon, now), np.zeros(4), not horizon.hover
        if self.waiting:
            self.observation = self._navigator.inputs(perception, horizon.position, horizon.speed)
        return super().step(perception, horizon, now)

    def answer(self, action: np.ndarray) -> Command:
        self._output, self.waiting = command_of(action[None], self.observation["state"])[0].astype(float), False
        return super().step(*self._asked)

    def decide(self, perception: Perception, horizon: Horizon) -> tuple[np.ndarray, float]:
        if horizon.hover:
            return super().decide(perception, horizon)
        return self._navigator.command(self._output, perception, horizon.position, horizon.speed)
