"""Every condition that the supervisor or the bridge acts on, with its response. Each of them also blocks entry."""

from __future__ import annotations

import enum
from typing import Collection


class Response(enum.IntEnum):
    REFUSE = 0  # no new engagement; one in progress goes on
    HOLD = 1
    STOP = 2  # brake while commands still act, and then release
    RELEASE = 3  # at once: the pilot is taking over, or our commands cannot be counted on


class Event(enum.Enum):
    """When several hold, the first here is given as the cause, so causes come before their consequences."""

    LANDED = Response.RELEASE, "the aircraft has landed"
    FROZE = Response.RELEASE, "the supervisor or the bridge stalled: is the computer overloaded?"
    OPERATOR_RELEASED = Response.STOP, "the operator released control"
    SHUTDOWN = Response.RELEASE, "the software is shutting down"
    SUPERVISOR_SILENT = Response.RELEASE, "the supervisor is silent"
    BRIDGE_SILENT = Response.RELEASE, "the bridge is silent"
    PEER_CHANGED = Response.RELEASE, "a node has just restarted, or is running twice"
    DUPLICATE_PUBLISHER = Response.RELEASE, "odometry or perception has more than one publisher"
    SAFE_COMMAND_INVALID = Response.RELEASE, "the supervisor's command is not finite"

    TELEMETRY_SILENT = Response.RELEASE, "no usable telemetry from the autopilot, so a takeover would go unseen"
    SWITCH_MOVED = Response.RELEASE, "the pilot moved the mode switch"
    STICK_MOVED = Response.RELEASE, "the pilot's sticks are off centre"
    RADIO_LOST = Response.RELEASE, "the pilot's radio is not connected"
    BATTERY_LOW = Response.STOP, "the battery is low"
    NO_POSITION_HOLD = Response.STOP, "the aircraft cannot hold position: no GPS and no vision positioning"
    FAILSAFE = Response.RELEASE, "the aircraft's own failsafe is flying it, or it is returning or landing"
    ON_GROUND = Response.RELEASE, "the aircraft is not in the air: take off by hand first"
    PILOT_TOOK_CONTROL = Response.RELEASE, "the pilot or the aircraft took control back"
    NOT_GRANTED = Response.RELEASE, "the aircraft did not grant authority: is the mode switch in position mode?"
    TAKE_OFF_FAILED = Response.RELEASE, "the autopilot refused the take-off, or did not finish it"
    LANDING_STOPPED = Response.RELEASE, "the landing was called off, or the autopilot did not finish it"

    ODOMETRY_AXES = (
        Response.STOP,
        "odometry is in NED or optical axes, or the camera is upside down: set hardware.odometry_axes or camera.roll",
    )
    ODOMETRY_JUMPED = Response.STOP, "odometry jumped or was reset"
    ODOMETRY_FROZEN = Response.STOP, "the camera's pose has frozen: it stands still while the aircraft moves"
    ODOMETRY_DRIFTS = Response.STOP, "odometry disagrees with the aircraft's own velocity or height"
    DEPTH_DISAGREES = Response.STOP, "the scene does not move as odometry says: check the depth's unit and the tracking"
    COMPASS_DISAGREES = Response.STOP, "the compass disagrees with odometry by more than 20 degrees"
    NOT_FOLLOWING = Response.RELEASE, "the aircraft is not following its commands"
    FENCE_BREACHED = Response.STOP, "the aircraft is outside the fence"
    HELD_TOO_LONG = Response.STOP, "a fault outlasted the time allowed for holding"

    CLOCK_JUMPED = Response.HOLD, "the clock jumped"
    CLOCK_OFFSET = Response.HOLD, "the camera's stamps are in the future or long past: it is on another clock"
    ODOMETRY_SLOW = Response.HOLD, "odometry comes too slowly"
    ODOMETRY_STALE = Response.HOLD, "odometry is absent or late"
    TRACKING_LOST = Response.HOLD, "the camera has lost tracking, or its pose has frozen"
    DEPTH_STALE = Response.HOLD, "depth is absent or late"
    DEPTH_SLOW = Response.HOLD, "depth frames come too slowly"
    DEPTH_IN_MILLIMETRES = Response.HOLD, "depth seems to be in millimetres, but a 32FC1 image must be in metres"
    DEPTH_IN_METRES = Response.HOLD, "depth seems to be in metres, but a 16-bit image must be in millimetres"
    DEPTH_EMPTY = Response.HOLD, "depth shows nothing, not even the ground: check the camera and the depth's unit"
    DEPTH_TOO_FAR = (
        Response.HOLD,
        "depth puts the ground far lower than the height above take-off: check its unit, or climb a little by hand",
    )
    DEPTH_COVERED = Response.HOLD, "something covers the lens, or is too close to measure"
    DEPTH_STUCK = Response.HOLD, "depth repeats the same frame while the aircraft moves"
    DEPTH_BLIND = Response.HOLD, "the camera is blind: too few pixels have a depth"
    LIDAR_BLIND = Response.HOLD, "the lidar shows nothing but the airframe, if that"
    COLOUR_UNUSABLE = Response.HOLD, "the colour image is blank, or stays the same while the aircraft moves"
    COMMAND_STALE = Response.HOLD, "the policy's command is absent or late"
    COMMAND_INVALID = Response.HOLD, "the policy's command is not a finite velocity"
    OPERATOR_LOST = Response.HOLD, "the terminal that commands this flight is gone"

    STILL_IN_CONTROL = Response.REFUSE, "the aircraft has not yet given authority back to the pilot"
    SENSOR_FAILED = Response.REFUSE, "one of the sensors is not working"
    MOVING = Response.REFUSE, "the aircraft is moving: engage from a hover"
    FENCE_UNCERTAIN = (
        Response.REFUSE,
        "the position is too uncertain this near the fence: fly inward by hand, or land",
    )
    TILT_DISAGREES = Response.REFUSE, "odometry's tilt disagrees with the autopilot's: check camera.pitch and roll"

    def __init__(self, response: Response, words: str) -> None:
        self.response = response
        self.words = words


ORDERLY = (Event.OPERATOR_RELEASED.name, Event.LANDED.name)  # the ways in which an engagement is meant to end


def in_order(events: Collection[Event]) -> list[Event]:
    """Those that end an engagement first, and causes before their consequences."""
    return [event for event in Event if event in events] if events else []


def strongest(events: Collection[Event]) -> Response:
    return max((event.response for event in events), default=Response.REFUSE)
