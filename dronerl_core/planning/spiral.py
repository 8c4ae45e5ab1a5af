"""Climbing and descending with a camera that looks ahead: no steeper than it sees, and round a circle if need be."""

from __future__ import annotations

import math
from typing import Iterator, NamedTuple

import numpy as np

from dronerl_core.common.frames import length, wrap
from dronerl_core.common.messages import BodyState
from dronerl_core.parameters.camera import Camera

VIEW_USED = 0.6  # of the view's half height; the rest is for the airframe's own height, and for its tilt
SLACK = 1.2  # m of height beyond the slope, that is not worth a spiral
TANGENT = math.radians(35)
CLIMBING_TURN = 0.78  # of that slope, since the way ahead then lies in an upper corner, where the propellers are
INWARD, TURNING_SPEED = 0.28, 1.0  # of the view's width, past the aim; and the m/s from which it is all of that
RADII = (5.5, 3.5, 2.0)  # m
TURNS = np.radians([0, 45, -45, 90, -90, 135, -135, 180])  # from the nose, to set off
SWEEP = np.linspace(0.0, 1.5 * math.pi, 10)  # rad
CLEAR_TO_BEGIN, CLEAR_TO_GO_ON = 7, 4  # of those points


def steepest_slope(camera: Camera) -> float:
    return VIEW_USED * math.tan(max(math.radians(camera.view_down) / 2 - abs(camera.pitch), 0.15))


def is_too_steep(offset: np.ndarray, slope: float, strictly: bool) -> bool:
    x, y, z = offset.tolist()
    return abs(z) > slope * math.hypot(x, y) + (0.3 if strictly else SLACK)


def is_ahead(offset: np.ndarray, yaw: float) -> bool:
    return abs(wrap(math.atan2(offset[1], offset[0]) - yaw)) < TANGENT


def gaze(aim: np.ndarray, body: BodyState, sense: int, camera: Camera) -> float:
    """The yaw at which to fly a spiral: into the turn, or the propellers would hide its inner side."""
    x, y, _ = (aim - body.position).tolist()
    inward = INWARD * math.radians(camera.view_across) * min(length(body.velocity) / TURNING_SPEED, 1.0)
    return math.atan2(y, x) + sense * inward


class Spiral(NamedTuple):
    x: float
    y: float
    radius: float
    sense: int  # 1 is counter-clockwise

    def points(self, position: np.ndarray, height: float, slope: float) -> np.ndarray:
        """From the aircraft, three quarters of the way round, levelling off at `height`."""
        angles = math.atan2(position[1] - self.y, position[0] - self.x) + self.sense * SWEEP
        most = slope * self.radius * SWEEP
        heights = position[2] + np.clip(height - position[2], -most, CLIMBING_TURN * most)
        points = np.column_stack(
            [self.x + self.radius * np.cos(angles), self.y + self.radius * np.sin(angles), heights]
        )
        points[0] = position
        return points


def spirals_from(body: BodyState, last: Spiral | None) -> Iterator[Spiral]:
    """Those that the aircraft could fly, the best first."""
    if last is not None:
        yield last
    x, y, _ = body.position.tolist()
    for radius in RADII:
        for heading in (body.yaw + TURNS).tolist():
            for sense in (1, -1):
                yield Spiral(
                    x - sense * radius * math.sin(heading), y + sense * radius * math.cos(heading), radius, sense
                )
