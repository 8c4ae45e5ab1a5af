"""The depth stage: pairs each small depth frame with a pose and keeps the memory that the other stages share."""

from __future__ import annotations

import dataclasses

import numpy as np

from dronerl_core.common.messages import NO_COLOUR, BodyState, Intrinsics, Odometry, Perception, Pose, SmallDepth
from dronerl_core.estimation.estimator import LARGEST_ABSORBED_STEP, Estimator
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import COLUMNS, ROWS, DepthReducer
from dronerl_core.perception.free_space import FreeSpace
from dronerl_core.perception.obstacles import pack_intrinsics, pack_pose, remember

LONGEST_BLIND_GAP = 5.0  # s; the memory may no longer line up with the odometry after more


class Perceiver:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._estimator = Estimator(settings.camera)
        self._engagement = 0
        self._jump = 0.0
        self._last: Perception | None = None

    def on_odometry(self, odometry: Odometry) -> None:
        body = self._estimator.update(odometry)
        if body is not None and body.step > LARGEST_ABSORBED_STEP:
            self._jump = body.step

    def on_engagement(self, engagement: int) -> None:
        self._engagement = engagement

    def perceive(self, depth: SmallDepth, now: float, colour: np.ndarray = NO_COLOUR) -> Perception | None:
        """None if the frame cannot be placed, for want of tracked odometry near its capture."""
        camera = self._estimator.camera_at(depth.stamp - self._settings.camera.exposure_delay)
        body = self._estimator.latest
        if camera is None or body is None:
            return None
        if self._jump:  # Several samples may pass between two frames; replay must see the jump too.
            body, self._jump = dataclasses.replace(body, step=self._jump), 0.0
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
        last, radius = self._last, self._settings.airframe.radius
        if (
            last is None
            or body.step > LARGEST_ABSORBED_STEP
            or depth.intrinsics != last.depth.intrinsics
            or abs(depth.stamp - last.depth.stamp) > LONGEST_BLIND_GAP
        ):
            self._points = np.empty((0, 4), np.float32)
            self._free = FreeSpace(radius, self._settings.camera.max_range, depth.millimetres.shape)
        if engagement and (last is None or engagement != last.engagement):
            self._free.assume_free(body.position)

        pose, intrinsics = pack_pose(camera), pack_intrinsics(depth.intrinsics)
        cells, centre = np.array(depth.millimetres), np.array(body.position)
        self._points = remember(self._points, cells, pose, intrinsics, centre, radius)
        free = self._free.update(cells, pose, intrinsics, centre, piloted=not engagement)
        sequence = 1 if last is None else last.sequence + 1
        self._last = Perception(
            sequence, now, engagement, depth, camera, body, self._points[:, :3].copy(), free, colour
        )
        return self._last


def warm_up_scene(settings: Settings) -> Perception:
    """A made-up view of a wall. Stages run on it at start-up, so that no kernel is compiled or loaded in flight."""
    intrinsics = Intrinsics.from_field_of_view(128, 72, 102.0, 69.0)
    depth = DepthReducer(settings.camera).reduce(np.full((72, 128), 2.0, np.float32), intrinsics, 0.0)
    pose = Pose(np.zeros(3), np.eye(3))
    perceiver, grey = Perceiver(settings), np.full((ROWS, COLUMNS, 3), 128, np.uint8)
    for engagement, ahead in ((1, 3.0), (2, -3.0), (2, 0.0)):
        body = BodyState(0.0, np.array([ahead, 0.0, 0.0]), pose.rotation, np.zeros(3), 0.0, 0.0)
        perception = perceiver.remember(depth, pose, body, engagement, 0.0, grey)
    return perception
