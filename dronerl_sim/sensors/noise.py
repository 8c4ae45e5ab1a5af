"""What a stereo camera makes of the true depth and the true path."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.jit import strict_jit
from dronerl_sim.sensors.conditions import JUMP_SIZE, JUMP_TIME, PATCH, Conditions

# Drawing 20,000 normals a frame would cost more than rendering it, so each row reads this table from a random place.
NORMALS = np.random.default_rng(0).standard_normal(1 << 17).astype(np.float32)


def add_depth_noise(
    depth: np.ndarray, conditions: Conditions, near: float, far: float, random: np.random.Generator
) -> None:
    """Adds the conditions' faults in place, and marks what is out of range as REP 117 does."""
    rows, columns = depth.shape
    patches = random.random((-(-rows // PATCH), -(-columns // PATCH), 2))
    _add_noise(depth, conditions, near, far, NORMALS, random.integers(len(NORMALS) - columns, size=rows), patches)
    pixels = depth.reshape(-1)
    if conditions.false_returns:
        where, ranges = random.random((2, random.binomial(depth.size, conditions.false_returns)))
        pixels[(where * depth.size).astype(np.intp)] = near + (far - near) * ranges
    if conditions.lost_pixels:
        pixels[random.integers(depth.size, size=random.binomial(depth.size, conditions.lost_pixels))] = np.nan
    if conditions.propellers:
        high, wide = round(rows * conditions.propellers), round(columns * conditions.propellers)
        depth[:high, :wide] = depth[:high, columns - wide :] = np.nan


@strict_jit
def _add_noise(
    depth: np.ndarray,
    conditions: Conditions,
    near: float,
    far: float,
    normals: np.ndarray,
    starts: np.ndarray,
    patches: np.ndarray,
) -> None:
    rows, columns = depth.shape
    shared = np.empty(columns, np.float32)
    flat, growing = np.float32(conditions.depth_noise), np.float32(conditions.stereo_noise / math.sqrt(2))
    nearest, farthest, infinity = np.float32(near), np.float32(far), np.float32(np.inf)
    for row in range(rows):
        if row % PATCH == 0:
            for patch in range(patches.shape[1]):
                loss, pick = patches[row // PATCH, patch]
                shared[patch * PATCH : (patch + 1) * PATCH] = (
                    np.nan if loss < conditions.lost_patches else normals[int(pick * len(normals))]
                )
        own, pixels = normals[starts[row] : starts[row] + columns], depth[row]
        for column in range(columns):
            true = pixels[column]
            noisy = true + flat * own[column] + growing * true * true * (own[column] + shared[column])
            ranged = infinity if (true > farthest) | (noisy > farthest) else -infinity if noisy < nearest else noisy
            pixels[column] = ranged if noisy == noisy else noisy


class OdometryError:
    """Drift in one level direction, and now and then a jump that is soon undone."""

    def __init__(self, conditions: Conditions, random: np.random.Generator) -> None:
        self._conditions, self._random = conditions, random
        self._drift = conditions.drift * self._level_direction()
        self._flown = 0.0
        self._schedule_jump(0.0)

    def after(self, moved: np.ndarray, time: float) -> np.ndarray:
        self._flown += length(moved)
        if time >= self._jump_at + JUMP_TIME:
            self._schedule_jump(time)
        error = self._drift * self._flown
        return error + self._jump if time >= self._jump_at else error

    def _schedule_jump(self, time: float) -> None:
        rate = self._conditions.jump_rate
        self._jump_at = time + self._random.exponential(1 / rate - JUMP_TIME) if rate else math.inf
        self._jump = JUMP_SIZE * self._level_direction()

    def _level_direction(self) -> np.ndarray:
        angle = self._random.uniform(0, math.tau)
        return np.array([math.cos(angle), math.sin(angle), 0.0])
