"""Each firmware's own take-off and landing, as steps. A command is sent once; if it is lost, the manoeuvre ends."""

from __future__ import annotations

import math
from typing import Callable, NamedTuple, Sequence

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from dronerl_core.vehicle.link import TAKE_OFF_HEIGHT, Manoeuvre, Telemetry
from dronerl_nodes.links.firmware import ARDUPILOT, Mode
from dronerl_nodes.links.mavlink_vehicle import Vehicle

ANSWER_TIME, FLIGHT_TIME, REMARK_TIME = 3.0, 40.0, 6.0  # s
CENTRED_THROTTLE = ": to arm with it centred, add the value 1 to PILOT_THR_BHV, or take 32 from RC_OPTIONS"
HOVERING = 0.3  # m/s, up or down
SHORTFALL = 1.0  # m; PX4 calls a take-off done 0.8 m short
ARM, DISARM = ((mavlink.MAV_CMD_COMPONENT_ARM_DISARM, armed) for armed in (1, 0))  # never forced


class Step(NamedTuple):
    command: Sequence[float]  # COMMAND_LONG's number and parameters; empty to wait
    done: Callable[[Telemetry], bool]
    patience: float = ANSWER_TIME


def set_mode(mode: Mode) -> tuple[int, ...]:
    return mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *mode


class ManoeuvreRunner:
    """Takes a manoeuvre and each Telemetry, keeps the step that it has come to, and sends that step's command."""

    def __init__(self, send: Callable[..., None]) -> None:
        self._send = send
        self._said, self._failed_at = "", -math.inf
        self.cancel()

    def cancel(self) -> None:
        self.current = Manoeuvre.NONE

    def on_remark(self, text: str, severity: int) -> None:
        if self.current is Manoeuvre.TAKE_OFF and severity <= mavlink.MAV_SEVERITY_WARNING:
            self._said = text.strip()

    def refusals(self, now: float) -> tuple[str, ...]:
        """Why a take-off has just failed, in the firmware's words, for long enough to reach the operator."""
        if not (self._said and now < self._failed_at + REMARK_TIME):
            return ()
        return (f"the autopilot said {self._said!r}" + CENTRED_THROTTLE * ("Throttle (RC" in self._said),)

    def begin(self, manoeuvre: Manoeuvre, vehicle: Vehicle, telemetry: Telemetry, now: float) -> None:
        firmware, lands = vehicle.firmware, manoeuvre is Manoeuvre.LAND
        if telemetry.failsafe or telemetry.in_air != lands or telemetry.in_control != lands:
            return
        vehicle.manoeuvre_modes = (firmware.landing,) if lands else firmware.taking_off
        self._steps = _landing(vehicle) if lands else _take_off(vehicle, telemetry)
        self.current, self._had_control, self._said = manoeuvre, lands, ""
        self._next(now)

    def update(self, telemetry: Telemetry, now: float) -> None:
        if not self.current:
            return
        taken_back = self._had_control and not telemetry.in_control
        self._had_control = self._had_control or telemetry.in_control
        if taken_back or telemetry.failsafe or now > self._deadline:
            self.cancel()
            self._failed_at = now if not telemetry.in_air else -math.inf
        elif self._step.done(telemetry):
            self._next(now)

    def _next(self, now: float) -> None:
        if not self._steps:
            self.cancel()
            return
        self._step = self._steps.pop(0)
        self._deadline = now + self._step.patience
        if self._step.command:
            self._send(*self._step.command)


def _take_off(vehicle: Vehicle, on_ground: Telemetry) -> list[Step]:
    firmware, nan = vehicle.firmware, math.nan

    def climbed(telemetry: Telemetry) -> bool:
        high = not telemetry.height < TAKE_OFF_HEIGHT - SHORTFALL
        level = abs(telemetry.velocity_ned[2]) < HOVERING
        return high and level and vehicle.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR

    arm = Step(ARM, lambda _: vehicle.armed)
    follow_us = Step(set_mode(firmware.commanded), lambda _: vehicle.in_control and vehicle.mode == firmware.commanded)
    if firmware is ARDUPILOT:  # It takes off within Guided, once armed, to a height above home.
        return [follow_us, arm, Step((mavlink.MAV_CMD_NAV_TAKEOFF, *[0] * 6, TAKE_OFF_HEIGHT), climbed, FLIGHT_TIME)]
    # PX4 changes mode on the command, and climbs once armed. The altitude is above sea level; NaN is MIS_TAKEOFF_ALT.
    order = mavlink.MAV_CMD_NAV_TAKEOFF, *[nan] * 6, on_ground.altitude + TAKE_OFF_HEIGHT
    return [
        Step(order, lambda _: vehicle.mode == firmware.taking_off[0]),
        arm,
        Step((), climbed, FLIGHT_TIME),
        follow_us,
    ]


def _landing(vehicle: Vehicle) -> list[Step]:
    """Both firmwares stop the motors by themselves."""
    landing = vehicle.firmware.landing
    return [
        Step(set_mode(landing), lambda _: vehicle.mode == landing),
        Step((), lambda _: not vehicle.armed, FLIGHT_TIME),
    ]
