"""Row 6 in a simulator that we did not write and never trained in: RotorPy flies, MuJoCo sees and touches.

Ours are only the sensor faults, and the autopilot's velocity loop, since RotorPy's own cannot turn the nose.
"""

from __future__ import annotations

import dataclasses
import functools
import importlib
import math
from typing import Any, Callable

import numpy as np
from rotorpy.vehicles.multirotor import Multirotor
from rotorpy.wind.dryden_winds import DrydenGust

from dronerl_core.common.frames import at_most, quaternion_of, rotation_of, wrap, yaw_of
from dronerl_core.parameters.camera import Camera
from dronerl_sim.evaluation.benchmark_cases import BENCHMARK_CASES
from dronerl_sim.evaluation.campaign import Campaign, Score, each_flight
from dronerl_sim.evaluation.flight import COLLIDED, FlightResult, fly
from dronerl_sim.scenarios import WIND_STREAM, Scenario
from dronerl_sim.simulation import Simulation, StampedPose
from dronerl_sim.vehicle.airframe import (
    ACCELERATION,
    GRAVITY,
    POSITION,
    VELOCITY,
    YAW,
    YAW_RATE,
    SimulatedAirframe,
    attitude,
)
from dronerl_tools.benchmarks.mujoco_world import MujocoCamera, MujocoWorld
from dronerl_tools.benchmarks.options import Options, percent, print_header, print_row

ROW, FLIGHTS = 6, 250
VEHICLES = ("hummingbird", "crazyflie")
STEP = 0.0125  # s
DELAY = 0.05  # s on the link to the autopilot
# In 1/s and 1/s². Height needs the stiffer loop, as in real autopilots: rotors gain lift with airspeed.
VELOCITY_GAINS, INTEGRAL_GAINS = np.array([3.5, 3.5, 7.0]), np.array([1.0, 1.0, 10.0])
MEAN_WIND, TURBULENCE = 2.0, (30.0, 30.0, 15.0)  # m/s; and Dryden intensities as RotorPy takes them


def run(options: Options) -> dict[str, Any]:
    campaign, count = options.campaign(BENCHMARK_CASES[ROW], ROW), options.count(FLIGHTS)
    jobs: dict[str, Callable[[int], FlightResult]] = {
        "dronerl": campaign.fly,
        **{f"RotorPy {name}": functools.partial(_fly, campaign, name) for name in VEHICLES},
    }
    print_header("Simulator", "Flights", "Arrived, %", "Collided", "Pace", "Clearance, m")
    results = {}
    for name, job in jobs.items():
        score = Score.of(list(each_flight(job, count, name)))
        print_row(
            [
                name,
                count,
                percent(score.arrived),
                score.outcomes[COLLIDED],
                f"{score.pace:.3f}",
                f"{score.clearance:.2f}",
            ]
        )
        results[name] = dataclasses.asdict(score)
    return results


def _fly(campaign: Campaign, vehicle: str, number: int) -> FlightResult:
    scenario = campaign.scenario(number)
    return fly(scenario, campaign.settings, simulation=ForeignSimulation(scenario, campaign.settings.camera, vehicle))


class RotorPyAirframe(SimulatedAirframe):
    """Keeps our queue of delayed commands and our pilot, and replaces the physics."""

    def __init__(self, scenario: Scenario, yaw: float, vehicle: str) -> None:
        super().__init__(scenario.airframe, scenario.start, yaw, DELAY, 1 / VELOCITY_GAINS[0])
        parameters = importlib.import_module(f"rotorpy.vehicles.{vehicle}_params").quad_params
        hovering = math.sqrt(parameters["mass"] * GRAVITY / 4 / parameters["k_eta"])
        self._rotation = attitude(self.motion)
        self._state = {name: np.zeros(3) for name in ("v", "w", "wind")}
        self._state.update(x=self.position, q=quaternion_of(self._rotation), rotor_speeds=np.full(4, hovering))
        self._vehicle = Multirotor(
            parameters, self._state, "cmd_ctatt", integrator_kwargs={"method": "RK23", "first_step": STEP}
        )
        random = scenario.random(WIND_STREAM)
        np.random.seed(random.integers(2**32))  # RotorPy draws from NumPy's global generator.
        bearing = random.uniform(0, math.tau)
        self._air = DrydenGust(
            STEP, MEAN_WIND * np.array([math.cos(bearing), math.sin(bearing), 0.0]), np.array(TURBULENCE)
        )
        self._integral, self._heading = np.zeros(3), yaw

    @property
    def rotation(self) -> np.ndarray:
        return self._rotation

    def _move_until(self, time: float, wind: np.ndarray) -> None:
        while self._time < time - STEP / 2:
            self._state["wind"] = self._air.update(self._time, self._state["x"])
            self._state = self._vehicle.step(self._state, self._control(), STEP)
            self._time += STEP
            self._rotation = rotation_of(self._state["q"])
            self.motion[POSITION], self.motion[VELOCITY] = self._state["x"], self._state["v"]
            self.motion[YAW], self.motion[YAW_RATE] = yaw_of(self._rotation), self._state["w"][2]

    def _control(self) -> dict[str, Any]:
        error = self._acting[:3] - self._state["v"]
        self._integral += INTEGRAL_GAINS * np.clip(error, -0.5, 0.5) * STEP
        push = VELOCITY_GAINS * error + self._integral
        push = at_most(push, self._acceleration)
        self._heading = self.yaw + min(max(wrap(self._heading + self._acting[3] * STEP - self.yaw), -0.5), 0.5)
        wanted = self.motion.copy()
        wanted[ACCELERATION], wanted[YAW] = push, self._heading
        thrust = self._vehicle.mass * float((push + (0, 0, GRAVITY)) @ self._rotation[:, 2])
        return {"cmd_thrust": thrust, "cmd_q": quaternion_of(attitude(wanted))}


class ForeignSimulation(Simulation):
    def __init__(self, scenario: Scenario, camera: Camera, vehicle: str) -> None:
        yaw = Simulation(scenario, camera).airframe.yaw
        super().__init__(scenario, camera, airframe=RotorPyAirframe(scenario, yaw, vehicle))
        self._mujoco = MujocoWorld(scenario.world.capsules, scenario.airframe.radius)
        self._eye = MujocoCamera(self.intrinsics, camera.max_range)

    def _true_depth(self, pose: StampedPose) -> np.ndarray:
        scene = MujocoWorld(self._eye.in_view(self.scenario.world.capsules, pose.position, pose.rotation))
        self._eye.cast(scene, pose.position, self._eye.aim(pose.rotation))
        return self._eye.depth()

    def _clearance_between(self, before: np.ndarray, after: np.ndarray) -> float:
        return min(self._mujoco.clearance(before + share * (after - before)) for share in (1 / 3, 2 / 3, 1.0))
