"""Stands where the camera and a DJI aircraft would be, in real time or in lockstep with the graph."""

from __future__ import annotations

import math
import time
from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_core.common.records import Truth
from dronerl_core.parameters.settings import Settings
from dronerl_core.parameters.simulator import Simulator
from dronerl_nodes.ros import convert, lockstep, runtime, topics
from dronerl_nodes.simulation.simulated_aircraft import SimulatedAircraft
from dronerl_nodes.simulation.simulated_camera import SimulatedCamera
from dronerl_sim.faults import draw_faulty_scenario, fault_named
from dronerl_sim.gazebo.simulation import GazeboSimulation, sdf_scenario
from dronerl_sim.scenarios import Scenario, draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.scenery import SCENERIES

STEP = 0.05
REPORTS_PER_STEP = 2  # in real time, so that a takeover is seen between two frames
LOCKSTEP_EPOCH = 100.0  # allows for the first stamps, which lie in the past
LAST_RELEASE_WAIT = 1.0


class SimulatorNode(runtime.FlightNode):
    """Steps a `Simulation`, and publishes its camera, its autopilot and the truth."""

    def __init__(self) -> None:
        super().__init__("simulator", own=Simulator())
        options: Simulator = self.own
        self._in_lockstep = options.clock == "lockstep"
        if self.settings.hardware.autopilot != "sim":
            raise InputError("the simulator runs only with autopilot:=sim")
        self._simulation = _simulation(options, self.settings)
        self._goal = self._simulation.to_odometry(self._simulation.scenario.goal)
        self._dji = self._simulation.dji
        self._epoch = LOCKSTEP_EPOCH if self._in_lockstep else time.time()
        self._began = self._stepped_at = time.monotonic()
        self._steps = 0

        self._aircraft = SimulatedAircraft(self, self._dji)
        colour = options.engine != "gazebo"
        self._camera = SimulatedCamera(self, self._simulation, self._epoch, options.depth_rate, colour, self.settings)
        self._truth = self.publisher(topics.TRUTH)
        if self._in_lockstep:
            self._clock_ticks = self.publisher(topics.CLOCK)
            self._conductor = lockstep.Conductor(self, self._step_in_lockstep)
            self._step_in_lockstep()
        else:
            self.every_real(STEP / REPORTS_PER_STEP, self._follow_real_time)

    def now(self) -> float:
        return self._epoch + self._steps * STEP if self._in_lockstep else super().now()

    def close(self) -> None:
        """An aircraft is still there after Ctrl-C, and confirms the release."""
        self.linger(lambda: not self._dji.authority, LAST_RELEASE_WAIT)
        if self._in_lockstep:
            self._step_in_lockstep()
        else:
            self._aircraft.publish()

    def _step_in_lockstep(self) -> None:
        if self.own.pace:
            time.sleep(max(0.0, self._stepped_at + STEP / self.own.pace - time.monotonic()))
        self._stepped_at = time.monotonic()
        self._advance()
        self._clock_ticks.publish(self._clock_ticks.msg_type(clock=convert.stamp_message(self.now())))
        self._aircraft.publish()
        self._publish_sensors()
        self._conductor.send()

    def _follow_real_time(self) -> None:
        due = int((time.monotonic() - self._began) / STEP) - self._steps
        for _ in range(due):
            self._advance()
        self._aircraft.publish()
        if due:
            self._publish_sensors()

    def _advance(self) -> None:
        self._steps += 1
        collided = self._simulation.collided
        self._simulation.advance(STEP)
        if self._simulation.collided and not collided:
            self.get_logger().error("The aircraft has collided")

    def _publish_sensors(self) -> None:
        simulation, airframe = self._simulation, self._simulation.airframe
        self._camera.publish()
        state = airframe.position, airframe.velocity, airframe.yaw, simulation.collided, simulation.least_clearance
        self._truth.publish(convert.to_message(Truth(self._epoch + simulation.time, *state, self._goal)))


def _simulation(options: Simulator, settings: Settings) -> Simulation:
    scenario, camera = _scenario(options, settings), settings.camera
    _warm_up(Simulation(scenario, camera), settings)
    yaw = math.radians(90.0 - options.heading[0]) if options.heading else None
    if options.engine != "gazebo":
        return Simulation(scenario, camera, yaw, scenery=SCENERIES[options.scenery], on_ground=options.on_ground)
    sdf = Path(options.world) if options.world_is_sdf else None
    return GazeboSimulation(scenario, camera, yaw, sdf, options.gui, settings.further_sensors)


def _scenario(options: Simulator, settings: Settings) -> Scenario:
    if options.world_is_sdf:
        seed = options.seed, options.flight
        return sdf_scenario(settings.airframe, options.conditions, seed, options.start, options.goal)
    flight = options.conditions, options.seed, options.flight, (options.start, options.goal) if options.start else None
    if not options.fault:
        return draw_scenario(options.world, settings.airframe, *flight, options.movers, settings.flight.speed)
    if fault_named(options.fault).scene and options.world != Simulator().world:
        raise InputError(f"the fault {options.fault} brings its own world, so leave out world:=")
    return draw_faulty_scenario(options.fault, options.world, settings, *flight)


def _warm_up(spare: Simulation, settings: Settings) -> None:
    spare.fit(settings.further_sensors)
    spare.advance(STEP)
    spare.depth()
    spare.scan()
    if not (settings.camera.depth or settings.further_sensors):  # A world that has no colours is then refused at once.
        spare.colour()


def main() -> int:
    return runtime.run(SimulatorNode)
