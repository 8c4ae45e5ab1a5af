"""One round is one iteration of PPO: 25 drones fly, and then the actor and the critic are fitted."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule, set_random_seed

from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.adapters import ThesisAdapter
from dronerl_core.policy.model import Metadata
from dronerl_learn.card import Trained, spans_of
from dronerl_learn.export import load_weights
from dronerl_learn.session import Request
from dronerl_learn.thesis.drones import Drones
from dronerl_learn.thesis.network import DEPTH_CLIP, SHAPE, Actor
from dronerl_sim.tasks.thesis.environment import AIRFRAMES, ThesisVectorEnv
from dronerl_sim.tasks.thesis.rewards import REACHED


@dataclass(frozen=True)
class Recipe:
    speed: float = 1.0
    rate: float = 10.0
    follow_reference: bool = True
    drones: int = 25
    steps: int = 250  # of each drone in a round
    epochs: int = 3
    batch_size: int = 250
    learning_rate: float = 3e-4  # falls evenly to nothing

    def start(self, request: Request, rank: int) -> Trainer:
        return Trainer(self, request)


class Trainer:
    def __init__(self, recipe: Recipe, request: Request) -> None:
        self.recipe, self.rounds, self._seed = recipe, 0, request.seed
        flown = [request.own] if request.own else [Settings.from_values({"airframe.name": name}) for name in AIRFRAMES]
        # What lies past the network's sight need not be drawn.
        self._aircraft = [
            each.updated({"camera.max_range": min(DEPTH_CLIP + 1, each.camera.max_range)}) for each in flown
        ]
        task = {"speed": recipe.speed, "rate": recipe.rate, "follow_reference": recipe.follow_reference}
        vector = ThesisVectorEnv(recipe.drones, world_seed=request.seed, fleet=self._aircraft, **task)
        self._drones = Drones(vector, request.seed)
        self._curve: list[dict[str, float]] = []
        self._reseed()
        self._ppo = PPO(
            "MultiInputPolicy",
            self._drones,
            n_steps=recipe.steps,
            batch_size=recipe.batch_size,
            n_epochs=recipe.epochs,
            policy_kwargs={**SHAPE, "log_std_init": -0.5, "optimizer_kwargs": {"eps": 1e-5, "fused": True}},
            device=request.device,
        )
        self._ppo.set_logger(Logger(None, []))
        if request.start_from:
            load_weights(Actor(self._ppo.policy, recipe.speed), request.start_from, fixed=("gains", "cruise"))

    def round(self, progress: float) -> dict[str, float]:
        self._reseed()
        self._ppo.lr_schedule = ConstantSchedule(self.recipe.learning_rate * (1 - progress))
        self._ppo.learn(self.recipe.drones * self.recipe.steps, reset_num_timesteps=False)
        self.rounds += 1
        figures = {**self._drones.take_figures(), "exploration": float(self._ppo.policy.log_std.detach().exp().mean())}
        self._curve.append({"round": self.rounds, "steps": self._ppo.num_timesteps, **figures})
        return figures

    def headline(self) -> str:
        return f"{np.mean([figures[REACHED] for figures in self._curve[-10:]]):.0%} reach the goal"

    def trained(self) -> Trained:
        recipe = self.recipe
        spans = {**spans_of(self._aircraft), "flight.speed": [recipe.speed, recipe.speed]}
        metadata = Metadata(ThesisAdapter.INPUTS, spans, [recipe.rate, recipe.rate])
        without = "" if recipe.follow_reference else " without the reference term"
        what = f"The thesis's policy, trained by PPO{without} at {recipe.speed:g} m/s and {recipe.rate:g} Hz"
        what += ", in simulation only"
        actor = Actor(self._ppo.policy, recipe.speed)
        return Trained(actor, self._drones.reset(), metadata, what, self._ppo.num_timesteps, 1e-5, self._curve)

    def _reseed(self) -> None:
        """Stable-Baselines3 draws from the global generators, which a checkpoint does not hold."""
        set_random_seed(int(np.random.default_rng([self._seed, self.rounds]).integers(2**31)))
        torch.distributions.Distribution.set_default_validate_args(False)
