"""One round of DAgger: fly, have the expert label what was seen, add it to the dataset, and fit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.model import Metadata
from dronerl_learn.backbone import Backbone
from dronerl_learn.card import Trained, spans_of
from dronerl_learn.monocular.dataset import KEPT, Dataset, DatasetCollector, GrowingDataset
from dronerl_learn.monocular.network import Head, Network, SmallNetwork, loaded
from dronerl_learn.session import Request
from dronerl_sim.tasks.monocular.domains import VARIED, Domain, check_scenery
from dronerl_sim.tasks.monocular.environment import RATE
from dronerl_sim.tasks.monocular.expert import CHOICES, FORWARD

TRAINING_STREAM = (8, 8, 8)  # Evaluation's seeds have fewer numbers.
MOST_SAMPLES = 200_000  # 1.6 GB; past this the oldest go
FINE_TUNING_RATE = 1e-3
BARE_SHARE = 0.25  # of a user's forests have no foliage, like the benchmark's


@dataclass(frozen=True)
class Recipe:
    scenery: str = VARIED
    piloted: Dataset | None = None  # from a human's flights; half of every batch
    pretrained: bool = True  # a model that is fine-tuned stays of its own kind
    backbone_folder: Path | None = None
    samples: int = 1536  # gathered in a round
    batches: int = 200
    batch_size: int = 64
    learning_rate: float = 3e-3

    def start(self, request: Request, rank: int) -> Trainer:
        check_scenery(self.scenery)
        torch.manual_seed(request.seed)
        if request.start_from:
            network = loaded(request.start_from)
        else:
            network = Head(Backbone.pretrained(self.backbone_folder)) if self.pretrained else SmallNetwork()
        domain = Domain(self.scenery, request.own or Settings())
        return Trainer(self, network.to(request.device), domain, request.seed, BARE_SHARE)


class Trainer:
    """Keeps the dataset as the network encodes it, and only the `latest` round's images."""

    def __init__(self, recipe: Recipe, network: Network, domain: Domain, seed: int, bare_share: float = 0.0) -> None:
        self.recipe, self.network, self.rounds, self._domain = recipe, network, 0, domain
        self._optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
        self._random = np.random.default_rng([seed, *TRAINING_STREAM])
        self._collector = DatasetCollector(domain, self._random, bare_share)
        self.latest = self._collector.gather(2 * recipe.samples, None)
        self._dataset, piloted = GrowingDataset(MOST_SAMPLES), recipe.piloted
        self._dataset.add(network.encoded(self.latest.inputs), self.latest.shares)
        self._piloted = [Dataset(network.encoded(piloted.inputs), piloted.shares)] if piloted else []
        self._crashes = 0

    def round(self, progress: float) -> dict[str, float]:
        recipe, before = self.recipe, self._collector.environment.finished
        if self.rounds:
            self._aggregate()
        self._optimiser.param_groups[0]["lr"] = recipe.learning_rate * (0.02 + 0.98 * (1 - progress))
        loss = float(np.mean([self._fit() for _ in range(recipe.batches)]))
        self.rounds += 1
        self._crashes = self._collector.environment.finished.crashes - before.crashes
        return {"loss": loss, "crashes": self._crashes}

    def headline(self) -> str:
        return f"{self._crashes} crashes in the last round"

    def trained(self) -> Trained:
        domain, network = self._domain, self.network
        spans = {**spans_of([domain.settings]), "flight.speed": [FORWARD, FORWARD]}
        metadata = Metadata(network.ADAPTER.INPUTS, spans, [RATE, RATE], lessons=described(domain))
        human = ", and from a piloted flight" * bool(self.recipe.piloted)
        what = f"A monocular policy, learned from a simulated expert in {domain.scenery} scenery{human}"
        samples, steps = (
            network.ADAPTER.inputs_of(self.latest.inputs[-32:]),
            KEPT * self.recipe.samples * (self.rounds + 1),
        )
        return Trained(network, samples, metadata, what, steps, backbone=network.backbone)

    def _aggregate(self) -> None:
        encoded = []

        def steer(images: np.ndarray) -> np.ndarray:
            encoded.append(self.network.encoded(images))
            return self.network.sideways(encoded[-1])

        self.latest = self._collector.gather(self.recipe.samples, steer)
        self._dataset.add(np.concatenate(encoded), self.latest.shares)

    def _fit(self) -> float:
        sources: list[Dataset | GrowingDataset] = [self._dataset, *self._piloted]
        batches = [source.batch(self.recipe.batch_size // len(sources), self._random) for source in sources]
        inputs, shares = (torch.cat(column).to(self.network.choices.device) for column in zip(*batches))
        loss = cross_entropy(self.network.dense(inputs)[-1], shares)
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.step()
        return float(loss.detach())


def datasets_like(description: Mapping[str, Any], count: int, seed: int) -> list[Dataset]:
    """From where a model learned: the expert's flights, then random ones, which stray as DAgger's learner did."""
    check_scenery(description["scenery"])
    domain = Domain(description["scenery"], Settings.from_values(description["parameters"]))
    random = np.random.default_rng([seed, *TRAINING_STREAM])
    collector = DatasetCollector(domain, random, BARE_SHARE)
    flown = collector.gather(math.ceil(count / 4), None)
    return [flown, collector.gather(count - count // 4, lambda images: random.choice(CHOICES, len(images)))]


def described(domain: Domain) -> dict[str, Any]:
    """Enough for `adapt` to gather such a dataset again."""
    values = domain.settings.values()
    kept = {name: value for name, value in values.items() if name.startswith(("airframe.", "camera."))}
    return {"scenery": domain.scenery, "parameters": {**kept, "camera.mask_file": ""}}
