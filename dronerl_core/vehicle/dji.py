"""DJI's conventions, shared by the OSDK, PSDK and simulated adapters."""

from __future__ import annotations

import dataclasses
import math
from typing import NamedTuple, Sequence

import numpy as np

from dronerl_core.vehicle.link import Manoeuvre, NedSetpoint, Telemetry

IN_AIR = 2  # flight_status
SDK_CONTROL = 17  # display_mode, as are the next two
WITHOUT_POSITION_HOLD = (0, 1)  # manual, attitude
FLYING_ITSELF = (12, 15, 33)  # landing, going home, forced landing
# 41 is the motors starting, and a landing goes on as a forced one once it has been confirmed near the ground.
MANOEUVRING = {Manoeuvre.TAKE_OFF: (10, 11, 41), Manoeuvre.LAND: (12, 33)}
START_TIME = {Manoeuvre.TAKE_OFF: 13.0, Manoeuvre.LAND: 2.5}  # s until it shows in the air, as DJI's samples allow
GPS_HOLDS_POSITION = 3  # gps_health, out of 5
GPS_GIVES_VELOCITY = 4


class Joystick(NamedTuple):
    """A ground-frame velocity command. DJI's frame is north-east-UP, which is neither NED nor right-handed."""

    x: float  # north
    y: float  # east
    z: float  # up
    yaw: float  # degrees a second, clockwise


class DjiReport(NamedTuple):
    """Telemetry as DJI's ROS drivers publish it, with sticks and battery scaled to 1."""

    attitude: Sequence[float]  # x, y, z, w, from forward-left-up to east-north-up
    velocity: Sequence[float]  # east, north, up
    authority: bool  # from `control_mode` under PSDK; under OSDK, `display_mode == SDK_CONTROL`
    display_mode: int
    flight_status: int
    gps_health: int
    vision_positioning: bool
    sticks: Sequence[float]  # roll, pitch, yaw, throttle
    mode_switch: int
    radio_connected: bool
    battery: float
    gps: Sequence[float]  # latitude, longitude, altitude
    height: float = math.nan  # above take-off; DJI's "fused height" is not that
    gps_accuracy: float = math.inf  # m, as the receiver reports it


def to_joystick(setpoint: NedSetpoint) -> Joystick:
    return Joystick(setpoint.north, setpoint.east, -setpoint.down, math.degrees(setpoint.yaw_rate))


def to_telemetry(report: DjiReport, age: float, refusals: tuple[str, ...] = ()) -> Telemetry:
    x, y, z, w = report.attitude
    east, north, up = report.velocity
    has_fix = report.gps_health >= GPS_HOLDS_POSITION
    latitude, longitude, altitude = report.gps if has_fix else (math.nan, math.nan, math.nan)
    return Telemetry(
        age=age,
        in_control=report.authority,
        in_air=report.flight_status == IN_AIR,
        roll=math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        pitch=math.asin(max(-1.0, min(1.0, 2 * (x * z - w * y)))),
        heading=math.atan2(1 - 2 * (y * y + z * z), 2 * (w * z + x * y)),  # the nose's east part over its north part
        velocity_ned=np.array((north, east, -up)),
        velocity_valid=report.gps_health >= GPS_GIVES_VELOCITY,
        can_hold_position=(has_fix or report.vision_positioning) and report.display_mode not in WITHOUT_POSITION_HOLD,
        sticks=np.array(report.sticks),
        mode_switch=report.mode_switch,
        radio_connected=report.radio_connected,
        failsafe=report.display_mode in FLYING_ITSELF,
        battery=report.battery,
        latitude=latitude,
        longitude=longitude,
        altitude=altitude,
        height=report.height,
        gps_accuracy=report.gps_accuracy,
        refusals=refusals,
    )


class DjiManoeuvres:
    """Takes our requests and DJI's reports, keeps the take-off or landing that is ours, and gives Telemetry.

    DJI shows the same modes whoever asked, and does not count them as the computer's control.
    """

    def __init__(self) -> None:
        self.current = Manoeuvre.NONE
        self._starts_by = -math.inf

    def begin(self, manoeuvre: Manoeuvre, now: float) -> None:
        self.current, self._starts_by = manoeuvre, now + START_TIME[manoeuvre]

    def telemetry(self, report: DjiReport, age: float, now: float, refusals: tuple[str, ...] = ()) -> Telemetry:
        telemetry, shown = to_telemetry(report, age, refusals), report.display_mode in MANOEUVRING.get(self.current, ())
        if shown and telemetry.in_air:
            self._starts_by = -math.inf
        if not shown and now > self._starts_by:
            self.current = Manoeuvre.NONE
        if shown:
            return dataclasses.replace(telemetry, manoeuvre=self.current, in_control=True, failsafe=False)
        return dataclasses.replace(telemetry, manoeuvre=self.current) if self.current else telemetry
