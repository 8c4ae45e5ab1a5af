"""Does the scene shift between two depth frames as odometry says that the camera moved?

The later frame's surfaces are looked up in the earlier one, under odometry's motion and under several wrong-looking
ones. A rival that explains many more of them shows that depth has the wrong scale, or that odometry is wrong.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Intrinsics, Pose
from dronerl_core.perception.pinhole import pack_intrinsics, project, unproject

NEAREST, FARTHEST = 0.7, 16.0  # m, of the surfaces compared
SURE_RANGE = 0.85  # of the camera's; beyond, noise carries some of a surface out of it
OFF_THE_LENS = 0.4  # m
LEAST_LEAD, LEAD_RATIO = 20, 4.0  # of the cells that only one of two motions explains, for the one that wins
SHARP_TURN = math.radians(20)  # Past this, a small error in the frames' timing looks like a shift.

SCALES = (0.0, 0.25, 0.5, 2.0, 3.0, 4.0)  # of the motion; at 0, what fills the picture is carried along
SHIFTS = [sign * size * axis for size in (0.35, 0.8) for axis in np.eye(3) for sign in (1, -1)]  # m
MIRRORED = len(SCALES) + len(SHIFTS)  # the last rival: odometry with y and z reversed, as in north-east-down
HALF, DOUBLE = SCALES.index(0.5), SCALES.index(2.0)
TOO_LARGE = slice(DOUBLE, len(SCALES))  # the rivals that win if depth is too large
_FLIP = np.array([1.0, -1.0, -1.0])


def compare_motions(
    earlier: np.ndarray, earlier_pose: Pose, later: np.ndarray, later_pose: Pose, intrinsics: Intrinsics, far: float
) -> np.ndarray:
    """For each rival motion: 1 if it plainly beats odometry's, -1 if it plainly loses, and otherwise 0.

    `far` is the camera's range.
    """
    rotation = earlier_pose.rotation.T @ later_pose.rotation
    moved = earlier_pose.rotation.T @ (later_pose.position - earlier_pose.position)
    motions = np.empty((MIRRORED + 2, 12), np.float32)
    motions[:, :3] = [*np.outer(SCALES, moved), *(moved + SHIFTS), moved * _FLIP, moved]
    motions[:, 3:] = rotation.ravel()
    motions[MIRRORED, 3:] = (rotation * np.outer(_FLIP, _FLIP)).ravel()
    # What has only just come into range was far in the earlier frame, which says nothing against odometry.
    farthest = min(FARTHEST, SURE_RANGE * far - math.hypot(*moved.tolist()))
    wins, losses = _tally(np.array(earlier), np.array(later), motions, pack_intrinsics(intrinsics), farthest)
    verdicts = (wins > LEAD_RATIO * losses + LEAST_LEAD).astype(int) - (losses > LEAD_RATIO * wins + LEAST_LEAD)
    if np.trace(rotation) < 1 + 2 * math.cos(SHARP_TURN):
        verdicts[:MIRRORED] = 0
    return verdicts


@jit
def _tally(
    earlier: np.ndarray, later: np.ndarray, motions: np.ndarray, intrinsics: np.ndarray, farthest: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each motion but the last, the cells that only it explains, and those that only the last does."""
    wins, losses = np.zeros(len(motions) - 1), np.zeros(len(motions) - 1)
    for row in range(0, later.shape[0], 2):
        for column in range(row // 2 % 2, later.shape[1], 2):
            x = later[row, column] * 0.001
            if not NEAREST < x < farthest:
                continue
            y, z = x * (intrinsics[2] - column) / intrinsics[0], x * (intrinsics[3] - row) / intrinsics[1]
            by_odometry = _explains(x, y, z, motions[-1], earlier, intrinsics)
            for rival in range(len(wins) if by_odometry else 0):
                by_rival = _explains(x, y, z, motions[rival], earlier, intrinsics)
                wins[rival] += by_rival > 0 > by_odometry
                losses[rival] += by_rival < 0 < by_odometry
    return wins, losses


@jit
def _explains(x: float, y: float, z: float, motion: np.ndarray, earlier: np.ndarray, intrinsics: np.ndarray) -> int:
    """1 if the earlier frame has a surface at this point, -1 if it has another depth there, and 0 if it has none."""
    ahead = motion[0] + motion[3] * x + motion[4] * y + motion[5] * z
    if ahead < NEAREST:
        return 0
    column = intrinsics[2] - intrinsics[0] * (motion[1] + motion[6] * x + motion[7] * y + motion[8] * z) / ahead
    row = intrinsics[3] - intrinsics[1] * (motion[2] + motion[9] * x + motion[10] * y + motion[11] * z) / ahead
    if not (0 <= row < earlier.shape[0] - 1 and 0 <= column < earlier.shape[1] - 1):
        return 0
    i, j = int(row), int(column)
    corners = earlier[i, j], earlier[i, j + 1], earlier[i + 1, j], earlier[i + 1, j + 1]
    nearest, farthest = min(corners) * 0.001, max(corners) * 0.001
    if nearest < NEAREST:
        return 0
    tolerance = 0.06 + 0.007 * ahead * ahead
    if farthest < 1.4 * nearest:  # one slanting surface, and not an edge
        return 1 if nearest - tolerance < ahead < farthest + tolerance else -1
    return 1 if min(abs(ahead - nearest), abs(ahead - farthest)) < tolerance else -1


@jit
def vanished_share(
    earlier: np.ndarray, earlier_pose: np.ndarray, later: np.ndarray, later_pose: np.ndarray, intrinsics: np.ndarray
) -> float:
    """Of the surfaces in one frame's lower half, those that a later frame looks at and puts over twice as far away."""
    (rows, columns), surfaces, vanished = earlier.shape, 0, 0
    for row in range(rows // 2, rows, 2):
        for column in range(0, columns, 2):
            if not OFF_THE_LENS * 1000 < earlier[row, column] < FARTHEST * 1000:
                continue
            x, y, z = unproject(earlier[row, column] * 0.001, row, column, earlier_pose, intrinsics)
            ahead, i, j = project(x, y, z, later_pose, intrinsics)
            if 0 <= i < rows and 0 <= j < columns and later[i, j] != UNKNOWN_MM:
                surfaces += 1
                vanished += later[i, j] == FAR_MM or later[i, j] > 2000.0 * ahead
    return vanished / max(surfaces, earlier.size / 80)
