"""Each sensor's own part of perception: which of its cells to believe, and how far each is empty."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.frames import yaw_of
from dronerl_core.common.jit import jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Intrinsics, Measurement, Pose
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.camera import Camera
from dronerl_core.parameters.lidar import Lidar
from dronerl_core.perception.confirmation import CONFIRMED, UNMEASURED, SurfaceConfirmer
from dronerl_core.perception.covers import CoverFinder, clearest_bearing
from dronerl_core.perception.depth import propeller_mask
from dronerl_core.perception.free_space import SHARP_SIGHT, KeptViews, cut_short
from dronerl_core.perception.lidar import FACES, FARTHEST, sees_along
from dronerl_core.perception.movers.segments import without_artefacts
from dronerl_core.perception.movers.tracker import new_history
from dronerl_core.perception.obstacles import SIGHT, STEREO_NOISE
from dronerl_core.perception.pinhole import pack_intrinsics, pack_pose, project, unproject
from dronerl_core.perception.unmeasured import free_depths

LIDAR_SIGHT = 21.0  # m; nearly as far as the obstacle memory reaches
LIDAR_NOISE = 0.0006  # m for each m² of depth. It stands for the width of a cell, and not for the ranges' error.
GAZES = np.radians(np.arange(0, 360, 30))
STEEPEST_GAZE = 0.7  # rad of a camera's pitch
LEAST_SLOPE = math.radians(5)


class Reading(NamedTuple):
    """A measurement, judged. The first four are views by rows by columns, in millimetres."""

    surfaces: np.ndarray  # those that are confirmed
    seen: np.ndarray  # those that the tracker may follow
    free: np.ndarray  # how far each cell is empty
    trusted: np.ndarray  # as much of that as may be flown through
    poses: np.ndarray
    covered_share: float = 0.0
    clear_bearing: float = 0.0
    covers: np.ndarray | None = None  # the depth of what has just proved to move with the sensor


class CameraChannel:
    """Takes one camera's frames, and gives a `Reading` of each. It holds that camera's `past` and kept `views`.

    A cell is confirmed only if it does not move with the camera and an earlier frame agrees.
    """

    noise, sight = STEREO_NOISE, SIGHT

    def __init__(self, camera: Camera, number: int, cells: Intrinsics, shape: tuple[int, ...]) -> None:
        self._camera, self.cells, self.intrinsics = camera, cells, pack_intrinsics(cells)
        self._masked = propeller_mask(camera, shape[1], shape[0])
        self._unmasked = max(int(np.count_nonzero(~self._masked)), 1)
        self._covers, self._confirmer = CoverFinder(shape, camera.min_range), SurfaceConfirmer(shape)
        self.past = new_history((1, *shape), self.intrinsics, self.noise, camera.max_range, number)
        self.views = KeptViews((1, *shape), self.intrinsics, min(SIGHT, camera.max_range), SHARP_SIGHT)
        self.blind_run = cells.fy / max(cells.cy, 0.5)  # m ahead, for each metre above or below that comes into view

    def read(self, measurement: Measurement) -> Reading:
        pose, intrinsics = pack_pose(measurement.poses[0]), self.intrinsics
        cells = np.array(measurement.views[0].millimetres)
        covered = self._covers.covered(cells, pose, intrinsics)
        cells[covered] = UNKNOWN_MM
        verdicts = self._confirmer.verdicts(cells, pose, intrinsics)
        free = trusted = free_depths(cells, verdicts, self._masked | covered, pose, intrinsics, self._camera.max_range)
        if self._confirmer.horizon_is_cluttered:  # Farther off, a thin branch is lost in the clutter.
            trusted = cut_short(free, verdicts == UNMEASURED)
        seen = without_artefacts(cells, verdicts != UNMEASURED, pose, intrinsics)
        cells[verdicts != CONFIRMED] = UNKNOWN_MM
        share, bearing = int(np.count_nonzero(covered)) / self._unmasked, clearest_bearing(covered, intrinsics)
        return Reading(
            cells[None], seen[None], free[None], trusted[None], pose[None], share, bearing, self._covers.newly_found
        )

    def gazes(self, pose: Pose) -> list[float]:
        """The yaws along which it looks."""
        return [yaw_of(pose.rotation)] * (abs(self._camera.pitch) < STEEPEST_GAZE)


class LidarChannel:
    """The same for a lidar's scans. A lone return, as from dust or rain, is confirmed only by the scan before."""

    noise, sight = LIDAR_NOISE, LIDAR_SIGHT

    def __init__(self, lidar: Lidar, number: int, cells: Intrinsics, shape: tuple[int, ...]) -> None:
        self.cells, self.intrinsics = cells, pack_intrinsics(cells)
        shape, sight = (len(FACES), *shape), min(LIDAR_SIGHT, lidar.max_range)
        self.past = new_history(shape, self.intrinsics, self.noise, min(lidar.max_range, FARTHEST), number)
        # It looks all round and goes on doing so as the aircraft nears, so its older views count as far as its newest.
        self.views = KeptViews(shape, self.intrinsics, sight, sight)
        self.blind_run = 1 / math.tan(max(math.radians(min(-lidar.lowest, lidar.highest)), LEAST_SLOPE))
        level = np.column_stack([np.cos(GAZES), np.sin(GAZES), np.zeros(len(GAZES))]) @ mount_of(lidar).rotation
        self._gazes = level[sees_along(lidar, level)]
        self._before = np.zeros(shape, np.uint16), np.zeros((len(FACES), 12), np.float32)

    def read(self, measurement: Measurement) -> Reading:
        cells = np.array([view.millimetres for view in measurement.views])
        poses = np.array([pack_pose(pose) for pose in measurement.poses])
        surfaces, free = _judged(cells, poses, self.intrinsics, *self._before)
        self._before = cells, poses
        return Reading(surfaces, cells, free, free, poses)

    def gazes(self, pose: Pose) -> list[float]:
        return [math.atan2(y, x) for x, y, _ in (self._gazes @ pose.rotation.T).tolist()]


@jit
def _judged(
    cells: np.ndarray, poses: np.ndarray, intrinsics: np.ndarray, before: np.ndarray, poses_before: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The confirmed surfaces, and the free depths. An empty cell beside a return may only have had no ray in it."""
    surfaces, free = cells.copy(), cells.copy()
    for face, row, column in np.ndindex(cells.shape):
        own = cells[face, row, column]
        if own == FAR_MM:
            for i in range(max(row - 1, 0), min(row + 2, cells.shape[1])):
                for j in range(max(column - 1, 0), min(column + 2, cells.shape[2])):
                    if UNKNOWN_MM < cells[face, i, j] < free[face, row, column]:
                        free[face, row, column] = cells[face, i, j]
        elif own != UNKNOWN_MM and _alike_near(cells[face], row, column, own * 0.001) < 2:
            x, y, z = unproject(own * 0.001, row, column, poses[face], intrinsics)
            agreeing = 0
            for then in range(len(before)):
                ahead, i, j = project(x, y, z, poses_before[then], intrinsics)
                agreeing += _alike_near(before[then], i, j, ahead) if min(i, j) >= 0 else 0
            surfaces[face, row, column] = own if agreeing else UNKNOWN_MM
    return surfaces, free


@jit
def _alike_near(cells: np.ndarray, row: int, column: int, depth: float) -> int:
    count = 0
    for i in range(max(row - 1, 0), min(row + 2, cells.shape[0])):
        for j in range(max(column - 1, 0), min(column + 2, cells.shape[1])):
            count += cells[i, j] != UNKNOWN_MM and abs(cells[i, j] * 0.001 - depth) < 0.1 + 0.04 * depth
    return count
