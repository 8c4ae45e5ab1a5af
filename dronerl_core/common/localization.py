"""The two frames of REP 105. `odom` is smooth and drifts; `map` is east, north and up, and is corrected."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, field

import numpy as np

ODOM, MAP = "odom", "map"
NOWHERE = np.full(3, math.nan)
NO_DATUM = np.empty(0)
SIGMAS_95 = 2.45  # the radius that holds 95 % of a round Gaussian


@dataclass(frozen=True)
class AutopilotFix:
    """What the pipeline uses of the autopilot's telemetry. NaN is unknown."""

    stamp: float = math.nan
    heading: float = math.nan  # clockwise from north
    latitude: float = math.nan
    longitude: float = math.nan
    altitude: float = math.nan
    accuracy: float = math.inf  # m, as the receiver reports it
    height: float = math.nan  # above take-off
    battery: float = math.nan
    landings: int = 0  # so far; counted, since the camera may be blind on the ground
    on_ground: bool = False


@dataclass(frozen=True)
class Localization:
    """Where the odometry frame lies in the map, and how sure that is at the aircraft's position.

    GPS keeps refining where the map's origin is. So what is planned on the Earth carries a datum: the latitude and
    longitude from which its east and north were measured.
    """

    since: float = math.nan  # when this map began; NaN before the compass is heard, while the map is `odom` itself
    yaw: float = 0.0  # a point of `odom` is turned by this, and then moved by the translation
    translation: np.ndarray = field(default_factory=lambda: np.zeros(3))
    covariance: np.ndarray = field(default_factory=lambda: np.zeros((2, 2)))  # east and north, from home
    origin: np.ndarray = field(default_factory=NOWHERE.copy)  # the map's latitude, longitude and altitude
    earth_covariance: np.ndarray = field(default_factory=lambda: np.zeros((2, 2)))  # of latitude and longitude, in m²
    home: np.ndarray = field(default_factory=NOWHERE.copy)  # the first engagement point of this flight
    source: str = ""  # what the position rests on now
    # `odom` is the camera's position times this, plus the shift. They stay 1 and 0 unless its scale is plainly wrong.
    scale: float = 1.0
    shift: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @property
    def started(self) -> bool:
        return math.isfinite(self.since)

    @property
    def has_home(self) -> bool:
        return math.isfinite(self.home[0])

    @property
    def on_earth(self) -> bool:
        return math.isfinite(self.origin[0])

    @property
    def uncertainty(self) -> float:
        """The radius that holds the true position, relative to home, at least 95 times in 100."""
        return SIGMAS_95 * largest_sigma(self.covariance)

    @property
    def earth_uncertainty(self) -> float:
        return SIGMAS_95 * largest_sigma(self.earth_covariance) if self.on_earth else math.inf

    def to_map(self, points: np.ndarray, datum: np.ndarray = NO_DATUM) -> np.ndarray:
        """One point or rows of them, with or without z."""
        size = points.shape[-1]
        return points.dot(_rotation(-self.yaw, size)) + self._translation(datum)[:size]

    def to_odometry(self, points: np.ndarray, frame: str = MAP, datum: np.ndarray = NO_DATUM) -> np.ndarray:
        if frame != MAP:
            return points
        size = points.shape[-1]
        return (points - self._translation(datum)[:size]).dot(_rotation(self.yaw, size))

    def refusal(self, frame: str, datum: np.ndarray) -> str:
        """Why something given in this frame cannot be placed, or ""."""
        if frame not in ("", ODOM, MAP):
            return f"its frame must be {ODOM!r} or {MAP!r}, not {frame!r:.40}"
        if len(datum) and not (frame == MAP and len(datum) == 2 and abs(datum[0]) <= 90 and abs(datum[1]) <= 180):
            return f"a datum is a latitude and a longitude, and goes with the frame {MAP!r}"
        if frame == MAP and not self.started:
            return "there is no map yet, since the autopilot's compass has not been heard"
        return "there has been no GPS fix to place it by" if len(datum) and not self.on_earth else ""

    def _translation(self, datum: np.ndarray) -> np.ndarray:
        if len(datum) and self.on_earth:
            return self.translation - _offset(*datum.tolist(), *self.origin[:2].tolist())
        return self.translation


NOT_LOCALIZED = Localization()


def largest_sigma(covariance: np.ndarray) -> float:
    (a, b), (_, d) = covariance.tolist()
    return math.sqrt(max((a + d) / 2 + math.hypot((a - d) / 2, b), 0.0))


@functools.lru_cache(maxsize=64)
def _rotation(yaw: float, size: int) -> np.ndarray:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])[:size, :size].copy()


@functools.lru_cache(maxsize=16)
def _offset(latitude: float, longitude: float, *origin: float) -> np.ndarray:
    from dronerl_core.common.geodesy import east_north  # The bridge loads this module, and has no use for geodesy.

    return np.append(east_north(np.array([[latitude, longitude]]), origin)[0], 0.0)
