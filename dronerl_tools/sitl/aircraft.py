"""A running firmware, with the pilot's transmitter and ground station."""

from __future__ import annotations

import os
import select
import signal
import struct
import subprocess
import threading
import time
from pathlib import Path
from typing import Any, Mapping

import numpy as np
from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from dronerl_nodes.links.mavlink_parameters import value_of
from dronerl_tools.sitl.builds import GROUND_STATION_PORT, SWITCH_POSITION, Build, metres_between
from dronerl_tools.sitl.truth import Track

RADIO_PERIOD = 0.02
STATUS_RATES = {"HEARTBEAT": 10, "SYSTEM_TIME": 2, "SYS_STATUS": 2}  # Hz
TRUTH_RATE = 50
GROUND_STATION = 255


class Aircraft:
    """Takes a build, and keeps its process, the transmitter's `sticks` and `switch`, and the newest of what it says.

    A thread of its own sends the radio's frames and stamps the true `track`, so that neither waits for rendering.
    `resting` is where in the world the airframe's centre is before take-off.
    """

    def __init__(
        self,
        build: Build,
        parameters: Mapping[str, float],
        folder: Path,
        log: Path,
        resting: np.ndarray,
        joystick: bool,
    ) -> None:
        self.build, self.log, self.joystick = build, log, joystick
        self.sticks = {"roll": 0.0, "pitch": 0.0, "throttle": -1.0, "yaw": 0.0}
        self.switch = SWITCH_POSITION
        self.transmitting = True
        self.track = Track()
        self.heard: dict[str, Any] = {}
        self.parameters: dict[str, Any] = {}  # the PARAM_VALUE messages
        self.remarks: list[str] = []
        self.system = 0
        self._resting = resting
        self._origin: Any = None
        self._unasked: set[int] = set()  # PX4 sends a ground station hundreds of messages a second
        self._sending = threading.Lock()
        self._listening = True

        os.environ["MAVLINK20"] = "1"  # the only way to tell mavutil
        mavutil.set_dialect("ardupilotmega")
        self._port = mavutil.mavlink_connection(f"udpin:127.0.0.1:{GROUND_STATION_PORT}", source_system=GROUND_STATION)
        with log.open("wb") as output:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self._processes = [
                subprocess.Popen(
                    ["setpriv", "--pdeathsig", "KILL", *command], cwd=folder, start_new_session=True, **streams
                )
                for command in build.commands(folder, parameters)
            ]
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return all(process.poll() is None for process in self._processes)

    @property
    def armed(self) -> bool:
        return bool(self.heard["HEARTBEAT"].base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    @property
    def ready_to_arm(self) -> bool:
        status = self.heard.get("SYS_STATUS")
        return bool(status and status.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_PREARM_CHECK)

    @property
    def mode(self) -> tuple[int, int]:
        return self.build.firmware.mode_of(self.heard["HEARTBEAT"].custom_mode)

    @property
    def mode_name(self) -> str:
        return str(mavutil.mode_string_v10(self.heard["HEARTBEAT"]))

    def command(self, command: float, *values: float) -> None:
        self.send("command_long", self.system, 1, int(command), 0, *(*values, 0, 0, 0, 0, 0, 0, 0)[:7])

    def ask_for_heartbeat(self) -> None:
        """PX4 streams only one a second."""
        self.command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)

    def send(self, message: str, *fields: Any) -> None:
        with self._sending:
            getattr(self._port.mav, f"{message}_send")(*fields)

    def offer_parameter(self, name: str, value: float) -> bool:
        """One step towards setting it: it is read first, for its type. True once the firmware has the value."""
        known, firmware = self.parameters.get(name), self.build.firmware
        if known is None:
            self.send("param_request_read", self.system, 1, name.encode(), -1)
            return False
        if np.isclose(value_of(known, firmware), value):
            return True
        if firmware.integers_as_bytes and known.param_type == mavlink.MAV_PARAM_TYPE_INT32:
            (value,) = struct.unpack("<f", struct.pack("<i", round(value)))
        self.send("param_set", self.system, 1, name.encode(), value, known.param_type)
        return False

    def close(self) -> None:
        self._listening = False
        self._thread.join()
        for process in self._processes:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._port.close()
        for path in self.build.leftovers:
            path.unlink(missing_ok=True)

    def _run(self) -> None:
        next_frame = next_second = 0.0
        while self._listening:
            select.select([self._port.fd], [], [], RADIO_PERIOD / 2)
            while message := self._port.recv_msg():
                if message.get_srcComponent() == mavlink.MAV_COMP_ID_AUTOPILOT1:
                    self._receive(message)
            now = time.monotonic()
            if now >= next_frame and self.system and self.transmitting:
                next_frame = now + RADIO_PERIOD
                self._transmit()
            if now >= next_second:
                next_second = now + 1.0
                self._ask_for_streams()

    def _receive(self, message: Any) -> None:
        kind = message.get_type()
        self.system = message.get_srcSystem()
        self.heard[kind] = message
        if kind == self.build.truth:
            place, velocity, attitude = self.build.state_in(message)
            if place[0]:  # PX4 reports zeros until its physics has started
                self._origin = self._origin or place
                offset = metres_between(self._origin, place, self.build.earth_radius)
                self.track.add(time.time(), self._resting + offset, velocity, attitude)
        elif kind == "PARAM_VALUE":
            self.parameters[message.param_id] = message
        elif kind == "STATUSTEXT":
            self.remarks.append(message.text.strip())
        elif kind != "COMMAND_ACK" and message.get_msgId() >= 0:
            self._unasked.add(message.get_msgId())

    def _transmit(self) -> None:
        roll, pitch, throttle, yaw = self.sticks.values()
        if self.joystick:
            axes = round(1000 * pitch), round(1000 * roll), round(500 + 500 * throttle), round(1000 * yaw)
            self.send("manual_control", self.system, *axes, 0)
        else:
            pulses = [round(1500 + 500 * stick) for stick in (roll, pitch, throttle, yaw)]
            with self._sending:
                self.build.send_radio(self._port.mav, self.system, [*pulses, self.switch, 1000, 1000, 1000])

    def _ask_for_streams(self) -> None:
        self.send("heartbeat", mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
        if not self.system or (self.heard.get("HEARTBEAT") and self.armed):
            return
        rates = {**STATUS_RATES, self.build.firmware.estimator: 2, self.build.truth: TRUTH_RATE}
        intervals = {getattr(mavlink, f"MAVLINK_MSG_ID_{name}"): 1e6 / rate for name, rate in rates.items()}
        for number, interval in {**dict.fromkeys(self._unasked, -1.0), **intervals}.items():
            self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, number, interval)
        self._unasked.clear()
