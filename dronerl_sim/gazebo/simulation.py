"""A `Simulation` in which Gazebo moves the aircraft, renders its sensors, and says whether it touched anything."""

from __future__ import annotations

import functools
import math
import tempfile
from collections import deque
from pathlib import Path
from typing import Mapping, Sequence

import numpy as np
from transforms3d.quaternions import quat2mat

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import wrap, yaw_of
from dronerl_core.common.messages import Pose
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.lidar import Lidar
from dronerl_sim.gazebo.process import GazeboProcess
from dronerl_sim.gazebo.quadcopter import depth_camera, gpu_lidar, quadcopter
from dronerl_sim.gazebo.scene import write_scene
from dronerl_sim.gazebo.sensors import GazeboCamera, GazeboLidar, ranges_in, square_pixels
from dronerl_sim.gazebo.server import CONTROL_PERIOD, DEPTH, FRAME_PERIOD, LIDAR, MODEL
from dronerl_sim.scenarios import Scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.simulation import FIRST_FURTHER_STREAM, HISTORY, Simulation, StampedPose
from dronerl_sim.vehicle.airframe import POSITION, VELOCITY, YAW, YAW_RATE, SimulatedAirframe
from dronerl_sim.world.primitives import world_of

USUAL_START, USUAL_WAY = (0.0, 0.0, 2.0), (20.0, 0.0, 0.0)  # in an SDF world


def sdf_scenario(
    airframe: Airframe, conditions: str, seed: tuple[int, int], start: Sequence[float], goal: Sequence[float]
) -> Scenario:
    """For a world that only Gazebo knows. Ours is then bare ground at z = 0, from which the autopilot counts height."""
    first = np.array(start or USUAL_START, np.float64)
    last = np.array(goal, np.float64) if goal else first + USUAL_WAY
    return Scenario(world_of(np.empty(0)), first, last, math.nan, airframe, CONDITIONS[conditions], seed)


class GazeboAirframe(SimulatedAirframe):
    """Keeps our command delay and the pilot's hold, and leaves the velocity loop and the motion to Gazebo."""

    def __init__(self, parameters: Airframe, drawn: SimulatedAirframe, gazebo: GazeboProcess) -> None:
        super().__init__(parameters, drawn.position, drawn.yaw, drawn.delay, drawn.lag, jerk_limited=True)
        self._gazebo, self._limits = gazebo, np.array([np.inf, np.inf, parameters.vertical_speed, parameters.yaw_rate])
        self._read(CONTROL_PERIOD)

    @property
    def rotation(self) -> np.ndarray:
        return quat2mat(self._gazebo.state["attitude"])

    def _move_until(self, time: float, wind: np.ndarray) -> None:
        periods = round((time - self._time) / CONTROL_PERIOD)
        if periods > 0:
            command = np.clip(self._acting, -self._limits, self._limits)
            self._gazebo.fly(command[:3] + wind, command[3], periods)
            self._time += periods * CONTROL_PERIOD
            self._read(periods * CONTROL_PERIOD)

    def _read(self, elapsed: float) -> None:
        state, yaw = self._gazebo.state, yaw_of(self.rotation)
        self.motion[POSITION], self.motion[VELOCITY] = state["position"], state["velocity"]
        self.motion[YAW], self.motion[YAW_RATE] = yaw, wrap(yaw - self.yaw) / elapsed


class GazeboSimulation(Simulation):
    """Takes a scenario, and an `sdf` world in place of the scenario's own. It advances by whole frames.

    The autopilot, the conditions' errors and the faults stay ours. `touched` names what Gazebo's contact sensor met.
    """

    def __init__(
        self,
        scenario: Scenario,
        camera: Camera,
        heading: float | None = None,
        sdf: Path | None = None,
        gui: bool = False,
        further: Mapping[str, Camera | Lidar] = {},
    ) -> None:
        if scenario.conditions.matcher or not (camera.depth or further):
            raise InputError(
                "Gazebo's camera gives only depth, so it flies no monocular model and no stereo conditions"
            )
        if scenario.movers:
            raise InputError("movers are not carried into Gazebo: fly them with sim.launch.py")
        super().__init__(scenario, camera, heading, size=square_pixels(camera))
        self._sdf, drawn = sdf, self.airframe
        sensors = (
            {DEPTH: depth_camera(DEPTH, self._mount, self.intrinsics, self.depth_noise.reach)} if camera.depth else {}
        )
        for stream, (name, sensor) in enumerate(further.items(), FIRST_FURTHER_STREAM):
            topic, random = f"/{MODEL}/{name}", scenario.random(stream)
            rendered = functools.partial(self._rendered, topic)
            if isinstance(sensor, Lidar):
                self.lidar = GazeboLidar(sensor, self.world, random, rendered)
                sensors[LIDAR] = gpu_lidar(self.lidar.mount, sensor)
            else:
                self.further_cameras[name] = own = GazeboCamera(
                    sensor, self.world, scenario.conditions, random, rendered
                )
                sensors[topic] = depth_camera(topic, own.mount, own.intrinsics, own.noise.reach)
        aircraft = quadcopter(scenario.airframe, drawn.lag, Pose(drawn.position, drawn.rotation), [*sensors.values()])
        with tempfile.TemporaryDirectory(prefix="dronerl-gazebo-") as folder:
            write_scene(Path(folder, "scene.sdf"), sdf or scenario.world, aircraft)
            self._gazebo = GazeboProcess(Path(folder, "scene.sdf"), [*sensors], gui)
        if self.touched:
            self.close()
            raise InputError(f"the start {scenario.start.round(2).tolist()} puts the airframe in {self.touched}")
        self.airframe = self.dji.airframe = GazeboAirframe(scenario.airframe, drawn, self._gazebo)
        self._frames = deque([(self.time, self._gazebo.state["ranges"])], maxlen=round(HISTORY / FRAME_PERIOD))

    @property
    def touched(self) -> str:
        return str(self._gazebo.state["touched"])

    @property
    def collided(self) -> bool:
        return bool(self.touched)

    def close(self) -> None:
        self._gazebo.close()

    def _step(self, dt: float) -> None:
        assert math.isclose(dt, FRAME_PERIOD), "Gazebo renders at the end of each step"
        super()._step(dt)
        self._frames.append((self.time, self._gazebo.state["ranges"]))

    def _true_depth(self, pose: StampedPose) -> np.ndarray:
        return ranges_in(self._rendered(DEPTH, pose.time)).reshape(self.intrinsics.height, self.intrinsics.width)

    def _rendered(self, topic: str, time: float) -> bytes:
        return bytes(min(self._frames, key=lambda frame: abs(frame[0] - time))[1][topic])

    def _clearance_between(self, before: np.ndarray, after: np.ndarray) -> float:
        """Of an SDF world nothing is known but a touch."""
        measured = math.inf if self._sdf else super()._clearance_between(before, after)
        return min(measured, 0.0) if self.touched else measured
