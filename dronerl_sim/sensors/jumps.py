"""A position that is now and then off by a fixed step, for a fixed time."""

from __future__ import annotations

import math

import numpy as np


def level_direction(random: np.random.Generator) -> np.ndarray:
    angle = random.uniform(0, math.tau)
    return np.array([math.cos(angle), math.sin(angle), 0.0])


class Jumps:
    """Level steps of `size` metres, each undone after `duration` seconds, at a mean `rate` a second."""

    def __init__(self, size: float, duration: float, rate: float, random: np.random.Generator) -> None:
        self._size, self._duration, self._rate, self._random = size, duration, rate, random
        self._schedule(0.0)

    def added_to(self, error: np.ndarray, time: float) -> np.ndarray:
        if time >= self._begins + self._duration:
            self._schedule(time)
        return error + self._step if time >= self._begins else error

    def _schedule(self, time: float) -> None:
        self._begins = time + self._random.exponential(1 / self._rate - self._duration) if self._rate else math.inf
        self._step = self._size * level_direction(self._random)
