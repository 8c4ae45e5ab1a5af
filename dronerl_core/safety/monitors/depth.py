"""Free space needs evidence that the camera works: depth against the aircraft's height and its motion."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.jit import jit, writeable
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, Perception
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.movers.prediction import box_distance, predicted
from dronerl_core.perception.pinhole import pack_intrinsics, pack_pose, ray, unproject
from dronerl_core.safety.events import Event
from dronerl_core.safety.monitors.parallax import (
    DOUBLE,
    HALF,
    MIRRORED,
    SHARP_TURN,
    TOO_LARGE,
    compare_motions,
    vanished_share,
)

MILLIMETRES_FROM, METRES_BELOW = 150.0, 0.066  # of a frame's first decile; a 16-bit image in metres stays under 0.066
MOST_COVERED = 0.35  # of the view
STEEP = 0.35  # the slope of rays that are trusted to meet the ground beneath, and not a valley beyond
HEIGHT_DOUBT = 1.5  # m; the barometer's, and the terrain's
SHORTEST_WINDOW, LONGEST_WINDOW, WINDOW_BASELINE = 0.4, 1.0, 0.6  # s, s and m between two frames compared
LONGEST_GAP = 0.45  # s between frames
FADING_FRAMES = 4  # over which a camera may go wrong
LONGEST_HOVER = 6.0  # s for which a frame stays the one compared with, so that a slow drift adds up
INTERRUPTIONS = (Event.DEPTH_BLIND, Event.DEPTH_COVERED, Event.DEPTH_IN_METRES, Event.DEPTH_IN_MILLIMETRES)
HOVERING = 0.3  # m/s
STANDING_HEIGHT, STANDING_RANGE = 1.0, 1.5  # m above take-off, and of a frame's first decile
TALLEST_MOVER, MOVER_SLACK = 4.6, 1.0  # m, of a van's box with its unseen part; and about any box
LOOKING_DOWN = 0.35  # the share of the view under the horizon, at which a level camera should measure plenty


class DepthMonitor:
    """Takes each perception and the height above take-off, keeps whether the camera is proven, and gives events.

    The camera is proven by ground at the right height or by a scene that shifts with the motion, and loses that when
    its surfaces all recede at once or it drops out. A proven one is believed if the ground falls away.
    """

    def __init__(self, settings: Settings, max_range: float | None = None) -> None:
        self._settings, self._max_range = settings, max_range or settings.camera.max_range
        self._proven = self._empty = self._had_surfaces = False
        self.in_doubt = False  # unproven, and the ground is lower than expected, though not so low as to refuse
        self._compared_at, self._mirrored = -math.inf, False
        self._earlier: Perception | None = None
        self._recent: deque[Perception] = deque(maxlen=FADING_FRAMES)
        self._suspected, self._convicted = np.zeros((2, MIRRORED + 1), bool)  # by which rival motions
        self._event: Event | None = None

    def warm_up(self, scene: Perception) -> None:
        self._check_frame(scene, math.nan)
        _receded(scene, scene)
        self._compare(scene, scene)

    def events(self) -> list[Event]:
        events = [self._event] if self._event else []
        if self._convicted.any():
            events.append(Event.ODOMETRY_AXES if self._mirrored else Event.DEPTH_DISAGREES)
        return events

    def on_perception(self, perception: Perception, height: float = math.nan) -> None:
        """Without a `height`, as in a bag with no autopilot, only units and motion are checked."""
        last, depth = self._recent[-1] if self._recent else None, perception.depth
        if last is None or depth.intrinsics != last.depth.intrinsics:
            self._earlier, self._proven = perception, False
        elif perception.body.resets != last.body.resets:
            self._earlier, self._convicted = perception, np.zeros_like(self._convicted)
        elif (
            self._event in INTERRUPTIONS
            or depth.stamp - last.depth.stamp > LONGEST_GAP
            or _receded(self._recent[0], perception)
        ):
            # A camera that comes back may have come back wrong.
            self._earlier, self._proven, self._empty = perception, False, self._empty or self._had_surfaces
        if self._earlier is perception:
            self._recent.clear()
        self._recent.append(perception)
        self._event = self._check_frame(perception, height)
        if _stands(perception, height):  # At so grazing a view, a centimetre of error looks like a shift of the scene.
            self._earlier, self._suspected = perception, np.zeros_like(self._suspected)
        else:
            self._check_motion(perception)

    def _check_frame(self, perception: Perception, height: float) -> Event | None:
        depth, limits = perception.depth, self._settings.safety
        if depth.first_decile > MILLIMETRES_FROM:
            return Event.DEPTH_IN_MILLIMETRES
        if depth.first_decile < METRES_BELOW:
            return Event.DEPTH_IN_METRES
        if perception.covered_share > MOST_COVERED:
            return Event.DEPTH_COVERED
        below = height + float(perception.camera.position[2] - perception.body.position[2])
        measured, downward, due, right, low, too_far = _survey(
            *_packed(perception),
            pack_intrinsics(depth.intrinsics),
            max(below, 0.0) if math.isfinite(below) else 1e6,
            self._max_range,
        )
        # Sky may be unmeasured, so a camera that has been pitched up at it is not blind.
        if not depth.known_share >= limits.min_known_share * min(1.0, downward / LOOKING_DOWN):
            return Event.DEPTH_BLIND
        ground_due = due > 0.02
        if ground_due and right > 0.6 * due:
            self._proven = True
            # In a steady hover over ground at the right height, whatever was wrong has passed.
            if not (self._mirrored or self._suspected.any()) and length(perception.body.velocity) < HOVERING:
                self._convicted = np.zeros_like(self._convicted)
        self._had_surfaces = measured >= 0.02
        self._empty = not self._proven and not self._had_surfaces and (self._empty or ground_due)
        self.in_doubt = not self._proven and ground_due and low > 0.7 * due
        if self._empty:
            return Event.DEPTH_EMPTY
        return Event.DEPTH_TOO_FAR if not self._proven and ground_due and too_far > 0.7 * due else None

    def _check_motion(self, later: Perception) -> None:
        earlier = self._earlier
        assert earlier
        elapsed = later.depth.stamp - earlier.depth.stamp
        moved = math.dist(later.camera.position.tolist(), earlier.camera.position.tolist())
        waited = min(elapsed, abs(later.depth.stamp - self._compared_at))
        if 0 <= waited < (SHORTEST_WINDOW if moved > WINDOW_BASELINE else LONGEST_WINDOW) - 1e-6:
            return
        self._compared_at = later.depth.stamp
        turned = not _same_view(earlier, later, SHARP_TURN / 2)
        if moved > WINDOW_BASELINE or turned or not 0 < elapsed < LONGEST_HOVER:
            self._earlier = later
        if elapsed <= 0:
            return
        verdicts = self._compare(earlier, later)
        # Twice running, since one window may hold a jump of odometry; or once, if the ground says the same.
        # Only evidence clears it: stopping gives none.
        self._suspected[TOO_LARGE] |= self.in_doubt
        self._convicted = (self._convicted & (verdicts >= 0)) | (self._suspected & (verdicts > 0))
        self._suspected = verdicts > 0
        # Mirrored axes need motion to show. In a hover, a drift can look like them.
        self._mirrored = bool(self._convicted[MIRRORED]) and (self._mirrored or moved > WINDOW_BASELINE or turned)
        if verdicts[HALF] < 0 and verdicts[DOUBLE] < 0 and not self._suspected.any():
            self._proven, self._convicted = True, np.zeros_like(self._convicted)

    def _compare(self, earlier: Perception, later: Perception) -> np.ndarray:
        frames = earlier.depth.millimetres, earlier.camera, _still_part(later), later.camera
        return compare_motions(*frames, later.depth.intrinsics, self._max_range)


def _stands(seen: Perception, height: float) -> bool:
    """On the ground, or in the first or last metre of a take-off or a landing."""
    down = seen.autopilot.on_ground or abs(height) < STANDING_HEIGHT
    return down and seen.depth.first_decile < STANDING_RANGE and length(seen.body.velocity[:2]) < HOVERING


def _still_part(seen: Perception) -> np.ndarray:
    """People who walk one way look like a drift of odometry. Trunks stay in, since a drift makes movers of them."""
    depth, movers = seen.depth, [mover for mover in seen.movers if mover.size[2] < TALLEST_MOVER]
    cells = np.array(depth.millimetres)
    _blank_movers(cells, pack_pose(seen.camera), pack_intrinsics(depth.intrinsics), predicted(movers, depth.stamp))
    return cells


@jit
def _blank_movers(depth: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray, movers: np.ndarray) -> None:
    for index, row, column in np.ndindex(len(movers), depth.shape[0], depth.shape[1]):
        point = unproject(depth[row, column] * 0.001, row, column, pose, intrinsics)
        if box_distance(movers, index, point, 0.0) < MOVER_SLACK:
            depth[row, column] = UNKNOWN_MM


def _same_view(a: Perception, b: Perception, angle: float) -> bool:
    return float((a.camera.rotation * b.camera.rotation).sum()) > 1 + 2 * math.cos(angle)


def _receded(earlier: Perception, now: Perception) -> bool:
    return vanished_share(*_packed(earlier), *_packed(now), pack_intrinsics(now.depth.intrinsics)) > 0.8


def _packed(seen: Perception) -> tuple[np.ndarray, np.ndarray]:
    return writeable(seen.depth.millimetres), pack_pose(seen.camera)


@jit
def _survey(
    depth: np.ndarray, pose: np.ndarray, intrinsics: np.ndarray, height: float, far: float
) -> tuple[float, ...]:
    """Shares of the view: with a surface; under the horizon; where the take-off ground is due and something is known;
    and of that, where it lies at that height, lower, and far lower."""
    measured, downward, due, right, low, too_far = 0, 0, 0, 0, 0, 0
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            millimetres, sinking = depth[row, column], -ray(row, column, pose, intrinsics)[2]
            measured += UNKNOWN_MM < millimetres < FAR_MM
            downward += sinking > 0.07
            if sinking > STEEP and height < 0.7 * far * sinking and millimetres != UNKNOWN_MM:
                drop = millimetres * 0.001 * sinking
                due += 1
                right += abs(drop - height) < 0.3 * height
                low += drop > 1.3 * height + 0.3
                too_far += drop > 2 * height + HEIGHT_DOUBT
    size = depth.size
    return measured / size, downward / size, due / size, right / size, low / size, too_far / size
