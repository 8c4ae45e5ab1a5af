"""flight.launch.py on a rig, in real time, with the simulated camera standing in for a camera driver."""

import contextlib
import math
import os
import signal
from unittest import mock

import numpy as np
import psutil
from harness import Graph
from integration.drivers.rigs import with_zed

from dronerl_core.common.messages import Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.messages import State
from dronerl_nodes.simulation.simulated_camera import SimulatedCamera
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.primitives import trunks, world_of

REACH = 4.5  # from the trunk to either end of a pass
HEIGHT = 3.0


def round_one_trunk(values, heading_deg):
    """The aircraft starts facing a trunk, on this compass heading."""
    settings = Settings.from_values(values)
    ahead = np.array([math.sin(math.radians(heading_deg)), math.cos(math.radians(heading_deg)), 0.0])
    world = world_of(trunks(np.zeros(1), np.zeros(1), np.full(1, 0.3)))
    route = [(0, 0, HEIGHT) - REACH * ahead, (0, 0, HEIGHT) + REACH * ahead]
    scenario = draw_scenario(world, settings.airframe, "thesis", seed=int(heading_deg), route=route)
    simulation = Simulation(scenario, settings.camera, heading=math.atan2(ahead[1], ahead[0]))
    simulation.depth()  # compiled before the clock starts
    simulation.advance(0.01)
    return simulation


class Flight(Graph):
    def __init__(self, folder, rig, arguments):
        self.rig, self.aircraft = rig, rig.aircraft
        self.simulation = rig.aircraft.simulation
        zed = arguments.get("camera") == "zed"
        self.environment = {**rig.environment, **(with_zed() if zed else {})}
        with mock.patch.dict(os.environ, self.environment):
            super().__init__(folder, "flight.launch.py", {"camera": "topics", **rig.values, **arguments})
        if not zed:
            self.camera = SimulatedCamera(self.client, self.simulation, self.aircraft.epoch, depth_rate=15.0)
            self.client.every_real(1 / 30, self._publish_camera)

    def _publish_camera(self):
        with self.aircraft.lock:
            self.camera.publish()

    def command(self, *words, **options):
        return super().command(*words, env={**os.environ, **self.environment}, **options)

    def fly_to(self, point):
        return self.client.fly_to([Waypoint(self.simulation.to_odometry(np.array(point, float)))])

    def pass_the_trunk(self, goal):
        """Returns how far from the goal it ended, in truth."""
        outcome = self.fly_to(goal)
        self.until(lambda: outcome.outcome or self.simulation.collided)
        assert not self.simulation.collided and outcome.outcome == "arrived", outcome.reason
        return float(np.linalg.norm(self.aircraft.airframe.position - goal))

    def get_going(self):
        """Engaged, and flying ahead through open air."""
        if not self.client.status.engagement:
            self.engage()
        airframe = self.aircraft.airframe
        self.fly_to(airframe.position + 25 * np.array([math.cos(airframe.yaw), math.sin(airframe.yaw), 0.0]))
        self.until(lambda: self.aircraft.speed > 0.8)
        self.aircraft.grants_asked = 0
        return airframe.position

    def until_safe(self):
        """The pilot has a stopped aircraft, and nothing has asked for it again."""
        aircraft = self.aircraft
        self.until(lambda: not aircraft.computer_flies and aircraft.speed < 0.3, 20.0)
        stopped = len(aircraft.setpoints)
        self.wait(0.4)
        assert not any(setpoint.moving for setpoint in aircraft.setpoints[stopped:])
        assert not (aircraft.computer_flies or aircraft.grants_asked or aircraft.abuses or self.simulation.collided)

    def until_released(self):
        return self.until(lambda: self.client.status.state is State.RELEASED and self.client.status.released_by)

    def kill(self, name, number=signal.SIGKILL):
        if name != "link":
            return self.launch.node(name).send_signal(number)
        for child in psutil.Process(self.launch.process.pid).children():
            with contextlib.suppress(psutil.NoSuchProcess):
                if f"--name={self.rig.name}" in child.cmdline():
                    return child.send_signal(number)
        raise LookupError("there is no link process")
