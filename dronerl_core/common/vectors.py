"""Three numbers as a tuple, for compiled code, where an array would be allocated at every step."""

from __future__ import annotations

import math
from typing import Tuple

import numpy as np

from dronerl_core.common.jit import jit

Vector = Tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)


def vector_of(array: np.ndarray) -> Vector:
    x, y, z = array.tolist()
    return float(x), float(y), float(z)


@jit
def plus(a: Vector, scale: float, b: Vector) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@jit
def times(scale: float, a: Vector) -> Vector:
    return scale * a[0], scale * a[1], scale * a[2]


@jit
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))
