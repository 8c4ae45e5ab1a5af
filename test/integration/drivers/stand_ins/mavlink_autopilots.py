"""Stand-ins for ArduPilot Copter and PX4, written from their MAVLink handlers. Neither is the real firmware."""

import contextlib
import math
import os
import struct
import time

from pymavlink.dialects.v20 import ardupilotmega as mavlink

VELOCITY_AND_YAW_RATE = 1479


class Autopilot:
    """Sends only a heartbeat a second until it is asked for more, on a link shared with a ground station."""

    def __init__(self, aircraft, descriptor):
        self.aircraft = aircraft
        self.plugged_in = True
        self.vehicle_type = mavlink.MAV_TYPE_QUADROTOR
        self.mode = self.POSITION
        self.periods = {"HEARTBEAT": 1.0}
        self._descriptor = descriptor
        self._due = {}
        self._last_setpoint = -math.inf
        self._switch_moves = 0
        self._mav = mavlink.MAVLink(self, srcSystem=7, srcComponent=1)
        self._mav.robust_parsing = True
        self._ground_station = mavlink.MAVLink(self, srcSystem=255, srcComponent=190)
        os.set_blocking(descriptor, False)
        aircraft.each_step.append(self._step)

    def write(self, data):
        if self.plugged_in:
            with contextlib.suppress(OSError):
                os.write(self._descriptor, data)

    def _step(self):
        aircraft, now = self.aircraft, time.monotonic()
        if aircraft.switch_moves != self._switch_moves:
            self._switch_moves = aircraft.switch_moves
            self.mode = (self.POSITION, self.ALTITUDE)[self._switch_moves % 2]
        if aircraft.going_home:
            self.mode = self.RETURN
        elif aircraft.computer_flies:
            self.mode = self.COMMANDED
            self.on_silence(now - self._last_setpoint)
        with contextlib.suppress(OSError):
            while data := os.read(self._descriptor, 4096):
                for message in self._mav.parse_buffer(data) or () if self.plugged_in else ():
                    if getattr(message, "target_system", None) == 7:
                        getattr(self, f"on_{message.get_type().lower()}")(message)
        for name, period in self.periods.items():
            if now >= self._due.get(name, 0.0):
                self._due[name] = max(self._due.get(name, 0.0) + period, now)
                self.send(name)
        if now >= self._due.get("ground station", 0.0):
            self._due["ground station"] = now + 0.5
            self._ground_station.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)

    def on_set_position_target_local_ned(self, target):
        values = (target.vx, target.vy, target.vz, target.yaw_rate)
        form = (target.coordinate_frame, target.type_mask)
        if form != (mavlink.MAV_FRAME_LOCAL_NED, VELOCITY_AND_YAW_RATE) or not all(map(math.isfinite, values)):
            self.aircraft.abuses.append(str(target))
            return
        if time.monotonic() - self._last_setpoint > 0.5:
            self.streaming_since = time.monotonic()
        self._last_setpoint = time.monotonic()
        self.aircraft.fly(east=target.vy, north=target.vx, up=-target.vz, turn_left=-target.yaw_rate)

    def on_command_long(self, order):
        if order.command == mavlink.MAV_CMD_DO_SET_MODE and int(order.param1) & 1:
            self.set_mode(self.custom_mode(int(order.param2), int(order.param3)))
        elif order.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            name = mavlink.mavlink_map[int(order.param1)].msgname
            if name not in self.FIXED_RATE:
                self.periods[name], self._due[name] = order.param2 / 1e6, 0.0
        elif order.command == mavlink.MAV_CMD_REQUEST_MESSAGE:
            self.send(mavlink.mavlink_map[int(order.param1)].msgname)

    def set_mode(self, mode):
        aircraft = self.aircraft
        if mode == self.COMMANDED:
            if self.ready_for_commands():
                aircraft.ask_for_authority()
            return
        if not aircraft.computer_flies and mode != self.mode:
            aircraft.abuses.append(f"mode {self.mode} was the pilot's, and was changed to {mode}")
        aircraft.give_authority_back()
        if not aircraft.computer_flies:
            self.mode = mode

    def on_param_request_read(self, request):
        value = self.PARAMETERS[request.param_id]
        kind = mavlink.MAV_PARAM_TYPE_INT32 if isinstance(value, int) else mavlink.MAV_PARAM_TYPE_REAL32
        self._mav.param_value_send(request.param_id.encode(), self.as_float(value), kind, 1000, 0)

    def send(self, name):
        aircraft, mav = self.aircraft, self._mav
        (east, north, up), nose_left_top = aircraft.airframe.velocity, aircraft.rotation
        estimate = {"gps": 0b111111, "vision": 0b101111, "none": 0b10100101}[aircraft.navigation]
        if name == "HEARTBEAT":
            mav.heartbeat_send(self.vehicle_type, self.ID, 128 | 1, self.mode, mavlink.MAV_STATE_ACTIVE)
        elif name == "ATTITUDE":
            nose, left, top = nose_left_top.T
            mav.attitude_send(0, math.atan2(left[2], top[2]), math.asin(nose[2]), math.atan2(nose[0], nose[1]), 0, 0, 0)
        elif name == "LOCAL_POSITION_NED":
            mav.local_position_ned_send(0, 0, 0, 0, north, east, -up)
        elif name == "GLOBAL_POSITION_INT":
            mav.global_position_int_send(0, 389_000_000, -781_000_000, 300_000, 0, 0, 0, 0, 0)
        elif name == "RC_CHANNELS":
            roll, pitch, yaw, throttle = (round(1500 + 500 * stick) for stick in aircraft.sticks)
            mav.rc_channels_send(0, 8, roll, pitch, throttle, yaw, *[1500] * 14, 255)
        elif name == "SYS_STATUS":
            receiver = mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER
            mav.sys_status_send(receiver, receiver, receiver * aircraft.radio, 0, 16000, -1, 80, *[0] * 6)
        elif name == "EXTENDED_SYS_STATE":
            mav.extended_sys_state_send(0, mavlink.MAV_LANDED_STATE_IN_AIR)
        elif name == self.ESTIMATOR == "EKF_STATUS_REPORT":
            mav.ekf_status_report_send(estimate, *[0] * 5)
        elif name == self.ESTIMATOR == "ESTIMATOR_STATUS":
            mav.estimator_status_send(0, estimate, *[0] * 8)


class ArduPilot(Autopilot):
    """It keeps the last velocity for 3 s, and then hovers, still in Guided."""

    ID, ESTIMATOR, FIXED_RATE = 3, "EKF_STATUS_REPORT", ()
    COMMANDED, POSITION, ALTITUDE, BRAKE, RETURN = 4, 5, 2, 17, 6
    PARAMETERS = {"FS_THR_ENABLE": 1, "GUID_TIMEOUT": 3.0}
    as_float = float

    def custom_mode(self, first, second):
        return first

    def ready_for_commands(self):
        return True

    def on_silence(self, seconds):
        if seconds > self.PARAMETERS["GUID_TIMEOUT"]:
            self.aircraft.airframe.hold_position()


class Px4(Autopilot):
    """It enters Offboard only after a second of setpoints, and leaves it after a second without."""

    ID, ESTIMATOR, FIXED_RATE = 12, "ESTIMATOR_STATUS", ("HEARTBEAT",)
    COMMANDED, POSITION, ALTITUDE, BRAKE, RETURN = 6 << 16, 3 << 16, 2 << 16, 4 << 16 | 3 << 24, 4 << 16 | 5 << 24
    PARAMETERS = {"NAV_RCL_ACT": 2, "COM_OF_LOSS_T": 1.0, "COM_OBL_RC_ACT": 0}

    def as_float(self, value):
        return struct.unpack("<f", struct.pack("<i", value))[0] if isinstance(value, int) else value

    def custom_mode(self, first, second):
        return first << 16 | second << 24

    def ready_for_commands(self):
        now = time.monotonic()
        return now - self._last_setpoint < 0.5 and now - self.streaming_since >= 0.9

    def on_silence(self, seconds):
        if seconds > self.PARAMETERS["COM_OF_LOSS_T"]:
            self.aircraft.hand_to_pilot()
            self.mode = self.POSITION
