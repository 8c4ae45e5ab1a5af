"""The bridge's and the supervisor's adapters on a rig, driven by hand."""

import os
import subprocess
import time
from unittest import mock

import rclpy
from integration.drivers.rigs import end, wait_until

from dronerl_core.parameters.settings import Settings
from dronerl_core.vehicle.link import STOP
from dronerl_nodes.autopilots.link import open_link
from dronerl_nodes.links.command import link_command

# Longer than in flight, so that a busy test machine does not look like a fault.
PATIENT = {
    "safety.input_timeout": 0.7,
    "safety.peer_timeout": 0.6,
    "safety.min_depth_rate": 2,
    "safety.hold_allowance": 10,
}


class Bench:
    def __init__(self, rig, values=None):
        self.rig, self.aircraft = rig, rig.aircraft
        self.settings = Settings.from_values({**PATIENT, **rig.values, **(values or {})})
        self.node = rclpy.create_node("bench")
        self.bridge = open_link(self.node, self.settings, reads_telemetry=True)
        self.supervisor = open_link(self.node, self.settings, reads_telemetry=False)
        self.setpoint = None  # repeated while waiting, as the bridge would
        self.link_process = None
        self.start_link_process()

    def start_link_process(self):
        end(self.link_process)
        if self.settings.hardware.autopilot != "psdk":
            with mock.patch.dict(os.environ, self.rig.environment):
                self.link_process = subprocess.Popen(link_command(self.settings))

    def close(self):
        end(self.link_process)
        self.bridge.close()
        self.supervisor.close()
        self.node.destroy_node()

    @property
    def telemetry(self):
        return self.bridge.telemetry()

    def until(self, condition, what, seconds=20.0):
        return wait_until(condition, lambda: f"{what}; {self.telemetry}", seconds, self._cycle)

    def pass_time(self, seconds):
        over = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > over, "time passes")

    def until_heard(self):
        self.until(lambda: (t := self.telemetry).age < 0.1 and not t.refusals, "telemetry flows")

    def acquire(self):
        self.setpoint = STOP
        self.bridge.send(STOP)
        self.bridge.acquire()

    def fly(self, setpoint):
        self.until_heard()
        self.acquire()
        self.until(lambda: self.telemetry.in_control, "authority is granted")
        self.setpoint = setpoint
        self.until(lambda: self.aircraft.setpoints[-1].moving and self.aircraft.speed > 0.3, "the aircraft moves")

    def release(self, link=None):
        """Stops and asks until telemetry confirms it, as the bridge does."""
        link, self.setpoint = link or self.bridge, None
        link.send(STOP)
        for _ in range(50):
            link.release()
            self.pass_time(0.05)
            retry = time.monotonic() + 0.2
            self.until(lambda at=retry: not self.telemetry.in_control or time.monotonic() > at, "the next try")
            if not self.telemetry.in_control and not self.aircraft.computer_flies:
                return
        raise AssertionError("the release was never confirmed")

    def _cycle(self):
        self.bridge.telemetry()
        rclpy.spin_once(self.node, timeout_sec=0)
        if self.setpoint is not None:
            self.bridge.send(self.setpoint)
