"""The velocities that were sent, which whatever predicts the aircraft must replay."""

from __future__ import annotations

import numpy as np

from dronerl_core.common.vectors import ZERO, Vector, vector_of

LENGTH = 256  # at 60 Hz, enough for the longest delay and prediction
LONG_AGO = -1e18


class CommandHistory:
    """`rows` are time, x, y, z in the odometry frame, oldest first, as `vehicle.model.follow` takes them."""

    def __init__(self, velocity: Vector = ZERO) -> None:
        """`velocity` is taken to have been asked for until now."""
        self.rows = np.tile((LONG_AGO, *velocity), (LENGTH, 1))

    @property
    def last(self) -> Vector:
        return vector_of(self.rows[-1, 1:])

    @property
    def last_time(self) -> float:
        return float(self.rows[-1, 0])

    def add(self, velocity: Vector, now: float) -> None:
        rows = self.rows
        if now < rows[-1, 0]:  # The clock was set back.
            rows[:, 0] += now - rows[-1, 0]
        rows[:-1] = rows[1:]
        rows[-1] = now, *velocity
