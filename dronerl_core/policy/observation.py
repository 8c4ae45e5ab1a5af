"""What the navigator sees. The trainer and the policy node both call `observe`.

Everything is in the goal frame: x points level toward the horizon goal, z up. A ray is how far a sphere a little larger
than the airframe could fly that way through the obstacle memory, so a gap too narrow for it reads as closed.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.parameters.settings import Settings

LONGEST_RAY = 14.0  # m
TIGHT_CLEARANCE = 0.25  # m

VEHICLE_PARAMETERS = ("radius", "clearance", "delay", "lag", "acceleration", "vertical_speed", "max_yaw_rate")
STATE = (
    *("goal_ahead", "goal_up", "speed"),
    *("velocity_x", "velocity_y", "velocity_z", "heading", "yaw_rate"),
    *("nearest_x", "nearest_y", "nearest_z", "nearest_gap", "run"),
    *VEHICLE_PARAMETERS,
)

# Rings of rays: elevation in degrees, how many, and whether the sphere keeps the full clearance or only tight room.
RINGS = np.array(
    [(0, 48, 0), (0, 48, 1), (12, 20, 0), (-12, 20, 0), (28, 10, 0), (-28, 10, 0), (90, 1, 0), (-90, 1, 0)], np.int64
)


def _bearings(count: int) -> np.ndarray:
    """Close together toward the goal, and symmetric about it."""
    spread = (np.arange(count) + 0.5) * 2 / count - 1
    return math.pi * (0.4 * spread + 0.6 * spread**3)


BEARINGS = np.concatenate([_bearings(count) for count in RINGS[:, 1]])
RAYS = len(BEARINGS)
_COSINES, _SINES = np.cos(BEARINGS).astype(np.float32), np.sin(BEARINGS).astype(np.float32)


def vehicle_parameters(settings: Settings) -> np.ndarray:
    """The values named in VEHICLE_PARAMETERS."""
    airframe = settings.airframe
    limits = (airframe.acceleration, airframe.vertical_speed, airframe.yaw_rate)
    return np.array([airframe.radius, settings.flight.clearance, airframe.delay, airframe.lag, *limits])


@jit
def free_run(points: np.ndarray, count: int, x: float, y: float, z: float, radius: float) -> float:
    """How far a sphere gets along a unit direction. Rows of `points` are x, y, z and squared distance."""
    ux, uy, uz, squared = np.float32(x), np.float32(y), np.float32(z), np.float32(radius * radius)
    longest, zero = np.float32(LONGEST_RAY), np.float32(0)
    millimetres = np.int32(LONGEST_RAY * 1000)  # The least of whole numbers vectorises; the least of floats does not.
    for i in range(count):
        along = points[0, i] * ux + points[1, i] * uy + points[2, i] * uz
        inside = squared - points[3, i] + along * along
        touch = along - np.sqrt(np.abs(inside))
        touch = touch if (inside > zero) & (along > zero) else longest
        millimetres = min(millimetres, np.int32(touch * np.float32(1000)))
    return max(int(millimetres), 0) / 1000


@jit
def observe(
    obstacles: np.ndarray,
    motion: np.ndarray,
    goal: np.ndarray,
    speed: float,
    vehicle: np.ndarray,
    rays: np.ndarray,
    state: np.ndarray,
) -> None:
    """Fills `rays` and `state`. `motion` is position, velocity, yaw and yaw rate."""
    bearing = math.atan2(goal[1] - motion[1], goal[0] - motion[0])
    cos, sin = math.cos(bearing), math.sin(bearing)
    count = len(obstacles)
    points, level = np.empty((4, count), np.float32), np.empty(count, np.float32)
    for i in range(count):
        dx, dy, dz = obstacles[i, 0] - motion[0], obstacles[i, 1] - motion[1], obstacles[i, 2] - motion[2]
        away = dx * dx + dy * dy + dz * dz
        points[0, i], points[1, i], points[2, i], points[3, i] = cos * dx + sin * dy, cos * dy - sin * dx, dz, away
        level[i] = np.sqrt(np.float32(dx * dx + dy * dy))
    nearest, least = -1, LONGEST_RAY**2
    for i in range(count):
        if points[3, i] < least:
            nearest, least = i, points[3, i]

    on_ring, chosen = np.empty((4, count), np.float32), np.empty(count + 1, np.int32)
    ray = 0
    for elevation, rays_in_ring, wide in RINGS:
        radius = vehicle[0] + (vehicle[1] + 0.1 if wide else TIGHT_CLEARANCE)
        flat, steep = math.cos(math.radians(elevation)), math.sin(math.radians(elevation))
        near = 0
        for i in range(count):  # Only points close to the ring's cone can touch its rays.
            chosen[near] = i
            near += (abs(points[2, i] * flat - level[i] * steep) < radius) & (level[i] < LONGEST_RAY)
        for row in range(4):
            for i in range(near):
                on_ring[row, i] = points[row, chosen[i]]
        for _ in range(rays_in_ring):
            rays[ray] = free_run(on_ring, near, flat * _COSINES[ray], flat * _SINES[ray], steep, radius)
            ray += 1

    vx, vy, vz = cos * motion[3] + sin * motion[4], cos * motion[4] - sin * motion[3], motion[5]
    moving = max(math.sqrt(vx * vx + vy * vy + vz * vz), 1e-6)
    state[0], state[1], state[2] = math.hypot(goal[0] - motion[0], goal[1] - motion[1]), goal[2] - motion[2], speed
    state[3], state[4], state[5] = vx, vy, vz
    state[6], state[7] = (motion[6] - bearing + math.pi) % (2 * math.pi) - math.pi, motion[7]
    for axis in range(3):
        state[8 + axis] = points[axis, nearest] / math.sqrt(least + 1e-9) if nearest >= 0 else 0.0
    state[11] = math.sqrt(least) - vehicle[0]
    state[12] = free_run(points, count, vx / moving, vy / moving, vz / moving, vehicle[0] + TIGHT_CLEARANCE)
    for i in range(len(vehicle)):
        state[13 + i] = vehicle[i]
