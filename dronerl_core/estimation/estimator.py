"""From the camera's odometry to a continuous state of the airframe's centre."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from dronerl_core.common.frames import length, rotation_of, turned, wrap, yaw_of
from dronerl_core.common.messages import BodyState, Odometry, Pose
from dronerl_core.estimation.mount import mount_of
from dronerl_core.parameters.camera import Camera

LARGEST_ABSORBED_STEP = 0.5  # m; anything larger has moved the goal and the fence
POSITION_NOISE = 0.05  # m
HARDEST_ACCELERATION = 12.0  # m/s²; a step that this could explain is motion
OFFSET_LEAK = 0.03  # m/s; a jump that is never undone was a correction, so follow it slowly
VELOCITY_BASELINE = 0.03  # s; differences over less are mostly noise
LONGEST_GAP = 0.5  # s; after more, the last velocity predicts nothing
LONGEST_EXTRAPOLATION = 0.15  # s
HISTORY = 1.0  # s


class Estimator:
    def __init__(self, camera: Camera) -> None:
        self._mount = mount_of(camera)
        self._history: deque[BodyState] = deque()
        self._offset = np.zeros(3)

    @property
    def latest(self) -> BodyState | None:
        return self._history[-1] if self._history else None

    def update(self, odometry: Odometry) -> BodyState | None:
        """The new state, or None for a sample that is malformed or no newer than the last."""
        last = self.latest
        if not _well_formed(odometry):
            return None
        if last is not None and odometry.stamp <= last.stamp:
            if odometry.stamp > last.stamp - HISTORY:
                return None
            self._history.clear()  # The clock was set back, or a bag looped.
            last = None

        rotation = rotation_of(odometry.orientation) @ self._mount.rotation.T
        position = odometry.position - rotation @ self._mount.position - self._offset
        yaw = yaw_of(rotation)
        velocity, yaw_rate, step = np.zeros(3), 0.0, 0.0
        if last is not None:
            elapsed = odometry.stamp - last.stamp
            surprise = position - last.position - last.velocity * elapsed
            velocity_known = len(self._history) > 1 and elapsed <= LONGEST_GAP
            step = length(surprise) if velocity_known else 0.0
            if step > LARGEST_ABSORBED_STEP:
                self._history.clear()
                velocity, yaw_rate = last.velocity, last.yaw_rate
            else:
                # Only a velocity that foretold the last sample can tell a jump; a wrong one would hide all real motion.
                if last.step <= POSITION_NOISE < step - HARDEST_ACCELERATION * elapsed**2:
                    self._offset = self._offset + surprise
                    position = position - surprise
                before = self._newest_before(odometry.stamp - VELOCITY_BASELINE)
                velocity = (position - before.position) / (odometry.stamp - before.stamp)
                yaw_rate = wrap(yaw - before.yaw) / (odometry.stamp - before.stamp)
            self._leak_offset(min(elapsed, LONGEST_GAP))

        state = BodyState(odometry.stamp, position, rotation, velocity, yaw, yaw_rate, step, odometry.tracking)
        self._history.append(state)
        while len(self._history) > 2 and self._history[0].stamp < state.stamp - HISTORY:
            self._history.popleft()
        return state

    def camera_at(self, stamp: float) -> Pose | None:
        """The camera's pose at that moment, or None if no tracked odometry is near enough to tell."""
        if not self._history:
            return None
        before = self._newest_before(stamp + 1e-6)
        after = next((state for state in self._history if state.stamp > before.stamp), None)
        elapsed = stamp - before.stamp
        if not before.tracking or not -0.02 <= elapsed <= LONGEST_EXTRAPOLATION:
            return None
        if elapsed < 1e-6:
            position, rotation = before.position, before.rotation
        elif after is None:
            position = before.position + before.velocity * elapsed
            rotation = np.column_stack([turned(axis, before.yaw_rate * elapsed) for axis in before.rotation.T])
        else:
            share = elapsed / (after.stamp - before.stamp)
            position = before.position + share * (after.position - before.position)
            left, _, right = np.linalg.svd(before.rotation + share * (after.rotation - before.rotation))
            rotation = left @ right
        return Pose(position + rotation @ self._mount.position, rotation @ self._mount.rotation)

    def _newest_before(self, stamp: float) -> BodyState:
        """Or the oldest, if none is that old."""
        for state in reversed(self._history):
            if state.stamp <= stamp:
                return state
        return self._history[0]

    def _leak_offset(self, elapsed: float) -> None:
        size = length(self._offset)
        if size > 0.0:
            self._offset = self._offset * max(0.0, 1.0 - OFFSET_LEAK * elapsed / size)


def _well_formed(odometry: Odometry) -> bool:
    return math.isfinite(odometry.stamp + length(odometry.position)) and 0.9 < length(odometry.orientation) < 1.1
