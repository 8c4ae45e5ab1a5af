"""The named conditions: what is wrong with depth, odometry and GPS, how windy it is, and how slow the airframe."""

from __future__ import annotations

import math
from typing import Any, Mapping, NamedTuple

SKIES = FAR_SKY, UNKNOWN_SKY, FALSE_SKY = ("far", "unknown", "false")


class Change(NamedTuple):
    """New values for fields of `CameraFaults` and of the autopilot's `Circumstances`."""

    after: float = 0.0  # s after the onset
    camera: Mapping[str, Any] = {}
    autopilot: Mapping[str, Any] = {}


class Injection(NamedTuple):
    """What a named fault does to the aircraft, and when. The onset is the start, unless the next two put it later."""

    changes: tuple[Change, ...] = ()
    once_engaged: bool = False
    once_flown: float = 0.0  # m from the start
    camera_roll: float = 0.0  # rad, beyond the declared mount's
    odometry_scale: float = 1.0  # beyond the conditions' own error
    start_turn: float = 0.0  # rad from the goal's bearing to the nose, at the start


class Conditions(NamedTuple):
    """The defaults are perfect. A pair is a range, and a tuple of names a choice, drawn for each flight."""

    depth_age: float = 0.0  # s
    depth_noise: float = 0.0  # m, on each pixel
    stereo_noise: float = 0.0  # m per m² of depth, half its variance shared by a patch
    lost_pixels: float = 0.0
    lost_patches: float = 0.0
    false_returns: float = 0.0
    propellers: float = 0.0  # the share of the width and of the height that is lost in each upper corner
    sky: tuple[str, ...] = (FAR_SKY,)
    flying_pixels: float = 0.0  # the share of those just behind an edge that lie between its two sides
    thin_missed: float = 0.0  # the share of frames that miss whatever is under a degree wide
    specks: float = 0.0  # near false returns of two pixels, per frame
    matcher: bool = False  # depth is matched from a rendered stereo pair, in place of the noise above

    odometry_age: float = 0.0  # s
    drift: float = 0.0  # of the distance flown
    jump_rate: float = 0.0  # per s
    position_noise: tuple[float, float] = (0.0, 0.0)  # m, white, on each axis
    angle_noise: float = 0.0  # rad, likewise
    yaw_drift: tuple[float, float] = (0.0, 0.0)  # rad/s, either way
    scale_error: float = 0.0  # at most
    mount_pitch_error: float = 0.0  # rad, at most

    gps: tuple[str, ...] = ("exact",)
    gusts: float = 0.0  # m/s, sigma on each level axis
    slowest_response: float = 1.0  # the longest delay and lag, over the airframe's own
    jerk_limited: bool = False  # `m300` and `small` too; the measured airframes always are

    heading_spread: float = math.pi  # rad either side of the goal, at the start
    free_flight: bool = False  # scored with no height band, and by the mission's own verdict
    injection: Injection = Injection()


_FIELD = Conditions(
    depth_age=0.1,
    stereo_noise=0.004,
    lost_patches=0.05,
    false_returns=0.0002,
    propellers=0.25,
    odometry_age=0.05,
    drift=0.028,
    jump_rate=1 / 20,
    gusts=0.2,
)
_OUTDOOR = _FIELD._replace(
    sky=SKIES,
    flying_pixels=0.5,
    thin_missed=0.5,
    specks=1.0,
    position_noise=(0.003, 0.003),
    angle_noise=math.radians(0.1),
    yaw_drift=(math.radians(0.02), math.radians(0.1)),
    scale_error=0.03,
    mount_pitch_error=math.radians(1.0),
    gps=("open", "canopy"),
    slowest_response=1.3,
    jerk_limited=True,
    free_flight=True,
)

CONDITIONS = {
    "clean": Conditions(),
    "thesis": Conditions(depth_noise=0.2, lost_pixels=0.001, heading_spread=math.radians(15)),
    "field": _FIELD,
    "gusty": _FIELD._replace(gusts=0.4),
    "outdoor": _OUTDOOR,
    "stereo": _OUTDOOR._replace(matcher=True),
}
