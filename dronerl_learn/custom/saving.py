"""From a policy that acts in `dronerl/Navigator-v0` to a checked model file and its card."""

from __future__ import annotations

import copy
import warnings
from pathlib import Path
from typing import Any, Sequence

import gymnasium
import numpy as np
import torch
from gymnasium import wrappers
from torch import Tensor, nn

from dronerl_core.common.errors import InputError
from dronerl_core.policy.adapters import NavigatorAdapter
from dronerl_core.policy.model import COMMAND_WIDTH, Metadata
from dronerl_learn.card import Trained, write_model
from dronerl_sim.tasks.custom.agent import command_of, trained_for
from dronerl_sim.tasks.custom.environment import NavigatorEnv

SAMPLES = 64  # observations on which the file is compared with the policy
TOLERANCE = 1e-3
CHANGING = (gymnasium.ObservationWrapper, gymnasium.ActionWrapper, wrappers.FrameStackObservation)
HARMLESS = (wrappers.FlattenObservation, wrappers.ClipAction)


class Commanding(nn.Module):
    """Scales a policy's action as the environment does."""

    def __init__(self, actor: nn.Module) -> None:
        super().__init__()
        self.actor = actor

    def forward(self, rays: Tensor, state: Tensor) -> Tensor:
        return command_of(self.actor(rays, state), state) + 0 * rays[:, :1]  # The export drops an unused input.


def save_model(policy: Any, env: gymnasium.Env | Sequence[gymnasium.Env], path: str | Path) -> Path:
    """Writes `path` and its card, replacing any that exist, once the file has given the same commands as `policy`.

    `policy` is a Stable-Baselines3 model, or a torch module that takes batches of `rays` and `state` and gives actions.
    `env` is what it was trained in, or several; the model is marked as trained for their parameters. It is reset.
    """
    path = Path(path)
    if path.suffix != ".onnx":
        raise InputError(f"a model's name must end in .onnx, not {path.name}")
    environments = [_unwrapped(each) for each in (env if isinstance(env, Sequence) and env else [env])]
    samples = _observations(environments[0])
    if isinstance(policy, nn.Module):
        actor = policy
    else:
        from dronerl_learn.custom.baselines import actor_of  # Stable-Baselines3 is slow to load.

        actor = actor_of(policy, samples, TOLERANCE)
    network = _checked(Commanding(actor), samples)

    spans = [trained_for(each.settings) for each in environments]
    rates = [each.rate for each in environments]
    metadata = Metadata(
        inputs=NavigatorAdapter.INPUTS,
        trained_for={name: [min(s[name][0] for s in spans), max(s[name][1] for s in spans)] for name in spans[0]},
        rate_hz=[min(rates), max(rates)],
    )
    description = f"A {type(policy).__name__} policy, trained in dronerl/Navigator-v0"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_model(Trained(network, samples, metadata, description, steps=0, tolerance=TOLERANCE), path, {})
    except OSError as error:
        raise InputError(f"cannot write {error.filename or path}: {error.strerror}") from None
    return path


def _unwrapped(env: Any) -> NavigatorEnv:
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, CHANGING) and not isinstance(env, HARMLESS):
            raise InputError(
                f"{type(env).__name__} changes observations or actions, and the aircraft has no wrappers: "
                "do that inside the policy, or with Stable-Baselines3's VecNormalize"
            )
        env = env.env
    if not isinstance(env, NavigatorEnv):
        raise InputError(f"env must be a dronerl/Navigator-v0 from gymnasium.make, or a list, not {type(env).__name__}")
    return env


def _observations(env: NavigatorEnv) -> dict[str, np.ndarray]:
    """Of a flight that wanders forward. Few rays meet anything so soon, so every other row's are cut short."""
    random, seen = np.random.default_rng(0), [env.reset(seed=0)[0]]
    while len(seen) < SAMPLES:
        observation, _, terminated, truncated, _ = env.step(random.uniform((0, -0.3, -0.3, -1), (1, 0.3, 0.3, 1)))
        seen.append(env.reset()[0] if terminated or truncated else observation)
    samples = {name: np.stack([each[name] for each in seen]) for name in NavigatorAdapter.INPUTS}
    samples["rays"][1::2] *= random.random(samples["rays"][1::2].shape)
    return samples


def _checked(network: Commanding, samples: dict[str, np.ndarray]) -> nn.Module:
    """A copy on the CPU, so that the caller's stays where it is, and in training mode."""
    network, inputs = copy.deepcopy(network).cpu().eval(), [torch.from_numpy(rows) for rows in samples.values()]
    wanted = f"a policy is called as policy(rays, state), and gives a tensor of {COMMAND_WIDTH} numbers for each row"
    try:
        with torch.no_grad():
            first, second = (network.actor(*inputs) for _ in range(2))
    except (TypeError, RuntimeError) as error:
        raise InputError(f"{wanted}; this one failed: {error}") from error
    if not isinstance(first, Tensor) or first.shape != (SAMPLES, COMMAND_WIDTH):
        given = list(first.shape) if isinstance(first, Tensor) else f"a {type(first).__name__}"
        raise InputError(f"{wanted}; for {SAMPLES} rows this one gave {given}")
    if not first.isfinite().all():
        raise InputError("the policy gives actions that are not finite: its training has diverged")
    if not torch.equal(first, second):
        raise InputError("the policy answers one observation in two ways: give its mean action, and keep no state")
    try:  # The export's own check uses the rows that it was traced on, so a branch taken or a NumPy value would pass.
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")
            traced = torch.jit.trace(network, tuple(rows[:1] for rows in inputs), check_trace=False)
            same = all(
                torch.allclose(traced(*row), network(*row), atol=TOLERANCE)
                for row in zip(*(rows.split(1) for rows in inputs))
            )
    except RuntimeError as error:
        raise InputError(f"the policy cannot be traced: {error}") from error
    if not same:
        raise InputError("the policy cannot be traced: use torch.where in place of `if`, and torch in place of NumPy")
    return network
