"""The privileged expert, which knows where every trunk in view stands. It stands in for the paper's human."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit

FORWARD = 1.5  # m/s
CHOICES = np.linspace(-1.2, 1.2, 9)  # m/s to the left
CLEARANCE = 0.6  # m that it likes to leave beside the airframe
INDIFFERENCE = 0.035  # a choice this much dearer than the best is picked 1/e as often


@jit
def preferences(trunks: np.ndarray, position: np.ndarray, radius: float) -> np.ndarray:
    """How often it would pick each choice, flying along +x. Rows of `trunks` are x, y and radius, in order of x."""
    costs = 0.09 * np.abs(CHOICES)
    first, last = np.searchsorted(trunks[:, 0], np.array([position[0], position[0] + 6 + 4 * radius]))
    for x, y, size in trunks[first:last]:
        ahead, left = x - position[0], y - position[1]
        for choice, sideways in enumerate(CHOICES if abs(left) < 8 else CHOICES[:0]):
            speed = math.hypot(FORWARD, sideways)
            along, beside = (ahead * FORWARD + left * sideways) / speed, (left * FORWARD - ahead * sideways) / speed
            if along > 0:
                squeeze = max(1 - (abs(beside) - size - radius) / CLEARANCE, 0.0)
                costs[choice] += min(squeeze**2, 0.5 + squeeze / 2) * math.exp(-along / (1.2 + 1.6 * radius))
    shares = np.exp((costs.min() - costs) / INDIFFERENCE)
    return (shares / shares.sum()).astype(np.float32)


def shares_of(sideways: np.ndarray) -> np.ndarray:
    """Speeds as labels: each is shared between its two nearest choices."""
    apart = np.abs(np.clip(sideways, CHOICES[0], CHOICES[-1])[:, None] - CHOICES) / (CHOICES[1] - CHOICES[0])
    return np.maximum(1 - apart, 0).astype(np.float32)


def coarsened(shares: np.ndarray) -> np.ndarray:
    """Left, centre or right, with no degrees of either."""
    best = CHOICES[shares.argmax(axis=1)]
    return shares_of(0.9 * np.sign(best))
