"""A 30 Hz camera and a DJI driver, simulated in one process, that log when each frame was ready and each command came.

Run as a module. As `zed`, it shrinks each frame as the camera node does; as `topics`, it sends it whole.
With `lidar.name`, it also sends that lidar's scans.
"""

from __future__ import annotations

import dataclasses
import math
import sys
import time
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from dronerl_core.common.messages import LIDAR
from dronerl_core.parameters.declare import Section, parameter
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.nodes.camera import CameraOutputs
from dronerl_nodes.ros import convert, runtime, topics
from dronerl_nodes.sensors import zed
from dronerl_nodes.simulation.simulated_aircraft import SimulatedAircraft
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.simulation import Simulation
from dronerl_sim.vehicle.dji import SimulatedDji

RATE, SIZE, DRAWN = 30.0, (1280, 720), (320, 180)  # Pixels are repeated, to leave the cores to what is measured.
FLIGHT = {"flight.speed": 2.0, "hardware.autopilot": "sim", "hardware.camera": "topics"}
ROUTE = ((0.0, 0.0, 3.0), (30.0, 0.0, 3.0))
PLAIN_SETPOINT = topics.Topic("plain/setpoint", "geometry_msgs/msg/TwistStamped")


@dataclass(frozen=True)
class RigOptions(Section):
    camera: str = parameter("zed", "Which path the frames take", choices=("zed", "topics"))
    log: str = parameter("", "The .npz file to write at the end")


def simulation() -> Simulation:
    """Field noise and wind. Stamps are the present, and nothing drifts, so that the route can be flown for ever."""
    settings = Settings.from_values(FLIGHT)
    conditions = CONDITIONS["field"]._replace(depth_age=0.0, odometry_age=0.0, drift=0.0)
    scenario = draw_scenario("forest-36", settings.airframe, conditions, 0, route=ROUTE)
    return Simulation(scenario, settings.camera, size=DRAWN)


class Driver(SimulatedAircraft):
    def __init__(self, node: runtime.GraphNode, dji: SimulatedDji) -> None:
        super().__init__(node, dji)
        self.heard: list[tuple[float, float, float]] = []  # when, the level speed and the climb

    def _on_command(self, message: Any) -> None:
        if message.kind == "joystick":
            north, east, up, _ = message.joystick
            self.heard.append((time.time(), math.hypot(north, east), up))
        super()._on_command(message)


class Rig(runtime.FlightNode):
    def __init__(self) -> None:
        super().__init__("rig", own=RigOptions())
        self._simulation = simulation()
        self._simulation.fit(self.settings.further_sensors)
        self._simulation.depth()
        self._points = self.publisher(topics.POINTS)
        self._driver = Driver(self, SimulatedDji(self._simulation.airframe))
        self._outputs = CameraOutputs(self)
        self._ready: list[tuple[float, float]] = []  # a frame's stamp, and when it was ready
        self._plain: list[tuple[float, float]] = []  # a frame's stamp, and when the plain pipeline's command came
        self.subscribe(PLAIN_SETPOINT, self._on_plain_setpoint)
        self._frame = np.empty(SIZE[::-1], np.float32)
        self._epoch = time.time()
        self.every_real(1 / RATE, self._publish)

    def close(self) -> None:
        np.savez(self.own.log, ready=self._ready, heard=self._driver.heard, plain=self._plain)

    def _on_plain_setpoint(self, message: Any) -> None:
        self._plain.append((convert.seconds_from(message.header.stamp), time.time()))

    def _publish(self) -> None:
        world, elapsed = self._simulation, time.time() - self._epoch - self._simulation.time
        world.advance(elapsed)
        self._driver.dji.advance(elapsed)
        self._driver.publish()
        if scan := world.scan():
            frame = topics.frame_of(LIDAR)
            self._points.publish(convert.cloud_message(scan.points, self._epoch + scan.stamp, frame, scan.times))
        odometry, (captured, drawn) = world.odometry(), world.depth()
        metres, intrinsics = (
            cv2.resize(drawn, SIZE, self._frame, interpolation=cv2.INTER_NEAREST),
            world.intrinsics.resized(*SIZE),
        )
        odometry = dataclasses.replace(odometry, stamp=self._epoch + captured)
        self._ready.append((odometry.stamp, time.time()))
        self._outputs.publish_odometry(odometry)
        if self.own.camera == "zed":
            metres, intrinsics = zed.shrunk(metres, intrinsics)
        self._outputs.publish_images(zed.Capture(metres, intrinsics, odometry, None))


if __name__ == "__main__":
    sys.exit(runtime.run(Rig))
