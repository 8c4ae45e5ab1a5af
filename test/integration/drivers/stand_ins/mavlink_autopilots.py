"""Stand-ins for ArduPilot Copter and PX4, written from their MAVLink handlers. Neither is the real firmware."""

import contextlib
import math
import os
import struct
import time

from pymavlink.dialects.v20 import ardupilotmega as mavlink

VELOCITY_AND_YAW_RATE = 1479
MESSAGE_SIZE = 42  # bytes, about
RECEIVER = mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER


class Autopilot:
    """Sends only a heartbeat a second until it is asked for more, on a link shared with a ground station.

    A failsafe changes the mode and makes the heartbeat critical at once, while the status that says why comes later.
    """

    def __init__(self, aircraft, descriptor):
        self.aircraft = aircraft
        self.plugged_in = True
        self.vehicle_type = mavlink.MAV_TYPE_QUADROTOR
        self.mode = self.POSITION
        self.periods = {"HEARTBEAT": 1.0}
        self.parameters = dict(self.PARAMETERS)
        self.joystick = False  # the pilot has one in place of a radio
        self.data_rate = math.inf  # B/s, which all streams but the heartbeat are slowed to fit
        self.failsafe = ""  # its cause
        self.vision = []
        self.armed, self.pictures = True, 0
        self._lost_since = {}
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
        self._run_failsafes(now)
        manoeuvres = aircraft.manoeuvres
        if self.mode == self.LAND and manoeuvres.resting and not manoeuvres.mode:
            self.armed = False
        self.follow_take_off()
        if aircraft.computer_flies:
            self.mode = self.COMMANDED
            if not (manoeuvres.mode or manoeuvres.resting):
                self.on_silence(now - self._last_setpoint)
        with contextlib.suppress(OSError):
            while data := os.read(self._descriptor, 4096):
                for message in self._mav.parse_buffer(data) or () if self.plugged_in else ():
                    if message.get_type() == "VISION_POSITION_ESTIMATE":
                        self.vision.append(message)
                    elif getattr(message, "target_system", None) == 7:
                        getattr(self, f"on_{message.get_type().lower()}")(message)
        slowed = max(1.0, sum(MESSAGE_SIZE / period for period in self.periods.values()) / self.data_rate)
        for name, period in self.periods.items():
            if now >= self._due.get(name, 0.0):
                period *= 1.0 if name == "HEARTBEAT" else slowed
                self._due[name] = max(self._due.get(name, 0.0) + period, now)
                self.send(name)
        if now >= self._due.get("ground station", 0.0):
            self._due["ground station"] = now + 0.5
            self._ground_station.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)

    def _run_failsafes(self, now):
        aircraft = self.aircraft
        causes = {"radio": not aircraft.radio, "position": aircraft.navigation == "none", "home": aircraft.going_home}
        self._lost_since = {cause: self._lost_since.get(cause, now) for cause, lost in causes.items() if lost}
        if self.failsafe in causes and not causes[self.failsafe]:
            self.failsafe, self.mode = "", self.POSITION  # the pilot has taken over
        for cause, since in self._lost_since.items():
            delay, mode = self.FAILSAFES[cause]
            ignored = cause == "radio" and self.parameters[self.RADIO_EXCEPTIONS] & 4 and self.mode == self.COMMANDED
            spared = cause == "position" and self.mode == self.ALTITUDE
            if now - since >= delay and not (ignored or spared or self.failsafe in causes):
                self.failsafe, self.mode = cause, mode
                aircraft.hand_to_pilot()
                self.send("HEARTBEAT")

    def on_set_position_target_local_ned(self, target):
        values = (target.vx, target.vy, target.vz, target.yaw_rate)
        form = (target.coordinate_frame, target.type_mask)
        if form != (mavlink.MAV_FRAME_LOCAL_NED, VELOCITY_AND_YAW_RATE) or not all(map(math.isfinite, values)):
            self.aircraft.abuses.append(str(target))
            return
        if time.monotonic() - self._last_setpoint > 0.5:
            self.streaming_since = time.monotonic()
        self._last_setpoint = time.monotonic()
        if self.failsafe == "setpoints":
            self.failsafe, self.aircraft.computer_flies = "", True
        self.aircraft.fly(east=target.vy, north=target.vx, up=-target.vz, turn_left=-target.yaw_rate)

    def on_command_long(self, order):
        if order.command == mavlink.MAV_CMD_DO_SET_MODE and int(order.param1) & 1:
            self.set_mode(self.custom_mode(int(order.param2), int(order.param3)))
        elif order.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM and not order.param2:
            if self.aircraft.manoeuvres.resting and not self.aircraft.refuses_to_arm:
                self.armed = bool(order.param1)
                self.aircraft.manoeuvres.stop()
        elif order.command == mavlink.MAV_CMD_NAV_TAKEOFF:
            self.on_take_off()
        elif order.command == mavlink.MAV_CMD_DO_DIGICAM_CONTROL:
            self.pictures += order.param5 == 1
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
        asked_for = self.mode in self.OWN_FUNCTIONS and not self.failsafe
        if not (aircraft.computer_flies or asked_for) and mode != self.mode:
            aircraft.abuses.append(f"mode {self.mode} was the pilot's, and was changed to {mode}")
        aircraft.give_authority_back()
        if not aircraft.computer_flies:
            self.failsafe, self.mode = "", mode
            aircraft.manoeuvres.stop()
            if mode == self.LAND:
                aircraft.manoeuvres.land()

    def follow_take_off(self):
        pass

    def on_param_request_read(self, request):
        if (value := self.parameters.get(request.param_id)) is None:
            return
        kind = mavlink.MAV_PARAM_TYPE_INT32 if isinstance(value, int) else mavlink.MAV_PARAM_TYPE_REAL32
        self._mav.param_value_send(request.param_id.encode(), self.as_float(value), kind, 1000, 0)

    def send(self, name):
        aircraft, mav = self.aircraft, self._mav
        (east, north, up), nose_left_top = aircraft.airframe.velocity, aircraft.rotation
        estimate = {"vision": 0b101111, "none": 0b10100101}.get(aircraft.navigation, 0b111111)
        height = aircraft.airframe.position[2]
        if name == "HEARTBEAT":
            state = mavlink.MAV_STATE_ACTIVE if self.failsafe in ("", "home") else mavlink.MAV_STATE_CRITICAL
            mav.heartbeat_send(self.vehicle_type, self.ID, 128 * self.armed | 1, self.mode, state)
        elif name == "ATTITUDE":
            nose, left, top = nose_left_top.T
            mav.attitude_send(0, math.atan2(left[2], top[2]), math.asin(nose[2]), math.atan2(nose[0], nose[1]), 0, 0, 0)
        elif name == "LOCAL_POSITION_NED":
            mav.local_position_ned_send(0, 0, 0, 0, north, east, -up)
        elif name == "GLOBAL_POSITION_INT":
            mav.global_position_int_send(0, 389_000_000, -781_000_000, 300_000, round(1000 * height), 0, 0, 0, 0)
        elif name == "GPS_RAW_INT":
            mav.gps_raw_int_send(0, 3 if aircraft.navigation == "gps" else 1, *[0] * 8, h_acc=800)
        elif name in ("RC_CHANNELS", "MANUAL_CONTROL"):
            self.send_sticks(name)
        elif name == "SYS_STATUS":
            mav.sys_status_send(*self.receiver_bits(), 0, 16000, -1, 80, *[0] * 6)
        elif name == "EXTENDED_SYS_STATE":
            states = {0: mavlink.MAV_LANDED_STATE_IN_AIR, 11: mavlink.MAV_LANDED_STATE_TAKEOFF}
            state = states.get(aircraft.manoeuvres.mode, mavlink.MAV_LANDED_STATE_LANDING)
            mav.extended_sys_state_send(0, mavlink.MAV_LANDED_STATE_ON_GROUND if aircraft.manoeuvres.resting else state)
        elif name == self.ESTIMATOR == "EKF_STATUS_REPORT":
            mav.ekf_status_report_send(estimate, *[0] * 5)
        elif name == self.ESTIMATOR == "ESTIMATOR_STATUS":
            mav.estimator_status_send(0, estimate, *[0] * 8)

    def send_channels(self, count):
        roll, pitch, yaw, throttle = (round(1500 + 500 * stick) for stick in self.aircraft.sticks)
        self._mav.rc_channels_send(0, count, roll, pitch, throttle, yaw, *[1500] * 14, 255)


class ArduPilot(Autopilot):
    """It keeps the last velocity for 3 s, and then hovers, still in Guided."""

    ID, ESTIMATOR, FIXED_RATE = 3, "EKF_STATUS_REPORT", ()
    COMMANDED, POSITION, ALTITUDE, BRAKE, RETURN = 4, 5, 2, 17, 6
    LAND = 9
    OWN_FUNCTIONS = (LAND,)
    FAILSAFES = {"radio": (0.0, RETURN), "position": (1.0, LAND), "home": (0.0, RETURN)}  # the delay, and the mode
    RADIO_EXCEPTIONS = "FS_OPTIONS"
    PARAMETERS = {
        "FS_THR_ENABLE": 1,
        "FS_THR_VALUE": 975,
        "FS_OPTIONS": 16,
        "GUID_TIMEOUT": 3.0,
        "THR_DZ": 100,
        "WPNAV_ACCEL": 250.0,
        "WPNAV_ACCEL_Z": 100.0,
        "WPNAV_SPEED_UP": 250.0,
        "WPNAV_SPEED_DN": 150.0,
        "PSC_JERK_XY": 5.0,
        "ATC_SLEW_YAW": 6000.0,
        "ATC_RATE_Y_MAX": 0.0,
        "EK3_SRC1_POSXY": 3,
        "VISO_TYPE": 0,
    }
    as_float = float

    def receiver_bits(self):
        """Present, enabled and healthy."""
        return RECEIVER, RECEIVER, RECEIVER * self.aircraft.radio

    def send_sticks(self, name):
        if name == "RC_CHANNELS":
            self.send_channels(0 if self.joystick else 8)

    def custom_mode(self, first, second):
        return first

    def ready_for_commands(self):
        return True

    def on_take_off(self):
        if self.armed and self.mode == self.COMMANDED:
            self.aircraft.manoeuvres.take_off()

    def on_silence(self, seconds):
        if seconds > self.parameters["GUID_TIMEOUT"]:
            self.aircraft.airframe.hold_position()


class Px4(Autopilot):
    """It enters Offboard only after a second of setpoints, leaves it after a second without, and returns with them."""

    ID, ESTIMATOR, FIXED_RATE = 12, "ESTIMATOR_STATUS", ("HEARTBEAT",)
    COMMANDED, POSITION, ALTITUDE, BRAKE, RETURN = 6 << 16, 3 << 16, 2 << 16, 4 << 16 | 3 << 24, 4 << 16 | 5 << 24
    TAKE_OFF, LAND = 4 << 16 | 2 << 24, 4 << 16 | 6 << 24
    OWN_FUNCTIONS = (TAKE_OFF, BRAKE, LAND)
    FAILSAFES = {"radio": (0.0, BRAKE), "position": (0.0, ALTITUDE), "home": (0.0, RETURN)}
    RADIO_EXCEPTIONS = "COM_RCL_EXCEPT"
    PARAMETERS = {
        "NAV_RCL_ACT": 2,
        "COM_RCL_EXCEPT": 0,
        "COM_OF_LOSS_T": 1.0,
        "COM_OBL_RC_ACT": 0,
        "EKF2_EV_CTRL": 15,
        "MPC_TILTMAX_AIR": 45.0,
        "MPC_THR_HOVER": 0.5,
        "MPC_Z_VEL_MAX_UP": 3.0,
        "MPC_Z_VEL_MAX_DN": 1.5,
        "MC_YAWRATE_MAX": 200.0,
        "EKF2_GPS_CTRL": 7,
    }

    def receiver_bits(self):
        return RECEIVER * self.aircraft.radio, RECEIVER * self.aircraft.radio, RECEIVER

    def send_sticks(self, name):
        if name == "RC_CHANNELS" and not self.joystick:
            self.send_channels(8)  # even when the receiver flags a failsafe
        elif name == "MANUAL_CONTROL" and self.aircraft.radio:
            roll, pitch, yaw, throttle = (round(1000 * stick) for stick in self.aircraft.sticks)
            self._mav.manual_control_send(7, pitch, roll, throttle, yaw, 0)

    def as_float(self, value):
        return struct.unpack("<f", struct.pack("<i", value))[0] if isinstance(value, int) else value

    def custom_mode(self, first, second):
        return first << 16 | second << 24

    def on_take_off(self):
        self.mode = self.TAKE_OFF

    def follow_take_off(self):
        manoeuvres = self.aircraft.manoeuvres
        if self.mode == self.TAKE_OFF and self.armed and not manoeuvres.mode:
            if manoeuvres.resting:
                manoeuvres.take_off()
            else:
                self.mode = self.BRAKE

    def ready_for_commands(self):
        now = time.monotonic()
        return now - self._last_setpoint < 0.5 and now - self.streaming_since >= 0.9

    def on_silence(self, seconds):
        if seconds > self.parameters["COM_OF_LOSS_T"]:
            self.aircraft.hand_to_pilot()
            self.failsafe, self.mode = "setpoints", self.POSITION
