"""Smooth rates from noisy poses: a critically damped alpha-beta-gamma filter on x, y, z and yaw.

A multirotor accelerates by tilting, so the level axes are told that acceleration and estimate only what it leaves out,
such as drag. They can then be smoothed hard without lagging. Where the tilt misleads, as when the aircraft is carried,
the filter still follows the poses within a few centimetres.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit

GRAVITY = 9.81
BANDWIDTHS = (9.0, 9.0, 16.0, 16.0)  # rad/s
LEAST_UPRIGHT = 0.5  # the cosine of a tilt that no velocity loop would ask for

VALUE, RATE, UNEXPLAINED, BY_TILT = range(4)  # the rows of a state; its columns are x, y, z and yaw


@jit
def advance(state: np.ndarray, measured: np.ndarray, rotation: np.ndarray, dt: float, samples: int) -> None:
    """Takes in the pose measured `dt` after the last. `samples` counts it; the first few weigh more."""
    upright = rotation[2, 2]
    for axis in range(4):
        by_tilt = GRAVITY * rotation[axis, 2] / upright if axis < 2 and upright > LEAST_UPRIGHT else 0.0
        acceleration = state[UNEXPLAINED, axis] + (state[BY_TILT, axis] + by_tilt) / 2
        error = measured[axis] - state[VALUE, axis] - state[RATE, axis] * dt - acceleration * dt * dt / 2
        if samples <= 2:  # Too few to tell an acceleration.
            if samples == 2:
                state[RATE, axis] = (measured[axis] - state[VALUE, axis]) / dt
            state[VALUE, axis], state[UNEXPLAINED, axis] = measured[axis], -by_tilt
        else:
            kept = min(math.exp(-BANDWIDTHS[axis] * dt), (samples - 2) / (samples + 2))
            state[VALUE, axis] = measured[axis] - kept**3 * error
            state[RATE, axis] += acceleration * dt + 1.5 * (1 - kept) ** 2 * (1 + kept) * error / dt
            state[UNEXPLAINED, axis] += (1 - kept) ** 3 * error / (dt * dt)
        state[BY_TILT, axis] = by_tilt
