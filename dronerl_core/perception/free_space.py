"""The memory of space known to be empty: a few depth views, and balls where the airframe has been."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import SeenFree
from dronerl_core.perception.obstacles import project

FREE, SOLID, UNSEEN = range(3)

SHARP_SIGHT = 5.0  # m; farther off, a branch can slip between the pixels
THICKNESS = 1.0  # m that a surface is assumed to go on behind
KEPT_VIEWS = 14  # besides the last two frames
VIEW_SPACING = 0.8  # m
VIEW_TURN = math.radians(28)
KEPT_SPHERES = 128
SPHERE_SPACING = 0.12  # m
ENGAGEMENT_RADIUS = 1.9  # m; the pilot vouches for 2, and the guard may overhang known space by 0.1


@jit
def look_up(
    x: float, y: float, z: float, depths: np.ndarray, poses: np.ndarray, intrinsics: np.ndarray, sight: float
) -> int:
    """FREE if a ray of some view passed through the point; else SOLID if it is just behind a surface; else UNSEEN."""
    views, rows, columns = depths.shape
    verdict, reach = UNSEEN, min(sight, SHARP_SIGHT)
    for view in range(views):
        ahead, row, column = project(x, y, z, poses[view], intrinsics)
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        if view == 0:  # The camera is looking there, and will see more as it nears.
            reach = sight
        surface = depths[view, row, column] * 0.001
        if ahead < min(surface, reach):
            return FREE
        if 0 < surface <= ahead < surface + THICKNESS:
            verdict = SOLID
    return verdict


@jit
def in_a_sphere(x: float, y: float, z: float, spheres: np.ndarray) -> bool:
    for i in range(len(spheres)):
        if (x - spheres[i, 0]) ** 2 + (y - spheres[i, 1]) ** 2 + (z - spheres[i, 2]) ** 2 <= spheres[i, 3] ** 2:
            return True
    return False


@jit
def to_nearest_sphere(x: float, y: float, z: float, spheres: np.ndarray, radius: float) -> float:
    """How far a sphere of this radius must move to lie wholly in one ball."""
    least = 1e3
    for i in range(len(spheres)):
        away = math.sqrt((x - spheres[i, 0]) ** 2 + (y - spheres[i, 1]) ** 2 + (z - spheres[i, 2]) ** 2)
        least = min(least, away + radius - spheres[i, 3])
    return max(least, 0.0)


@jit
def _core_was_seen(
    centre: np.ndarray,
    radius: float,
    depths: np.ndarray,
    poses: np.ndarray,
    intrinsics: np.ndarray,
    reach: float,
    assumed: np.ndarray,
) -> bool:
    core = max(radius - 0.3, 0.05)
    for axis in range(3):
        for side in (-core, core):
            x, y, z = centre[0] + side * (axis == 0), centre[1] + side * (axis == 1), centre[2] + side * (axis == 2)
            if not (look_up(x, y, z, depths, poses, intrinsics, reach) == FREE or in_a_sphere(x, y, z, assumed)):
                return False
    return look_up(centre[0], centre[1], centre[2], depths, poses, intrinsics, reach) == FREE


@jit
def _view_to_replace(poses: np.ndarray, pose: np.ndarray) -> int:
    """-1 if a kept view is much like this one; else the kept view that adds least to what is known around here."""
    worst, worst_score = 0, -1e9
    for i in range(len(poses)):
        if _unlikeness(poses[i], pose) < 1.0:
            return -1
        nearest = 2.0
        for j in range(len(poses)):
            if j != i:
                nearest = min(nearest, _unlikeness(poses[i], poses[j]))
        # The views that cover the airframe's surroundings are those that look at it from a little way off.
        dx, dy, dz = pose[0] - poses[i, 0], pose[1] - poses[i, 1], pose[2] - poses[i, 2]
        ahead = dx * poses[i, 3] + dy * poses[i, 6] + dz * poses[i, 9]
        away = math.sqrt(dx * dx + dy * dy + dz * dz)
        score = 0.3 * away + (0.0 if ahead > max(1.0, 0.7 * away) else 1.5) - nearest
        if score > worst_score:
            worst, worst_score = i, score
    return worst


@jit
def _unlikeness(a: np.ndarray, b: np.ndarray) -> float:
    moved = math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)
    turned = math.sqrt((a[3] - b[3]) ** 2 + (a[6] - b[6]) ** 2 + (a[9] - b[9]) ** 2)
    return max(moved / VIEW_SPACING, turned / VIEW_TURN)


class FreeSpace:
    """Forgetting here is always safe: it only makes the guard more careful."""

    def __init__(self, radius: float, reach: float, shape: tuple[int, ...]) -> None:
        self._radius, self._reach = radius, reach
        self._depths = np.zeros((2 + KEPT_VIEWS, *shape), np.uint16)
        self._poses = np.zeros((2 + KEPT_VIEWS, 12), np.float32)
        self._views = 2
        self._assumed = np.empty((0, 4), np.float32)
        self._spheres = self._assumed

    def assume_free(self, centre: np.ndarray) -> None:
        """The pilot put the aircraft here, so its surroundings are free."""
        trail = self._spheres[len(self._assumed) :]
        self._assumed = np.array([[*centre, ENGAGEMENT_RADIUS]], np.float32)
        self._spheres = np.concatenate([self._assumed, trail])

    def update(
        self, depth: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray, centre: np.ndarray, piloted: bool
    ) -> SeenFree:
        depths, poses = self._depths, self._poses
        depths[1], poses[1] = depths[0], poses[0]  # The frame before fills this one's holes.
        depths[0], poses[0] = depth, pose
        replaced = _view_to_replace(poses[2 : self._views], pose)
        if replaced >= 0:
            slot = self._views if self._views < len(poses) else 2 + replaced
            depths[slot], poses[slot] = depth, pose
            self._views = max(self._views, slot + 1)
        depths, poses = depths[: self._views].copy(), poses[: self._views].copy()

        # Under our own control only seen places extend the trail, or the aircraft could creep anywhere blind.
        if to_nearest_sphere(*centre.tolist(), self._spheres, self._radius) > SPHERE_SPACING and (
            piloted or _core_was_seen(centre, self._radius, depths, poses, intrinsics, self._reach, self._assumed)
        ):
            trail = self._spheres[len(self._assumed) :][: KEPT_SPHERES - 1]
            self._spheres = np.concatenate([self._assumed, np.array([[*centre, self._radius]], np.float32), trail])
        return SeenFree(depths, poses, self._spheres)
