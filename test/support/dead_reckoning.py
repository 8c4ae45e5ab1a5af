"""A point that follows a path, with the simulator's odometry and GPS, and a localizer that is told of nothing else."""

import dataclasses
import math

import numpy as np

from dronerl_core.common.frames import length, turned, yaw_of
from dronerl_core.common.localization import NOT_LOCALIZED, AutopilotFix
from dronerl_core.common.messages import BodyState
from dronerl_core.estimation.localizer import Localizer
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_sim.evaluation.position_trials import WORLD_DATUM
from dronerl_sim.sensors.conditions import CONDITIONS, Injection
from dronerl_sim.sensors.gps import SimulatedGps
from dronerl_sim.sensors.odometry import OdometryNoise

DT = 0.5
SCENE = dataclasses.replace(warm_up_scene(Settings()), obstacles=np.empty((0, 3), np.float32), engagement=1)


class Traveller:
    def __init__(self, gps, seed, scale=1.0, compass_error=0.0, engaged=True, gps_offset=(0.0, 0.0, 0.0)):
        random = np.random.default_rng(seed)
        conditions = CONDITIONS["outdoor"]._replace(jump_rate=0.0, injection=Injection(odometry_scale=scale))
        self._noise, self.gps = OdometryNoise(conditions, random, random), SimulatedGps(gps, random)
        self.localizer, self.compass_error = Localizer(), compass_error
        self.position, self.time, self.resets = np.zeros(3), 0.0, 0
        self.turn, self.shift = random.uniform(0, math.tau), random.uniform(-5, 5, 3)
        self.accuracy, self.gps_offset, self.engaged = None, np.array(gps_offset), engaged
        self.clock_error, self.height_error, self.landings = 0.0, 0.0, 0
        self.where = NOT_LOCALIZED
        self.rows = []  # error and uncertainty from home, then on the Earth
        self.step(np.zeros(3))

    def go(self, *corners, speed=3.0):
        for corner in corners:
            leg = np.array([*corner, 0.0][:3]) - self.position
            steps = max(round(length(leg) / speed / DT), 1)
            for _ in range(steps):
                self.step(leg / steps)
        return np.array(self.rows)

    def step(self, moved):
        self.position, self.time = self.position + moved, self.time + DT
        error = self._noise.after(moved, self.time)
        yaw, place = self.turn + yaw_of(error.rotation), turned(self.position + error.drift, self.turn) + self.shift
        place, velocity = place * self.where.scale + self.where.shift, turned(moved / DT, yaw)
        stamp, height = self.time + self.clock_error, self.position[2] + self.height_error
        self.body = BodyState(stamp, place, np.eye(3), velocity, yaw, 0.0, resets=self.resets)
        fix = self.gps.fix(self.position + self.gps_offset, self.time) if self.gps.reception.health else [math.nan] * 3
        accuracy = self.accuracy or self.gps.reception.accuracy
        autopilot = AutopilotFix(
            stamp, math.pi / 2 + self.compass_error, *fix, accuracy, height, landings=self.landings
        )
        seen = dataclasses.replace(SCENE, body=self.body, engagement=int(self.engaged))
        self.where = where = self.localizer.update(seen, autopilot)
        from_home = length((where.to_map(place) - where.home - self.position)[:2])
        on_earth = length((where.to_map(place, WORLD_DATUM) - self.position)[:2])
        self.rows.append((from_home, where.uncertainty, on_earth, where.earth_uncertainty))
