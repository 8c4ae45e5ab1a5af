"""The memory of space known to be empty: a few depth views, and spheres where the airframe has been."""

from __future__ import annotations

import math
from typing import NamedTuple, Sequence

import numpy as np

from dronerl_core.common.jit import jit, writeable
from dronerl_core.common.messages import SeenFree
from dronerl_core.perception.pinhole import project

FREE, SOLID, UNSEEN = range(3)

SHARP_SIGHT = 5.0  # m; farther off, a branch can slip between the pixels
THICKNESS = 1.0  # m that a surface is assumed to go on behind
CUT_SHORT_MM = 5000  # A view that ends at exactly this depth is trusted no farther, and has met no surface.
KEPT_VIEWS, MORE_FOR_EACH = 12, 2  # besides the last two measurements; and more for each view that one has
VIEW_SPACING = 0.8  # m
VIEW_TURN = math.radians(28)
KEPT_SPHERES = 128
SPHERE_SPACING = 0.12  # m
BLIND_START_SLACK = 0.5  # m; the nose dips as the aircraft sets off
ON_THE_SPOT = 0.6  # m; gusts seldom move an autopilot's hold farther
VIEW_LIFE = 12.0  # m flown; by then drift has moved a view by as much as the guard's margin


class KnownSpace(NamedTuple):
    """A `SeenFree` as compiled code takes it."""

    depths: np.ndarray
    poses: np.ndarray
    lenses: np.ndarray
    spheres: np.ndarray
    blind_start: np.ndarray


def known_space(free: SeenFree) -> KnownSpace:
    return KnownSpace(*map(writeable, (free.depths, free.poses, free.lenses, free.balls, free.blind_start)))


def cut_short(free: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The free depths, with these cells trusted only near by. What may end just past there still counts as solid."""
    limits = np.where(free > CUT_SHORT_MM + 1000 * THICKNESS, np.uint16(CUT_SHORT_MM), np.uint16(CUT_SHORT_MM - 1))
    return np.minimum(free, limits, out=free.copy(), where=cells)


@jit
def look_up(x: float, y: float, z: float, depths: np.ndarray, poses: np.ndarray, lenses: np.ndarray) -> int:
    """FREE if a ray of some view passed through the point; else SOLID if it is just behind a surface; else UNSEEN."""
    views, rows, columns = depths.shape
    verdict, watched = UNSEEN, False
    for view in range(views):
        ahead, row, column = project(x, y, z, poses[view], lenses[view])
        if not (0 <= row < rows and 0 <= column < columns):
            continue
        watched |= lenses[view, 4] == lenses[view, 5]  # A sensor is looking there, and will see more as it nears.
        surface = depths[view, row, column] * 0.001
        if ahead < min(surface, lenses[view, 4 + watched]):
            return FREE
        if 0 < surface <= ahead < surface + THICKNESS and depths[view, row, column] != CUT_SHORT_MM:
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
    """How far a sphere of this radius must move to lie wholly in one free sphere."""
    least = 1e3
    for i in range(len(spheres)):
        away = math.sqrt((x - spheres[i, 0]) ** 2 + (y - spheres[i, 1]) ** 2 + (z - spheres[i, 2]) ** 2)
        least = min(least, away + radius - spheres[i, 3])
    return max(least, 0.0)


@jit
def is_free(x: float, y: float, z: float, known: KnownSpace) -> bool:
    """Seen, or flown through, or in the blind start.

    A camera cannot see the top and bottom of the airframe's way out from where it was engaged. That alone is assumed:
    a place at the airframe's own heights there is free if the place above or below it, at the camera's height, is.
    """
    depths, poses, lenses, spheres, start = known
    if look_up(x, y, z, depths, poses, lenses) == FREE or in_a_sphere(x, y, z, spheres):
        return True
    if len(start) == 0 or abs(z - start[2]) > start[4] or math.hypot(x - start[0], y - start[1]) > start[5]:
        return False
    return look_up(x, y, start[3], depths, poses, lenses) == FREE or math.hypot(x - start[0], y - start[1]) < start[4]


@jit
def _core_was_seen(centre: np.ndarray, radius: float, known: KnownSpace) -> bool:
    """By the views and the blind start. Spheres do not count, or each would justify the next."""
    core = max(radius - 0.3, 0.05)
    for axis in range(3):
        for side in (-core, core):
            x, y, z = centre[0] + side * (axis == 0), centre[1] + side * (axis == 1), centre[2] + side * (axis == 2)
            if not is_free(x, y, z, known):
                return False
    return True


@jit
def _view_like(poses: np.ndarray, pose: np.ndarray) -> int:
    for view in range(len(poses)):
        if _unlikeness(poses[view], pose) < 1.0:
            return view
    return -1


@jit
def _view_to_replace(poses: np.ndarray, pose: np.ndarray) -> int:
    """The kept view that adds least to what is known around here."""
    worst, worst_score = 0, -1e9
    for i in range(len(poses)):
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


class KeptViews:
    """Takes the free depths of one sensor's measurements, and keeps the last two and some older views.

    `shape` is a measurement's. Its newest counts to `sight`, the others to `sharp_sight` where no sensor is looking.
    Forgetting here is always safe: it only makes the guard more careful.
    """

    def __init__(self, shape: tuple[int, ...], intrinsics: np.ndarray, sight: float, sharp_sight: float) -> None:
        self.each, self._recent = shape[0], 2 * shape[0]
        slots = self._recent + KEPT_VIEWS + MORE_FOR_EACH * self.each
        self._depths = np.zeros((slots, *shape[1:]), np.uint16)
        self._poses = np.zeros((slots, 12), np.float32)
        self._lenses = np.tile(np.array([*intrinsics, min(sight, sharp_sight), sight], np.float32), (slots, 1))
        self._lenses[: self.each, 4] = sight
        self._taken_at = [0.0] * slots  # the distance flown by then
        self._views = self._recent
        _view_to_replace(self._poses, self._poses[0])  # Compiled now, and not when the views first fill up in flight.
        self._flown = 0.0

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._depths[: self._views], self._poses[: self._views], self._lenses[: self._views]

    def clear(self) -> None:
        self._depths[: self._recent], self._views = 0, self._recent

    def add(self, free: np.ndarray, poses: np.ndarray) -> None:
        if self._poses[0].any():
            self._flown += math.dist(self._poses[0, :3].tolist(), poses[0, :3].tolist())
        for kept, newest in ((self._depths, free), (self._poses, poses)):  # The one before fills this one's holes.
            kept[self.each : self._recent], kept[: self.each] = kept[: self.each], newest
        self._drop_old_views()
        for view in range(self.each):
            self._keep(view)

    def _drop_old_views(self) -> None:
        for view in range(self._views - 1, self._recent - 1, -1):
            if self._flown - self._taken_at[view] > VIEW_LIFE:
                self._views -= 1
                self._copy_view(self._views, view)

    def _keep(self, view: int) -> None:
        depths, first, pose = self._depths, self._recent, self._poses[view]
        kept, self._taken_at[view] = self._poses[first : self._views], self._flown
        alike = _view_like(kept, pose)
        if alike >= 0:  # The first frames after a turn or a start have confirmed little, so a fuller one replaces them.
            if np.count_nonzero(depths[view]) > 1.1 * np.count_nonzero(depths[first + alike]):
                self._copy_view(view, first + alike)
        elif self._views < len(depths):
            self._copy_view(view, self._views)
            self._views += 1
        else:
            self._copy_view(view, first + _view_to_replace(kept, pose))

    def _copy_view(self, source: int, slot: int) -> None:
        self._depths[slot], self._poses[slot] = self._depths[source], self._poses[source]
        self._taken_at[slot] = self._taken_at[source]


class FreeSpace:
    """Takes the sensors' kept views, keeps a trail of spheres and the blind start, and gives a `SeenFree`."""

    def __init__(self, radius: float) -> None:
        self._radius = radius
        self._spheres = np.empty((0, 4), np.float32)
        self._blind_start = np.empty(0, np.float32)
        self._left_at: np.ndarray | None = None  # where we last flew, until the pilot has flown it away from there

    def on_engagement(self, centre: np.ndarray, sensor: np.ndarray, blind_run: float, height: float) -> None:
        """The blind start reaches to where the airframe's top and bottom both come into the view of that sensor.

        `height` is the z at which the way must be seen to be clear.
        """
        if self._left_at is not None:  # Engaging again on the spot proves nothing, or each time would creep farther.
            return
        length = math.dist(sensor[:2], centre[:2]) + (self._radius + abs(sensor[2] - centre[2])) * blind_run
        self._blind_start = np.array([*centre, height, self._radius, length + BLIND_START_SLACK], np.float32)
        self._add_sphere(centre)

    def snapshot(
        self, views: Sequence[KeptViews], gazes: Sequence[float], centre: np.ndarray, piloted: bool
    ) -> SeenFree:
        arrays, first = [kept.arrays() for kept in views], 0
        newest: list[int] = []
        for kept, (own, _, _) in zip(views, arrays):
            newest += range(first, first + kept.each)
            first += len(own)
        depths, poses, lenses = map(np.concatenate, zip(*arrays))
        if not piloted:
            self._left_at = centre
        elif self._left_at is not None and math.dist(centre, self._left_at) > ON_THE_SPOT:
            self._left_at = None
        # Under our own control only seen places extend the trail, or the aircraft could creep anywhere blind.
        if to_nearest_sphere(*centre.tolist(), self._spheres, self._radius) > SPHERE_SPACING:
            known = KnownSpace(depths, poses, lenses, self._spheres[:0], self._blind_start)
            if self._left_at is None or _core_was_seen(centre, self._radius, known):
                self._add_sphere(centre)
        level = np.array([(math.cos(yaw), math.sin(yaw)) for yaw in gazes]).reshape(-1, 2)
        return SeenFree(depths, poses, lenses, np.array(newest, np.uint16), level, self._spheres, self._blind_start)

    def _add_sphere(self, centre: np.ndarray) -> None:
        sphere = np.array([[*centre, self._radius]], np.float32)
        self._spheres = np.concatenate([sphere, self._spheres[: KEPT_SPHERES - 1]])
