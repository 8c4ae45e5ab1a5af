"""How an aircraft answers a velocity command. The guard, the monitors, the trainer and the report all predict with it.

A command acts after a delay. The autopilot then asks for the acceleration of a first-order lag, within a level and a
vertical limit, and reaches that acceleration no faster than its jerk allows.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Tuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import ZERO, Vector, dot, norm, plus, times
from dronerl_core.parameters.airframe import Airframe

LONGEST_STEP = 0.05  # s
NO_JERK_LIMIT = 1e3  # m/s³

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
def with_lag(model: VehicleModel, lag: float) -> VehicleModel:
    return VehicleModel(model.delay, lag, model.acceleration, model.vertical_acceleration, model.jerk)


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
    first = len(sent) - 1
    while first > 0 and sent[first, 0] > start:
        first -= 1
    for i in range(first, len(sent)):
        until = end if i == len(sent) - 1 else min(end, sent[i + 1, 0])
        if until > start:
            motion = respond(motion, plus(wind, 1.0, (sent[i, 1], sent[i, 2], sent[i, 3])), model, until - start)
            start = until
        if start >= end:
            break
    return motion


@jit
def brake(motion: Motion, model: VehicleModel) -> tuple[Vector, Vector]:
    """Under a plain zero, which is all that is left if the supervisor dies: a corner of the path, and its end.

    A low jerk limit brakes for too long and backs up. The corner is then where the aircraft turned back.
    """
    corner, along = motion[0], motion[1]
    farthest, half_speed = corner, norm(along) / 2
    for _ in range(400):
        position, velocity, acceleration = motion
        if dot(plus(position, -1.0, farthest), along) >= 0:
            farthest = position
            corner = position if norm(velocity) > half_speed else corner
        level, vertical = math.hypot(velocity[0], velocity[1]), abs(velocity[2])
        # Once no limit binds, the velocity just decays and the rest of the way is known.
        within_limits = level < model.acceleration * model.lag and vertical < model.vertical_acceleration * model.lag
        if within_limits and norm(plus(acceleration, 1 / model.lag, velocity)) < model.jerk * LONGEST_STEP:
            break
        motion = respond(motion, ZERO, model, LONGEST_STEP)
    end = plus(motion[0], model.lag, motion[1])
    return corner if dot(plus(end, -1.0, farthest), along) >= 0 else farthest, end


@jit
def carried_on(slow: Motion, brisk: Motion, model: VehicleModel) -> Motion:
    """The slower of two possible motions, moved on along its own way if the brisker would carry the aircraft farther.

    It gets neither the brisker's swerve, which a sluggish aircraft would not make, nor its acceleration, which a brisk
    one would shed as briskly.
    """
    way = times(1 / max(norm(slow[1]), 1e-9), slow[1])
    farther, faster = dot(plus(brisk[0], -1.0, slow[0]), way), dot(plus(brisk[1], -1.0, slow[1]), way)
    if farther + model.lag * faster <= 0:
        return slow
    return plus(slow[0], farther, way), plus(slow[1], faster, way), slow[2]


@jit
def pushing_on(slow: Motion, eager: Motion) -> Motion:
    """Of two motions under one jerk limit, the one that is still gaining more speed: that takes longest to undo."""
    return eager if dot(plus(eager[2], -1.0, slow[2]), slow[1]) > 0 else slow


@jit
def follow_cautiously(
    motion: Motion, wind: Vector, sent: np.ndarray, model: VehicleModel, least_lag: float, start: float, end: float
) -> Motion:
    """As `follow`. A long lag is the worse for braking, but a short one pushes harder on the way up to speed."""
    eager = follow(motion, wind, sent, with_lag(model, least_lag), start, end)
    return pushing_on(follow(motion, wind, sent, model, start, end), eager)


@jit
def braking_distance(speed: float, model: VehicleModel) -> float:
    """From steady, level flight, once the zero acts."""
    corner, end = brake((ZERO, (speed, 0.0, 0.0), ZERO), model)
    return max(corner[0], end[0])


def stopping_distance(speed: float, model: VehicleModel) -> float:
    """From when the zero is sent."""
    return speed * model.delay + braking_distance(speed, model)


def stopping_time(speed: float, model: VehicleModel, left: float) -> float:
    """From when the zero is sent until only the speed `left` remains."""
    knee = min(speed, model.acceleration * model.lag)  # below it, the speed decays with the lag
    ramp, at_the_limit = knee / model.lag / model.jerk, (speed - knee) / model.acceleration
    return model.delay + ramp + at_the_limit + model.lag * math.log(max(knee / left, 1.0))
