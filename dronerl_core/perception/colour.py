"""From a driver's colour image to the small one that a monocular model sees."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.perception.depth import pixels_of

# Bytes in a pixel, and which of them are red, green and blue.
ENCODINGS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
    "mono8": (1, [0, 0, 0]),
}


def decode(data: Any, encoding: str, width: int, height: int, step: int, size: tuple[int, int]) -> np.ndarray:
    """An Image's bytes as red, green and blue, resized to `size`, which is a width and a height."""
    if encoding not in ENCODINGS:
        raise InputError(f"colour is encoded as {encoding!r}; it must be one of {', '.join(ENCODINGS)}")
    channels, order = ENCODINGS[encoding]
    image = pixels_of(data, np.dtype((np.uint8, (channels,))), width, height, step)
    return resized(image, size).reshape(size[1], size[0], channels).take(order, axis=2)


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The whole view, whatever its shape: cropping would hide trunks."""
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
