"""An aircraft with one of the four stand-in drivers, on its real transport. Everything stays on this computer."""

import json
import os
import pty
import secrets
import signal
import socket
import subprocess
import sys
import time
import tty
from pathlib import Path

from integration.drivers.stand_ins import dji_interfaces
from integration.drivers.stand_ins.dji_controller import DjiController
from integration.drivers.stand_ins.mavlink_autopilots import ArduPilot, Px4

STAND_INS = Path(__file__).parent / "stand_ins"
RELAYED = ("osdk", "ardupilot", "px4")  # reached through a link process
KINDS = (*RELAYED, "psdk")


def with_zed(version="5.4.0", **plan):
    """The environment in which `pyzed.sl` is the stand-in."""
    plan = {"version": version, "period": 0.03, **plan}
    return {"PYTHONPATH": f"{STAND_INS}/zed:{os.environ['PYTHONPATH']}", "ZED_STAND_IN": json.dumps(plan)}


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def end(process, number=signal.SIGKILL):
    if process is not None and process.poll() is None:
        process.send_signal(number)
        process.wait(10)


class Rig:
    """`values` are the parameters that reach it, and `environment` is what their process needs."""

    def __init__(self, aircraft, autopilot):
        self.aircraft = aircraft
        self.name = f"test-{secrets.token_hex(6)}"
        self.values = {"hardware.autopilot": autopilot, "hardware.link_name": self.name}
        self.environment = {}


class OsdkRig(Rig):
    def __init__(self, aircraft, setup):
        super().__init__(aircraft, "osdk")
        self.controller = DjiController(aircraft, self.name)
        self.values["hardware.ros1_setup"] = str(setup)
        self._setup, self._port = setup, free_port()
        self.environment = {
            "ROS_MASTER_URI": f"http://127.0.0.1:{self._port}",
            "ROS_IP": "127.0.0.1",
            "ROS_HOME": str(setup.parent / "home"),
        }
        self.start_driver()

    def start_driver(self):
        """As roslaunch does, with a master of its own."""
        environment = {**self.environment, "PYTHONPATH": str(self._setup.parent / "python")}
        quiet = {"env": environment, "stdout": subprocess.DEVNULL}
        self._master = subprocess.Popen(["/usr/bin/rosmaster", "--core", "-p", str(self._port)], **quiet)
        self.driver = subprocess.Popen([dji_interfaces.ROS1_PYTHON, STAND_INS / "osdk_driver.py", self.name], **quiet)

    def stop_driver(self):
        end(self.driver)
        end(self._master)

    def close(self):
        self.stop_driver()
        self.controller.cable.socket.close()


class PsdkRig(Rig):
    def __init__(self, aircraft, environment):
        super().__init__(aircraft, "psdk")
        self.controller = DjiController(aircraft, self.name)
        self.controller.driver_faults["takeover_rate"] = 50
        self.environment = environment
        self.start_driver()

    def start_driver(self):
        command = [sys.executable, STAND_INS / "psdk_driver.py", self.name]
        self.driver = subprocess.Popen(command, env={**os.environ, **self.environment})

    def stop_driver(self):
        end(self.driver)

    def close(self):
        self.stop_driver()
        self.controller.cable.socket.close()


class MavlinkRig(Rig):
    def __init__(self, aircraft, firmware, serial=False):
        super().__init__(aircraft, "mavlink")
        if serial:
            self._descriptors = pty.openpty()
            tty.setraw(self._descriptors[1])
            self.values["hardware.mavlink_url"] = os.ttyname(self._descriptors[1])
        else:
            port, udp = free_port(socket.SOCK_DGRAM), socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            udp.connect(("127.0.0.1", port))
            self._descriptors = (udp.detach(),)
            self.values["hardware.mavlink_url"] = f"udpin:127.0.0.1:{port}"
        self.autopilot = {"ardupilot": ArduPilot, "px4": Px4}[firmware](aircraft, self._descriptors[0])

    def stop_driver(self):
        """There is no driver between us and the autopilot, so the cable comes out instead."""
        self.autopilot.plugged_in = False

    def start_driver(self):
        with self.aircraft.lock:
            self.autopilot.periods = {"HEARTBEAT": 1.0}
            self.autopilot.plugged_in = True

    def close(self):
        for descriptor in self._descriptors:
            os.close(descriptor)


def wait_until(condition, what, seconds=20.0, meanwhile=None):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting until {what() if callable(what) else what}"
        if meanwhile:
            meanwhile()
        time.sleep(0.02)
    return result
