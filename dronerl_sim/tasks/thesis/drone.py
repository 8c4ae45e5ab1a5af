"""One episode as the thesis flies it: a velocity command straight to the airframe, with no guard or supervisor."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length, turned
from dronerl_core.common.jit import jit, strict_jit
from dronerl_core.parameters.camera import Camera
from dronerl_core.policy.adapters import thesis_state
from dronerl_sim.scenarios import Scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.tasks.thesis import rewards

YAW_RATE = 1.5  # rad/s at full stick: the slower airframe's limit
CLIMB = 0.5  # of the speed


def command_of(speed: float) -> tuple[np.ndarray, np.ndarray]:
    """`action @ first + second` is forward, left, up and yaw rate, for an action of three numbers from -1 to 1."""
    gains = np.array([[speed / 2, 0, 0, 0], [0, 0, CLIMB * speed, 0], [0, 0, 0, YAW_RATE]])
    return gains, np.array([speed / 2, 0, 0, 0])


class Drone:
    def __init__(self, scenario: Scenario, camera: Camera, rate: float, heading: float | None = None) -> None:
        self.simulation = Simulation(scenario, camera, heading)
        self._goal, self._camera, self._period = scenario.goal, camera, 1 / rate
        self._first_distance = length(scenario.goal - scenario.start)
        self._sense()

    def step(self, command: np.ndarray) -> str:
        """Returns the ending, if this step is the last."""
        simulation, airframe = self.simulation, self.simulation.airframe
        airframe.command(turned(command[:3], airframe.yaw), command[3])
        simulation.advance(self._period)
        self._sense()
        return rewards.ending(simulation.collided, math.hypot(*self.state[:3]), simulation.time)

    def situation(self, reference: np.ndarray) -> rewards.Situation:
        airframe, (x, y, z, _, _, heading_error, yaw_rate) = self.simulation.airframe, self.state
        distance, (vx, vy, vz) = math.hypot(x, y, z), airframe.velocity.tolist()
        closing = (vx * x + vy * y + vz * z) / max(distance, 1e-6)
        off_reference, ahead = _nearest_point(reference, airframe.position), _nearest_ahead(self.depth)
        return rewards.Situation(
            self._first_distance, distance, heading_error, off_reference, ahead, closing, yaw_rate, z
        )

    def _sense(self) -> None:
        airframe = self.simulation.airframe
        self.state = thesis_state(self._goal - airframe.position, airframe.rotation, airframe.yaw, airframe.yaw_rate)
        _, self.depth = self.simulation.depth()
        _make_finite(self.depth.reshape(-1), self._camera.min_range / 2, self._camera.max_range)


@strict_jit
def _make_finite(pixels: np.ndarray, too_close: float, far: float) -> None:
    """A learner can take neither NaN nor infinity. Unknown becomes 0, which REP 118 also allows."""
    least, greatest = np.float32(too_close), np.float32(far)
    for i in range(len(pixels)):
        pixel = pixels[i]
        pixels[i] = greatest if pixel > greatest else pixel if pixel >= least else least * np.float32(pixel == pixel)


@jit
def _nearest_ahead(depth: np.ndarray) -> float:
    """In the middle third, both ways."""
    rows, columns = depth.shape
    nearest = 1e3
    for row in range(rows // 3, 2 * rows // 3):
        for pixel in depth[row, columns // 3 : 2 * columns // 3]:
            if 0 < pixel < nearest:
                nearest = pixel
    return nearest


@jit
def _nearest_point(reference: np.ndarray, position: np.ndarray) -> float:
    least = 1e9
    for _, x, y, z in reference:
        least = min(least, (x - position[0]) ** 2 + (y - position[1]) ** 2 + (z - position[2]) ** 2)
    return math.sqrt(least)
