"""A quadcopter for PX4 to fly, on its MAVLink simulator interface. Its arguments are that interface's port, and home.

PX4's built-in simulator cannot keep to real time, since it never makes up for a late step, and has several times a
real aircraft's drag and noise. This one owns PX4's clock.
"""

from __future__ import annotations

import contextlib
import math
import select
import socket
import sys
import time
from typing import Any, Sequence

import numpy as np
from pymavlink.dialects.v20 import common as mavlink
from transforms3d.quaternions import qmult, quat2mat

from dronerl_tools.sitl.builds import Px4

STEP = 0.004  # s
GRAVITY = np.array([0.0, 0.0, 9.81])
MASS, INERTIA = 1.5, np.array([0.04, 0.03, 0.06])
FULL_THRUST, MOTOR_LAG = 7.36, 0.03  # N for each rotor, so that it hovers at half; s
DRAG, TURN_DRAG = 0.15, 0.01  # per s; N m per rad/s
# Forward, right, and yaw torque for each newton of thrust: the rotors of PX4's `none_iris` airframe.
ROTORS = np.array([(0.1515, 0.245, 0.05), (-0.1515, -0.1875, 0.05), (0.1515, -0.245, -0.05), (-0.1515, 0.1875, -0.05)])
TORQUES = np.array([-ROTORS[:, 1], ROTORS[:, 0], ROTORS[:, 2]])
MAGNETIC_FIELD = np.array([0.211, -0.039, 0.461])  # gauss, north, east and down, at the simulator's origin
NOISE = np.array([0.1] * 3 + [0.005] * 3 + [0.003] * 3 + [0.01])  # m/s², rad/s, gauss, hPa
IMU_FIELDS, ALL_FIELDS = 0x3F, 0x1BFF
SLOW_EVERY, GPS_EVERY = 5, 25  # steps


class Quadcopter:
    """Takes four motor commands, and keeps a rigid body's state in north-east-down, above level ground."""

    def __init__(self) -> None:
        self.position, self.velocity, self.acceleration, self.rates = np.zeros((4, 3))
        self.attitude = np.array([1.0, 0.0, 0.0, 0.0])
        self.rotation = np.eye(3)
        self._thrusts = np.zeros(4)

    def advance(self, commands: Sequence[float]) -> None:
        self._thrusts += (FULL_THRUST * np.array(commands) - self._thrusts) * (STEP / MOTOR_LAG)
        acceleration = GRAVITY - self.rotation[:, 2] * (self._thrusts.sum() / MASS) - DRAG * self.velocity
        if self.position[2] >= 0 and self.velocity[2] + acceleration[2] * STEP >= 0:
            acceleration, self.rates = -self.velocity / (10 * STEP), np.zeros(3)  # the legs
        else:
            self.rates = self.rates + (TORQUES @ self._thrusts - TURN_DRAG * self.rates) / INERTIA * STEP
        self.acceleration = acceleration
        self.velocity = self.velocity + acceleration * STEP
        self.position = self.position + self.velocity * STEP
        attitude = np.array(qmult(self.attitude.tolist(), (1.0, *(self.rates * (STEP / 2)).tolist())))
        self.attitude = attitude / math.sqrt(attitude @ attitude)
        self.rotation = quat2mat(self.attitude.tolist())


def send_sensors(mav: Any, body: Quadcopter, home: Sequence[float], step: int, random: np.random.Generator) -> None:
    microseconds, (north, east, down) = round(step * STEP * 1e6), body.position.tolist()
    altitude, slow = home[2] - down, step % SLOW_EVERY == 0
    pressure = 1013.25 * (1 - altitude / 44_330) ** 5.255
    true = (*(body.acceleration - GRAVITY) @ body.rotation, *body.rates, *MAGNETIC_FIELD @ body.rotation, pressure)
    measured = (true + NOISE * random.standard_normal(len(NOISE))).tolist()
    mav.hil_sensor_send(microseconds, *measured, 0.0, altitude, 15.0, ALL_FIELDS if slow else IMU_FIELDS)
    if not slow:
        return
    latitude = home[0] + math.degrees(north / Px4.earth_radius)
    longitude = home[1] + math.degrees(east / Px4.earth_radius / math.cos(math.radians(home[0])))
    place = round(latitude * 1e7), round(longitude * 1e7), round(altitude * 1e3)
    velocity = [round(100 * speed) for speed in body.velocity.tolist()]
    mav.hil_state_quaternion_send(microseconds, body.attitude, *body.rates, *place, *velocity, 0, 0, 0, 0, 0)
    if step % GPS_EVERY == 0:
        speed = round(math.hypot(*velocity[:2]))
        mav.hil_gps_send(microseconds, mavlink.GPS_FIX_TYPE_3D_FIX, *place, 50, 80, speed, *velocity, 65535, 14)


def serve(connection: socket.socket, home: Sequence[float]) -> None:
    """In lockstep: each step waits for PX4's answer, and a late one is made up for."""
    mav = mavlink.MAVLink(connection.makefile("wb", buffering=0), srcSystem=1, srcComponent=51)
    mav.robust_parsing = True
    body, random, commands = Quadcopter(), np.random.default_rng(0), None
    step, due = 0, time.monotonic()
    while True:
        step += 1
        send_sensors(mav, body, home, step, random)
        answered = False
        while not answered and select.select([connection], [], [], 0.1 if commands else STEP / 2)[0]:
            if not (data := connection.recv(4096)):
                return
            for message in mav.parse_buffer(data) or ():
                if message.get_type() == "HIL_ACTUATOR_CONTROLS":
                    commands, answered = [value if value > 0 else 0.0 for value in message.controls[:4]], True
        body.advance(commands or [0.0] * 4)
        due = max(due + STEP, time.monotonic() - 0.5)
        time.sleep(max(0.0, due - time.monotonic()))


def main() -> None:
    with socket.create_server(("127.0.0.1", int(sys.argv[1]))) as server, contextlib.suppress(ConnectionError):
        connection, _ = server.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        serve(connection, [float(part) for part in sys.argv[2:5]])


if __name__ == "__main__":
    main()
