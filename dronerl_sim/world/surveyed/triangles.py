"""A mesh's own triangles: Embree casts the rays, and a tree of boxes finds the nearest."""

from __future__ import annotations

import math

import numpy as np
from embreex import mesh_construction, rtcore_scene
from scipy.spatial import KDTree

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import ZERO, Vector, dot, plus
from dronerl_sim.world.interface import NO_HIT

LEAF = 4  # triangles, at most, in one of the tree's smallest boxes


class EmbreeScene:
    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self._scene = rtcore_scene.EmbreeScene(robust=True)  # No ray slips between two triangles.
        mesh_construction.TriangleMesh(self._scene, vertices.astype(np.float32), faces.astype(np.int32))
        self.cast(np.zeros(3), np.eye(3), 1.0)  # Builds it now, for forked workers to inherit.

    def cast(self, origin: np.ndarray, directions: np.ndarray, far: float) -> np.ndarray:
        origins = np.broadcast_to(origin.astype(np.float32), directions.shape).copy()
        limits = np.full(len(directions), far, np.float32)
        ranges = self._scene.run(origins, directions.astype(np.float32), limits, query="DISTANCE")
        return np.where(ranges < np.float32(far), ranges, np.float32(NO_HIT))


class Triangles(EmbreeScene):
    """Takes vertices and faces, and gives ranges and distances to the faces, from either side."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        super().__init__(vertices, faces)
        corners = vertices[faces]
        self._corners = corners[KDTree(corners.mean(axis=1), LEAF).indices]  # Neighbours in space are now in a row.
        leaves = 2 ** math.ceil(math.log2(max(len(faces) / LEAF, 1)))
        self._starts = np.arange(leaves + 1) * len(faces) // leaves
        # Node n has children 2n and 2n + 1. Rows are its least corner and minus its greatest, so that both are minima.
        bounds = np.hstack([self._corners.min(axis=1), -self._corners.max(axis=1)])
        levels = [np.minimum.reduceat(bounds, self._starts[:-1])]
        while len(levels[0]) > 1:
            levels.insert(0, np.minimum(levels[0][::2], levels[0][1::2]))
        self._boxes = np.concatenate([levels[0], *levels])

    def offsets(self, points: np.ndarray, reach: float, enough: float = 0.0) -> np.ndarray:
        return _offsets(self._corners, self._starts, self._boxes, points, reach, enough)


@jit
def _offsets(
    corners: np.ndarray, starts: np.ndarray, boxes: np.ndarray, points: np.ndarray, reach: float, enough: float
) -> np.ndarray:
    offsets, stack, leaves = np.empty((len(points), 3)), np.empty(64, np.int64), len(starts) - 1
    for n in range(len(points)):
        point, best = (points[n, 0], points[n, 1], points[n, 2]), (0.0, 0.0, reach)
        stack[0], depth = 1, 1
        while depth and dot(best, best) >= enough * enough:
            depth -= 1
            node = stack[depth]
            if _to_box(boxes, node, point) >= dot(best, best):
                continue
            if node < leaves:
                nearer = 2 * node + (_to_box(boxes, 2 * node + 1, point) < _to_box(boxes, 2 * node, point))
                stack[depth], stack[depth + 1] = nearer ^ 1, nearer
                depth += 2
                continue
            for face in range(starts[node - leaves], starts[node - leaves + 1]):
                found = _from_triangle(corners, face, point)
                if dot(found, found) < dot(best, best):
                    best = found
        offsets[n, 0], offsets[n, 1], offsets[n, 2] = best
    return offsets


@jit
def _to_box(boxes: np.ndarray, node: int, point: Vector) -> float:
    """The squared distance."""
    total = 0.0
    for axis in range(3):
        total += max(boxes[node, axis] - point[axis], point[axis] + boxes[node, 3 + axis], 0.0) ** 2
    return total


@jit
def _from_triangle(corners: np.ndarray, face: int, point: Vector) -> Vector:
    """From its plane if the point is over it, and otherwise from the nearest of its edges."""
    a = plus(point, -1.0, (corners[face, 0, 0], corners[face, 0, 1], corners[face, 0, 2]))
    b = plus(point, -1.0, (corners[face, 1, 0], corners[face, 1, 1], corners[face, 1, 2]))
    c = plus(point, -1.0, (corners[face, 2, 0], corners[face, 2, 1], corners[face, 2, 2]))
    normal = _cross(plus(b, -1.0, a), plus(c, -1.0, a))
    best, over = a, dot(normal, normal) > 1e-20
    for first, second in ((a, b), (b, c), (c, a)):
        edge = plus(second, -1.0, first)
        over &= dot(_cross(first, edge), normal) >= 0
        found = plus(first, min(max(-dot(first, edge) / (dot(edge, edge) + 1e-20), 0.0), 1.0), edge)
        if dot(found, found) < dot(best, best):
            best = found
    return plus(ZERO, dot(a, normal) / dot(normal, normal), normal) if over else best


@jit
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
