"""AlexNet's shape, five convolutions and three dense layers, at a size that one core trains in a minute."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from dronerl_core.perception.depth import COLUMNS, ROWS
from dronerl_sim.tasks.monocular.expert import CHOICES, FORWARD


class Dodger(nn.Module):
    """Trunks are upright, so the layers pool rows sooner than columns."""

    def __init__(self) -> None:
        super().__init__()
        self.early = nn.Sequential(  # conv1 to conv3
            *(nn.Conv2d(3, 16, 4, stride=(4, 2), padding=(0, 1)), nn.ReLU(), nn.MaxPool2d((1, 2))),
            *(nn.Conv2d(16, 32, 3, stride=(2, 1), padding=(0, 1)), nn.ReLU()),
            *(nn.Conv2d(32, 32, (2, 3), stride=(2, 1), padding=(0, 1)), nn.ReLU()),
        )
        self.late = nn.Sequential(  # conv4 and conv5
            *(nn.Conv2d(32, 32, (2, 3), padding=(0, 1)), nn.ReLU()),
            *(nn.Conv2d(32, 32, (1, 3), padding=(0, 1)), nn.ReLU(), nn.Flatten()),
        )
        self.fc6, self.fc7, self.fc8 = nn.Linear(32 * 16, 128), nn.Linear(128, 64), nn.Linear(64, len(CHOICES))
        for layer in self.modules():
            if isinstance(layer, (nn.Conv2d, nn.Linear)) and layer is not self.fc8:
                nn.init.kaiming_normal_(layer.weight)
        self.register_buffer("choices", torch.tensor(np.column_stack([CHOICES, np.abs(CHOICES)]), dtype=torch.float32))
        self.register_buffer("scale", torch.eye(3) / 50)
        self.register_buffer("offset", torch.full((3,), -2.2))
        self.to(memory_format=torch.channels_last)

    def forward(self, colour: Tensor) -> Tensor:
        """From flattened bytes to forward, left, up and yaw rate."""
        left = self.sideways(self.dense(self.edges(colour.reshape(-1, ROWS, COLUMNS, 3)))[-1])
        return torch.cat([left * 0 + FORWARD, left, left * 0, left * 0], -1)

    def edges(self, images: Tensor) -> Tensor:
        """What conv1 to conv3 make of rows of pixels, each from 0 to 255."""
        return self.early((images @ self.scale + self.offset).permute(0, 3, 1, 2))

    def dense(self, early: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What fc6, fc7 and fc8 make of conv3's output. The last is a score for each choice."""
        fc6 = self.fc6(self.late(early)).relu()
        fc7 = self.fc7(fc6).relu()
        return fc6, fc7, self.fc8(fc7)

    def sideways(self, scores: Tensor) -> Tensor:
        """The mean of left and right would fly into the trunk, so the likelier side gets nearly the whole speed."""
        mean, size = (scores.softmax(-1) @ self.choices).split(1, dim=-1)
        return size * (3 * mean / (size + 0.1)).tanh()

    @torch.no_grad()
    def steer(self, images: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(images).to(self.choices))[:, 1].cpu().numpy()
