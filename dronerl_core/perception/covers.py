"""What covers part of the view and is not in the world: a leaf or a drop on the lens, or the aircraft's own legs."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import UNKNOWN_MM
from dronerl_core.perception.pinhole import project, unproject

ON_THE_LENS = 0.1  # m past the camera's nearest depth
FARTHEST_COVER = 4.0  # m; a drop bends the light, and can read as far off as this
BASELINE, BASELINE_TURN = 0.25, 0.15  # m or rad of motion, over which a real surface must shift
LEAST_EVIDENCE = 0.2  # the share of a patch that must contradict the motion
LARGEST_PATCH = 0.2  # of the view; anything larger is the world, seen from a wrong pose
NEAREST_WORLD = 750  # mm; unless it is so near that parallax, which would tell, cannot be measured
LOOK_OFFSETS = np.radians([0, 6, -6, 12, -12, 18, -18, 24, -24, 30, -30])
WAY_AHEAD = math.radians(13)  # to each side of the direction of flight, that must be in clear view


class CoverFinder:
    """Takes each frame with its pose, keeps one from a little way back, and gives the cells that are covered.

    A cover is too close to measure, or keeps its place and depth in the picture while the camera moves. It is neither
    an obstacle nor free space, and stays masked for as long as it reads the same.
    """

    def __init__(self, shape: tuple[int, ...], min_range: float) -> None:
        self._nearest = round((min_range + ON_THE_LENS) * 1000)
        self._earlier = np.zeros(shape, np.uint16)
        self._earlier_pose = np.zeros(12, np.float32)
        self._carried = np.zeros(shape, np.uint16)  # the depth of each cell that moves with the camera
        self.newly_found: np.ndarray | None = None  # the same, just after the frame that showed some up

    def covered(self, depth: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray) -> np.ndarray:
        now, then = pose.tolist(), self._earlier_pose.tolist()
        self.newly_found = None
        if math.dist(now[:3], then[:3]) > BASELINE or math.dist(now[3::3], then[3::3]) > BASELINE_TURN:
            earlier = self._earlier, self._earlier_pose
            if _find_carried(depth, pose, intrinsics, *earlier, self._carried, self._nearest):
                self.newly_found = self._carried
            self._earlier, self._earlier_pose = depth.copy(), pose
        return _still_covered(depth, self._carried, self._nearest)


def clearest_bearing(covered: np.ndarray, intrinsics: np.ndarray) -> float:
    """The bearing nearest the camera's axis along which the covers hide least of the way ahead."""
    if not covered.any():
        return 0.0
    rows, columns = covered.shape
    half_height = int(intrinsics[1] * math.tan(WAY_AHEAD)) + 1
    hidden = covered[max(rows // 2 - half_height, 0) : rows // 2 + half_height].sum(axis=0)
    best, least = 0.0, 1e9
    for offset in LOOK_OFFSETS.tolist():
        first = int(intrinsics[2] - intrinsics[0] * math.tan(offset + WAY_AHEAD))
        last = int(intrinsics[2] - intrinsics[0] * math.tan(offset - WAY_AHEAD)) + 1
        if first >= 0 and last < columns and hidden[first : last + 1].sum() < least - 4:
            best, least = offset, hidden[first : last + 1].sum()
    return best


@jit
def _alike(a: float, b: float) -> bool:
    return a != UNKNOWN_MM and abs(float(a) - b) < 30 + 0.04 * a


@jit
def _still_covered(depth: np.ndarray, carried: np.ndarray, nearest: int) -> np.ndarray:
    covered = np.empty(depth.shape, np.bool_)
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            now = depth[row, column]
            if now > carried[row, column] and not _alike(carried[row, column], now):
                carried[row, column] = UNKNOWN_MM
            # Something nearer than a drop seems to be is not hidden by it.
            covered[row, column] = UNKNOWN_MM < now <= nearest or _alike(carried[row, column], now)
    return covered


@jit
def _find_carried(
    depth: np.ndarray,
    pose: np.ndarray,
    intrinsics: np.ndarray,
    earlier: np.ndarray,
    earlier_pose: np.ndarray,
    carried: np.ndarray,
    nearest: int,
) -> bool:
    """Floods each patch that has not changed in the picture, and masks it if that contradicts the motion.

    Level ground and a wall alongside do not change either, but nothing is seen through where they were.
    """
    rows, columns = depth.shape
    unchanged = np.empty((rows, columns), np.bool_)
    for row in range(rows):
        for column in range(columns):
            now = depth[row, column]
            unchanged[row, column] = nearest < now < FARTHEST_COVER * 1000 and _alike(now, earlier[row, column])
    found, patch = False, np.empty(depth.size, np.int64)
    for seed in range(depth.size):
        if not unchanged[seed // columns, seed % columns]:
            continue
        unchanged[seed // columns, seed % columns] = False
        patch[0], size, done, against = seed, 1, 0, 0
        while done < size:
            row, column = patch[done] // columns, patch[done] % columns
            done += 1
            against += _seen_through(earlier, earlier_pose, row, column, depth, pose, intrinsics) or _seen_through(
                depth, pose, row, column, earlier, earlier_pose, intrinsics
            )
            for i, j in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
                if 0 <= i < rows and 0 <= j < columns and unchanged[i, j] and _alike(depth[row, column], depth[i, j]):
                    unchanged[i, j], patch[size] = False, i * columns + j
                    size += 1
        may_be_the_world = size > LARGEST_PATCH * depth.size and depth[seed // columns, seed % columns] > NEAREST_WORLD
        if against >= max(4, LEAST_EVIDENCE * size) and not may_be_the_world:
            for cell in patch[:size]:
                found |= carried[cell // columns, cell % columns] == UNKNOWN_MM
                carried[cell // columns, cell % columns] = depth[cell // columns, cell % columns]
    return found


@jit
def _seen_through(
    depth: np.ndarray,
    pose: np.ndarray,
    row: int,
    column: int,
    other: np.ndarray,
    other_pose: np.ndarray,
    intrinsics: np.ndarray,
) -> bool:
    """Whether the other frame measured past the place of this cell's surface."""
    x, y, z = unproject(depth[row, column] * 0.001, row, column, pose, intrinsics)
    ahead, i, j = project(x, y, z, other_pose, intrinsics)
    if not (0 < i < other.shape[0] - 1 and 0 < j < other.shape[1] - 1) or other[i, j] == UNKNOWN_MM:
        return False
    for cell in range(9):
        if UNKNOWN_MM < other[i + cell // 3 - 1, j + cell % 3 - 1] < 1000 * (ahead * 1.03 + 0.08):
            return False
    return True
