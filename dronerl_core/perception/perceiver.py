"""The depth stage: pairs each small depth frame with a pose and keeps the memory that the other stages share."""

from __future__ import annotations

import dataclasses
import time

import numpy as np

from dronerl_core.common.messages import (
    NO_COLOUR,
    UNKNOWN_MM,
    BodyState,
    Intrinsics,
    Mover,
    Odometry,
    Perception,
    Pose,
    SmallDepth,
)
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.confirmation import CLUTTERED_SIGHT, CONFIRMED, UNMEASURED, SurfaceConfirmer
from dronerl_core.perception.covers import CoverFinder, clearest_bearing
from dronerl_core.perception.depth import COLUMNS, ROWS, DepthReducer, propeller_mask
from dronerl_core.perception.free_space import FreeSpace
from dronerl_core.perception.movers.segments import without_artefacts
from dronerl_core.perception.movers.tracker import Tracker, new_history
from dronerl_core.perception.obstacles import NO_POINTS, STEREO_NOISE, hidden_by, remember, without_owners
from dronerl_core.perception.pinhole import pack_intrinsics, pack_pose
from dronerl_core.perception.unmeasured import free_depths

LONGEST_BLIND_GAP = 5.0  # s; the memory may no longer line up with the odometry after more


class Perceiver:
    """Takes odometry and small depth frames, keeps the obstacle memory and the free space, and gives a `Perception`.

    A cell enters the memory only if it does not move with the camera and an earlier frame confirms it.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.estimator = Estimator(settings.camera)
        self.tracker_seconds = 0.0  # of CPU time, for the last frame
        self._engagement = 0
        self._last: Perception | None = None

    def _forget(self, depth: SmallDepth) -> None:
        camera, shape = self._settings.camera, depth.millimetres.shape
        self._tracker, self._past = (
            Tracker(),
            new_history((1, *shape), pack_intrinsics(depth.intrinsics), STEREO_NOISE, camera.max_range),
        )
        self._points = NO_POINTS
        self._masked = propeller_mask(camera, shape[1], shape[0])
        self._unmasked = max(int(np.count_nonzero(~self._masked)), 1)
        self._covers = CoverFinder(shape, camera.min_range)
        self._confirmer = SurfaceConfirmer(shape)
        self._free = FreeSpace(self._settings.airframe.radius, camera.max_range, shape)

    def on_odometry(self, odometry: Odometry) -> None:
        self.estimator.update(odometry)

    def on_engagement(self, engagement: int) -> None:
        self._engagement = engagement

    def perceive(self, depth: SmallDepth, now: float, colour: np.ndarray = NO_COLOUR) -> Perception | None:
        """None if the frame cannot be placed, for want of tracked odometry near its capture."""
        camera = self.estimator.camera_at(depth.stamp - self._settings.camera.exposure_delay)
        body = self.estimator.latest
        if camera is None or body is None:
            return None
        return self.remember(depth, camera, body, self._engagement, now, colour)

    def remember(
        self,
        depth: SmallDepth,
        camera: Pose,
        body: BodyState,
        engagement: int,
        now: float,
        colour: np.ndarray = NO_COLOUR,
    ) -> Perception:
        last, settings = self._last, self._settings
        if (
            last is None
            or body.resets != last.body.resets
            or depth.intrinsics != last.depth.intrinsics
            or abs(depth.stamp - last.depth.stamp) > LONGEST_BLIND_GAP
        ):
            self._forget(depth)
            last_engagement = 0
        else:
            last_engagement = last.engagement
        pose, intrinsics, centre = pack_pose(camera), pack_intrinsics(depth.intrinsics), np.array(body.position)
        if engagement and engagement != last_engagement:
            self._free.on_engagement(centre, camera.position, intrinsics)

        cells = np.array(depth.millimetres)
        covered = self._covers.covered(cells, pose, intrinsics)
        if self._covers.newly_found is not None:
            self._points = self._points[~hidden_by(self._points, self._covers.newly_found, pose, intrinsics)]
        cells[covered] = UNKNOWN_MM
        verdicts = self._confirmer.verdicts(cells, pose, intrinsics)
        free = free_depths(cells, verdicts, self._masked | covered, pose, intrinsics, settings.camera.max_range)
        began = time.thread_time()
        seen = without_artefacts(cells, verdicts != UNMEASURED, pose, intrinsics)
        (owners,), (moving,) = self._tracker.add(
            seen[None], np.maximum(free, seen)[None], pose[None], depth.stamp, self._past
        )
        movers = self._tracker.movers(depth.stamp, centre)
        self.tracker_seconds = time.thread_time() - began
        cells[(verdicts != CONFIRMED) | moving] = UNKNOWN_MM
        points, radius = without_owners(self._points, self._tracker.moving_ids), settings.airframe.radius
        self._points = remember(points, cells, free * ~moving, pose, intrinsics, centre, radius, owners)
        if self._confirmer.horizon_is_cluttered:
            np.minimum(free, round(CLUTTERED_SIGHT * 1000), out=free, where=verdicts == UNMEASURED)
        self._last = Perception(
            sequence=1 if last is None else last.sequence + 1,
            time=now,
            engagement=engagement,
            depth=depth,
            camera=camera,
            body=body,
            obstacles=self._points[:, :3].copy(),
            free=self._free.update(free, pose, intrinsics, centre, piloted=not engagement),
            colour=colour,
            covered_share=int(np.count_nonzero(covered)) / self._unmasked,
            clear_bearing=clearest_bearing(covered, intrinsics),
            movers=movers,
        )
        return self._last


def warm_up_scene(settings: Settings) -> Perception:
    """A made-up view of a wall. Stages run on it at start-up, so that no code is compiled or loaded in flight."""
    intrinsics = Intrinsics.from_field_of_view(128, 72, 102.0, 69.0)
    depth = DepthReducer(settings.camera).reduce(np.full((72, 128), 2.0, np.float32), intrinsics, 0.0)
    pose = Pose(np.zeros(3), np.eye(3))
    hidden_by(NO_POINTS, np.array(depth.millimetres), pack_pose(pose), pack_intrinsics(intrinsics))
    perceiver, grey = Perceiver(settings), np.full((ROWS, COLUMNS, 3), 128, np.uint8)
    for engagement, ahead in ((1, 3.0), (2, -3.0), (2, 0.0)):
        body = BodyState(0.0, np.array([ahead, 0.0, 0.0]), pose.rotation, np.zeros(3), 0.0, 0.0)
        perception = perceiver.remember(depth, pose, body, engagement, 0.0, grey)
    walker = Mover(1, 0.0, np.array([1.0, 1.0, 0.0]), np.array([0.0, -1.0, 0.0]), np.ones(3), 0.1, 0.0)
    return dataclasses.replace(perception, movers=(walker,))
