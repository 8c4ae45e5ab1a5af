"""Rows 5 and 6 in a simulator that we did not write and never trained in: RotorPy flies, MuJoCo sees and touches.

Ours are only the sensor faults, and the autopilot's velocity loop, since RotorPy's own cannot turn the nose.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any, Callable, NamedTuple

import numpy as np
from rotorpy.vehicles import crazyflie_params, hummingbird_params
from rotorpy.vehicles.multirotor import Multirotor
from rotorpy.wind.dryden_winds import DrydenGust

from dronerl_core.common.frames import at_most, quaternion_of, rotation_of, wrap, yaw_of
from dronerl_core.parameters.camera import Camera
from dronerl_sim.evaluation.benchmark_cases import BENCHMARK_CASES
from dronerl_sim.evaluation.campaign import Campaign, Score
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import FlightResult, fly
from dronerl_sim.evaluation.rules import COLLIDED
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
from dronerl_sim.world.primitives import PrimitiveWorld
from dronerl_tools.benchmarks.mujoco_world import MujocoCamera, MujocoWorld
from dronerl_tools.benchmarks.options import Options, percent, print_header, print_row

FLIGHTS = 250
STEP = 0.0125  # s
MEAN_WIND, TURBULENCE = 2.0, (30.0, 30.0, 15.0)  # m/s; and Dryden intensities as RotorPy takes them


class Vehicle(NamedTuple):
    """RotorPy's parameters, the row that they fly, and the tuning of our autopilot for them."""

    parameters: dict[str, Any]
    row: int = 6
    delay: float = 0.05  # s on the link to the autopilot
    # In 1/s and 1/s². Height needs the stiffer loop, as in real autopilots: rotors gain lift with airspeed.
    velocity_gains: tuple[float, ...] = (3.5, 3.5, 7.0)
    integral_gains: tuple[float, ...] = (1.0, 1.0, 10.0)
    yaw_acceleration: float = math.inf  # rad/s² asked for, at most


def _m300() -> dict[str, Any]:
    """RotorPy has none, so this is its Hummingbird at an M300's mass and size, with slower motors and attitude."""
    small = hummingbird_params.quad_params
    mass, arm, rotor = 6.3 / small["mass"], 0.895 / 2 / hummingbird_params.d, 21 * 0.0254 / 2 / small["rotor_radius"]
    factors = {
        "mass": mass,
        "rotor_radius": rotor,
        "k_eta": rotor**4,
        "k_m": rotor**5,
        "k_h": rotor**2,
        **dict.fromkeys(("k_d", "k_z"), rotor**3),
        **dict.fromkeys(("Ixx", "Iyy", "Izz"), mass * arm**2),
        **dict.fromkeys(("c_Dx", "c_Dy", "c_Dz"), arm**2),
    }
    return {
        **small,
        **{name: small[name] * factor for name, factor in factors.items()},
        "rotor_pos": {name: position * arm for name, position in small["rotor_pos"].items()},
        "rotor_speed_max": 350.0,
        "tau_m": 0.05,
        "kp_att": 60.0,
        "kd_att": 13.0,
    }


VEHICLES = {
    "m300": Vehicle(_m300(), 5, 0.1, (1.7, 1.7, 3.0), (0.7, 0.7, 2.0), yaw_acceleration=2.5),
    "hummingbird": Vehicle(hummingbird_params.quad_params),
    "crazyflie": Vehicle(crazyflie_params.quad_params),
}


def run(options: Options) -> dict[str, Any]:
    count = options.count(FLIGHTS)
    rows = options.chosen_rows(dict.fromkeys(vehicle.row for vehicle in VEHICLES.values()))
    print_header("Row", "Simulator", "Flights", "Arrived, %", "Collided", "Pace", "Clearance, m")
    results = {}
    for row in rows:
        campaign = options.campaign(BENCHMARK_CASES[row], row)
        airframe = campaign.settings.airframe.name
        jobs: dict[str, Callable[[int], FlightResult]] = {
            "dronerl" if row == 6 else f"dronerl {airframe}": campaign.fly
        }
        for name, vehicle in VEHICLES.items():
            if vehicle.row == row:
                jobs[f"RotorPy {name}"] = functools.partial(_fly, campaign, vehicle)
        for name, job in jobs.items():
            score = Score.of(list(each_flight(job, count, name)))
            figures = [percent(score.arrived), score.outcomes[COLLIDED], f"{score.pace:.3f}", f"{score.clearance:.2f}"]
            print_row([row, name, count, *figures])
            results[name] = dataclasses.asdict(score)
    return results


def _fly(campaign: Campaign, vehicle: Vehicle, number: int) -> FlightResult:
    scenario = campaign.scenario(number)
    return fly(scenario, campaign.settings, simulation=ForeignSimulation(scenario, campaign.settings.camera, vehicle))


class RotorPyAirframe(SimulatedAirframe):
    """Keeps our queue of delayed commands and our pilot, and replaces the physics."""

    def __init__(self, scenario: Scenario, yaw: float, vehicle: Vehicle) -> None:
        super().__init__(scenario.airframe, scenario.start, yaw, vehicle.delay, 1 / vehicle.velocity_gains[0])
        self._tuning, parameters = vehicle, vehicle.parameters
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
        self._integral, self._heading, self._turning = np.zeros(3), yaw, 0.0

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
        self._integral += self._tuning.integral_gains * np.clip(error, -0.5, 0.5) * STEP
        push = self._tuning.velocity_gains * error + self._integral
        push = at_most(push, self._acceleration)
        most = self._tuning.yaw_acceleration * STEP
        self._turning += min(max(self._acting[3] - self._turning, -most), most)
        self._heading = self.yaw + min(max(wrap(self._heading + self._turning * STEP - self.yaw), -0.5), 0.5)
        wanted = self.motion.copy()
        wanted[ACCELERATION], wanted[YAW] = push, self._heading
        thrust = self._vehicle.mass * float((push + (0, 0, GRAVITY)) @ self._rotation[:, 2])
        return {"cmd_thrust": thrust, "cmd_q": quaternion_of(attitude(wanted))}


class ForeignSimulation(Simulation):
    def __init__(self, scenario: Scenario, camera: Camera, vehicle: Vehicle) -> None:
        yaw = Simulation(scenario, camera).airframe.yaw
        super().__init__(scenario, camera, airframe=RotorPyAirframe(scenario, yaw, vehicle))
        assert isinstance(scenario.world, PrimitiveWorld)
        self._trunks = scenario.world.trunk_table()
        self._mujoco = MujocoWorld(self._trunks, scenario.airframe.radius)
        self._eye = MujocoCamera(self.intrinsics, camera.max_range)

    def _true_depth(self, pose: StampedPose) -> np.ndarray:
        scene = MujocoWorld(self._eye.in_view(self._trunks, pose.position, pose.rotation))
        self._eye.cast(scene, pose.position, self._eye.aim(pose.rotation))
        return self._eye.depth()

    def _clearance_between(self, before: np.ndarray, after: np.ndarray) -> float:
        return min(self._mujoco.clearance(before + share * (after - before)) for share in (1 / 3, 2 / 3, 1.0))
