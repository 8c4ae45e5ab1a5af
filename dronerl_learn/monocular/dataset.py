"""Images with what the expert would have done, and how they are gathered."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import Sequence

import numpy as np
import torch
from torch import Tensor

from dronerl_sim.tasks.monocular.domains import Domain
from dronerl_sim.tasks.monocular.environment import Leg, MonocularVectorEnv, Steer
from dronerl_sim.tasks.monocular.expert import CHOICES, coarsened

AIRCRAFT = 32
KEPT = 3  # one frame in this many; neighbours teach the same


@dataclass(frozen=True, eq=False)
class Dataset:
    inputs: np.ndarray  # images, or what a network has encoded them as
    shares: np.ndarray  # (count, choices)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dataset) and all(map(np.array_equal, vars(self).values(), vars(other).values()))

    @classmethod
    def joined(cls, parts: Sequence[Dataset]) -> Dataset:
        return cls(np.concatenate([part.inputs for part in parts]), np.concatenate([part.shares for part in parts]))

    def batch(self, size: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        picks = random.integers(len(self.inputs), size=size)
        return torch.from_numpy(self.inputs[picks]), torch.from_numpy(self.shares[picks])


class GrowingDataset:
    """Keeps the newest samples in blocks, as tensors: it grows without a copy, and a checkpoint writes it quickly."""

    def __init__(self, most: int) -> None:
        self._blocks: deque[tuple[Tensor, Tensor]] = deque(maxlen=most // AIRCRAFT)

    def add(self, inputs: np.ndarray, shares: np.ndarray) -> None:
        """As many as `DatasetCollector.gather` gives: a sample from each aircraft, some number of times."""
        self._blocks.extend(zip(torch.from_numpy(inputs).split(AIRCRAFT), torch.from_numpy(shares).split(AIRCRAFT)))

    def batch(self, size: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        picks = [divmod(pick, AIRCRAFT) for pick in random.integers(AIRCRAFT * len(self._blocks), size=size).tolist()]
        inputs, shares = (torch.stack([self._blocks[block][part][row] for block, row in picks]) for part in (0, 1))
        return inputs, shares


class DatasetCollector:
    """Aircraft that fly on from one call to the next, in forests of every density."""

    def __init__(self, domain: Domain, random: np.random.Generator, bare_share: float = 0.0) -> None:
        self._domain, self._random, self._bare_share = domain, random, bare_share
        self.environment = MonocularVectorEnv(AIRCRAFT, self._new_leg)

    def gather(self, count: int, steer: Steer | None) -> Dataset:
        """DAgger: `steer` flies, or the expert if there is none, and the expert labels wherever that leads."""
        images, shares = [], []
        for _ in range(math.ceil(count / AIRCRAFT)):
            images.append(np.array([leg.image() for leg in self.environment.legs]))
            shares.append(np.array([leg.advice() for leg in self.environment.legs]))
            sideways = steer(images[-1]) if steer else CHOICES[shares[-1].argmax(axis=1)]
            for _ in range(KEPT):
                self.environment.fly(sideways)
        labels = np.concatenate(shares)
        return Dataset(np.concatenate(images), coarsened(labels) if self._domain.coarse_labels else labels)

    def _new_leg(self) -> Leg:
        domain, random = self._domain, self._random
        densest = 4 + 12 * domain.settings.airframe.radius  # m² a trunk
        spacing = densest * math.exp(random.uniform(0, 1.3))
        return Leg(domain, spacing, random, float(random.random() >= self._bare_share))
