"""What a camera makes of the light: shutter, blur, exposure, colour and noise."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from dronerl_core.common.jit import jit
from dronerl_sim.sensors.depth import NORMALS


class Traits(NamedTuple):
    """The defaults are a good camera's. Its field of view and its mount are parameters of the flight."""

    readout: float = 0.01  # s from the top row to the bottom one; 0 is a global shutter
    shake: float = 0.0  # rad that the motors wobble it by, which a rolling shutter turns into waves
    blur: float = 0.002  # sigma, as a share of the width
    noise: float = 0.01  # sigma, as a share of white
    exposure: float = 0.42  # the mean brightness that it aims for
    contrast: float = 1.0
    saturation: float = 1.0
    balance: tuple[float, float, float] = (1.0, 1.0, 1.0)


GOOD_CAMERA = Traits()


def apply_camera_model(
    light: np.ndarray,
    depth: np.ndarray,
    focal: float,
    sweep: tuple[float, float],
    traits: Traits,
    random: np.random.Generator,
) -> np.ndarray:
    """Red, green and blue bytes. `sweep` is the camera's yaw rate and its speed to the left."""
    phase, jitter, place = random.random(3).tolist()
    if traits.readout:
        light = _rolled(light, depth, focal, sweep, traits, phase * math.tau)
    sigma = traits.blur * light.shape[1]
    if sigma > 0.3:
        light = cv2.GaussianBlur(light, (0, 0), sigma)
    start = int(place * (len(NORMALS) - light.size))
    return _exposed(light, traits, traits.exposure * (0.95 + 0.1 * jitter), NORMALS[start : start + light.size])


@jit
def _rolled(
    light: np.ndarray, depth: np.ndarray, focal: float, sweep: tuple, traits: Traits, phase: float
) -> np.ndarray:
    rows, columns = depth.shape
    rolled = np.empty_like(light)
    for row in range(rows):
        late = (row / rows - 0.5) * traits.readout
        turned = sweep[0] * late + traits.shake * math.sin(phase + 500 * late)
        for column in range(columns):
            shift = focal * (turned + sweep[1] * late / max(depth[row, column], 0.3))
            source = min(max(int(column - shift + 0.5), 0), columns - 1)
            for channel in range(3):
                rolled[row, column, channel] = light[row, source, channel]
    return rolled


@jit
def _exposed(light: np.ndarray, traits: Traits, aim: float, normals: np.ndarray) -> np.ndarray:
    pixels, image = light.reshape(-1), np.empty(light.size, np.uint8)
    gain = (aim / max(pixels.mean(), 0.02)) ** 0.7  # Snow still comes out brighter than leaves.
    for first in range(0, len(pixels), 3):
        grey = 0.3 * pixels[first] + 0.59 * pixels[first + 1] + 0.11 * pixels[first + 2]
        for channel in range(3):
            value = (grey + (pixels[first + channel] - grey) * traits.saturation) * traits.balance[channel] * gain
            value = aim + (value - aim) * traits.contrast + traits.noise * normals[first + channel]
            image[first + channel] = int(min(max(value, 0.0), 1.0) * 255 + 0.5)
    return image.reshape(light.shape)
