"""What one MAVLink autopilot's messages mean: its Telemetry, and the mode in which to hand it back."""

from __future__ import annotations

import dataclasses
import math
import time
from typing import Any

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from dronerl_core.vehicle.link import Telemetry
from dronerl_nodes.links.firmware import GPS, VISION, Firmware, Mode
from dronerl_nodes.links.inbox import Inbox, unheard
from dronerl_nodes.links.mavlink_parameters import ParameterReader

FAST_RATES = {"HEARTBEAT": 25, "ATTITUDE": 50, "LOCAL_POSITION_NED": 25}  # Hz
STICK_RATE, STATUS_RATE, GPS_RATE = 25, 10, 5
SLOWEST_RATE = 10  # of a fast stream; below it, one lost message ends a flight
HAS_POSITION = mavlink.ESTIMATOR_POS_HORIZ_REL | mavlink.ESTIMATOR_POS_HORIZ_ABS

AIRBORNE = (mavlink.MAV_LANDED_STATE_IN_AIR, mavlink.MAV_LANDED_STATE_TAKEOFF, mavlink.MAV_LANDED_STATE_LANDING)

STICK_SILENCE = 0.3  # PX4 repeats valid sticks at least every 0.2 s
FRESH_HEARTBEAT = 0.25
CAUSE_WAIT = 0.12  # for the status messages that say why a failsafe began
# After losing its position source, a firmware dead-reckons for up to 10 s, and reports a good position all the while.
DEAD_RECKONING = (1.0, 12.0)
# How long the firmware's own failsafe is given to act, before we choose a mode. ArduPilot's takes 1 s for a position.
RADIO_FAILSAFE_WAIT, POSITION_FAILSAFE_WAIT = 0.3, 3.0


class Vehicle:
    """Takes one autopilot's messages, keeps the newest of each and who flies, and gives Telemetry."""

    def __init__(self, system: int, firmware: Firmware) -> None:
        self.system = system
        self.firmware = firmware
        self.parameters = ParameterReader(firmware)
        self.status_messages = ("SYS_STATUS", "EXTENDED_SYS_STATE", firmware.estimator)
        # PX4 stops sending the sticks when it loses them, so there that silence is no fault of the link.
        self.fast_messages = (*FAST_RATES, *(["RC_CHANNELS"] if firmware.sticks == "RC_CHANNELS" else []))
        self.inbox = Inbox(fast=self.fast_messages, slow=self.status_messages)
        self.in_control = False  # a ground station may use the same mode, and must not be interrupted
        self.manoeuvre_modes: tuple[Mode, ...] = ()  # those of a take-off or a landing that we asked for
        self.source_seen = {GPS: -math.inf, VISION: -math.inf}  # when each last gave the autopilot a position
        self._pilots_mode, self._last_mode = 0, (-1, -1)
        self.failsafe = False
        self._failsafe_began = -math.inf
        self._radio_seen = self._position_seen = time.monotonic()
        self._throttle_centre, self._lowest_throttle = 0, math.inf
        self._limits = firmware.limits_from({})
        self._last: tuple[float, Telemetry] | None = None

    @property
    def rates(self) -> dict[str, int]:
        """The streams that we ask for, in Hz."""
        slow = dict.fromkeys((*self.status_messages, "GLOBAL_POSITION_INT"), STATUS_RATE)
        return {**FAST_RATES, self.firmware.sticks: STICK_RATE, **slow, "GPS_RAW_INT": GPS_RATE}

    @property
    def armed(self) -> bool:
        return bool(self.inbox["HEARTBEAT"].base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)

    @property
    def mode(self) -> Mode:
        return self.firmware.mode_of(self.inbox["HEARTBEAT"].custom_mode)

    @property
    def landed_state(self) -> int:
        return int(self.inbox["EXTENDED_SYS_STATE"].landed_state)

    @property
    def on_ground(self) -> bool:
        return not self.inbox.missing() and self.landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND

    def on_message(self, message: Any, expecting_grant: bool) -> None:
        kind, now = message.get_type(), time.monotonic()
        self.inbox.put(kind, message)
        if kind == "HEARTBEAT":
            self._on_heartbeat(message, expecting_grant, now)
        elif kind == "GPS_RAW_INT" and message.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX:
            self.source_seen[GPS] = now
        elif kind == "PARAM_VALUE" and not self.in_control:  # Guided keeps the limits that it started with
            self.parameters.on_value(message)
            self._limits = self.firmware.limits_from(self.parameters.values)

    def mode_to_hand_back(self) -> Mode | None:
        """None while a change of mode could overrule the pilot or a failsafe, or keep a failsafe from firing."""
        if not self.in_control or self.inbox.age_of("HEARTBEAT") > FRESH_HEARTBEAT:
            return None
        if self.inbox.missing():  # a successor of the link process has only just met the aircraft
            return self.firmware.piloted
        now, (radio, position) = time.monotonic(), self._radio_and_position()
        if not position and now - self._position_seen < POSITION_FAILSAFE_WAIT:
            return None
        if not radio:
            return self.firmware.without_radio if now - self._radio_seen > RADIO_FAILSAFE_WAIT else None
        # Also while it dead-reckons: a mode that needs a position keeps the firmware's failsafe armed.
        return self.firmware.piloted if position else self.firmware.without_position

    def telemetry(self, refusals: tuple[str, ...]) -> Telemetry:
        inbox, now = self.inbox, time.monotonic()
        if inbox.missing():
            return unheard(
                f"the autopilot has sent no {', '.join(inbox.missing())}: check that there is a position estimate, "
                "and that the port's receive wire is connected"
            )
        # The heartbeat shows a failsafe before the slower messages show its cause.
        since = now - self._failsafe_began
        if self._last and since < CAUSE_WAIT and any(inbox.age_of(name) > since for name in self.status_messages):
            made, last = self._last
            return dataclasses.replace(last, age=last.age + now - made)
        self._last = now, self._read(now, (*refusals, *self._refusals()))
        return self._last[1]

    def _on_heartbeat(self, heartbeat: Any, expecting_grant: bool, now: float) -> None:
        firmware, mode = self.firmware, self.firmware.mode_of(heartbeat.custom_mode)
        critical = heartbeat.system_status >= mavlink.MAV_STATE_CRITICAL
        # A failsafe may land in the very mode that we asked for, and the landing is then no longer ours to stop.
        ours = (self.in_control or expecting_grant) and (
            mode == firmware.commanded or (mode in self.manoeuvre_modes and not critical)
        )
        back_under_command = mode == firmware.commanded and self._last_mode in self.manoeuvre_modes
        self._last_mode = mode
        if back_under_command or not (ours or expecting_grant):
            self.manoeuvre_modes = ()
        failsafe = (critical and mode not in firmware.fallbacks) or (mode in firmware.flying_itself and not ours)
        if failsafe and not self.failsafe:
            self._failsafe_began = now
        self.failsafe, self.in_control = failsafe, ours
        if mode != firmware.commanded and not (ours or critical or failsafe):
            self._pilots_mode = heartbeat.custom_mode & 0x7FFFFFFF

    def _read(self, now: float, refusals: tuple[str, ...]) -> Telemetry:
        inbox = self.inbox
        attitude, motion, status = inbox["ATTITUDE"], inbox["LOCAL_POSITION_NED"], inbox["SYS_STATUS"]
        flags, place = inbox[self.firmware.estimator].flags, inbox.recent("GLOBAL_POSITION_INT")
        radio, position = self._radio_and_position()
        holds = position and not self._dead_reckoning(now)
        gps = inbox["GPS_RAW_INT"] if now - self.source_seen[GPS] < DEAD_RECKONING[0] else None
        fix = place if gps and flags & mavlink.ESTIMATOR_POS_HORIZ_ABS else None
        return Telemetry(
            age=inbox.age(),
            in_control=self.in_control,
            in_air=self.armed and self.landed_state in AIRBORNE,
            roll=attitude.roll,
            pitch=attitude.pitch,
            heading=attitude.yaw,
            velocity_ned=np.array((motion.vx, motion.vy, motion.vz)),
            velocity_valid=holds and bool(flags & mavlink.ESTIMATOR_VELOCITY_HORIZ),
            can_hold_position=holds,
            sticks=np.clip(self._sticks(), -1, 1) if radio else np.zeros(4),
            mode_switch=self._pilots_mode,
            radio_connected=radio,
            failsafe=self.failsafe,
            battery=status.battery_remaining / 100 if status.battery_remaining >= 0 else math.nan,
            latitude=fix.lat * 1e-7 if fix else math.nan,
            longitude=fix.lon * 1e-7 if fix else math.nan,
            altitude=fix.alt * 1e-3 if fix else math.nan,
            height=place.relative_alt * 1e-3 if place else math.nan,
            refusals=refusals,
            gps_accuracy=gps.h_acc * 1e-3 if gps and gps.h_acc else math.inf,
            **self._limits,  # type: ignore[arg-type]
        )

    def _radio_and_position(self) -> tuple[bool, bool]:
        """Whether the firmware has each, by its own account."""
        inbox, now, sticks = self.inbox, time.monotonic(), self.firmware.sticks
        status, flags = inbox["SYS_STATUS"], inbox[self.firmware.estimator].flags
        # On losing the radio, ArduPilot clears the receiver's health bit, and PX4 only its present bit.
        working = status.onboard_control_sensors_present & status.onboard_control_sensors_health
        radio = bool(working & mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER)
        radio = radio and inbox.age_of(sticks) - inbox.age_of("ATTITUDE") < STICK_SILENCE
        if radio and sticks == "RC_CHANNELS":  # some receivers signal a loss by a throttle below its travel
            radio = self._pulses()[3] >= self.parameters.values.get("FS_THR_VALUE", 0)
        position = bool(flags & HAS_POSITION) and not flags & mavlink.ESTIMATOR_CONST_POS_MODE
        self._radio_seen = now if radio else self._radio_seen
        self._position_seen = now if position else self._position_seen
        return radio, position

    def _dead_reckoning(self, now: float) -> bool:
        """A position that outlasts this has a source that we cannot see, such as optical flow."""
        sources = self.firmware.position_sources(self.parameters.values)
        seen = max((self.source_seen[source] for source in sources), default=-math.inf)
        return DEAD_RECKONING[0] < now - seen < DEAD_RECKONING[1]

    def _pulses(self) -> list[int]:
        """Channels 1 to 4, with the throttle last."""
        radio = self.inbox["RC_CHANNELS"]
        pulses = [radio.chan1_raw, radio.chan2_raw, radio.chan3_raw, radio.chan4_raw]
        pulses.append(pulses.pop(min(max(int(self.parameters.values.get("RCMAP_THROTTLE", 3)), 1), 4) - 1))
        return pulses

    def _sticks(self) -> np.ndarray:
        """Roll, pitch, yaw and throttle."""
        if self.firmware.sticks == "RC_CHANNELS":
            sticks = (np.array(self._pulses()) - 1500) / 500
            if abs(sticks[3]) <= self.parameters.values.get("THR_DZ", 0) / 500:  # a throttle may have no spring
                sticks[3] = 0.0
            return sticks
        control = self.inbox["MANUAL_CONTROL"]
        # PX4 1.14 and 1.15 send the throttle from -1000 to 1000, and other releases from 0 to 1000.
        if not self.in_control:
            self._throttle_centre = 500 if control.z > 250 else 0
        throttle = (control.z - self._throttle_centre) / (1000 - self._throttle_centre)
        self._lowest_throttle = min(self._lowest_throttle, control.z)
        if not self.armed and control.z - self._lowest_throttle < 400:  # With no hover to tell by, 0 may be the bottom.
            throttle = -1.0
        return np.array((control.y / 1000, control.x / 1000, control.r / 1000, throttle))

    def _refusals(self) -> list[str]:
        refusals = []
        slowest = max(self.fast_messages, key=self.inbox.period_of)
        if (rate := 1 / max(self.inbox.period_of(slowest), 1e-3)) < SLOWEST_RATE:
            asked = self.rates[slowest]
            refusals.append(f"the link carries {slowest} at {rate:.0f} of {asked} Hz: {self.firmware.widen_link}")
        if not self.parameters.settled:
            refusals.append("the autopilot's limits are still being read: wait a moment")
        if self.parameters.values.get("FS_THR_ENABLE") == 0:
            refusals.append("ArduPilot would not report a lost radio: set FS_THR_ENABLE")
        return refusals
