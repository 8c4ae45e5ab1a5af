"""A Stable-Baselines3 model as a plain torch module, with its normalisation inside."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn

from dronerl_core.common.errors import InputError
from dronerl_core.policy.adapters import NavigatorAdapter

FLAT = "flat"  # rays and state side by side, as FlattenObservation gives them


class Normaliser(nn.Module):
    """What `VecNormalize` does to one observation."""

    def __init__(self, statistics: Any, epsilon: float, limit: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(statistics.mean).float())
        self.register_buffer("deviation", torch.tensor(np.sqrt(statistics.var + epsilon)).float())
        self._limit = limit

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.deviation).clamp(-self._limit, self._limit)


class Actor(nn.Module):
    """Takes rays and state, and gives the action of `predict(deterministic=True)`."""

    def __init__(self, model: BaseAlgorithm) -> None:
        super().__init__()
        self.policy = _copy(model.policy)
        self.flat = not isinstance(model.observation_space, spaces.Dict)
        self.normalisers = nn.ModuleDict()
        normalize = model.get_vec_normalize_env()
        if normalize is not None and normalize.norm_obs:
            for name, statistics in ({FLAT: normalize.obs_rms} if self.flat else normalize.obs_rms).items():
                self.normalisers[name] = Normaliser(statistics, normalize.epsilon, normalize.clip_obs)

    def forward(self, rays: Tensor, state: Tensor) -> Tensor:
        parts = {FLAT: torch.cat([rays, state], -1)} if self.flat else {"rays": rays, "state": state}
        parts.update({name: normaliser(parts[name]) for name, normaliser in self.normalisers.items()})
        action = self.policy._predict(parts[FLAT] if self.flat else parts, deterministic=True)
        if isinstance(self.policy, ActorCriticPolicy):  # Its distribution would be copied along with this module.
            self.policy.action_dist.distribution = None
        return action


def actor_of(model: Any, samples: dict[str, np.ndarray], tolerance: float) -> Actor:
    """Refuses a model whose own `predict` it does not reproduce on the samples."""
    if not isinstance(model, BaseAlgorithm):
        raise InputError(f"policy must be a torch module or a Stable-Baselines3 model, not {type(model).__name__}")
    if spaces.flatdim(model.observation_space) != sum(NavigatorAdapter.INPUTS.values()):
        raise InputError(f"this model takes {model.observation_space}, and not one observation of dronerl/Navigator-v0")
    normalize = model.get_vec_normalize_env()
    if normalize is None and _was_normalised(model):
        raise InputError(
            "this model was trained under VecNormalize, whose statistics are not in its file: "
            "load it with env=VecNormalize.load(...)"
        )
    actor = Actor(model).eval()
    shown = np.hstack(list(samples.values())) if actor.flat else samples
    expected, _ = model.predict(normalize.normalize_obs(shown) if normalize else shown, deterministic=True)
    with torch.no_grad():
        actions = actor(*map(torch.from_numpy, samples.values())).clip(-1, 1).numpy()
    if actions.shape != expected.shape or not np.allclose(actions, expected, 0, tolerance, equal_nan=True):
        raise InputError(f"{type(model).__name__}.predict does more than its policy's network, so it cannot be saved")
    return actor


def _copy(policy: nn.Module) -> nn.Module:
    """After training, a policy holds tensors of the last batch, which `deepcopy` refuses."""
    fresh = type(policy)(**policy._get_constructor_parameters())
    fresh.load_state_dict(policy.state_dict())
    return fresh


def _was_normalised(model: BaseAlgorithm) -> bool:
    """A saved model keeps its last observation, both as it came and as it was shown."""
    last = model._last_original_obs, model._last_obs
    if last[0] is None or last[1] is None:
        return False
    original, shown = (np.hstack(list(each.values())) if isinstance(each, dict) else each for each in last)
    return not np.array_equal(original, shown)
