"""What supervisor, bridge and terminal tell each other, in the conventions of `dronerl_core.common.messages`.

A `sender` is a random number chosen when a process starts, which shows up a restart or a second copy.
"""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, field

import numpy as np

from dronerl_core.common.localization import NO_DATUM, ODOM
from dronerl_core.vehicle.link import Telemetry


class State(enum.IntEnum):
    IDLE = 0  # the pilot flies; never engaged
    ENGAGING = 1  # authority asked for, not yet granted
    ACTIVE = 2
    HOLD = 3  # authority kept, aircraft stopped
    RELEASED = 4  # the pilot flies, until a new request
    TAKING_OFF = 5  # by the autopilot's own function, as is the next
    LANDING = 6


@dataclass(frozen=True)
class Zone:
    """An upright prism or cylinder."""

    keep_out: bool  # otherwise, stay inside
    vertices: np.ndarray  # (corners, 2) of a polygon, or (1, 2): the centre of a circle
    radius: float = 0.0  # of a circle
    uncertainty: float = 0.0  # m that the supervisor adds to the margin, for how far off the position may be
    frame: str = ODOM
    datum: np.ndarray = field(default_factory=NO_DATUM.copy)  # see `Localization`


@dataclass(frozen=True)
class FenceShape:
    """A whole fence, in its zones' frame. `geofence.Geofence(shape)` answers questions about it."""

    floor: float
    ceiling: float
    margin: float  # the aircraft is kept this far from every line
    zones: tuple[Zone, ...]  # the first is the circle about the first engagement point


NO_FENCE = FenceShape(-math.inf, math.inf, 0.0, ())


@dataclass(frozen=True)
class SafeCommand:
    """The supervisor's output, and its heartbeat: one is sent in every state."""

    sequence: int
    time: float
    sender: int
    state: State
    engagement: int  # the current one, or the last
    bridge: int  # the sender that this engagement was opened with; no other bridge may act on it
    velocity: np.ndarray  # forward, left, up, in the level frame under the nose
    yaw_rate: float  # counter-clockwise
    heading: float  # the autopilot's, for that nose
    wish: np.ndarray  # the velocity that was asked for, in the same frame
    limit: str  # why `velocity` differs from it
    fence_anchor: np.ndarray  # first engagement point and the yaw of north; NaN before there is one
    capture_stamp: float  # this and the rest name the inputs used; 0 where there was none
    odometry_stamp: float
    perception_sequence: int
    command_sequence: int
    aircraft_sequence: int
    operator_sequence: int


@dataclass(frozen=True)
class AircraftState:
    """The bridge's output, and its heartbeat."""

    sequence: int
    time: float
    sender: int
    telemetry: Telemetry  # its `age` is infinite until the driver is first heard
    setpoint: np.ndarray  # north, east, down, clockwise yaw rate, as last sent; NaN while silent
    safe_sequence: int  # of the command behind it
    ended_engagement: int  # the last one that the bridge ended itself
    ended_by: str  # the name of the event that ended it
    second_supervisor: bool
    fence_anchor: np.ndarray  # kept for a supervisor that restarts


@dataclass(frozen=True)
class OperatorInput:
    """Sent twenty times a second by a terminal that commands a flight. If it falls silent, the aircraft stops."""

    sequence: int
    time: float
    sender: int
    velocity: np.ndarray  # the keyboard's forward, left, up
    yaw_rate: float = 0.0
    steering: bool = False  # whether those two count; `goto` and `mission` only show that they are there
    leaving: bool = False  # a terminal's last few messages when it ends in good order


@dataclass(frozen=True)
class Status:
    time: float
    state: State
    engagement: int  # 0 unless ACTIVE, HOLD or LANDING
    summary: str  # one line that says why the aircraft is slow, holding or released
    events: tuple[str, ...]  # names of the conditions that hold now
    refusals: tuple[str, ...]  # why a request to engage would be refused now
    released_by: str  # the name of the event that ended the last engagement
    limit: str  # why the command was cut down; empty if it passed whole
    alarm: bool  # authority should be back with the pilot, and is not
    shadow: bool
    hold_allowance: float  # seconds of HOLD left before a release
    depth_rate: float
    depth_age: float
    fence: FenceShape  # in the odometry frame now; with no zones before the first engagement
    map_fence: FenceShape = NO_FENCE  # the same in the map, where it stays put
    fence_revision: int = 0  # changes when that does
