"""The layers that a monocular policy learns: a head on the pretrained backbone, or a small network with none."""

from __future__ import annotations

import math
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from dronerl_core.common.messages import COARSE_COLOUR
from dronerl_core.policy.adapters import FineMonocularAdapter, MonocularAdapter
from dronerl_core.policy.model import Model
from dronerl_learn.backbone import COARSE, COLOUR, FINE, WIDTH, Backbone
from dronerl_learn.export import load_weights
from dronerl_sim.tasks.monocular.expert import CHOICES, FORWARD


class Network(nn.Module):
    """Takes what `encoded` makes of images, and gives commands. A mirrored image gets exactly the mirrored command.

    Its layers are named as AlexNet's are in the paper: conv4 and conv5, then fc6 to fc8, which scores each choice.
    """

    ADAPTER: ClassVar[type[MonocularAdapter]]
    backbone: Backbone | None = None

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.fc6, self.fc7, self.fc8 = nn.Linear(inputs, width), nn.Linear(width, 64), nn.Linear(64, len(CHOICES))
        self.register_buffer("choices", torch.tensor(np.column_stack([CHOICES, np.abs(CHOICES)]), dtype=torch.float32))

    def encoded(self, images: np.ndarray) -> np.ndarray:
        """A row for each image. It depends on nothing that is learned, so a dataset can keep it."""
        raise NotImplementedError

    def convolved(self, inputs: Tensor) -> Tensor:
        """conv5's output, in pairs of rows: for the image, and for its mirror image."""
        raise NotImplementedError

    def dense(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fc6 = self.fc6(self.convolved(inputs.float())).relu()
        fc7 = self.fc7(fc6).relu()
        plain, mirrored = self.fc8(fc7).reshape(-1, 2 * len(CHOICES)).split(len(CHOICES), dim=1)
        both = 2 * self.fc6.out_features, 2 * self.fc7.out_features
        return fc6.reshape(-1, both[0]), fc7.reshape(-1, both[1]), (plain + mirrored.flip(1)) / 2

    def forward(self, inputs: Tensor) -> Tensor:
        """Forward, left, up and yaw rate."""
        mean, size = (self.dense(inputs)[-1].softmax(-1) @ self.choices).split(1, dim=-1)
        # The mean of left and right would fly into the trunk, so the likelier side gets nearly the whole speed.
        left = size * (3 * mean / (size + 0.1)).tanh()
        return torch.cat([left * 0 + FORWARD, left, left * 0, left * 0], -1)

    @torch.no_grad()
    def sideways(self, inputs: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(inputs).to(self.choices))[:, 1].cpu().numpy()

    def steer(self, images: np.ndarray) -> np.ndarray:
        return self.sideways(self.encoded(images))

    def _initialise(self) -> None:
        for layer in self.modules():
            if isinstance(layer, (nn.Conv2d, nn.Linear)) and layer is not self.fc8:
                nn.init.kaiming_normal_(layer.weight)
        self.to(memory_format=torch.channels_last)


class Head(Network):
    """conv4 mixes the backbone's two scales, and conv5 reads whole columns, since trunks are upright."""

    ADAPTER = FineMonocularAdapter
    CHANNELS = 32
    FEATURE_SCALE = 0.35  # brings the backbone's outputs to about a unit's spread
    backbone: Backbone

    def __init__(self, backbone: Backbone) -> None:
        (columns, rows, fine), width = FINE, self.CHANNELS
        super().__init__(2 * columns * width, 96)
        self.backbone = backbone
        self.conv4_fine, self.conv4_coarse = nn.Linear(fine, width), nn.Linear(COARSE[-1], width)
        self.conv5 = nn.Conv2d(rows * width, width, (1, 3), padding=(0, 1))
        self._initialise()

    def encoded(self, images: np.ndarray) -> np.ndarray:
        return self.backbone.features(images).astype(np.float16)

    def convolved(self, inputs: Tensor) -> Tensor:
        (columns, rows, _), width = FINE, self.CHANNELS
        fine, coarse = (self.FEATURE_SCALE * inputs).reshape(-1, WIDTH).split([math.prod(FINE), math.prod(COARSE)], 1)
        fine = self.conv4_fine(fine.reshape(-1, FINE[-1])).reshape(-1, columns, rows, width)
        coarse = self.conv4_coarse(coarse.reshape(-1, COARSE[-1])).reshape(-1, *COARSE[:2], width)
        coarse = nn.functional.interpolate(coarse.permute(0, 3, 1, 2), scale_factor=2.0).permute(0, 2, 3, 1)
        conv4 = (fine + coarse[:, :columns]).relu().reshape(-1, 1, columns, rows * width)
        halves = self.conv5(conv4.permute(0, 3, 1, 2)).relu().permute(0, 2, 3, 1).reshape(-1, 2, columns * width)
        return torch.cat([halves, halves.flip(1)], 2).reshape(-1, 2 * columns * width)


class SmallNetwork(Network):
    """AlexNet's shape, from random weights: it needs no download, and knows only what it was shown."""

    ADAPTER = MonocularAdapter

    def __init__(self) -> None:
        super().__init__(32 * 16, 128)
        self.early = nn.Sequential(  # conv1 to conv3
            *(nn.Conv2d(3, 16, 4, stride=(4, 2), padding=(0, 1)), nn.ReLU(), nn.MaxPool2d((1, 2))),
            *(nn.Conv2d(16, 32, 3, stride=(2, 1), padding=(0, 1)), nn.ReLU()),
            *(nn.Conv2d(32, 32, (2, 3), stride=(2, 1), padding=(0, 1)), nn.ReLU()),
        )
        self.late = nn.Sequential(  # conv4 and conv5
            *(nn.Conv2d(32, 32, (2, 3), padding=(0, 1)), nn.ReLU()),
            *(nn.Conv2d(32, 32, (1, 3), padding=(0, 1)), nn.ReLU(), nn.Flatten()),
        )
        self.register_buffer("scale", torch.eye(3) / 50)
        self.register_buffer("offset", torch.full((3,), -2.2))
        self._initialise()

    def encoded(self, images: np.ndarray) -> np.ndarray:
        return self.ADAPTER.inputs_of(images)[COLOUR].astype(np.uint8)

    def convolved(self, inputs: Tensor) -> Tensor:
        shape = (-1, *COARSE_COLOUR[::-1], 3)
        images = inputs.reshape(shape)
        images = torch.stack([images, images.flip(2)], 1).reshape(shape)
        return self.late(self.early((images @ self.scale + self.offset).permute(0, 3, 1, 2)))


def loaded(path: Path) -> Network:
    """A monocular model's file holds all of it, so this needs no download."""
    network = Head(Backbone.inside(path)) if Model(path).adapter is Head.ADAPTER else SmallNetwork()
    load_weights(network, path)
    return network


def new_head(backbone: Backbone, seed: int) -> Head:
    """The seed also decides whatever torch draws afterwards."""
    torch.manual_seed(seed)
    return Head(backbone)
