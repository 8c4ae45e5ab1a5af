"""The feature extractor of the thesis's figure 2.8, and the actor as it goes into the ONNX file."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable

import numpy as np
import torch
from gymnasium import Space, spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from dronerl_core.perception.depth import COLUMNS, ROWS
from dronerl_core.policy.adapters import THESIS_STATE
from dronerl_learn.export import load_weights
from dronerl_sim.tasks.thesis.drone import command_of

IMAGE_FEATURES, STATE_FEATURES, FEATURES = 10, 64, 256
DEPTH_CLIP = 8.0  # m; anything farther looks like open sky
STATE_SCALES = (20.0, 20.0, 2.0, 1.0, 1.0, 1.0, 2.0)


class Features(BaseFeaturesExtractor):
    """Depth comes already min-pooled, by the onboard code: once a frame, and not again in each of PPO's epochs."""

    def __init__(self, space: Space) -> None:
        super().__init__(space, FEATURES)
        self.register_buffer("scales", torch.tensor(STATE_SCALES))
        self.state = nn.Sequential(
            nn.Linear(len(THESIS_STATE), STATE_FEATURES), nn.Tanh(), nn.Linear(STATE_FEATURES, STATE_FEATURES)
        )
        self.image = nn.Sequential(
            *(nn.Conv2d(1, 8, (6, 4), stride=(6, 4)), nn.ReLU()),
            *(nn.Conv2d(8, 16, (3, 3), stride=(3, 1)), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(16 * 2 * 14, IMAGE_FEATURES)),
        )
        self.mixing = nn.Sequential(
            nn.Linear(STATE_FEATURES + IMAGE_FEATURES, FEATURES), nn.ReLU(), nn.Linear(FEATURES, FEATURES)
        )

    def forward(self, seen: dict[str, Tensor]) -> Tensor:
        depth = seen["depth"].reshape(-1, 1, ROWS, COLUMNS)
        nearness = (
            (DEPTH_CLIP - depth).relu_().mul_(depth.sign()).mul_(1 / DEPTH_CLIP)
        )  # Unknown is 0, and so looks far.
        return self.mixing(torch.cat([self.state(seen["state"] / self.scales), self.image(nearness)], -1))


SHAPE: dict[str, Any] = {"features_extractor_class": Features, "net_arch": {"pi": [64, 64], "vf": [64, 64]}}


class Actor(nn.Module):
    """The mean action, as forward, left, up and yaw rate."""

    def __init__(self, policy: ActorCriticPolicy, speed: float) -> None:
        super().__init__()
        self.features = policy.features_extractor
        self.head = nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)
        for name, array in zip(("gains", "cruise"), command_of(speed)):
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32))

    def forward(self, depth: Tensor, state: Tensor) -> Tensor:
        return self.head(self.features({"depth": depth, "state": state})).clamp(-1, 1) @ self.gains + self.cruise


def in_torch(model: Path) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """A stored model as a function of depth and state that runs in torch."""
    box = spaces.Box(-1.0, 1.0, (3,))
    actor = Actor(ActorCriticPolicy(box, box, lambda _: 0.0, **SHAPE), 1.0).eval().requires_grad_(False)
    load_weights(actor, model)
    return lambda depth, state: actor(torch.from_numpy(depth), torch.from_numpy(state)).numpy()
