"""One round of DAgger: fly, have the expert label what was seen, add it to the dataset, and fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Mapping

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.adapters import MonocularAdapter
from dronerl_core.policy.model import Metadata
from dronerl_learn.card import Trained, spans_of
from dronerl_learn.export import load_weights
from dronerl_learn.monocular.dataset import KEPT, Dataset, DatasetCollector, relit
from dronerl_learn.monocular.network import Dodger
from dronerl_learn.session import Request
from dronerl_sim.tasks.monocular.domains import Domain
from dronerl_sim.tasks.monocular.environment import RATE
from dronerl_sim.tasks.monocular.expert import CHOICES, FORWARD
from dronerl_sim.world.scenery import scenery_named

TRAINING_STREAM = (8, 8, 8)  # Evaluation's seeds have fewer numbers.
MOST_SAMPLES = 200_000  # 1.4 GB; past this the oldest go
BARE_SHARE = 0.25  # of a user's forests have no foliage, like the benchmark's


@dataclass(frozen=True)
class Recipe:
    scenery: str = "summer"
    piloted: Dataset | None = None  # from a human's flights; half of every batch
    samples: int = 1536  # gathered in a round
    batches: int = 100
    batch_size: int = 128
    learning_rate: float = 2e-3

    def start(self, request: Request, rank: int) -> Trainer:
        scenery_named(self.scenery)
        domain = Domain(self.scenery, request.own or Settings())
        trainer = Trainer(self, domain, request.seed, request.device, BARE_SHARE)
        if request.start_from:
            load_weights(trainer.network, request.start_from)
        return trainer


class Trainer:
    def __init__(self, recipe: Recipe, domain: Domain, seed: int, device: str = "cpu", bare_share: float = 0.0) -> None:
        torch.manual_seed(seed)
        self.recipe, self.rounds, self._domain = recipe, 0, domain
        self.network = Dodger().to(device)
        self._optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=0.05, fused=True)
        self._random = np.random.default_rng([seed, *TRAINING_STREAM])
        self._collector = DatasetCollector(domain, self._random, bare_share)
        self.dataset = self._collector.gather(2 * recipe.samples, None)
        self._crashes = 0

    def round(self, progress: float) -> dict[str, float]:
        recipe, before = self.recipe, self._collector.environment.finished
        self._optimiser.param_groups[0]["lr"] = recipe.learning_rate * (0.02 + 0.98 * (1 - progress))
        loss = float(np.mean([self._fit() for _ in range(recipe.batches)]))
        kept = Dataset(self.dataset.images[-MOST_SAMPLES:], self.dataset.shares[-MOST_SAMPLES:])
        self.dataset = Dataset.joined([kept, self._collector.gather(recipe.samples, self.network.steer)])
        self.rounds += 1
        self._crashes = self._collector.environment.finished.crashes - before.crashes
        return {"loss": loss, "crashes": self._crashes}

    def headline(self) -> str:
        return f"{self._crashes} crashes in the last round"

    def trained(self) -> Trained:
        domain = self._domain
        spans = {**spans_of([domain.settings]), "flight.speed": [FORWARD, FORWARD]}
        metadata = Metadata(MonocularAdapter.INPUTS, spans, [RATE, RATE], lessons=described(domain))
        human = ", and from a piloted flight" * bool(self.recipe.piloted)
        what = f"A monocular policy, learned from a simulated expert in {domain.scenery} scenery{human}"
        return Trained(self.network, samples_of(self.dataset.images), metadata, what, KEPT * len(self.dataset.images))

    def _fit(self) -> float:
        sources = [self.dataset, *filter(None, [self.recipe.piloted])]
        batches = [source.batch(self.recipe.batch_size // len(sources), self._random) for source in sources]
        images, shares = (torch.cat(column).to(self.network.choices.device) for column in zip(*batches))
        loss = cross_entropy(self.network.dense(self.network.edges(relit(images, self._random)))[-1], shares)
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        return float(loss.detach())


def samples_of(images: np.ndarray) -> dict[str, np.ndarray]:
    return {"colour": images[-32:].reshape(len(images[-32:]), -1).astype(np.float32)}


def dataset_like(description: Mapping[str, Any], count: int, seed: int) -> Dataset:
    """A fresh one from where a model learned. Steering at random gets into as much trouble as DAgger's learner did."""
    domain = Domain(description["scenery"], Settings.from_values(description["parameters"]))
    random = np.random.default_rng([seed, *TRAINING_STREAM])
    collector = DatasetCollector(domain, random, BARE_SHARE)
    wandering = collector.gather(count // 2, lambda images: random.choice(CHOICES, len(images)))
    return Dataset.joined([wandering, collector.gather(count - count // 2, None)])


def described(domain: Domain) -> dict[str, Any]:
    """Enough for `adapt` to gather such a dataset again."""
    values = domain.settings.values()
    kept = {name: value for name, value in values.items() if name.startswith(("airframe.", "camera."))}
    return {"scenery": domain.scenery, "parameters": {**kept, "camera.mask_file": ""}}
