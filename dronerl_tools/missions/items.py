"""A mission as a list of typed items: what every file format is read into, whether or not it can be flown yet."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass
from typing import NamedTuple

from dronerl_core.common.errors import InputError
from dronerl_core.safety.messages import Zone

MAX_WAYPOINTS = 2000  # with jumps unrolled
SLOWEST = 0.1  # m/s, as for flight.speed
LONGEST_HOLD = 3600.0  # s
LONGEST_ARC = 3600.0  # degrees


class Axes(enum.Enum):
    BODY = "metres forward, left and up from the aircraft"
    COMPASS = "metres east, north and up from the aircraft"
    GLOBE = "latitude, longitude and altitude"


class Datum(enum.Enum):
    """What an altitude is measured from."""

    AIRCRAFT = "the aircraft"
    HOME = "the take-off point"
    SEA_LEVEL = "sea level"
    ELLIPSOID = "the WGS 84 ellipsoid"
    TERRAIN = "the terrain"
    UNSTATED = "something that the file does not name"
    MISSING = "nothing: the file has no altitude here"


@dataclass(frozen=True)
class Position:
    """A part that is None stays as the item before left it."""

    place: tuple[float, float] | None = None  # along the mission's first two axes
    altitude: float | None = None
    datum: Datum = Datum.HOME


class Camera(NamedTuple):
    """What the points of interest and triggers before a move leave in force for it."""

    look_at: tuple[float, float] | None = None
    metres: float = 0.0  # between pictures on the way there; 0 for none
    seconds: float = 0.0
    picture: bool = False  # one there


@dataclass(frozen=True)
class Item:
    number: int  # as `--from` counts. What a file attaches to a waypoint shares that waypoint's number.


@dataclass(frozen=True)
class Move(Item):
    """An item that takes the aircraft somewhere, or keeps it there."""

    position: Position = Position()
    speed: float = 0.0  # on the way there; 0 is that of the last `ChangeSpeed`, or else the launch's cap
    heading: float | None = None  # degrees clockwise from north, to face there
    camera: Camera = Camera()  # this and the next are filled in by the itinerary
    step: int = 0  # among the moves, with jumps unrolled


@dataclass(frozen=True)
class WaypointItem(Move):
    hold: float = 0.0  # s
    acceptance_radius: float = 0.0  # m by which the corner may be cut; 0 is the default
    curved: bool = False  # the leg to it is a smooth curve
    arc: float = 0.0  # or turns through this many degrees of a circle, clockwise


@dataclass(frozen=True)
class Loiter(Move):
    seconds: float = math.inf


@dataclass(frozen=True)
class Orbit(Move):
    """Circles about the position."""

    turns: float = 1.0
    radius: float = 0.0  # m; positive is clockwise


@dataclass(frozen=True)
class TakeOff(Move):
    """A climb where the aircraft is, and then a flight to the place, if there is one."""


@dataclass(frozen=True)
class Land(Move):
    pass


@dataclass(frozen=True)
class Return(Move):
    pass


@dataclass(frozen=True)
class Jump(Item):
    target: int  # an item's number
    repeats: int | None  # None is for ever
    resets: bool  # whether an outer loop gives it its repeats again, as in ArduPilot but not in PX4


@dataclass(frozen=True)
class ChangeSpeed(Item):
    speed: float  # 0 is the launch's cap


@dataclass(frozen=True)
class PointOfInterest(Item):
    position: Position | None  # None ends it


@dataclass(frozen=True)
class CameraTrigger(Item):
    """One picture here, or with an interval, pictures from here on. An interval of 0 ends those."""

    metres: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Ancillary(Item):
    """Any other item that leaves the path alone, such as a gimbal command."""

    name: str


@dataclass(frozen=True)
class Unsupported(Item):
    """An item that would change the path in a way that dronerl cannot. A mission that reaches it is refused."""

    reason: str


@dataclass(frozen=True)
class MissionPlan:
    """Takes what a reader found in a file, and keeps it once its numbers are known to be possible."""

    axes: Axes
    items: tuple[Item, ...]
    zones: tuple[Zone, ...] = ()  # with latitudes and longitudes for vertices
    home: tuple[float, float] | None = None  # where the planner expects the take-off
    home_elevation: float | None = None  # above sea level or the ellipsoid, whichever the items use
    skipped: tuple[str, ...] = ()  # parts of the file that are not items, and are not used
    notes: tuple[str, ...] = ()  # how the reader took what could be taken otherwise

    def __post_init__(self) -> None:
        for item in self.items:
            fault = _fault(item, self.axes)
            if fault:
                raise InputError(f"item {item.number}: {fault}")


def on_the_globe(latitude: float, longitude: float) -> bool:
    return abs(latitude) <= 90 and abs(longitude) <= 180


def _fault(item: Item, axes: Axes) -> str:
    if isinstance(item, (Move, ChangeSpeed)) and item.speed and not item.speed >= SLOWEST:
        return f"the speed is {item.speed:g}; give at least {SLOWEST:g} m/s, or 0 for the launch's cap"
    hold = item.hold if isinstance(item, WaypointItem) else item.seconds if isinstance(item, Loiter) else 0.0
    if not (0 <= hold <= LONGEST_HOLD or hold == math.inf):
        return f"the hold is {hold:g} s; give 0 to {LONGEST_HOLD:g}"
    place = item.position.place if isinstance(item, Move) else None
    if axes is Axes.GLOBE and place and not on_the_globe(*place):
        return f"{place[0]:g}, {place[1]:g} is no latitude and longitude in degrees"
    if isinstance(item, WaypointItem) and not abs(item.arc) <= LONGEST_ARC:
        return f"the arc is {item.arc:g} degrees; give up to {LONGEST_ARC:g} either way"
    if isinstance(item, WaypointItem) and not item.acceptance_radius >= 0:
        return f"the acceptance radius is {item.acceptance_radius:g} m; give 0 for the default, or more"
    return ""
