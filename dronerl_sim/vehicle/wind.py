"""Gusts, as a velocity that is added to the one that the autopilot tracks."""

from __future__ import annotations

import math

import numpy as np

GUST_TIME = 1.5  # s; the correlation time
VERTICAL_GUSTS = 0.25  # of the level ones


class Wind:
    """Takes the gusts' sigma on each level axis, and gives a `velocity` that changes once every `period` seconds."""

    def __init__(self, gusts: float, period: float, random: np.random.Generator) -> None:
        sigmas = gusts * np.array([1.0, 1.0, VERTICAL_GUSTS])
        self._random, self._kept = random, math.exp(-period / GUST_TIME)
        self._fresh = math.sqrt(1 - self._kept**2) * sigmas
        self.velocity = sigmas * random.standard_normal(3)

    def step(self) -> None:
        self.velocity = self._kept * self.velocity + self._fresh * self._random.standard_normal(3)
