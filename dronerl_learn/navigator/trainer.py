"""One round: fly, work out how each command should have differed, and fit the network to the better ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, distributed

from dronerl_core.policy.adapters import NavigatorAdapter
from dronerl_core.policy.model import Metadata
from dronerl_learn.card import Trained
from dronerl_learn.export import load_weights
from dronerl_learn.navigator.costs import Steps, Weights, critique
from dronerl_learn.navigator.network import Navigator
from dronerl_learn.navigator.state import Named
from dronerl_learn.session import Request
from dronerl_sim.tasks.navigator.curriculum import Curriculum
from dronerl_sim.tasks.navigator.environment import OUTCOME, STEP, NavigatorVectorEnv

RATES = [10.0, 30.0]  # Hz; the network keeps no state, so only the delay that a rate adds matters
TRAINING_STREAM = (7, 7, 7)  # Evaluation's seeds have fewer numbers, so no seed reaches the benchmark's worlds.


@dataclass(frozen=True)
class Recipe:
    flights: int = 96
    steps: int = 20  # a round; a command is judged by the rest of its round and all of the next
    improvement: float = 0.15  # how far a command is moved against its gradient
    largest_change: float = 1.5  # as a share of the speed cap
    remembered_rounds: int = 16
    batches: int = 18
    batch_size: int = 512
    learning_rate: float = 1.5e-3
    ranked: int = 64  # samples of a batch on which the wayfinder's regrets are trained; each holds one for every way
    wayfinder_haste: float = 3.0  # its learning rate, over the other
    conditions: str | None = None  # of half the episodes
    weights: Weights = field(default_factory=Weights)

    def start(self, request: Request, rank: int) -> Trainer:
        trainer = Trainer(self, Curriculum(request.own, self.conditions), request.seed, request.device, rank)
        if request.start_from:
            load_weights(trainer.network, request.start_from, migrated=trainer.network.migrated)
        return trainer


FINE_TUNING = Recipe(learning_rate=5e-4)


class Samples(NamedTuple):
    """A row for each step flown."""

    rays: Tensor
    state: Tensor
    advice: Tensor
    features: Tensor
    correction: Tensor  # what the layers should have given


class Trainer:
    def __init__(self, recipe: Recipe, curriculum: Curriculum, seed: int, device: str = "cpu", rank: int = 0) -> None:
        torch.manual_seed(seed)
        self.recipe, self.device = recipe, torch.device(device)
        self.network = Navigator().to(self.device)
        self.rounds = 0
        self._curriculum, self._collisions = curriculum, 0.0
        groups = [{"params": part.parameters()} for part in (self.network.layers, self.network.wayfinder)]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
        self._random = np.random.default_rng([seed, rank, *TRAINING_STREAM])
        self._environment = NavigatorVectorEnv(recipe.flights, curriculum, self._random)
        self._dataset: Samples | None = None  # the last rounds, each written over the oldest
        self._unjudged: Steps | None = None

    def round(self, progress: float) -> dict[str, float]:
        earlier, later = self._unjudged or self._fly(), self._fly()
        self._unjudged = later
        gradient, figures = critique(Steps(*(torch.cat(pair, 1) for pair in zip(earlier, later))), self.recipe.weights)
        change = -self.recipe.improvement * gradient[:, : self.recipe.steps]
        better = _at_most(earlier.desired + _at_most(change, self.recipe.largest_change), 1.6)
        samples = earlier.rays, earlier.state, earlier.advice, earlier.features, better - earlier.direct
        figures.update(self._fit(self._with(Samples(*(column.flatten(0, 1) for column in samples))), progress))
        if not math.isfinite(sum(figures.values())):
            raise FloatingPointError(f"training diverged in round {self.rounds}")
        self.rounds += 1

        touching = later.outcome[..., OUTCOME["clearance"]] < 0
        flown = float(later.outcome[..., OUTCOME["velocity"]].norm(dim=-1).sum()) * STEP
        figures["collisions_per_km"] = 1000 * float((touching[:, 1:] & ~touching[:, :-1]).sum()) / max(flown, 1.0)
        self._collisions += (figures["collisions_per_km"] - self._collisions) / min(self.rounds, 100)
        return figures

    def headline(self) -> str:
        return f"{self._collisions:.1f} collisions/km with no guard"

    def trained(self) -> Trained:
        metadata = Metadata(NavigatorAdapter.INPUTS, self._curriculum.trained_for(), RATES)
        samples = dict(zip(metadata.inputs, self._environment.sense()))
        steps = self.rounds * self.recipe.steps * self.recipe.flights
        return Trained(self.network, samples, metadata, "A navigator policy, trained on generated worlds only", steps)

    @torch.no_grad()
    def _fly(self) -> Steps:
        steps = []
        for _ in range(self.recipe.steps):
            rays, state, advice = (torch.from_numpy(array).to(self.device) for array in self._environment.sense())
            named, episode = Named(state), torch.tensor(self._environment.episodes, device=self.device)[:, None]
            yaw = torch.from_numpy(self._environment.yaws()).to(self.device)[:, None]
            way = self.network.wayfinder(rays, named)
            features, direct = self.network.prepare(rays, named, way)
            desired = direct + self.network.layers(features)
            commands = self.network.command(desired, named, way).cpu().double().numpy()
            outcome = torch.from_numpy(self._environment.fly(commands)).to(self.device)
            steps.append(
                Steps(rays, advice, way, features, direct, desired, state, yaw - named.heading, outcome, episode)
            )
        return Steps(*(torch.stack(column, 1) for column in zip(*steps)))

    def _with(self, fresh: Samples) -> Samples:
        """The dataset, once this round's samples are in it."""
        size, rounds = len(fresh.rays), self.recipe.remembered_rounds
        if self._dataset is None:
            self._dataset = Samples(*(column.new_zeros((size * rounds, column.shape[1])) for column in fresh))
        for kept, column in zip(self._dataset, fresh):
            kept.narrow(0, self.rounds % rounds * size, size).copy_(column)
        return Samples(*(column[: size * (self.rounds + 1)] for column in self._dataset))

    def _fit(self, samples: Samples, progress: float) -> dict[str, float]:
        recipe = self.recipe
        rate = recipe.learning_rate * min(1.0, (self.rounds + 1) / 20) * (0.02 + 0.98 * (1 - progress))
        for group, haste in zip(self._optimiser.param_groups, (1.0, recipe.wayfinder_haste)):
            group["lr"] = rate * haste
        totals = torch.zeros(3, device=self.device)
        for picks in self._random.integers(len(samples.rays), size=(recipe.batches, recipe.batch_size)):
            rows = torch.from_numpy(picks).to(self.device)
            batch = Samples(*(column.index_select(0, rows) for column in samples))
            fit = (self.network.layers(batch.features) - batch.correction).square().sum(-1).mean()
            losses = torch.stack([fit, *self.network.wayfinder.loss(*batch[:3], recipe.ranked)])
            self._optimiser.zero_grad()
            losses.sum().backward()
            if distributed.is_initialized():
                self._share_gradients()
            self._optimiser.step()
            totals += losses.detach()
        return dict(zip(("fit", "regret", "slope"), (totals / recipe.batches).tolist()))

    def _share_gradients(self) -> None:
        gradients = [parameter.grad for parameter in self.network.parameters()]
        total = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(total)
        for gradient, shared in zip(gradients, total.split([gradient.numel() for gradient in gradients])):
            gradient.copy_(shared.view_as(gradient))


def _at_most(vector: Tensor, size: float) -> Tensor:
    return vector * (size / vector.norm(dim=-1, keepdim=True).clamp(min=size))
