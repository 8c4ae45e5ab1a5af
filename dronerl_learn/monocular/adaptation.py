"""Two ways to carry a policy to footage that has no labels. Neither ever sees a label or a flight of the target."""

from __future__ import annotations

import copy
import math
from typing import Iterable, Sequence, Tuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dronerl_core.parameters.camera import Camera
from dronerl_learn.monocular.dataset import Dataset
from dronerl_learn.monocular.discrepancy import MultiKernel
from dronerl_learn.monocular.network import Network
from dronerl_learn.monocular.restyling import Palettes, reprojected

BATCH, JUDGED = 64, 512
KERNEL_PERIOD = 50  # steps; the network and the kernels' weights are optimised in turn
LEARNING_RATE = 2e-3
LAYERS = ("fc6", "fc7", "fc8")
Cameras = Tuple[Camera, Camera]  # the source's and the target's


class Adaptation:
    """The paper's equation 2, on a copy that is `network`: the source's cross-entropy, plus MK-MMD in the dense layers.

    The first of `datasets` was flown by the expert, as the footage was by a pilot, and only it is compared with the
    footage. The learner's flights come nearer to trunks, and matching those would make it imagine trunks.
    """

    PENALTY: float
    TRAINED: tuple[str, ...]  # how the names of those layers begin

    def __init__(
        self, source: Network, datasets: Sequence[Dataset], footage: np.ndarray, cameras: Cameras, seed: int
    ) -> None:
        self.network, self._random = copy.deepcopy(source), np.random.default_rng([seed, 9, 9, 9])
        for name, weights in self.network.named_parameters():
            weights.requires_grad_(name.startswith(self.TRAINED))
        self._footage, flown = source.encoded(footage), datasets[0].inputs
        self.discrepancies_before = self._discrepancies(source.encoded(_thinned(flown)))
        labelled = Dataset.joined(datasets)
        self._dataset = Dataset(source.encoded(self._redrawn(labelled.inputs, footage, cameras)), labelled.shares)
        self._flown = self._dataset.inputs[: len(flown)]

    def discrepancies(self) -> dict[str, float]:
        """MK-MMD squared in each dense layer, between the dataset as it is being learned and the footage."""
        return self._discrepancies(_thinned(self._flown))

    def run(self, steps: Iterable[int], count: int) -> Network:
        """`steps` counts from 0 to `count`, perhaps behind a progress bar."""
        optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=0.1, fused=True)
        for step in steps:
            if step % KERNEL_PERIOD == 0:
                with torch.no_grad():
                    kernels = [
                        MultiKernel(*layer.chunk(2)) for layer in self.network.dense(self._unlabelled(4 * BATCH))
                    ]
            inputs, shares = self._dataset.batch(BATCH, self._random)
            layers = self.network.dense(torch.cat([inputs, self._unlabelled(BATCH)]))
            apart = sum(each.discrepancy(*layer[BATCH:].chunk(2)) for each, layer in zip(kernels, layers))
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 30, 1.02 - step / count)
            optimiser.zero_grad()
            (cross_entropy(layers[-1][:BATCH], shares) + self.PENALTY * apart).backward()
            optimiser.step()
        return self.network

    def _redrawn(self, images: np.ndarray, footage: np.ndarray, cameras: Cameras) -> np.ndarray:
        return images

    def _unlabelled(self, size: int) -> Tensor:
        """That many of the source, then as many of the target."""
        picked = [each[self._random.integers(len(each), size=size)] for each in (self._flown, self._footage)]
        return torch.from_numpy(np.concatenate(picked))

    @torch.no_grad()
    def _discrepancies(self, source: np.ndarray) -> dict[str, float]:
        """With equal weights, so that two networks can be compared."""
        layers = (self.network.dense(torch.from_numpy(each)) for each in (source, _thinned(self._footage)))
        return {
            name: float(MultiKernel(a, b, optimised=False).discrepancy(a, b)) for name, a, b in zip(LAYERS, *layers)
        }


class DeepAdaptation(Adaptation):
    """The paper's: conv4 and conv5 are fine-tuned. Dense layers that also learned would just hide the discrepancy."""

    PENALTY = 3.0
    TRAINED = ("conv4", "conv5", "late")


class Restyling(Adaptation):
    """Ours: every layer but the backbone learns the dataset again, redrawn in the target's view and colours."""

    PENALTY = 0.3
    TRAINED = ("",)

    def _redrawn(self, images: np.ndarray, footage: np.ndarray, cameras: Cameras) -> np.ndarray:
        images = reprojected(images, *cameras)
        return Palettes(images, footage, self._random).recoloured(images, self._random)


def _thinned(samples: np.ndarray) -> np.ndarray:
    """With none twice, which would bias a discrepancy."""
    return samples[:: math.ceil(len(samples) / JUDGED)]


METHODS = {"restyle": Restyling, "dan": DeepAdaptation}
