"""Draws the mask of the aircraft's own parts from depth taken while it hovers in the open."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

import cv2
import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings

FEWEST_FRAMES = 20
SEEN_IN = 0.05  # of the frames: a blade is often missed, and a false return hardly ever repeats
MARGIN = 0.02  # of the width, since blades bend under load
LARGEST_SHARE = 0.35


def draw_mask(frames: Sequence[np.ndarray], settings: Settings) -> np.ndarray:
    """Black where the camera sees its own aircraft."""
    if len(frames) < FEWEST_FRAMES:
        raise InputError(f"a mask needs {FEWEST_FRAMES} depth frames and {len(frames)} came: try more --seconds")
    camera = settings.camera
    reach = settings.airframe.radius + float(np.linalg.norm((camera.forward, camera.left, camera.up)))
    near = np.sum([(frame < reach) & (frame != 0) for frame in frames], axis=0)
    seen = (near >= max(3, SEEN_IN * len(frames))).astype(np.uint8)
    size = 2 * round(MARGIN * seen.shape[1]) + 1
    own = cv2.dilate(seen, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size)))
    if own.mean() > LARGEST_SHARE:
        raise InputError(
            f"{own.mean():.0%} of the view is within {reach:.1f} m: hover 3 m from everything, the ground too"
        )
    return np.where(own, 0, 255).astype(np.uint8)


def save_mask(mask: np.ndarray, path: Path) -> None:
    try:
        with path.open("xb") as file:
            file.write(cv2.imencode(".png", mask)[1].tobytes())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
