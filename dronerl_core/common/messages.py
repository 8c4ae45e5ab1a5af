"""What the stages hand each other. msg/ carries the same things over ROS.

Units are SI and axes follow REP 103. Positions and velocities are in the odometry frame unless a name says otherwise.
A `stamp` is when something was measured; `time` is the `now` that a stage was given, so that replay can repeat it.
"""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, field

import numpy as np

from dronerl_core.common.localization import MAP, NO_DATUM, NOT_LOCALIZED, ODOM, AutopilotFix, Localization

# Codes in `SmallDepth.millimetres`; every other value is a distance along the optical axis.
UNKNOWN_MM = 0
FAR_MM = 65535

COARSE_COLOUR, FINE_COLOUR = (64, 36), (128, 48)  # the widths and heights that monocular models see
NO_COLOUR = np.empty((0, 64, 3), np.uint8)
FIRST_CAMERA, LIDAR = "camera", "lidar"  # A sensor has the name of its section of the parameters.


@dataclass(frozen=True)
class Intrinsics:
    """A rectified pinhole camera, as in CameraInfo: pixel centres lie on whole coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_field_of_view(cls, width: int, height: int, across_deg: float, down_deg: float) -> Intrinsics:
        fx = width / 2 / math.tan(math.radians(across_deg) / 2)
        fy = height / 2 / math.tan(math.radians(down_deg) / 2)
        return cls(width, height, fx, fy, (width - 1) / 2, (height - 1) / 2)

    @property
    def view_across(self) -> float:
        """In degrees."""
        return math.degrees(2 * math.atan(self.width / 2 / self.fx))

    def rays(self) -> np.ndarray:
        """Each pixel's ray in forward-left-up axes. It is one metre forward, so the distance along it is the depth."""
        down, across = np.indices((self.height, self.width))
        return np.dstack([np.ones(down.shape), (self.cx - across) / self.fx, (self.cy - down) / self.fy])

    def resized(self, width: int, height: int) -> Intrinsics:
        """The same view on another grid of pixels."""
        sx, sy = width / self.width, height / self.height
        return Intrinsics(
            width, height, self.fx * sx, self.fy * sy, (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        )


@dataclass(frozen=True)
class Pose:
    position: np.ndarray
    rotation: np.ndarray  # 3x3, from the forward-left-up axes of the thing to the odometry frame


@dataclass(frozen=True)
class Odometry:
    """The camera's pose as its driver reports it, with forward-left-up axes. Velocity is found by differences."""

    stamp: float
    position: np.ndarray
    orientation: np.ndarray  # x, y, z, w
    tracking: bool = True


@dataclass(frozen=True)
class BodyState:
    """Odometry moved to the airframe's centre, with small jumps absorbed."""

    stamp: float
    position: np.ndarray
    rotation: np.ndarray
    velocity: np.ndarray
    yaw: float
    yaw_rate: float
    step: float = 0.0  # how far this sample lay from where the velocity said it would be
    tracking: bool = True
    resets: int = 0  # when this changes, nothing placed in the odometry frame before is where it was


@dataclass(frozen=True)
class SmallDepth:
    """The nearest surface in each cell of a depth frame."""

    stamp: float
    millimetres: np.ndarray  # uint16, rows by columns
    intrinsics: Intrinsics  # of the cells
    known_share: float  # of the unmasked pixels; open sky counts as known
    first_decile: float = math.nan  # of the pixels as they came, in metres or a wrong unit; NaN if none is finite


@dataclass(frozen=True)
class Measurement:
    """One sensor's frame or scan, reduced and placed. A camera's has one view, and a lidar's four."""

    sensor: str
    time: float
    engagement: int
    views: tuple[SmallDepth, ...]
    poses: tuple[Pose, ...]  # of each view, at capture
    body: BodyState  # the newest
    height: float = math.nan  # above take-off


@dataclass(frozen=True)
class FailedSensor:
    sensor: str
    event: str  # the name of the supervisor's event that says how


@dataclass(frozen=True)
class SeenFree:
    """Space known to be empty: recent depth views, and spheres where the airframe has been."""

    depths: (
        np.ndarray
    )  # (views, rows, columns) uint16, coded and shaped like the small depth; each sensor's newest first
    poses: np.ndarray  # (views, 12) float32: the camera's position, then its rotation row by row
    # (views, 6) float32: fx, fy, cx, cy; then how far it counts, as a rule and where a sensor is looking now
    lenses: np.ndarray
    newest: np.ndarray  # uint16: the views of each sensor's last measurement
    gazes: np.ndarray  # (gazes, 2): the level unit directions in which a sensor looks
    balls: np.ndarray  # (spheres, 4) float32: x, y, z, radius; the name is the message's
    # The centre's x, y, z and the camera's z at engagement, then the half height and the reach assumed free; or empty.
    blind_start: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))


@dataclass(frozen=True)
class Mover:
    """A tracked thing that moves: an upright box, whose length lies along its level velocity."""

    id: int  # kept for as long as it is tracked
    stamp: float
    position: np.ndarray  # of the box's centre
    velocity: np.ndarray
    size: np.ndarray  # length, width and height
    velocity_sigma: float
    unseen: float  # s since a sensor last measured it


@dataclass(frozen=True)
class Perception:
    sequence: int
    time: float
    engagement: int  # 0 while the pilot flies
    depth: SmallDepth  # the first view of `sensor`
    camera: Pose  # at capture
    body: BodyState  # the newest, which is usually later than the capture
    obstacles: np.ndarray  # (points, 3) float32
    free: SeenFree
    colour: np.ndarray = field(default_factory=NO_COLOUR.copy)  # rows of red, green and blue, if the model needs it
    covered_share: float = 0.0  # of the view, by something that moves with the camera
    clear_bearing: float = 0.0  # rad to the left of the camera's axis, where that leaves the view clearest
    autopilot: AutopilotFix = field(default_factory=AutopilotFix)
    localization: Localization = field(default_factory=lambda: NOT_LOCALIZED)
    movers: tuple[Mover, ...] = ()  # nearest first; they are not among the obstacles
    sensor: str = FIRST_CAMERA  # the one whose measurement this was made for
    failed: tuple[FailedSensor, ...] = ()  # of several sensors, those that are not being used


@dataclass(frozen=True)
class Waypoint:
    """A place, and what to do there: turn, hold, trigger the camera and land, in that order."""

    position: np.ndarray
    speed: float = 0.0  # on the leg that ends here; 0 is the launch's cap, which also bounds any other value
    frame: str = ODOM
    datum: np.ndarray = field(default_factory=NO_DATUM.copy)  # see `Localization`
    has_yaw: bool = False
    yaw: float = 0.0  # to face there, counter-clockwise from the frame's x axis
    hold: float = 0.0  # s
    radius: float = 0.0  # m by which the corner may be cut; 0 is the default
    above_terrain: bool = False  # z is a height above the ground that the aircraft sees
    picture: bool = False
    picture_spacing: float = 0.0  # m between triggers on the leg that ends here; 0 for none
    picture_period: float = 0.0  # s, likewise
    home: bool = False  # fly the way home, whatever the position says
    land: bool = False  # on the ground beneath
    may_miss: bool = False  # if something is in its place, go on, as from any waypoint that is only passed

    @classmethod
    def in_map(cls, position: np.ndarray, localization: Localization, speed: float = 0.0) -> Waypoint:
        """The place that is now at `position` in the odometry frame, however that frame drifts."""
        return cls(localization.to_map(position), speed, MAP if localization.started else ODOM)

    def in_odometry(self, localization: Localization) -> np.ndarray:
        return localization.to_odometry(self.position, self.frame, self.datum)

    def yaw_in_odometry(self, localization: Localization) -> float:
        """NaN if it has none."""
        return self.yaw - (localization.yaw if self.frame == MAP else 0.0) if self.has_yaw else math.nan


class Phase(enum.IntEnum):
    IDLE = 0
    FLYING = 1
    PAUSED = 2
    BLOCKED = 3  # no way through what has been seen: hovering
    ARRIVED = 4


@dataclass(frozen=True)
class MissedWaypoint:
    waypoint: int  # from 0
    distance: float  # at the nearest
    reason: str


@dataclass(frozen=True)
class Progress:
    phase: Phase
    waypoint: int  # the one being flown to, from 0
    waypoints: int
    distance_left: float  # along the remaining legs
    reason: str = ""  # why it is blocked
    returning: str = ""  # why it is flying home; empty for any other goal
    missed: tuple[MissedWaypoint, ...] = ()  # the last few
    doing: str = ""  # at the waypoint, or on the way home; empty on any other leg


@dataclass(frozen=True)
class Horizon:
    """Where the policy should head: at most 20 m away."""

    sequence: int
    time: float
    perception_sequence: int
    engagement: int
    position: np.ndarray
    speed: float
    hover: bool  # stay at `position`; with a `yaw`, as part of a goal
    leg_start: np.ndarray  # the 30 m rule is measured from this leg
    leg_end: np.ndarray
    returning: bool = False
    yaw: float = math.nan  # to face; NaN leaves the nose to the policy
    land: bool = False  # the ground beneath is fit to land on, and the goal is to


@dataclass(frozen=True)
class Command:
    """What the policy or the keyboard asks for. Not yet checked: it may hold anything, NaN included."""

    sequence: int
    time: float
    capture_stamp: float
    perception_sequence: int
    horizon_sequence: int
    engagement: int
    velocity: np.ndarray  # forward, left, up, in the level frame under the nose
    yaw_rate: float  # counter-clockwise
    leg_start: np.ndarray
    leg_end: np.ndarray
    hover: bool = False  # the mission has no goal, so the keyboard may command
    sender: int = 0  # set by the node: a random number chosen when its process starts
    returning: bool = False  # the goal is home
    land: bool = False  # the mission asks for the autopilot's landing, for as long as this is set

    @property
    def stays(self) -> bool:
        """In one place as part of a goal, as for a hold: its leg has no length."""
        return not self.hover and self.leg_start.tolist() == self.leg_end.tolist()
