"""The observation's state as the networks and the costs read it, and the schedule on which to reach the goal."""

from __future__ import annotations

import torch
from torch import Tensor

from dronerl_core.policy.observation import STATE


class Named:
    """The columns of a state tensor, by the names in STATE."""

    def __init__(self, state: Tensor) -> None:
        self._columns = dict(zip(STATE, state.split(1, dim=-1)))

    def __getattr__(self, name: str) -> Tensor:
        return self._columns[name]


def closing_speed(state: Named) -> Tensor:
    """The cap, until it is time to brake."""
    distance = (state.goal_ahead * state.goal_ahead + state.goal_up * state.goal_up).sqrt()
    braking = 0.65 * state.acceleration
    lost = braking * (0.3 * (state.delay + state.lag) + 0.12)  # speed that could have been shed while responding
    stoppable = (lost * lost + 2 * braking * (distance - 0.4).relu()).sqrt() - lost
    return torch.minimum(torch.maximum(stoppable, distance.clamp(max=0.35)), state.speed)
