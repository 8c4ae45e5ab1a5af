"""Images with what the expert would have done, and how they are gathered and varied."""

from __future__ import annotations

import math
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
    images: np.ndarray  # (count, 36, 64, 3) bytes
    shares: np.ndarray  # (count, choices)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dataset) and all(map(np.array_equal, vars(self).values(), vars(other).values()))

    @classmethod
    def joined(cls, parts: Sequence[Dataset]) -> Dataset:
        return cls(np.concatenate([part.images for part in parts]), np.concatenate([part.shares for part in parts]))

    def batch(self, size: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Half of them mirrored."""
        picks = random.integers(len(self.images), size=size)
        images, shares = torch.from_numpy(self.images[picks]), torch.from_numpy(self.shares[picks])
        images[::2], shares[::2] = images[::2].flip(2), shares[::2].flip(1)
        return images.float(), shares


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


def relit(images: Tensor, random: np.random.Generator) -> Tensor:
    """AlexNet's usual care: a little more or less brightness, contrast and tint."""
    gain = random.uniform(0.75, 1.25, (len(images), 1, 1)) * random.uniform(0.92, 1.08, (len(images), 1, 3))
    offset = 110 * (1 - gain) + random.uniform(-20, 20, (len(images), 1, 1)) + random.uniform(-6, 6, gain.shape)
    gains, offsets = (torch.from_numpy(np.tile(each, images.shape[2])).to(images) for each in (gain, offset))
    return torch.addcmul(offsets, images.flatten(2), gains).view_as(images)
