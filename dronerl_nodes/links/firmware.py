"""Where ArduPilot Copter and PX4 differ. A mode is the pair of numbers that MAV_CMD_DO_SET_MODE takes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Callable, Mapping, Tuple

Mode = Tuple[int, int]
Parameters = Mapping[str, float]
Conversion = Callable[[float], float]

GRAVITY = 9.81
GPS, VISION = "GPS", "vision"


def _centi(value: float) -> float:
    return value / 100


def _leaning(degrees: float) -> float:
    """The level acceleration at that tilt."""
    return GRAVITY * math.tan(math.radians(min(degrees, 89.0)))


@dataclass(frozen=True)
class Firmware:
    """One firmware's modes, messages and parameter names."""

    name: str
    mode_of: Callable[[int], Mode]  # from HEARTBEAT's custom_mode
    commanded: Mode  # follows our velocities
    piloted: Mode  # holds position and follows the sticks
    without_position: Mode  # holds height and follows the sticks
    without_radio: Mode  # holds position
    taking_off: tuple[Mode, ...]  # the mode of its own take-off, and any that this leads to
    landing: Mode
    flying_itself: tuple[Mode, ...]  # returning or landing
    fallbacks: tuple[Mode, ...]  # modes in which a standing failsafe only means that our setpoints once stopped
    priming: float  # seconds of setpoints before it accepts `commanded`
    streams_heartbeat: bool  # PX4 refuses any rate but 1 Hz, though it sends one whenever asked
    sticks: str  # the message that holds the sticks of a radio or a joystick
    estimator: str  # the message that holds the estimator's flags; the bits are the same in both
    integers_as_bytes: bool  # how PARAM_VALUE's float carries an integer
    widen_link: str  # what to change when the telemetry comes too slowly
    position_sources: Callable[[Parameters], set[str]]
    limits: Mapping[str, Mapping[str, Conversion]]  # for each field of Telemetry, the parameters that bound it
    settings: tuple[str, ...]  # the other parameters that are read

    @property
    def parameters(self) -> tuple[str, ...]:
        """No release has them all: a renamed parameter is here under both names."""
        return tuple(dict.fromkeys((*(name for bounds in self.limits.values() for name in bounds), *self.settings)))

    def limits_from(self, values: Parameters) -> dict[str, float]:
        """In SI units, and infinite where no parameter gives one. A parameter of 0 sets no limit."""
        return {
            field: min(
                (to_si(values[name]) for name, to_si in bounds.items() if values.get(name, 0) > 0), default=math.inf
            )
            for field, bounds in self.limits.items()
        }


def _ardupilot_sources(values: Parameters) -> set[str]:
    """Of all three source sets, since the pilot may switch between them."""
    chosen = {values.get("EK3_SRC1_POSXY", 3), values.get("EK3_SRC2_POSXY"), values.get("EK3_SRC3_POSXY")}
    return {source for number, source in ((3, GPS), (6, VISION)) if number in chosen}


def _px4_sources(values: Parameters) -> set[str]:
    masks = {GPS: values.get("EKF2_GPS_CTRL", 1), VISION: values.get("EKF2_EV_CTRL", 0)}
    return {source for source, mask in masks.items() if int(mask) & 1}


ARDUPILOT = Firmware(
    name="ArduPilot",
    mode_of=lambda custom: (custom, 0),
    commanded=(4, 0),  # Guided
    piloted=(5, 0),  # Loiter
    without_position=(2, 0),  # AltHold
    without_radio=(17, 0),  # Brake
    taking_off=((4, 0),),  # Guided
    landing=(9, 0),
    flying_itself=((6, 0), (9, 0), (21, 0), (27, 0)),  # RTL, Land, SmartRTL, Auto RTL
    fallbacks=(),
    priming=0.0,
    streams_heartbeat=True,
    sticks="RC_CHANNELS",
    estimator="EKF_STATUS_REPORT",
    integers_as_bytes=False,
    widen_link="set the port's SERIALn_BAUD to 921 and hardware.mavlink_baud to 921600, and its stream rates to 0",
    position_sources=_ardupilot_sources,
    # Guided shapes a velocity by the waypoint limits. Copter 4.7 renamed them, and went from centimetres to metres.
    limits={
        "max_acceleration": {
            "WPNAV_ACCEL": _centi,
            "WP_ACC": float,
            "ANGLE_MAX": lambda centidegrees: _leaning(centidegrees / 100),
            "ATC_ANGLE_MAX": _leaning,
            "PSC_ANGLE_MAX": _leaning,
        },
        "max_vertical_acceleration": {"WPNAV_ACCEL_Z": _centi, "WP_ACC_Z": float},
        "max_jerk": dict.fromkeys(("PSC_JERK_XY", "PSC_NE_JERK", "PSC_JERK_Z", "PSC_D_JERK"), float),
        "max_vertical_speed": {
            "WPNAV_SPEED_UP": _centi,
            "WP_SPD_UP": float,
            "WPNAV_SPEED_DN": _centi,
            "WP_SPD_DN": float,
        },
        "max_yaw_rate": {
            "ATC_SLEW_YAW": lambda centidegrees: math.radians(centidegrees / 100),
            "ATC_RATE_WPY_MAX": math.radians,
            "ATC_RATE_Y_MAX": math.radians,
        },
    },
    settings=(
        *("FS_THR_ENABLE", "FS_THR_VALUE", "FS_OPTIONS", "GUID_TIMEOUT", "THR_DZ", "RCMAP_THROTTLE"),
        *("EK3_SRC1_POSXY", "EK3_SRC2_POSXY", "EK3_SRC3_POSXY", "VISO_TYPE"),
    ),
)

PX4 = Firmware(
    name="PX4",
    mode_of=lambda custom: (custom >> 16 & 255, custom >> 24 & 255),
    commanded=(6, 0),  # Offboard
    piloted=(3, 0),  # Position
    without_position=(2, 0),  # Altitude
    without_radio=(4, 3),  # Hold
    taking_off=((4, 2), (4, 3)),  # Takeoff, and then Hold
    landing=(4, 6),
    flying_itself=((4, 5), (4, 6), (4, 9)),  # Return, Land, Precision land
    fallbacks=((3, 0),),
    priming=1.1,
    streams_heartbeat=False,
    sticks="MANUAL_CONTROL",  # its RC_CHANNELS goes on after the radio is lost, and never comes for a joystick
    estimator="ESTIMATOR_STATUS",
    integers_as_bytes=True,
    widen_link="set the port's MAV_n_RATE to 0, and its SER_TELn_BAUD and hardware.mavlink_baud to 921600",
    position_sources=_px4_sources,
    # Offboard goes straight to the velocity loop, past MPC_ACC_* and MPC_JERK_*. Only tilt and spare thrust bound it.
    limits={
        "max_acceleration": {
            "MPC_TILTMAX_AIR": _leaning,
            "MPC_THR_HOVER": lambda share: _leaning(math.degrees(math.acos(min(share, 0.99)))),
        },
        "max_vertical_acceleration": {"MPC_THR_HOVER": lambda share: GRAVITY * min(1 / min(share, 0.99) - 1, 1.0)},
        "max_jerk": {},
        "max_vertical_speed": dict.fromkeys(("MPC_Z_VEL_MAX_UP", "MPC_Z_VEL_MAX_DN"), float),
        "max_yaw_rate": {"MC_YAWRATE_MAX": math.radians},
    },
    settings=("NAV_RCL_ACT", "COM_RCL_EXCEPT", "COM_OF_LOSS_T", "COM_OBL_RC_ACT", "EKF2_GPS_CTRL", "EKF2_EV_CTRL"),
)

BY_AUTOPILOT_ID = {3: ARDUPILOT, 12: PX4}
