"""How an aircraft answers a velocity command. The guard, the monitors, the trainer and the report all predict with it.

A command acts after a delay. The autopilot then asks for the acceleration of a first-order lag, within a level and a
vertical limit, and reaches that acceleration no faster than its jerk allows.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Tuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import ZERO, Vector, norm, plus, times
from dronerl_core.parameters.airframe import Airframe

LONGEST_STEP = 0.05  # s

Motion = Tuple[Vector, Vector, Vector]  # position, velocity, acceleration


class VehicleModel(NamedTuple):
    delay: float
    lag: float
    acceleration: float
    vertical_acceleration: float
    jerk: float

    @classmethod
    def declared(cls, airframe: Airframe) -> VehicleModel:
        """The slowest response that the parameters allow."""
        vertical = min(airframe.vertical_acceleration, airframe.acceleration)
        return cls(airframe.delay, airframe.lag, airframe.acceleration, vertical, airframe.jerk)

    def no_better_than(self, other: VehicleModel) -> VehicleModel:
        return VehicleModel(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))


@jit
def respond(motion: Motion, target: Vector, model: VehicleModel, duration: float) -> Motion:
    """The motion after tracking one velocity for a while. The delay is the caller's to apply."""
    position, velocity, acceleration = motion
    steps = max(math.ceil(duration / LONGEST_STEP - 1e-6), 1)
    dt = max(duration / steps, 1e-9)
    gain = (1.0 - math.exp(-dt / model.lag)) / dt
    for _ in range(steps):
        x, y, z = times(gain, plus(target, -1.0, velocity))
        level = min(1.0, model.acceleration / max(math.hypot(x, y), 1e-9))
        asked = (level * x, level * y, min(max(z, -model.vertical_acceleration), model.vertical_acceleration))
        asked = times(min(1.0, model.acceleration / max(norm(asked), 1e-9)), asked)
        change = plus(asked, -1.0, acceleration)
        ramp = norm(change) / model.jerk  # how long the change would take
        reached = min(1.0, dt / max(ramp, 1e-9))
        mean = plus(acceleration, reached / 2 if ramp > dt else 1 - ramp / dt / 2, change)
        position = plus(plus(position, dt, velocity), dt * dt / 2, mean)
        velocity, acceleration = plus(velocity, dt, mean), plus(acceleration, reached, change)
    return position, velocity, acceleration


@jit
def follow(motion: Motion, wind: Vector, sent: np.ndarray, model: VehicleModel, start: float, end: float) -> Motion:
    """The motion from `start` to `end` under the commands sent. Rows of `sent` are time, x, y, z, oldest first.

    Before its first row, that row's command is taken to have been in force.
    """
    start, end = start - model.delay, end - model.delay
    for i in range(max(np.searchsorted(sent[:, 0], start, side="right") - 1, 0), len(sent)):
        until = end if i == len(sent) - 1 else min(end, sent[i + 1, 0])
        if until > start:
            motion = respond(motion, plus(wind, 1.0, (sent[i, 1], sent[i, 2], sent[i, 3])), model, until - start)
            start = until
        if start >= end:
            break
    return motion


@jit
def brake(motion: Motion, model: VehicleModel) -> tuple[Vector, Vector]:
    """A point on the way and the farthest point reached under a plain zero, which is all that is left if the
    supervisor dies."""
    start = halfway = farthest = motion[0]
    half_speed = norm(motion[1]) / 2
    for _ in range(400):
        position, velocity, acceleration = motion
        farthest = _farther(start, farthest, position)  # A low jerk limit brakes for too long, and backs up.
        if norm(velocity) > half_speed:
            halfway = position
        level, vertical = math.hypot(velocity[0], velocity[1]), abs(velocity[2])
        # Once no limit binds, the velocity just decays and the rest of the way is known.
        within_limits = level < model.acceleration * model.lag and vertical < model.vertical_acceleration * model.lag
        if within_limits and norm(plus(acceleration, 1 / model.lag, velocity)) < model.jerk * LONGEST_STEP:
            break
        motion = respond(motion, ZERO, model, LONGEST_STEP)
    return halfway, _farther(start, farthest, plus(motion[0], model.lag, motion[1]))


@jit
def _farther(start: Vector, a: Vector, b: Vector) -> Vector:
    return a if norm(plus(a, -1.0, start)) > norm(plus(b, -1.0, start)) else b


@jit
def braking_distance(speed: float, model: VehicleModel) -> float:
    """From steady, level flight, once the zero acts."""
    return brake((ZERO, (speed, 0.0, 0.0), ZERO), model)[1][0]


def stopping_distance(speed: float, model: VehicleModel) -> float:
    """From when the zero is sent."""
    return speed * model.delay + braking_distance(speed, model)


def stopping_time(speed: float, model: VehicleModel) -> float:
    """Generously, from when the zero is sent until next to no speed is left."""
    return model.delay + model.acceleration / model.jerk + speed / model.acceleration + 2 * model.lag
