"""The newest colour image, made small, for a model that flies by it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.perception import colour
from dronerl_nodes.ros import convert

LONGEST_SKEW = 0.15  # s between the stamps of a depth frame and the colour that goes with it


class NewestColour:
    def __init__(self, topic: str, size: tuple[int, int]) -> None:
        self._topic, self._size = topic, size
        self._image: Any = None

    def on_image(self, image: Any) -> None:
        self._image = image

    def near(self, stamp: float) -> np.ndarray:
        image = self._image
        skew = math.inf if image is None else abs(stamp - convert.seconds_from(image.header.stamp))
        if skew > LONGEST_SKEW:
            raise InputError(f"the model needs colour, and {self._topic} has no image from the frame's time")
        return colour.decode(image.data, image.encoding, image.width, image.height, image.step, self._size)
