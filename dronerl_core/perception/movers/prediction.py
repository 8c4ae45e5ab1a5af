"""Where movers will be, in the form that compiled code and a model take: a row of `COLUMNS` for each, nearest first."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from dronerl_core.common.frames import turned
from dronerl_core.common.jit import jit
from dronerl_core.common.messages import Mover
from dronerl_core.common.vectors import Vector

COLUMNS = (
    *("x", "y", "z", "velocity_x", "velocity_y", "velocity_z"),
    *("half_length", "half_width", "half_height", "heading_cos", "heading_sin", "velocity_sigma", "unseen"),
)
NO_MOVERS = np.empty((0, len(COLUMNS)))
LARGEST_SIGMA, LARGEST_DOUBT = 0.25, 0.6  # m/s and m; more would wall the aircraft in, and foretell nothing
PLACE_SIGMA, DRIFT_SHARE = 0.15, 0.6  # m; and of the velocity's sigma, which does not all add up in one direction
OUTLINE_SPACING = 0.35  # m


def predicted(movers: Sequence[Mover], time: float) -> np.ndarray:
    """Each carried on at its velocity to `time`, in the odometry frame."""
    if not movers:
        return NO_MOVERS
    rows = []
    for mover in movers:
        (x, y, z), (vx, vy, vz), lag = mover.position.tolist(), mover.velocity.tolist(), time - mover.stamp
        heading, halves = math.atan2(vy, vx), [size / 2 for size in mover.size.tolist()]
        motion = x + lag * vx, y + lag * vy, z + lag * vz, vx, vy, vz
        rows.append((*motion, *halves, math.cos(heading), math.sin(heading), mover.velocity_sigma, mover.unseen + lag))
    return np.array(rows)


@jit
def box_distance(movers: np.ndarray, index: int, point: Vector, later: float) -> float:
    """From a point to a mover's box after so many more seconds. Negative inside."""
    dx, dy = (
        point[0] - movers[index, 0] - later * movers[index, 3],
        point[1] - movers[index, 1] - later * movers[index, 4],
    )
    along = abs(movers[index, 9] * dx + movers[index, 10] * dy) - movers[index, 6]
    across = abs(movers[index, 9] * dy - movers[index, 10] * dx) - movers[index, 7]
    above = abs(point[2] - movers[index, 2] - min(later, 1.0) * movers[index, 5]) - movers[index, 8]
    outside = math.sqrt(max(along, 0.0) ** 2 + max(across, 0.0) ** 2 + max(above, 0.0) ** 2)
    return outside + min(max(along, across, above), 0.0)


@jit
def gap(movers: np.ndarray, index: int, point: Vector, later: float) -> float:
    """The same, less how far off the box may be by then."""
    doubt = min(min(movers[index, 11], LARGEST_SIGMA) * (later + movers[index, 12]), LARGEST_DOUBT)
    return box_distance(movers, index, point, later) - doubt


@jit
def place_sigma(movers: np.ndarray, index: int, later: float) -> float:
    """How far off it is likely to be by then, on each axis."""
    return min(PLACE_SIGMA + DRIFT_SHARE * movers[index, 11] * (0.3 + later + movers[index, 12]), LARGEST_DOUBT)


def edges(mover: Mover) -> np.ndarray:
    """For drawing: the two ends of each of its box's twelve edges."""
    signs = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
    heading = math.atan2(mover.velocity[1], mover.velocity[0])
    corners = np.array([mover.position + turned(sign * mover.size / 2, heading) for sign in signs])
    return corners[np.argwhere(np.triu(np.abs(signs[:, None] - signs).sum(axis=2) == 2))]


def outlines(movers: np.ndarray) -> np.ndarray:
    """Points on the sides of their boxes, for whatever takes only obstacle points."""
    points = [np.empty((0, 3))]
    for x, y, z, _, _, _, length, width, height, cos, sin, _, _ in movers.tolist():
        steps = (
            np.linspace(-half, half, min(int(2 * half / OUTLINE_SPACING) + 2, 12)) for half in (length, width, height)
        )
        along, across, up = (axis.ravel() for axis in np.meshgrid(*steps))
        box = np.column_stack([x + cos * along - sin * across, y + sin * along + cos * across, z + up])
        points.append(box[(np.abs(along) == length) | (np.abs(across) == width)])
    return np.concatenate(points).astype(np.float32)
