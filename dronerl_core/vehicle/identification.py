"""Learns in flight how the aircraft really answers its commands.

Many models, from livelier than declared to far more sluggish, each predict every short stretch of flight. The guard
brakes by the most sluggish one that the manoeuvres so far have not ruled out.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import ZERO, Vector, vector_of
from dronerl_core.vehicle.command_history import CommandHistory
from dronerl_core.vehicle.model import VehicleModel, follow, stopping_distance

# As shares of the declared values. Delay and lag vary together.
TIMINGS = (0.55, 0.75, 1.0, 1.3, 1.7, 2.4)
ACCELERATIONS = (1.3, 1.0, 0.8, 0.62, 0.42, 0.3)
JERKS = (6.0, 1.0, 0.5, 0.33, 0.21, 0.16)
VERTICAL_ACCELERATIONS = (1.0, 0.5, 0.25, 0.15)

# Just under the softest stock autopilot. Whatever is declared, an aircraft may brake like this until it shows more.
UNPROVEN = VehicleModel(delay=0.15, lag=0.45, acceleration=2.4, vertical_acceleration=0.9, jerk=4.7)

STRETCH = 0.3  # s
LEAST_MANOEUVRE = 0.3  # m/s of expected change; over a quieter stretch only the wind shows
ERROR = 0.17  # m/s over a stretch, from gusts and from the gaps between the models
# In log likelihood: how far behind the best a model is still plausible, the most that it can fall behind, and what
# it starts behind for being worse than both the declared and the unproven, for each factor of e.
PLAUSIBLE, MOST_BEHIND, DOUBT = 2.0, 14.0, 10.0


class ResponseIdentifier:
    """Takes the aircraft's motion and the commands sent, keeps each model's likelihood, and gives two models."""

    def __init__(self, declared: VehicleModel, speed: float) -> None:
        self._declared = declared
        delay, lag, level, vertical, jerk = declared
        grid = itertools.product(TIMINGS, ACCELERATIONS, JERKS)
        models = [VehicleModel(delay * t, lag * t, level * a, min(vertical, level * a), jerk * j) for t, a, j in grid]
        models.append(declared.no_better_than(UNPROVEN))  # which the grid only comes near
        self._level = _Bank(models, declared, axes=(1.0, 1.0, 0.0))
        self._stops = np.array([stopping_distance(speed, model) for model in models])
        self._declared_stop = stopping_distance(speed, declared)
        grid = itertools.product(TIMINGS, VERTICAL_ACCELERATIONS, (JERKS[0], JERKS[3]))
        models = [VehicleModel(delay * t, lag * t, level, vertical * a, jerk * j) for t, a, j in grid]
        self._vertical = _Bank(models, declared, axes=(0.0, 0.0, 1.0))
        self._start: BodyState | None = None
        self._choose()

    def interrupt(self) -> None:
        """The motion since the last sample says nothing about our commands. What was learned is kept."""
        self._start = None

    def observe(self, body: BodyState, sent: CommandHistory) -> None:
        start = self._start
        elapsed = body.stamp - start.stamp if start else math.inf
        if 0 <= elapsed < STRETCH - 1e-6:
            return
        self._start = body
        for bank in (self._level, self._vertical):
            if start and 0 < elapsed < 2 * STRETCH:
                bank.compare(start, body, sent)
            else:
                bank.accelerations[:] = 0.0
        self._choose()

    def _choose(self) -> None:
        level, vertical = self._level, self._vertical
        worst = int(np.argmax(self._stops * level.plausible))
        cautious = level.model(worst) if self._stops[worst] > self._declared_stop else self._declared
        softest = float(vertical.models[vertical.plausible, 3].min())
        level_limit = min(cautious.acceleration, self._declared.acceleration)
        self.cautious = cautious._replace(acceleration=level_limit, vertical_acceleration=min(softest, level_limit))
        climbing = vertical.model(vertical.best).vertical_acceleration
        self.likeliest = level.model(level.best)._replace(vertical_acceleration=climbing)


class _Bank:
    def __init__(self, models: list[VehicleModel], declared: VehicleModel, axes: Vector) -> None:
        self.models, self._axes = np.array(models), axes
        self.accelerations = np.zeros((len(models), 3))  # each model's own, which odometry does not give
        ratios = np.log((self.models + 1e-6) / (np.array(declared.no_better_than(UNPROVEN)) + 1e-6))
        worse = np.maximum(ratios[:, 1:] * (1, -1, -1, -1), 0.0).sum(axis=1)
        # Among equals, the likeliest is a little livelier than declared, since that is a bound.
        usual = np.abs(np.log((self.models[:, 1:] / declared[1:]) / (0.8, 1.0, 1.0, 1.0))).sum(axis=1)
        self._scores = -DOUBT * worse - 0.1 * usual

    @property
    def best(self) -> int:
        return int(np.argmax(self._scores))

    @property
    def plausible(self) -> np.ndarray:
        return self._scores >= self._scores.max() - PLAUSIBLE

    def model(self, index: int) -> VehicleModel:
        return VehicleModel(*self.models[index].tolist())

    def compare(self, before: BodyState, after: BodyState, sent: CommandHistory) -> None:
        changes = _changes(
            self.models, self.accelerations, vector_of(before.velocity), sent.rows, before.stamp, after.stamp
        )
        if math.hypot(*(changes[self.best] * self._axes)) > LEAST_MANOEUVRE * (0.7 if self._axes[2] else 1.0):
            errors = (((changes - (after.velocity - before.velocity)) * self._axes) ** 2).sum(axis=1)
            scores = self._scores - errors / (2 * (ERROR**2 + errors.min()))  # A stretch that nothing fits says little.
            self._scores = np.maximum(scores - scores.max(), -MOST_BEHIND)


@jit
def _changes(
    models: np.ndarray, accelerations: np.ndarray, velocity: Vector, sent: np.ndarray, start: float, end: float
) -> np.ndarray:
    """How each model's velocity would have changed. `accelerations` are carried on to the end."""
    changes = np.empty((len(models), 3))
    for i in range(len(models)):
        model = VehicleModel(models[i, 0], models[i, 1], models[i, 2], models[i, 3], models[i, 4])
        motion = ZERO, velocity, (accelerations[i, 0], accelerations[i, 1], accelerations[i, 2])
        _, reached, acceleration = follow(motion, ZERO, sent, model, start, end)
        for axis in range(3):
            changes[i, axis], accelerations[i, axis] = reached[axis] - velocity[axis], acceleration[axis]
    return changes
