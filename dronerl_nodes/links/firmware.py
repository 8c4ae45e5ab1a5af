"""Where ArduPilot Copter and PX4 differ. A mode is the pair of numbers that MAV_CMD_DO_SET_MODE takes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Tuple

Mode = Tuple[int, int]


@dataclass(frozen=True)
class Firmware:
    mode_of: Callable[[int], Mode]  # from HEARTBEAT's custom_mode
    commanded: Mode  # follows our velocities
    piloted: Mode  # holds position and follows the sticks
    without_position: Mode  # holds height and follows the sticks
    without_radio: Mode  # holds position
    flying_itself: tuple[Mode, ...]  # returning or landing
    priming: float  # seconds of setpoints before it accepts `commanded`
    streams_heartbeat: bool  # PX4 refuses any rate but 1 Hz, though it sends one whenever asked
    estimator: str  # the message that holds the estimator's flags; the bits are the same in both
    integers_as_bytes: bool  # how PARAM_VALUE's float carries an integer
    parameters: tuple[str, ...]  # that say what happens when the radio or this computer is lost


ARDUPILOT = Firmware(
    mode_of=lambda custom: (custom, 0),
    commanded=(4, 0),  # Guided
    piloted=(5, 0),  # Loiter
    without_position=(2, 0),  # AltHold
    without_radio=(17, 0),  # Brake
    flying_itself=((6, 0), (9, 0), (21, 0), (27, 0)),  # RTL, Land, SmartRTL, Auto RTL
    priming=0.0,
    streams_heartbeat=True,
    estimator="EKF_STATUS_REPORT",
    integers_as_bytes=False,
    parameters=("FS_THR_ENABLE", "GUID_TIMEOUT"),
)

PX4 = Firmware(
    mode_of=lambda custom: (custom >> 16 & 255, custom >> 24 & 255),
    commanded=(6, 0),  # Offboard
    piloted=(3, 0),  # Position
    without_position=(2, 0),  # Altitude
    without_radio=(4, 3),  # Hold
    flying_itself=((4, 5), (4, 6), (4, 9)),  # Return, Land, Precision land
    priming=1.1,
    streams_heartbeat=False,
    estimator="ESTIMATOR_STATUS",
    integers_as_bytes=True,
    parameters=("NAV_RCL_ACT", "COM_OF_LOSS_T", "COM_OBL_RC_ACT"),
)

BY_AUTOPILOT_ID = {3: ARDUPILOT, 12: PX4}
