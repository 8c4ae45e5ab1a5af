"""A dataset made to look as if the target's camera had taken it, in the target's place."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy.stats import ortho_group

from dronerl_core.common.messages import FINE_COLOUR, Intrinsics
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.camera import Camera

COLUMNS, ROWS = FINE_COLOUR
COLOUR_FLOOR = 1.0  # bytes squared of variance, so that a grey camera has a covariance to invert
CANDIDATES, KEPT = 512, 64
PIXELS, DIRECTIONS = 2000, 32


def reprojected(images: np.ndarray, source: Camera, target: Camera) -> np.ndarray:
    """Into another field of view and mount. Rows that the source never saw repeat its edge, as trunks do."""
    old, new = (
        Intrinsics.from_field_of_view(COLUMNS, ROWS, each.view_across, each.view_down) for each in (source, target)
    )
    ahead, left, up = np.moveaxis(new.rays() @ mount_of(target).rotation.T @ mount_of(source).rotation, -1, 0)
    across, down = old.cx - old.fx * left / ahead, (old.cy - old.fy * up / ahead).clip(0, ROWS - 1)
    where = np.stack([across, down], -1).astype(np.float32)
    return np.array(
        [cv2.remap(image, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for image in images]
    )  # type: ignore[call-overload]


class Sample(NamedTuple):
    """What some pixels say of a camera and a place."""

    mean: np.ndarray
    spread: np.ndarray  # a square root of the scene's covariance of colour
    noise: float  # the sensor's sigma
    extremes: np.ndarray  # the darkest and the brightest of each channel
    whitened: np.ndarray  # for each pixel: its own colour, how its column stands out, and its row's colour
    heights: np.ndarray

    @classmethod
    def of(cls, images: np.ndarray, random: np.random.Generator) -> Sample:
        image, row, column = random.integers(0, (len(images), ROWS - 1, COLUMNS), (PIXELS, 3)).T
        own, below = (images[image, row + down, column].astype(float) for down in (0, 1))
        # The scene is much the same one pixel down, and the noise is not.
        noise = float(np.linalg.eigvalsh(np.cov((own - below).T) / 2)[0])
        variances, axes = np.linalg.eigh(np.cov(own.T))
        spread = (axes * np.sqrt(np.maximum(variances - noise, 0) + COLOUR_FLOOR)).T
        mean, standing_out = (
            own.mean(axis=0),
            images[image, :, column].mean(axis=1) - images[image, ::4, ::4].mean((1, 2)),
        )
        colours = np.stack([own - mean, 2 * standing_out, images[image, row].mean(axis=1) - mean], 1)
        return cls(
            mean,
            spread,
            max(noise, 0.0) ** 0.5,
            np.percentile(own, [0.5, 99.9], axis=0),
            colours @ np.linalg.inv(spread),
            4 * row / ROWS,
        )

    def profile(self, turn: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Two samples' profiles differ by their sliced Wasserstein distance."""
        return np.sort(directions @ np.column_stack([(self.whitened @ turn).reshape(PIXELS, -1), self.heights]).T)


class Palettes:
    """Linear maps that give the source's colours the target's mean and covariance, and then its noise.

    Those do not say which colour is bark, since any turn of the colour space fits them as well. Of many turns, it keeps
    those that best put each colour where the target has it: in rows, like ground, or in columns, like trunks.
    """

    def __init__(self, source: np.ndarray, target: np.ndarray, random: np.random.Generator) -> None:
        old, new = Sample.of(source, random), Sample.of(target, random)
        turns, directions = ortho_group.rvs(3, CANDIDATES, random), random.standard_normal((DIRECTIONS, 10))
        wanted = new.profile(np.eye(3), directions)
        misfits = [np.square(old.profile(turn, directions) - wanted).mean() for turn in turns]
        maps = np.linalg.inv(old.spread) @ turns[np.argsort(misfits)[:KEPT]] @ new.spread
        maps[1:] *= np.exp(random.uniform(-0.6, 0.1, (KEPT - 1, 1, 1)))  # Trunks may own less of the spread.
        self._maps, self._old, self._new = maps, old, new

    def recoloured(self, images: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Each by one of the maps."""
        old, new, recoloured = self._old, self._new, np.empty_like(images)
        noise = new.noise * random.standard_normal((64, *images.shape[1:]), np.float32)
        darkest, brightest = np.tile(new.extremes.astype(np.float32), COLUMNS).reshape(2, COLUMNS, 3)
        for index, image in enumerate(images):
            turn = self._maps[random.integers(len(self._maps))]
            mapped = cv2.transform(image.astype(np.float32), np.column_stack([turn.T, new.mean - old.mean @ turn]))
            recoloured[index] = (mapped.clip(darkest, brightest) + noise[index % len(noise)]).clip(0, 255)
        return recoloured
