"""Capsules and boxes over a plane, and how far a point is from them: queries that compiled code can call."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit

ENDLESS = 1000.0  # m; half the length of a trunk of unlimited height


class Solids(NamedTuple):
    """A `PrimitiveWorld` as compiled code takes it. The ground is the plane z = slope . (x, y)."""

    capsules: np.ndarray  # rows of two end points and a radius, in order of the first end's x; a sphere's ends coincide
    boxes: np.ndarray  # rows of centre, half sizes and yaw
    slope: tuple[float, float]
    overhang: float  # how far in x any capsule reaches from its first end


@jit
def ground_height(world: Solids, x: float, y: float) -> float:
    return world.slope[0] * x + world.slope[1] * y


@jit
def around(world: Solids, x: float, y: float, reach: float) -> Solids:
    """The part of the world that can come within `reach` of a vertical line. The cost hardly grows with the world."""
    capsules = world.capsules
    first = np.searchsorted(capsules[:, 0], x - reach - world.overhang)
    last = np.searchsorted(capsules[:, 0], x + reach + world.overhang)
    chosen = np.empty(last - first + 1, np.int64)
    count = 0
    for i in range(first, last):
        margin = reach + capsules[i, 6]
        chosen[count] = i
        count += (min(capsules[i, 1], capsules[i, 4]) - margin < y) & (y < max(capsules[i, 1], capsules[i, 4]) + margin)
    return Solids(capsules[chosen[:count]], world.boxes, world.slope, world.overhang)


@jit
def from_capsule(capsule: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """The signed distance from its surface, and the unit direction in which that grows."""
    ax, ay, az = capsule[3] - capsule[0], capsule[4] - capsule[1], capsule[5] - capsule[2]
    dx, dy, dz = x - capsule[0], y - capsule[1], z - capsule[2]
    share = min(max((dx * ax + dy * ay + dz * az) / (ax * ax + ay * ay + az * az + 1e-12), 0.0), 1.0)
    dx, dy, dz = dx - share * ax, dy - share * ay, dz - share * az
    away = math.sqrt(dx * dx + dy * dy + dz * dz + 1e-18)
    return away - capsule[6], dx / away, dy / away, dz / away


@jit
def from_box(box: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    cos, sin = math.cos(box[6]), math.sin(box[6])
    u, v, w = cos * (x - box[0]) + sin * (y - box[1]), cos * (y - box[1]) - sin * (x - box[0]), z - box[2]
    du, dv, dw = abs(u) - box[3], abs(v) - box[4], abs(w) - box[5]
    away = max(du, dv, dw)
    if away > 0:
        du, dv, dw = max(du, 0.0), max(dv, 0.0), max(dw, 0.0)
        away = math.sqrt(du * du + dv * dv + dw * dw)
        du, dv, dw = du / away, dv / away, dw / away
    else:
        du, dv, dw = 1.0 * (du == away), 1.0 * (dv == away), 1.0 * (dw == away)
    du, dv, dw = math.copysign(du, u), math.copysign(dv, v), math.copysign(dw, w)
    return away, cos * du - sin * dv, sin * du + cos * dv, dw


@jit
def nearest_obstacle(world: Solids, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """As `from_capsule`, for the nearest thing other than the ground."""
    best = (ENDLESS, 0.0, 0.0, 1.0)
    for capsule in world.capsules:
        found = from_capsule(capsule, x, y, z)
        if found[0] < best[0]:
            best = found
    for box in world.boxes:
        found = from_box(box, x, y, z)
        if found[0] < best[0]:
            best = found
    return best


@jit
def nearest_surface(world: Solids, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """The same, with the ground."""
    up = 1 / math.sqrt(1 + world.slope[0] ** 2 + world.slope[1] ** 2)
    ground = ((z - ground_height(world, x, y)) * up, -world.slope[0] * up, -world.slope[1] * up, up)
    obstacle = nearest_obstacle(world, x, y, z)
    return ground if ground[0] < obstacle[0] else obstacle


@jit
def clearance_along(world: Solids, start: np.ndarray, end: np.ndarray) -> float:
    """The least distance from a segment to any surface, to within a millimetre or so."""
    dx, dy, dz = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    span = max(math.sqrt(dx * dx + dy * dy + dz * dz), 1e-9)
    least, flown = ENDLESS, 0.0
    while True:
        share = min(flown / span, 1.0)
        clearance = nearest_surface(world, start[0] + share * dx, start[1] + share * dy, start[2] + share * dz)[0]
        least = min(least, clearance)
        if share == 1.0:
            return least
        flown += max(clearance - least, 0.04)  # Nothing closer than the least so far can lie within this step.
