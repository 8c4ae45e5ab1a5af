"""The whole onboard stack, for anyone's simulator. docs/stack.md is its manual."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, Mapping, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import rotation_of, wrap, yaw_of
from dronerl_core.common.localization import MAP, NOT_LOCALIZED, Localization
from dronerl_core.common.messages import FIRST_CAMERA, LIDAR, NO_COLOUR, Intrinsics, Odometry, Waypoint
from dronerl_core.onboard import Onboard
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import MOST_PIXELS
from dronerl_core.perception.scan import scan_of
from dronerl_core.planning.goals import goal_refusal, home_refusal
from dronerl_core.planning.status_line import status_line
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.command_mux import KEY_TIMEOUT
from dronerl_core.safety.messages import OperatorInput
from dronerl_core.vehicle.link import Link, Manoeuvre, NedSetpoint, Telemetry

USABLE_GPS = 1.5  # m of reported accuracy, past which the autopilot's velocity is not used
OPERATOR = 3  # the sender of `drive`'s samples


class Setpoint(NamedTuple):
    east: float
    north: float
    up: float
    yaw_rate: float  # rad/s, counter-clockwise


class Autopilot(Link, Protocol):
    def telemetry(self) -> Telemetry | None:
        """The newest, with its age. None until there is any."""


class Stack:
    """Takes an autopilot's state, odometry, depth, points and goals, and gives the velocity to fly.

    It holds the same pipeline, supervisor and bridge as a launch, in `onboard`, and reads no clock. Unless it is given
    an `autopilot`, it stands in for one that is airborne and grants authority when asked. `policy` lets many flights
    share one loaded model.

    A value of the wrong shape or type raises `InputError`. A measurement that is NaN, late or missing is a sensor's
    fault, which the supervisor answers as it would in flight.
    """

    def __init__(
        self,
        parameters: Mapping[str, Any] | Settings | None = None,
        *,
        autopilot: Autopilot | None = None,
        policy: Policy | None = None,
    ) -> None:
        if not isinstance(parameters, (Mapping, Settings, type(None))):
            raise InputError(f"parameters must be a dict such as {{'flight.speed': 2.0}}, not {parameters!r}")
        self.settings = parameters if isinstance(parameters, Settings) else Settings.from_values(parameters or {})
        self.onboard = Onboard(self.settings, policy)
        self.onboard.supervisor.warm_up()
        self._sensors, self._stand_in = self.settings.sensors, _StandIn()
        self._autopilot: Autopilot = autopilot or self._stand_in
        self._now = -math.inf
        self._in_control = False
        self._keys: OperatorInput | None = None

    @property
    def state(self) -> str:
        """idle, engaging, active, hold or released"""
        return self.onboard.supervisor.state.name.lower()

    @property
    def phase(self) -> str:
        """idle, flying, paused, blocked or arrived"""
        return self.onboard.mission.progress.phase.name.lower()

    @property
    def summary(self) -> str:
        """The status line: why the aircraft is slow, holding or released, or why it cannot be engaged."""
        status = self.onboard.supervisor.status(self._now if math.isfinite(self._now) else 0.0)
        mission = self.onboard.mission
        return status_line(status, mission.progress, mission.warning, self.localization)

    @property
    def localization(self) -> Localization:
        """Where odometry lies in the map, how sure that is, and where home is."""
        return self.onboard.perception.localization if self.onboard.perception else NOT_LOCALIZED

    def on_autopilot(
        self,
        now: float,
        attitude: ArrayLike,
        velocity: ArrayLike,
        height: float,
        gps: ArrayLike | None = None,
        gps_accuracy: float = math.inf,
        *,
        battery: float = math.nan,
    ) -> None:
        """Attitude and velocity in east-north-up; metres above take-off; latitude, longitude, altitude; 0 to 1."""
        if self._autopilot is not self._stand_in:
            raise InputError("this Stack was given an autopilot, and reads its state from that")
        now, rotation = self._time(now), rotation_of(_quaternion("attitude", attitude))
        east, north, up = _numbers("velocity", velocity, "east, north, up").tolist()
        fix = [math.nan] * 3 if gps is None else _numbers("gps", gps, "latitude, longitude, altitude").tolist()
        accuracy = _number("gps_accuracy", gps_accuracy)
        if abs(_number("battery", battery) - 0.5) > 0.5:
            raise InputError(f"battery must be the share left, from 0 to 1, not {battery}")
        if abs(fix[0]) > 90 or abs(fix[1]) > 180:
            raise InputError(f"gps must be latitude and longitude in degrees, then altitude, not {fix}")
        self._stand_in.report = (
            now,
            Telemetry(
                age=0.0,
                in_control=False,
                in_air=True,
                roll=math.atan2(rotation[2, 1], rotation[2, 2]),
                pitch=math.atan2(rotation[2, 0], math.hypot(rotation[2, 1], rotation[2, 2])),
                heading=wrap(math.pi / 2 - yaw_of(rotation)),
                velocity_ned=np.array([north, east, -up]),
                velocity_valid=accuracy <= USABLE_GPS,
                gps_accuracy=accuracy,
                can_hold_position=True,
                sticks=np.zeros(4),
                latitude=fix[0],
                longitude=fix[1],
                altitude=fix[2],
                height=_number("height", height),
                battery=_number("battery", battery),
            ),
        )
        self._read_autopilot(now)

    def on_odometry(
        self, now: float, stamp: float, position: ArrayLike, orientation: ArrayLike, *, tracking: bool = True
    ) -> None:
        """The camera's pose at `stamp`, in any frame with z up."""
        pose = _numbers("position", position, "x, y, z"), _quaternion("orientation", orientation)
        odometry = Odometry(_number("stamp", stamp), *pose, bool(tracking))
        self.onboard.on_odometry(odometry, self._advance(now))

    def on_depth(
        self,
        now: float,
        stamp: float,
        metres: ArrayLike,
        k: ArrayLike,
        *,
        colour: np.ndarray | None = None,
        camera: int = 1,
    ) -> None:
        """Metres along the optical axis; NaN or 0 is unknown and +inf is far. `k` is fx, fy, cx, cy.

        `colour` is rows of red, green and blue bytes, for a model that flies by it. `camera` is 1 to 6.
        """
        name = FIRST_CAMERA if camera == 1 else f"{FIRST_CAMERA}{camera}"
        if name not in self._sensors:
            raise InputError(f"this flight has no {name}: cameras are 1 to 6, and need {name}.depth to be true")
        image = _depth_image(metres)
        fx, fy, cx, cy = _numbers("k", k, "fx, fy, cx, cy").tolist()
        if not (math.isfinite(fx + fy + cx + cy) and min(fx, fy) > 0):
            raise InputError(f"k needs finite numbers and focal lengths above 0, not {[fx, fy, cx, cy]}")
        intrinsics = Intrinsics(image.shape[1], image.shape[0], fx, fy, cx, cy)
        size = self.onboard.policy.colour_size
        small = _small_colour(colour, size) if size else NO_COLOUR
        depth = image if self.settings.camera.depth or camera != 1 else None
        self.onboard.on_depth(depth, intrinsics, _number("stamp", stamp), self._advance(now), small, name)

    def on_points(self, now: float, stamp: float, points: ArrayLike, *, times: ArrayLike | None = None) -> None:
        """One scan, as rows of x, y, z in the lidar's own frame. A ray that met nothing has no row.

        `times` are each point's seconds after `stamp`, by which the aircraft's motion during the scan is taken out.
        """
        if LIDAR not in self._sensors:
            raise InputError("this flight has no lidar: set lidar.name")
        rows = _array("points", points)
        moments = None if times is None else _array("times", times)
        scan = scan_of(_number("stamp", stamp), rows if rows.size else np.empty((0, 3)), moments)
        self.onboard.on_scan(scan, self._advance(now))

    def step(self, now: float) -> Setpoint | None:
        """Call at 20 Hz or more. Gives None while the pilot flies."""
        now = self._advance(now)
        if self._keys and not self._keys.leaving and now - self._keys.time > KEY_TIMEOUT:
            self._send_keys(now, np.zeros(4), leaving=True)  # a key let go, not a terminal lost
        actions = self.onboard.step(now)
        actions.apply(self._autopilot)
        self.onboard.supervisor.direct.apply(self._autopilot)
        if actions.setpoint is None or actions.release or not self._in_control:
            return None
        north, east, down, clockwise = actions.setpoint
        return Setpoint(east, north, -down, -clockwise)

    def engage(self, now: float) -> list[str]:
        """Every reason for refusing. With none, the stand-in has granted authority, and a goal can be given at once."""
        now = self._advance(now)
        refusals = self.onboard.supervisor.engage(now)
        if not refusals and self._autopilot is self._stand_in:
            for _ in ("request", "grant"):
                self.step(now)
                self._read_autopilot(now)
        return refusals

    def release(self, now: float) -> None:
        """Stops and hands control back, as `dronerl release` does. Go on calling `step` until it gives None."""
        self.onboard.supervisor.release(self._advance(now))

    def fly_to(self, offsets: ArrayLike) -> str:
        """One waypoint or several, in metres east, north and up from the aircraft. Gives why not, or ""."""
        points = _array("offsets", offsets)
        if points.size and (points.ndim not in (1, 2) or points.shape[-1] != 3):
            raise InputError(f"offsets must be rows of east, north, up, not an array of shape {points.shape}")
        perception, supervisor = self.onboard.perception, self.onboard.supervisor
        if perception is None or not supervisor.engagement:
            return goal_refusal([], 0, None, None)
        here = perception.localization.to_map(perception.body.position)
        waypoints = [Waypoint(here + point, frame=MAP) for point in points.reshape(-1, 3)]
        refusal = goal_refusal(waypoints, 0, supervisor.status(self._now), perception)
        if not refusal:
            self.onboard.mission.start(waypoints, supervisor.engagement)
        return refusal

    def return_home(self) -> str:
        """Back along the way flown, to hover over the first engagement point. Gives why not, or ""."""
        engagement = self.onboard.supervisor.engagement
        refusal = home_refusal(engagement, self.onboard.perception)
        if not refusal:
            self.onboard.mission.return_home(engagement)
        return refusal

    def drive(self, now: float, forward: float, left: float, up: float, yaw_rate: float = 0.0) -> None:
        """One sample of a key or joystick, in m/s and rad/s. It counts for 0.3 s, and only while there is no goal."""
        keys = _numbers("drive", (forward, left, up, yaw_rate), "forward, left, up, yaw_rate")
        self._send_keys(self._advance(now), keys, leaving=False)

    def _send_keys(self, now: float, keys: np.ndarray, leaving: bool) -> None:
        sequence = self._keys.sequence + 1 if self._keys else 1
        self._keys = OperatorInput(sequence, now, OPERATOR, keys[:3], float(keys[3]), steering=True, leaving=leaving)
        self.onboard.supervisor.on_operator(self._keys, now)

    def _time(self, now: float) -> float:
        now = _number("now", now)
        if not math.isfinite(now):
            raise InputError(f"now must be a finite number of seconds, not {now}")
        if now < self._now - 1e-6:
            raise InputError(f"now went back from {self._now:g} to {now:g} s: make a new Stack for each flight")
        return max(now, self._now)

    def _advance(self, now: float) -> float:
        now = self._time(now)
        if now > self._now:
            self._read_autopilot(now)
        return now

    def _read_autopilot(self, now: float) -> None:
        self._now = self._stand_in.now = now
        telemetry = self._autopilot.telemetry()
        self._in_control = bool(telemetry and telemetry.in_control)
        self.onboard.on_telemetry(telemetry, now)


class _StandIn:
    """An autopilot that repeats the last report, and grants authority when asked."""

    def __init__(self) -> None:
        self.now = 0.0
        self.report: tuple[float, Telemetry] | None = None
        self._granted = False

    def telemetry(self) -> Telemetry | None:
        if self.report is None:
            return None
        time, telemetry = self.report
        return dataclasses.replace(telemetry, age=self.now - time, in_control=self._granted)

    def send(self, setpoint: NedSetpoint) -> None:
        """`Stack.step` returns it to the caller, who flies it."""

    def acquire(self) -> None:
        self._granted = True

    def begin(self, manoeuvre: Manoeuvre) -> None:
        """It is airborne, and no goal of `Stack`'s lands."""

    def release(self) -> None:
        self._granted = False


def _array(name: str, values: Any) -> np.ndarray:
    """A copy, since a simulator goes on changing its own arrays."""
    try:
        array = np.array(values)
    except ValueError:  # rows of different lengths
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be given in numbers, not as {values!r:.80}")
    return array.astype(float)


def _number(name: str, value: Any) -> float:
    if isinstance(value, float):
        return float(value)
    array = _array(name, value)
    if array.ndim:
        raise InputError(f"{name} must be one number, not an array of shape {array.shape}")
    return float(array)


def _numbers(name: str, values: Any, parts: str) -> np.ndarray:
    array, count = _array(name, values), parts.count(",") + 1
    if array.shape != (count,):
        raise InputError(f"{name} must be {count} numbers ({parts}), not an array of shape {array.shape}")
    return array


def _quaternion(name: str, values: Any) -> np.ndarray:
    quaternion = _numbers(name, values, "x, y, z, w")
    size = math.hypot(*quaternion.tolist())
    if abs(size - 1) > 0.1:
        raise InputError(f"{name} must be a unit quaternion (x, y, z, w), and this one has length {size:.3g}")
    return quaternion


def _depth_image(metres: Any) -> np.ndarray:
    image = np.asarray(metres)
    if image.ndim != 2 or not 0 < image.size <= MOST_PIXELS:
        raise InputError(f"metres must be rows by columns, of 1 to {MOST_PIXELS:,} pixels, not of shape {image.shape}")
    if image.dtype.kind != "f":
        raise InputError(f"metres must be a float image, not {image.dtype}: divide millimetres by 1000")
    return image


def _small_colour(colour: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    from dronerl_core.perception.colour import resized  # OpenCV is slow to load.

    if not (isinstance(colour, np.ndarray) and colour.dtype == np.uint8 and colour.shape[2:] == (3,) and colour.size):
        raise InputError("this model flies by colour: give on_depth colour=, as uint8 rows by columns by 3")
    return resized(colour, size)
