"""What bridge and supervisor exchange with any autopilot. An adapter turns these into its driver's conventions."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np


class NedSetpoint(NamedTuple):
    north: float
    east: float
    down: float
    yaw_rate: float  # rad/s, clockwise from above


STOP = NedSetpoint(0.0, 0.0, 0.0, 0.0)
TAKE_OFF_HEIGHT = 2.0  # m, where the autopilot lets us choose: it climbs through space that the camera has not seen


class Manoeuvre(enum.IntEnum):
    """What the autopilot does by a function of its own."""

    NONE = 0
    TAKE_OFF = 1
    LAND = 2


@dataclass(frozen=True)
class Telemetry:
    """The autopilot's view of itself. Angles are radians, from forward-right-down to north-east-down."""

    age: float  # of the oldest among authority, sticks and attitude; timed on the steady clock
    in_control: bool  # the aircraft itself says that it follows this computer; a driver's "success" does not count
    in_air: bool
    roll: float  # right side down
    pitch: float  # nose up
    heading: float  # clockwise from north
    velocity_ned: np.ndarray
    velocity_valid: bool  # false under poor GPS, when nothing is checked against `velocity_ned`
    can_hold_position: bool  # by GPS or by the aircraft's own vision
    sticks: np.ndarray  # roll, pitch, yaw, throttle: -1 to 1, and 0 at the centre
    mode_switch: int = 0  # in any coding that is steady while the switch is; a change is a takeover
    radio_connected: bool = True
    failsafe: bool = False  # returning home or landing by itself
    battery: float = math.nan  # share left; NaN if unknown
    latitude: float = math.nan  # degrees; NaN without a fix
    longitude: float = math.nan
    altitude: float = math.nan
    height: float = math.nan  # above take-off; if NaN, the bridge takes it from the altitude last seen on the ground
    refusals: tuple[str, ...] = ()  # the adapter's own reasons not to engage, each saying what to change
    gps_accuracy: float = math.inf  # m, as the receiver reports it
    # The autopilot's own limits, in SI units; infinite where it reports none.
    max_acceleration: float = math.inf
    max_vertical_acceleration: float = math.inf
    max_jerk: float = math.inf
    max_vertical_speed: float = math.inf
    max_yaw_rate: float = math.inf
    manoeuvre: Manoeuvre = Manoeuvre.NONE  # from this computer's request until it is over; it is then no `failsafe`

    @property
    def takes_velocities(self) -> bool:
        return self.in_control and self.in_air and not self.manoeuvre


class Link(Protocol):
    """No call blocks or raises, even with the driver gone. Telemetry alone shows whether one worked."""

    def send(self, setpoint: NedSetpoint) -> None:
        """Pass on one velocity."""

    def acquire(self) -> None:
        """Ask for authority, once: never retry, and never deliver the request late, as after a reconnection."""

    def begin(self, manoeuvre: Manoeuvre) -> None:
        """Ask for it once, as for authority. Zeros go on coming, and must not interrupt it.

        A take-off acquires authority by itself, starts the motors, and ends in a hover that takes velocities.
        """

    def release(self) -> None:
        """Hand authority back, and cancel what was asked for. Must not disturb a pilot who already has control."""


class LinkActions(NamedTuple):
    """What one step of the bridge or the supervisor asks of its link."""

    setpoint: NedSetpoint | None = None
    acquire: bool = False
    release: bool = False
    begin: Manoeuvre = Manoeuvre.NONE

    def apply(self, link: Link) -> None:
        if self.setpoint is not None:
            link.send(self.setpoint)
        if self.acquire:
            link.acquire()
        if self.begin:
            link.begin(self.begin)
        if self.release:
            link.release()


NOTHING = LinkActions()
