"""The guard's search for the safe command nearest the desired one."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import Vector, dot, norm, plus, times
from dronerl_core.safety.guard.stopping import BLIND_MARGIN, CLEAR, Limits, Surroundings, axes_along, violation_cost
from dronerl_core.vehicle.model import Motion, braking_distance

# Turning a command aside costs more than slowing it, so the guard slides along a surface only at a glancing angle.
SIDEWAYS_COST = 1.1


@jit
def _within_reach(obstacles: np.ndarray, motion: Motion, limits: Limits) -> np.ndarray:
    """The points that could matter, one coordinate a row so that the distance loops vectorise."""
    centre, velocity, _ = motion
    model = limits.model
    gaining = min(norm(velocity) + limits.brisk.acceleration * limits.commitment, limits.speed + norm(limits.wind))
    fastest = max(norm(velocity), gaining) + limits.brisk.acceleration**2 / (2 * model.jerk)
    braking = (
        braking_distance(fastest, model) + min(fastest, limits.vertical_speed) ** 2 / model.vertical_acceleration / 2
    )
    reach = fastest * limits.commitment + braking + limits.radius + limits.margin + BLIND_MARGIN
    chosen = np.empty(len(obstacles) + 1, np.int32)
    count = 0
    for i in range(len(obstacles)):
        away = (
            (obstacles[i, 0] - centre[0]) ** 2 + (obstacles[i, 1] - centre[1]) ** 2 + (obstacles[i, 2] - centre[2]) ** 2
        )
        chosen[count] = i
        count += away < reach * reach
    near = np.empty((3, count), np.float32)
    for axis in range(3):
        for i in range(count):
            near[axis, i] = obstacles[chosen[i], axis]
    return near


@jit
def _capped(command: Vector, limits: Limits) -> Vector:
    return times(
        min(1.0, limits.speed / max(norm(command), 1e-9), limits.vertical_speed / max(abs(command[2]), 1e-9)), command
    )


@jit
def is_safe(command: Vector, motion: Motion, limits: Limits, around: Surroundings) -> bool:
    near = _within_reach(around.obstacles, motion, limits)
    return violation_cost(command, motion, near, limits, around, 1e-9)[1] == CLEAR


@jit
def nearest_safe(
    desired: Vector, last: Vector, motion: Motion, limits: Limits, around: Surroundings
) -> tuple[Vector, int]:
    """The safe command nearest the desired one or, if none is safe, the least harmful; and what stood in the way.

    `motion` is that at the moment when the command will start to act.
    """
    near, velocity = _within_reach(around.obstacles, motion, limits), motion[1]
    best = desired
    best_cost, cause = violation_cost(desired, motion, near, limits, around, 1e9)
    if cause == CLEAR:
        return desired, cause

    ahead, left, up = axes_along(desired)
    asked, still = norm(desired), times(-1.0, limits.wind)
    seeds = [last, still, plus(still, -0.5, velocity), plus(still, -2.0, velocity)]
    for share in (0.8, 0.6, 0.4, 0.2, 0.0):
        seeds.append(times(share, desired))
    for aside in (-0.4, -0.2, 0.2, 0.4):
        seeds.append(plus(times(1 - abs(aside) / 2, desired), aside * asked, left))
    for climb in (0.5, 0.0, -0.5):  # The view is not tall, so a flatter way has often been seen where this has not.
        seeds.append((desired[0], desired[1], climb * desired[2]))

    step = 0.1 + 0.1 * max(asked, norm(velocity))
    for _ in range(10):
        improved = False
        for seed in seeds:
            command = _capped(seed, limits)
            change = plus(command, -1.0, desired)
            cost = abs(dot(change, ahead)) + SIDEWAYS_COST * math.hypot(dot(change, left), dot(change, up))
            if cost < best_cost - 1e-4:
                cost += violation_cost(command, motion, near, limits, around, best_cost - cost)[0]
                if cost < best_cost - 1e-4:
                    best, best_cost, improved = command, cost, True
        if not improved:
            step /= 2
            if step < 0.02:
                break
        seeds = [plus(best, side * step, axis) for axis in (ahead, left, up) for side in (1.0, -1.0)]
    return best, cause
