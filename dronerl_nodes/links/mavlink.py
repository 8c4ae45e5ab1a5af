"""The link process for ArduPilot Copter (Guided) and PX4 (Offboard), over a serial port or UDP."""

from __future__ import annotations

import dataclasses
import math
import os
import sys
import time
from collections import Counter
from typing import Any

from pymavlink import mavutil
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from dronerl_core.vehicle.link import Manoeuvre, NedSetpoint, Telemetry
from dronerl_nodes.links import mavlink_vision, protocol
from dronerl_nodes.links.firmware import ARDUPILOT, BY_AUTOPILOT_ID, VISION, Mode
from dronerl_nodes.links.inbox import unheard
from dronerl_nodes.links.mavlink_manoeuvres import DISARM, ManoeuvreRunner, set_mode
from dronerl_nodes.links.mavlink_vehicle import FAST_RATES, Vehicle
from dronerl_nodes.links.server import common_arguments, serve
from dronerl_nodes.links.watchdog import GRANT_WINDOW

VELOCITY_AND_YAW_RATE = 0x5C7  # the fields to ignore: position, acceleration, yaw
# Planes and rovers number their modes differently: Guided's 4 is a plane's Acro.
ROTORCRAFT = {2, 3, 4, 13, 14, 15, 29, 35, 43}
UNKNOWN_COVARIANCE = [math.nan] + [0.0] * 20  # the firmware then uses its own noise parameters


class MavlinkDriver:
    """Takes setpoints, requests and vision poses; keeps the port open and the streams flowing; gives Telemetry.

    Its `facts` are the parameters that it has read, and the link's rates over the last second.
    """

    def __init__(self, url: str, baud: int, name: str) -> None:
        self.facts: dict[str, float] = {}
        self._url, self._baud = url, baud
        self._port: Any = None
        self._vehicle: Vehicle | None = None
        self._trouble = ""  # why there is no vehicle
        self._refusals: tuple[str, ...] = ()
        self._ask_at = math.inf
        self._expect_until = -math.inf
        self._last_second = self._next_poll = -math.inf
        self._traffic: Counter[str] = Counter()  # since `_last_second`, under the names of the facts
        self._vision = protocol.Endpoint(protocol.address_of(mavlink_vision.socket_name(name)))
        self._manoeuvre = ManoeuvreRunner(self._command)
        self._aligner = mavlink_vision.VisionAligner()

    def telemetry(self) -> Telemetry:
        """Also does the driver's periodic work, since it is called every cycle."""
        now = time.monotonic()
        try:
            while self._port and (message := self._port.recv_msg()):
                self._receive(message, now)
            if now >= self._last_second + 1.0:
                self._note_facts(now - self._last_second)
                self._last_second = now
                self._keep_connected()
        except OSError as error:
            self._trouble = f"cannot use {self._url} ({error}): check hardware.mavlink_url and the dialout group"
            if self._port:
                self._port.close()
            self._port = None
        poses = [request for request, _ in self._vision.receive()]
        vehicle = self._vehicle
        if vehicle is None:
            return unheard(self._trouble)
        if self._port:
            self._poll(vehicle, now)
            if poses and now - poses[-1]["time"] < mavlink_vision.OLDEST_SAMPLE:
                self._send_vision(vehicle, mavlink_vision.VisionPose(*poses[-1]["pose"]), poses[-1]["time"])
        telemetry = vehicle.telemetry((*self._refusals, *self._manoeuvre.refusals(now)))
        self._manoeuvre.update(telemetry, now)
        return dataclasses.replace(telemetry, manoeuvre=self._manoeuvre.current)

    def send(self, setpoint: NedSetpoint) -> None:
        if not (self._port and self._vehicle):
            return
        if self._manoeuvre.current is Manoeuvre.TAKE_OFF and self._vehicle.firmware is ARDUPILOT:
            return  # Any velocity would end Guided's take-off. PX4 needs them, to enter Offboard afterwards.
        now, (north, east, down, yaw_rate) = time.monotonic(), setpoint
        target = (self._vehicle.system, mavlink.MAV_COMP_ID_AUTOPILOT1, mavlink.MAV_FRAME_LOCAL_NED)
        self._port.mav.set_position_target_local_ned_send(
            int(now * 1000) % 2**32, *target, VELOCITY_AND_YAW_RATE, 0, 0, 0, north, east, down, 0, 0, 0, 0, yaw_rate
        )
        if now >= self._ask_at:
            self._ask_at = math.inf
            if not self._vehicle.failsafe:  # one may have begun since the request, and a change of mode would end it
                self._set_mode(self._vehicle.firmware.commanded)

    def acquire(self) -> None:
        if self._vehicle:
            self._ask_at = time.monotonic() + self._vehicle.firmware.priming
            # From now on: after its offboard-loss failsafe, PX4 returns to Offboard at the first setpoint, unasked.
            self._expect_until = self._ask_at + GRANT_WINDOW

    def begin(self, manoeuvre: Manoeuvre) -> None:
        if self._vehicle:
            now = time.monotonic()
            self._expect_until = now + GRANT_WINDOW
            self._manoeuvre.begin(manoeuvre, self._vehicle, self._vehicle.telemetry(()), now)

    def trigger_camera(self) -> None:
        self._command(mavlink.MAV_CMD_DO_DIGICAM_CONTROL, 0, 0, 0, 0, 1)

    def release(self) -> None:
        """The watchdog calls again, and sends zeros, for as long as we have control."""
        self._ask_at = math.inf
        self._manoeuvre.cancel()
        if self._vehicle and self._vehicle.in_control and self._vehicle.on_ground:
            self._command(*DISARM)  # which both firmwares refuse if it has left the ground after all
        if self._vehicle and (mode := self._vehicle.mode_to_hand_back()):
            self._set_mode(mode)

    def inspect(self) -> None:
        """The parameters are read all the time, since the guard needs the limits among them."""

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

    def _note_facts(self, seconds: float) -> None:
        if self._vehicle and self._vehicle.parameters.settled:
            names = ("link B/s", "vision Hz", *(f"{name} Hz" for name in self._vehicle.fast_messages))
            self.facts = {**self._vehicle.parameters.values, **{name: self._traffic[name] / seconds for name in names}}
        self._traffic.clear()

    def _ask_for_streams(self) -> None:
        vehicle = self._vehicle
        if vehicle is None:
            return
        self._port.mav.srcSystem = vehicle.system
        rates, inbox = vehicle.rates, vehicle.inbox
        if not vehicle.firmware.streams_heartbeat:
            del rates["HEARTBEAT"]
        slow = {name for name, rate in rates.items() if max(inbox.period_of(name), inbox.age_of(name)) > 2.5 / rate}
        for name, rate in rates.items():
            # After a reboot the heartbeat is back at 1 Hz too, though one that has just come makes it look healthy.
            if name in slow or slow.intersection(vehicle.fast_messages):
                self._command(
                    mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, getattr(mavlink, f"MAVLINK_MSG_ID_{name}"), 1e6 / rate
                )

    def _poll(self, vehicle: Vehicle, now: float) -> None:
        if not vehicle.firmware.streams_heartbeat and now >= self._next_poll:
            self._next_poll = now + 0.75 / FAST_RATES["HEARTBEAT"]
            self._command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)
        # Only once the streams show that the autopilot hears us.
        if not (vehicle.in_control or vehicle.inbox.missing()) and (name := vehicle.parameters.next_request(now)):
            self._port.mav.param_request_read_send(vehicle.system, mavlink.MAV_COMP_ID_AUTOPILOT1, name.encode(), -1)

    def _send_vision(self, vehicle: Vehicle, pose: mavlink_vision.VisionPose, stamp: float) -> None:
        attitude, local = vehicle.inbox.recent("ATTITUDE"), vehicle.inbox.recent("LOCAL_POSITION_NED")
        position = (local.x, local.y, local.z) if local else (0.0, 0.0, 0.0)
        if attitude is None or not math.isfinite(attitude.yaw + sum(position)):
            return
        if aligned := self._aligner.align(pose, stamp, position, attitude.yaw, vehicle.armed):
            angles = aligned.roll, aligned.pitch, aligned.yaw
            self._port.mav.vision_position_estimate_send(
                int(stamp * 1e6), *aligned.position, *angles, UNKNOWN_COVARIANCE, aligned.resets
            )
            vehicle.source_seen[VISION] = stamp
            self._traffic["vision Hz"] += 1

    def _receive(self, message: Any, now: float) -> None:
        kind = message.get_type()
        self._traffic["link B/s"] += len(message.get_msgbuf())
        if message.get_srcComponent() != mavlink.MAV_COMP_ID_AUTOPILOT1:
            return  # a ground station, a gimbal, or noise
        if kind == "HEARTBEAT" and message.autopilot in BY_AUTOPILOT_ID:
            self._meet(message)
        vehicle = self._vehicle
        if vehicle is None or message.get_srcSystem() != vehicle.system:
            return
        self._traffic[f"{kind} Hz"] += 1
        if kind == "STATUSTEXT":
            self._manoeuvre.on_remark(message.text, message.severity)
        vehicle.on_message(message, expecting_grant=now < self._expect_until)
        if vehicle.in_control:
            self._ask_at, self._expect_until = math.inf, -math.inf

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
        self._command(*set_mode(mode))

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
    return serve(arguments, lambda: MavlinkDriver(arguments.url, arguments.baud, arguments.name))


if __name__ == "__main__":
    sys.exit(main())
