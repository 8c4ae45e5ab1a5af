"""The aircraft behind every stand-in driver: a simulated airframe in real time, its pilot, and a log."""

import threading
import time
from typing import NamedTuple

import numpy as np
from transforms3d.euler import euler2mat


class Setpoint(NamedTuple):
    time: float
    east: float
    north: float
    up: float
    turn_left: float  # rad/s

    @property
    def moving(self):
        return any(self[1:])


class Aircraft:
    """It keeps its last velocity for ever, and the pilot's switch takes control back, but a stick does not."""

    def __init__(self, simulation):
        self.simulation = simulation
        self.airframe = simulation.airframe
        self.manoeuvres = simulation.dji.manoeuvres  # its own take-off and landing, whoever's autopilot it has
        self.lock = threading.RLock()
        self.each_step = []  # called under the lock, 100 times a second
        self.computer_flies = False
        self.switch_moves = 0
        self.calm_down()
        self.setpoints = []
        self.grants_asked = 0
        self.grants_given = 0
        self.releases_asked = 0
        self.abuses = []  # what would have hurt a real aircraft or overruled its pilot
        self.epoch = time.time() - simulation.time
        self._grant_at = None
        self._running = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def calm_down(self):
        self.sticks = [0.0, 0.0, 0.0, 0.0]
        self.radio = True
        self.going_home = False
        self.navigation = "gps"  # or "vision", or "none"
        self.held_at = None  # tilted by hand
        self.refuses_grants = self.refuses_to_arm = False
        self.grant_delay = 0.0
        self.releases_to_ignore = 0

    def stop(self):
        self._running = False
        self._thread.join()

    @property
    def speed(self):
        return float(np.linalg.norm(self.airframe.velocity))

    @property
    def rotation(self):
        """From forward-left-up to east-north-up."""
        if self.held_at is None:
            return self.airframe.rotation
        return euler2mat(self.held_at["right_side_down"], -self.held_at["nose_up"], self.airframe.yaw)

    def fly(self, east, north, up, turn_left):
        self.setpoints.append(Setpoint(time.monotonic(), east, north, up, turn_left))
        if self.computer_flies and not self.manoeuvres.resting:
            self.manoeuvres.stop()
            self.airframe.command(np.array([east, north, up]), turn_left)

    def ask_for_authority(self):
        self.grants_asked += 1
        if not self.refuses_grants:
            self._grant_at = time.monotonic() + self.grant_delay

    def give_authority_back(self):
        self.releases_asked += 1
        if self.releases_to_ignore:
            self.releases_to_ignore -= 1
        else:
            self.hand_to_pilot()

    def hand_to_pilot(self):
        if self.computer_flies:
            self.computer_flies = False
            self.airframe.hold_position()

    def move_switch(self):
        with self.lock:
            self.switch_moves += 1
            self.manoeuvres.stop()
            self.hand_to_pilot()

    def _run(self):
        while self._running:
            with self.lock:
                behind = time.time() - self.epoch - self.simulation.time
                while behind > 1e-4:
                    self.simulation.advance(min(behind, 0.02))
                    behind -= 0.02
                if self._grant_at is not None and time.monotonic() >= self._grant_at:
                    self._grant_at, self.computer_flies = None, True
                    self.grants_given += 1
                for step in list(self.each_step):
                    step()
            time.sleep(0.01)
