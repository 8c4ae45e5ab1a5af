"""The link process for ArduPilot Copter (Guided) and PX4 (Offboard), over a serial port or UDP."""

from __future__ import annotations

import math
import os
import struct
import sys
import time
from typing import Any

import numpy as np
from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from dronerl_core.vehicle.link import NedSetpoint, Telemetry
from dronerl_nodes.links.firmware import BY_AUTOPILOT_ID, Firmware, Mode
from dronerl_nodes.links.inbox import Inbox, unheard
from dronerl_nodes.links.server import common_arguments, serve
from dronerl_nodes.links.watchdog import GRANT_WINDOW

VELOCITY_AND_YAW_RATE = 0x5C7  # the fields to ignore: position, acceleration, yaw
# Planes and rovers number their modes differently: Guided's 4 is a plane's Acro.
ROTORCRAFT = {2, 3, 4, 13, 14, 15, 29, 35, 43}
FAST_RATES = {"HEARTBEAT": 25, "ATTITUDE": 50, "LOCAL_POSITION_NED": 25, "RC_CHANNELS": 25}
STATUS_RATE = 10
HAS_POSITION = mavlink.ESTIMATOR_POS_HORIZ_REL | mavlink.ESTIMATOR_POS_HORIZ_ABS


class Vehicle:
    """What one autopilot has told us."""

    def __init__(self, system: int, firmware: Firmware) -> None:
        self.system = system
        self.firmware = firmware
        self.status_messages = ("SYS_STATUS", "EXTENDED_SYS_STATE", firmware.estimator)
        self.inbox = Inbox(fast=tuple(FAST_RATES), slow=self.status_messages)
        self.in_control = False  # a ground station may use the same mode, and must not be interrupted
        self._pilots_mode = 0

    def on_heartbeat(self, heartbeat: Any, expecting_grant: bool) -> None:
        commanded = self.firmware.mode_of(heartbeat.custom_mode) == self.firmware.commanded
        self.in_control = commanded and (self.in_control or expecting_grant)
        if not commanded:
            self._pilots_mode = heartbeat.custom_mode & 0x7FFFFFFF

    def mode_to_hand_back(self) -> Mode:
        telemetry = self.telemetry(())
        if not telemetry.radio_connected:
            return self.firmware.without_radio
        lost = math.isfinite(telemetry.age) and not telemetry.can_hold_position
        return self.firmware.without_position if lost else self.firmware.piloted

    def telemetry(self, refusals: tuple[str, ...]) -> Telemetry:
        inbox = self.inbox
        if inbox.missing():
            return unheard(
                f"the autopilot has sent no {', '.join(inbox.missing())}: check that the radio is on, that there is a "
                "position estimate, and that the port's receive wire is connected"
            )
        heartbeat, attitude, motion = inbox["HEARTBEAT"], inbox["ATTITUDE"], inbox["LOCAL_POSITION_NED"]
        radio, status, flags = inbox["RC_CHANNELS"], inbox["SYS_STATUS"], inbox[self.firmware.estimator].flags
        armed = bool(heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        has_position = bool(flags & HAS_POSITION) and not flags & mavlink.ESTIMATOR_CONST_POS_MODE
        receiver_healthy = bool(status.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER)
        pulses = np.array((radio.chan1_raw, radio.chan2_raw, radio.chan4_raw, radio.chan3_raw), float)
        fix = inbox.recent("GLOBAL_POSITION_INT") if flags & mavlink.ESTIMATOR_POS_HORIZ_ABS else None
        return Telemetry(
            age=inbox.age(),
            in_control=self.in_control,
            in_air=armed and inbox["EXTENDED_SYS_STATE"].landed_state == mavlink.MAV_LANDED_STATE_IN_AIR,
            roll=attitude.roll,
            pitch=attitude.pitch,
            heading=attitude.yaw,
            velocity_ned=np.array((motion.vx, motion.vy, motion.vz)),
            velocity_valid=has_position and bool(flags & mavlink.ESTIMATOR_VELOCITY_HORIZ),
            can_hold_position=has_position,
            sticks=np.clip((pulses - 1500) / 500, -1, 1) if radio.chancount >= 4 else np.zeros(4),
            mode_switch=self._pilots_mode,
            radio_connected=receiver_healthy and radio.chancount >= 4,
            failsafe=heartbeat.system_status >= mavlink.MAV_STATE_CRITICAL
            or self.firmware.mode_of(heartbeat.custom_mode) in self.firmware.flying_itself,
            battery=status.battery_remaining / 100 if status.battery_remaining >= 0 else math.nan,
            latitude=fix.lat * 1e-7 if fix else math.nan,
            longitude=fix.lon * 1e-7 if fix else math.nan,
            altitude=fix.alt * 1e-3 if fix else math.nan,
            refusals=refusals,
        )


class MavlinkDriver:
    def __init__(self, url: str, baud: int) -> None:
        self.facts: dict[str, float] = {}
        self._url, self._baud = url, baud
        self._port: Any = None
        self._vehicle: Vehicle | None = None
        self._trouble = ""  # why there is no vehicle
        self._refusals: tuple[str, ...] = ()
        self._ask_at = math.inf
        self._expect_until = -math.inf
        self._next_second = self._next_poll = -math.inf

    def telemetry(self) -> Telemetry:
        """Also does the driver's periodic work, since it is called every cycle."""
        now = time.monotonic()
        try:
            if now >= self._next_second:
                self._next_second = now + 1.0
                self._keep_connected()
            while self._port and (message := self._port.recv_msg()):
                self._receive(message, now)
        except OSError as error:
            self._trouble = f"cannot use {self._url} ({error}): check hardware.mavlink_url and the dialout group"
            if self._port:
                self._port.close()
            self._port = None
        vehicle = self._vehicle
        if vehicle is None:
            return unheard(self._trouble)
        if not vehicle.firmware.streams_heartbeat and now >= self._next_poll:
            self._next_poll = now + 0.75 / FAST_RATES["HEARTBEAT"]
            self._command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)
        return vehicle.telemetry(self._refusals)

    def send(self, setpoint: NedSetpoint) -> None:
        if not (self._port and self._vehicle):
            return
        now, (north, east, down, yaw_rate) = time.monotonic(), setpoint
        target = (self._vehicle.system, mavlink.MAV_COMP_ID_AUTOPILOT1, mavlink.MAV_FRAME_LOCAL_NED)
        self._port.mav.set_position_target_local_ned_send(
            int(now * 1000) % 2**32, *target, VELOCITY_AND_YAW_RATE, 0, 0, 0, north, east, down, 0, 0, 0, 0, yaw_rate
        )
        if now >= self._ask_at:
            self._ask_at, self._expect_until = math.inf, now + GRANT_WINDOW
            self._set_mode(self._vehicle.firmware.commanded)

    def acquire(self) -> None:
        if self._vehicle:
            self._ask_at = time.monotonic() + self._vehicle.firmware.priming

    def release(self) -> None:
        self._ask_at = math.inf
        # Never otherwise, nor on old news: it would overrule the mode that the pilot or a failsafe has chosen.
        if self._vehicle and self._vehicle.in_control and self._vehicle.inbox.age_of("HEARTBEAT") < 0.25:
            self._set_mode(self._vehicle.mode_to_hand_back())

    def inspect(self) -> None:
        if self._port and self._vehicle:
            for name in self._vehicle.firmware.parameters:
                self._port.mav.param_request_read_send(
                    self._vehicle.system, mavlink.MAV_COMP_ID_AUTOPILOT1, name.encode(), -1
                )

    def adopt(self) -> None:
        self._expect_until = time.monotonic() + GRANT_WINDOW

    def _keep_connected(self) -> None:
        if self._port is None:
            self._port = mavutil.mavlink_connection(
                self._url, self._baud, source_system=1, source_component=mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
            )
            if isinstance(self._port, mavutil.mavserial):
                self._port.port.write_timeout = 0.02
            self._trouble = f"no ArduPilot or PX4 heartbeat on {self._url}: check the wiring and hardware.mavlink_baud"
        # Not as a ground station, or we would keep its failsafe from firing.
        self._port.mav.heartbeat_send(mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 4)
        # A reboot or a ground station can put the rates back.
        self._ask_for_streams()

    def _ask_for_streams(self) -> None:
        if self._vehicle is None:
            return
        self._port.mav.srcSystem = self._vehicle.system
        rates = {**FAST_RATES, **dict.fromkeys((*self._vehicle.status_messages, "GLOBAL_POSITION_INT"), STATUS_RATE)}
        if not self._vehicle.firmware.streams_heartbeat:
            del rates["HEARTBEAT"]
        inbox = self._vehicle.inbox
        slow = {name for name, rate in rates.items() if max(inbox.period_of(name), inbox.age_of(name)) > 2.5 / rate}
        for name, rate in rates.items():
            # After a reboot the heartbeat is back at 1 Hz too, though one that has just come makes it look healthy.
            if name in slow or slow.intersection(FAST_RATES):
                self._command(
                    mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, getattr(mavlink, f"MAVLINK_MSG_ID_{name}"), 1e6 / rate
                )

    def _receive(self, message: Any, now: float) -> None:
        kind = message.get_type()
        if message.get_srcComponent() != mavlink.MAV_COMP_ID_AUTOPILOT1:
            return  # a ground station, a gimbal, or noise
        if kind == "HEARTBEAT" and message.autopilot in BY_AUTOPILOT_ID:
            self._meet(message)
        vehicle = self._vehicle
        if vehicle is None or message.get_srcSystem() != vehicle.system:
            return
        vehicle.inbox.put(kind, message)
        if kind == "HEARTBEAT":
            vehicle.on_heartbeat(message, now < self._expect_until)
            if vehicle.in_control:
                self._expect_until = -math.inf
        elif kind == "PARAM_VALUE" and message.param_id in vehicle.firmware.parameters:
            value = message.param_value
            if vehicle.firmware.integers_as_bytes and message.param_type == mavlink.MAV_PARAM_TYPE_INT32:
                (value,) = struct.unpack("<i", struct.pack("<f", value))
            self.facts[message.param_id] = value

    def _meet(self, heartbeat: Any) -> None:
        system = heartbeat.get_srcSystem()
        if self._vehicle:
            if system != self._vehicle.system:
                self._refusals = (f"aircraft {self._vehicle.system} and {system} share this link: give each its own",)
        elif heartbeat.type not in ROTORCRAFT:
            self._trouble = f"the vehicle on {self._url} is not a multirotor or a helicopter"
        else:
            self._vehicle = Vehicle(system, BY_AUTOPILOT_ID[heartbeat.autopilot])
            self._ask_for_streams()

    def _set_mode(self, mode: Mode) -> None:
        self._command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *mode)

    def _command(self, command: int, *values: float) -> None:
        if self._port and self._vehicle:
            padded = (*values, 0, 0, 0, 0, 0, 0)[:7]
            self._port.mav.command_long_send(self._vehicle.system, mavlink.MAV_COMP_ID_AUTOPILOT1, command, 0, *padded)


def main() -> int:
    parser = common_arguments(__doc__)
    parser.add_argument("--url", required=True, help="hardware.mavlink_url")
    parser.add_argument("--baud", type=int, default=921600)
    arguments = parser.parse_args()
    os.environ["MAVLINK20"] = "1"  # the only way to tell mavutil
    mavutil.set_dialect("ardupilotmega")
    return serve(arguments, lambda: MavlinkDriver(arguments.url, arguments.baud))


if __name__ == "__main__":
    sys.exit(main())
