"""A multirotor under its autopilot's velocity loop: a delay, then a first-order lag under an acceleration limit."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.jit import jit
from dronerl_core.parameters.airframe import Airframe

GRAVITY = 9.81
SUBSTEP = 0.01  # s

# The layout of a motion vector; `observe` reads its first eight numbers.
POSITION, VELOCITY, YAW, YAW_RATE, ACCELERATION, MOTION_SIZE = slice(0, 3), slice(3, 6), 6, 7, slice(8, 11), 11


@jit
def move(
    motion: np.ndarray, command: np.ndarray, wind: np.ndarray, lag: float, limits: tuple[float, float, float], dt: float
) -> None:
    """Advances under one command: x, y, z and yaw rate. `limits` are acceleration, vertical speed and yaw rate."""
    acceleration, vertical_speed, yaw_rate = limits
    steps = max(math.ceil(dt / SUBSTEP - 1e-6), 1)
    step = dt / steps
    gain = (1 - math.exp(-step / lag)) / step
    climb, turn = min(max(command[2], -vertical_speed), vertical_speed), min(max(command[3], -yaw_rate), yaw_rate)
    for _ in range(steps):
        ex, ey, ez = command[0] + wind[0] - motion[3], command[1] + wind[1] - motion[4], climb + wind[2] - motion[5]
        rate = min(gain, acceleration / max(math.sqrt(ex * ex + ey * ey + ez * ez), 1e-9))
        motion[8], motion[9], motion[10] = rate * ex, rate * ey, rate * ez
        for axis in range(3):
            motion[axis] += (motion[3 + axis] + motion[8 + axis] * step / 2) * step
            motion[3 + axis] += motion[8 + axis] * step
        motion[7] += gain * (turn - motion[7]) * step
        motion[6] = (motion[6] + motion[7] * step + math.pi) % (2 * math.pi) - math.pi


@jit
def attitude(motion: np.ndarray) -> np.ndarray:
    """The body's rotation: thrust points along the acceleration plus gravity, and the nose keeps its heading."""
    thrust = math.sqrt(motion[8] ** 2 + motion[9] ** 2 + (motion[10] + GRAVITY) ** 2)
    ux, uy, uz = motion[8] / thrust, motion[9] / thrust, (motion[10] + GRAVITY) / thrust
    cos, sin = math.cos(motion[6]), math.sin(motion[6])
    fx, fy, fz = cos * uz, sin * uz, -cos * ux - sin * uy
    size = math.sqrt(fx * fx + fy * fy + fz * fz)
    fx, fy, fz = fx / size, fy / size, fz / size
    return np.array(((fx, uy * fz - uz * fy, ux), (fy, uz * fx - ux * fz, uy), (fz, ux * fy - uy * fx, uz)))


class SimulatedAirframe:
    """In the true East-North-Up frame. It starts in the pilot's hold, and keeps its last command for ever."""

    def __init__(self, parameters: Airframe, position: np.ndarray, yaw: float, delay: float, lag: float) -> None:
        self.delay, self.lag = delay, lag
        self._limits = (parameters.acceleration, parameters.vertical_speed, parameters.yaw_rate)
        self._motion = np.zeros(MOTION_SIZE)
        self._motion[POSITION], self._motion[YAW] = position, yaw
        self._time = 0.0
        self._acting = np.zeros(4)
        self._on_the_way: deque[tuple[float, np.ndarray]] = deque()
        self._held: np.ndarray | None = self.position

    @property
    def position(self) -> np.ndarray:
        return self._motion[POSITION].copy()

    @property
    def velocity(self) -> np.ndarray:
        return self._motion[VELOCITY].copy()

    @property
    def yaw(self) -> float:
        return float(self._motion[YAW])

    @property
    def yaw_rate(self) -> float:
        return float(self._motion[YAW_RATE])

    @property
    def rotation(self) -> np.ndarray:
        return attitude(self._motion)

    def command(self, velocity: np.ndarray, yaw_rate: float) -> None:
        self._held = None
        self._on_the_way.append((self._time + self.delay, np.array([*velocity, yaw_rate], np.float64)))

    def hold_position(self) -> None:
        """The pilot lets go of the sticks: the aircraft stops, and stays there against the wind."""
        if self._held is None:
            velocity = self.velocity
            self._held = self.position + velocity * (
                self.delay + max(self.lag / 2, length(velocity) / (2 * self._limits[0]))
            )

    def advance(self, dt: float, wind: np.ndarray) -> None:
        if self._held is not None:
            back = (self._held - self.position - self.velocity * self.lag) / (0.15 + 1.5 * self.delay)
            self._on_the_way.append((self._time + self.delay, np.append(back, 0.0)))
        end = self._time + dt
        while self._on_the_way and self._on_the_way[0][0] < end - 1e-9:
            due, command = self._on_the_way.popleft()
            self._move_until(due, wind)
            self._acting = command
        self._move_until(end, wind)

    def _move_until(self, time: float, wind: np.ndarray) -> None:
        if time > self._time + 1e-9:
            move(self._motion, self._acting, wind, self.lag, self._limits, time - self._time)
            self._time = time
