"""The benchmark's four sets of conditions: what is wrong with the depth and the odometry, and how windy it is."""

from __future__ import annotations

from typing import NamedTuple

GUST_TIME = 1.5  # s; the wind's correlation time
VERTICAL_GUSTS = 0.25  # of the horizontal ones
JUMP_SIZE, JUMP_TIME = 0.2, 1.0  # m, and s until it is undone
PATCH = 8  # pixels


class Conditions(NamedTuple):
    depth_age: float = 0.0  # s
    depth_noise: float = 0.0  # m, on each pixel
    stereo_noise: float = 0.0  # m per m² of depth, half its variance shared by a patch
    lost_pixels: float = 0.0
    lost_patches: float = 0.0
    false_returns: float = 0.0
    propellers: float = 0.0  # the share of the width and of the height that is lost in each upper corner
    odometry_age: float = 0.0  # s
    drift: float = 0.0  # of the distance flown
    jump_rate: float = 0.0  # per s
    gusts: float = 0.0  # m/s, sigma on each level axis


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

CONDITIONS = {
    "clean": Conditions(),
    "thesis": Conditions(depth_noise=0.2, lost_pixels=0.001),
    "field": _FIELD,
    "gusty": _FIELD._replace(gusts=0.4),
}
