"""A multirotor under its autopilot's velocity loop: a delay, then a first-order lag under acceleration and jerk limits.

The onboard vehicle model shares no code with this, on purpose.
"""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from typing import Iterable

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.jit import jit
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.settings import Settings
from dronerl_sim.sensors.conditions import Conditions

GRAVITY = 9.81
SUBSTEP = 0.01  # s
SETTLING_TIME = 0.15  # s
COASTING_TIME = 10.0  # s; the time constant with which drag alone slows a level aircraft

# The quickest delay and lag of each kind of airframe, as shares of the slowest, which are its parameters.
QUICKEST = {"m300": (1 / 2, 2 / 3), "small": (1 / 2, 2 / 3), "ardupilot": (2 / 3, 7 / 9), "px4": (3 / 8, 9 / 11)}
MEASURED = ("ardupilot", "px4")  # These have a jerk limit under all conditions.

# The layout of a motion vector; `observe` reads its first eight numbers.
POSITION, VELOCITY, YAW, YAW_RATE, ACCELERATION, MOTION_SIZE = slice(0, 3), slice(3, 6), 6, 7, slice(8, 11), 11


@jit
def _move(motion: np.ndarray, command: np.ndarray, wind: np.ndarray, response: tuple[float, ...], dt: float) -> None:
    """Advances under one command: x, y, z and yaw rate."""
    lag, acceleration, vertical_acceleration, per_jerk, vertical_speed, yaw_rate = response
    steps = max(math.ceil(dt / SUBSTEP - 1e-6), 1)
    step = dt / steps
    gain = (1 - math.exp(-step / lag)) / step
    climb, turn = min(max(command[2], -vertical_speed), vertical_speed), min(max(command[3], -yaw_rate), yaw_rate)
    for _ in range(steps):
        ex, ey, ez = command[0] + wind[0] - motion[3], command[1] + wind[1] - motion[4], climb + wind[2] - motion[5]
        rate = min(gain, acceleration / max(math.sqrt(ex * ex + ey * ey + ez * ez), 1e-9))
        ax, ay, az = rate * ex, rate * ey, min(max(rate * ez, -vertical_acceleration), vertical_acceleration)
        dx, dy, dz = ax - motion[8], ay - motion[9], az - motion[10]
        needed = math.sqrt(dx * dx + dy * dy + dz * dz) * per_jerk  # s, to make that change of acceleration
        if needed > step:
            ax, ay, az = motion[8] + dx * step / needed, motion[9] + dy * step / needed, motion[10] + dz * step / needed
        motion[8], motion[9], motion[10] = ax, ay, az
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


def responding_like(name: str, airframe: Airframe) -> Airframe:
    """A true airframe for a scenario: the size of `airframe`, and the response of the named preset."""
    return dataclasses.replace(Settings.from_values({"airframe.name": name}).airframe, radius=airframe.radius)


def draw_response(parameters: Airframe, conditions: Conditions, random: np.random.Generator) -> tuple[float, float]:
    """One flight's true delay and lag."""
    delay, lag = (
        random.uniform(slowest * quickest, slowest * conditions.slowest_response)
        for slowest, quickest in zip((parameters.delay, parameters.lag), QUICKEST[parameters.name])
    )
    return delay, lag


class SimulatedAirframe:
    """Takes velocity commands and the wind, keeps the commands still on their way, and gives the true `motion`.

    All is in the world's east-north-up frame. It starts in the pilot's hold, and keeps its last command for ever.
    """

    def __init__(
        self,
        parameters: Airframe,
        position: np.ndarray,
        yaw: float,
        delay: float,
        lag: float,
        jerk_limited: bool = False,
    ) -> None:
        self.delay, self.lag, self._acceleration = delay, lag, parameters.acceleration
        per_jerk = 1 / parameters.jerk if jerk_limited or parameters.name in MEASURED else 0.0
        self._ramp_time = parameters.acceleration * per_jerk
        accelerations = parameters.acceleration, parameters.vertical_acceleration
        self._response = (lag, *accelerations, per_jerk, parameters.vertical_speed, parameters.yaw_rate)
        self._coasting = False
        self._resting: np.ndarray | None = None
        self.motion = np.zeros(MOTION_SIZE)
        self.motion[POSITION], self.motion[YAW] = position, yaw
        self._time = 0.0
        self._acting = np.zeros(4)
        self._on_the_way: deque[tuple[float, np.ndarray]] = deque()
        self._held: np.ndarray | None = self.position

    @property
    def position(self) -> np.ndarray:
        return self.motion[POSITION].copy()

    @property
    def velocity(self) -> np.ndarray:
        return self.motion[VELOCITY].copy()

    @property
    def yaw(self) -> float:
        return float(self.motion[YAW])

    @property
    def yaw_rate(self) -> float:
        return float(self.motion[YAW_RATE])

    @property
    def rotation(self) -> np.ndarray:
        return attitude(self.motion)

    def command(self, velocity: Iterable[float], yaw_rate: float) -> None:
        self._held, self._coasting, self._resting = None, False, None
        self._on_the_way.append((self._time + self.delay, np.array([*velocity, yaw_rate], np.float64)))

    def hold_position(self) -> None:
        """The pilot lets go of the sticks: the aircraft stops, and stays there against the wind."""
        if self._held is None:
            velocity = self.velocity
            braking = max(self.lag / 2, length(velocity) / (2 * self._acceleration))
            self._held = self.position + velocity * (self.delay + self._ramp_time + braking)
            self._coasting = False

    def coast(self) -> None:
        """The same with no position to hold by: the aircraft keeps its height, and only drag slows it."""
        self._held, self._coasting = None, True

    def rest_at(self, position: np.ndarray, at_once: bool) -> None:
        """It settles on its legs, and stays until the next command."""
        self.motion[POSITION] = position if at_once else self.position
        self.motion[VELOCITY] = self.motion[ACCELERATION] = self.motion[YAW_RATE] = 0.0
        self._acting, self._resting = np.zeros(4), position
        self._on_the_way.clear()

    def advance(self, dt: float, wind: np.ndarray) -> None:
        if self._resting is not None:
            self.motion[POSITION] += (self._resting - self.position) * -math.expm1(-dt / SETTLING_TIME)
            self._time += dt
            return
        if self._held is not None:
            return_time = 0.15 + 1.5 * self.delay + 2 * self._ramp_time
            back = (self._held - self.position - self.velocity * self.lag) / return_time
            self._on_the_way.append((self._time + self.delay, np.append(back, 0.0)))
        elif self._coasting:
            east, north, _ = self.velocity * (1 - (self.delay + self.lag) / COASTING_TIME)
            self._on_the_way.append((self._time + self.delay, np.array([east - wind[0], north - wind[1], 0.0, 0.0])))
        end = self._time + dt
        while self._on_the_way and self._on_the_way[0][0] < end - 1e-9:
            due, command = self._on_the_way.popleft()
            self._move_until(due, wind)
            self._acting = command
        self._move_until(end, wind)

    def _move_until(self, time: float, wind: np.ndarray) -> None:
        if time > self._time + 1e-9:
            _move(self.motion, self._acting, wind, self._response, time - self._time)
            self._time = time
