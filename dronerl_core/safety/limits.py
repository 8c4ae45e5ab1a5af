"""The bounds on any setpoint."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # The bridge compiles nothing, and starts sooner without Numba.
    from dronerl_core.common.vectors import Vector


def bounded(velocity: Vector, speed: float, vertical_speed: float) -> Vector:
    """Scaled as a whole, so that it keeps its direction. It must be finite."""
    x, y, z = velocity
    excess = max(math.hypot(x, y, z) / speed, abs(z) / vertical_speed)
    return velocity if excess <= 1 else (x / excess, y / excess, z / excess)


def clamped(value: float, limit: float) -> float:
    return max(-limit, min(limit, value))


def turned(velocity: Vector, angle: float) -> Vector:
    """Counter-clockwise about the vertical."""
    x, y, z = velocity
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos, z
