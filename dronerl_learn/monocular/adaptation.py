"""Two ways to carry a policy to footage that has no labels. Neither ever sees a label or a flight of the target."""

from __future__ import annotations

import copy
import math
from typing import Iterable, Tuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dronerl_core.parameters.camera import Camera
from dronerl_learn.monocular.dataset import Dataset, relit
from dronerl_learn.monocular.discrepancy import MultiKernel
from dronerl_learn.monocular.network import Dodger
from dronerl_learn.monocular.restyling import Palettes, reprojected

BATCH, JUDGED = 64, 512
LAYERS = ("fc6", "fc7", "fc8")
Cameras = Tuple[Camera, Camera]  # the source's and the target's


class Adaptation:
    """Works on a copy, which is `network`."""

    LEARNING_RATE: float

    def __init__(self, source: Dodger, dataset: Dataset, footage: np.ndarray, cameras: Cameras, seed: int) -> None:
        self.network = copy.deepcopy(source)
        self._dataset, self._footage = dataset, Dataset(footage, np.zeros((len(footage), 1), np.float32))
        self._random = np.random.default_rng([seed, 9, 9, 9])
        self.discrepancies_before = self._discrepancies(dataset.batch(JUDGED, self._random)[0])

    def discrepancies(self) -> dict[str, float]:
        """MK-MMD squared in each dense layer, between the dataset as it is being learned and the footage."""
        return self._discrepancies(self._dataset.batch(JUDGED, self._random)[0])

    def run(self, steps: Iterable[int], count: int) -> Dodger:
        """`steps` counts from 0 to `count`, perhaps behind a progress bar."""
        optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=0.05, fused=True)
        for step in steps:
            optimiser.param_groups[0]["lr"] = self.LEARNING_RATE * min((step + 1) / 50, 1.02 - step / count)
            optimiser.zero_grad()
            self._loss(step).backward()
            optimiser.step()
        return self.network

    def _loss(self, step: int) -> Tensor:
        raise NotImplementedError

    @torch.no_grad()
    def _discrepancies(self, source: Tensor) -> dict[str, float]:
        """With equal weights, so that two networks can be compared, and with no image twice, which would bias it."""
        footage = self._footage.images
        target = torch.from_numpy(footage[:: math.ceil(len(footage) / JUDGED)]).float()
        layers = (self.network.dense(self.network.edges(images)) for images in (source, target))
        return {
            name: float(MultiKernel(a, b, optimised=False).discrepancy(a, b)) for name, a, b in zip(LAYERS, *layers)
        }


class DeepAdaptation(Adaptation):
    """The paper's equation 2: conv1 to conv3 frozen, conv4 and conv5 fine-tuned, and MK-MMD on the dense layers."""

    LEARNING_RATE = 5e-4
    PENALTY = 1.0
    KERNEL_PERIOD = 50  # steps; the network and the kernels' weights are optimised in turn

    def _loss(self, step: int) -> Tensor:
        if step % self.KERNEL_PERIOD == 0:
            with torch.no_grad():
                self._kernels = [MultiKernel(*layer.chunk(2)) for layer in self._layers(4 * BATCH)[0]]
        layers, shares = self._layers(BATCH)
        apart = sum(kernels.discrepancy(*layer.chunk(2)) for kernels, layer in zip(self._kernels, layers))
        return cross_entropy(layers[-1][:BATCH], shares) + self.PENALTY * apart

    def _layers(self, size: int) -> tuple[tuple[Tensor, ...], Tensor]:
        """Source, then target; and the source's labels."""
        (source, shares), (target, _) = (each.batch(size, self._random) for each in (self._dataset, self._footage))
        with torch.no_grad():
            early = self.network.edges(relit(torch.cat([source, target]), self._random))
        return self.network.dense(early), shares


class Restyling(Adaptation):
    """Ours: every layer learns the dataset again, redrawn in the target's view and colours."""

    LEARNING_RATE = 2e-3

    def __init__(self, source: Dodger, dataset: Dataset, footage: np.ndarray, cameras: Cameras, seed: int) -> None:
        super().__init__(source, dataset, footage, cameras, seed)
        self._dataset = Dataset(reprojected(dataset.images, *cameras), dataset.shares)
        self._palettes = Palettes(self._dataset.images, footage, self._random)
        self._palettes.undo_in(self.network)

    def discrepancies(self) -> dict[str, float]:
        images, _ = self._dataset.batch(JUDGED // 2, self._random)
        return self._discrepancies(self._palettes.recoloured(images, self._random))

    def _loss(self, step: int) -> Tensor:
        images, shares = self._dataset.batch(2 * BATCH, self._random)
        images = self._palettes.recoloured(relit(images, self._random), self._random)
        return cross_entropy(self.network.dense(self.network.edges(images))[-1], shares)


METHODS = {"restyle": Restyling, "dan": DeepAdaptation}
