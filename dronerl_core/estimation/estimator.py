"""From the camera's odometry to a smooth state of the airframe's centre."""

from __future__ import annotations

import dataclasses
import math
from collections import deque

import numpy as np

from dronerl_core.common.frames import length, rotation_of, turned_axes, wrap, yaw_of
from dronerl_core.common.localization import Localization
from dronerl_core.common.messages import BodyState, Odometry, Pose
from dronerl_core.estimation.motion_filter import RATE, VALUE, advance
from dronerl_core.estimation.mount import mount_of, mounted
from dronerl_core.parameters.camera import Camera

LARGEST_ABSORBED_STEP = 0.5  # m; anything larger has moved the goal and the fence
LARGEST_YAW_STEP = 0.3  # rad
POSITION_NOISE = 0.05  # m
HARDEST_ACCELERATION = 12.0  # m/s² and rad/s²; a step that this could explain is motion
OFFSET_LEAK = 0.03  # m/s, under way; a jump that is never undone was a correction, so follow it slowly
LONGEST_GAP = 0.3  # s; after more, the aircraft has been told to stop
OUTAGE_DRIFT = 0.4  # m/s and rad/s that it may wander meanwhile
HOVER_SPEED = 0.5  # m/s
LIVE_STEP = 0.0015  # m; a position that moved this much between samples does not then repeat exactly
JITTER, FLYING_SPEED = 0.02, 0.7  # m and m/s
LONGEST_REPEAT = 0.12  # s; some drivers publish faster than they track
LONGEST_EXTRAPOLATION = 0.15  # s
HISTORY = 1.0  # s


class Estimator:
    """Takes the camera's poses, keeps the last second of states, and gives the body's state and the camera's pose.

    It holds the one rule for jumps. A small one is absorbed. A larger one, at once or across an outage, is a reset:
    `BodyState.resets` goes up, and whoever keeps anything in the odometry frame must drop it or move it.
    """

    def __init__(self, camera: Camera) -> None:
        self._mount = mount_of(camera)
        self._history: deque[BodyState] = deque()
        self._tracked: BodyState | None = None
        self._filter, self._samples = np.zeros((4, 4)), 0
        self._offset = np.zeros(3)
        self._reported, self._reported_at, self._live = [math.nan] * 3, 0.0, False
        self._resets = 0
        self._scale, self._shift = 1.0, np.zeros(3)

    @property
    def latest(self) -> BodyState | None:
        return self._history[-1] if self._history else None

    def update(self, odometry: Odometry) -> BodyState | None:
        """The new state, or None for a sample that is malformed or holds nothing new."""
        last = self.latest
        if not _well_formed(odometry):
            return None
        if last is not None and odometry.stamp <= last.stamp:
            if odometry.stamp > last.stamp - HISTORY:
                return None
            self._history.clear()  # The clock was set back, or a bag looped.
            self._tracked = None
        frozen = self._repeats(odometry)
        if frozen and odometry.tracking and odometry.stamp - self._reported_at <= LONGEST_REPEAT:
            return None

        rotation = rotation_of(odometry.orientation) @ self._mount.rotation.T
        position = odometry.position * self._scale + self._shift - rotation @ self._mount.position - self._offset
        if odometry.tracking and not frozen:
            state = self._tracked = self._track(odometry.stamp, position, rotation)
        else:
            known = self._tracked or BodyState(0.0, position, rotation, np.zeros(3), yaw_of(rotation), 0.0)
            state = dataclasses.replace(known, stamp=odometry.stamp, step=0.0, tracking=False)
        self._history.append(state)
        while len(self._history) > 2 and self._history[0].stamp < state.stamp - HISTORY:
            self._history.popleft()
        return state

    def on_localization(self, localization: Localization) -> None:
        """Takes up its correction of odometry's scale, without seeing that as a jump."""
        if localization.scale == self._scale:
            return
        ratio = localization.scale / self._scale
        if self._tracked:
            moved = np.array(self._reported) * (localization.scale - self._scale) + localization.shift - self._shift
            self._filter[VALUE, :3] += moved
            self._filter[RATE, :3] *= ratio
            last = self._tracked
            self._tracked = dataclasses.replace(last, position=last.position + moved, velocity=last.velocity * ratio)
        self._scale, self._shift = localization.scale, localization.shift

    def camera_at(self, stamp: float, mount: Pose | None = None) -> Pose | None:
        """The camera's pose at that moment, or that of another `mount`. None if no tracked odometry is near enough."""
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
            rotation = turned_axes(before.rotation, before.yaw_rate * elapsed)
        else:
            share = elapsed / (after.stamp - before.stamp)
            position = before.position + share * (after.position - before.position)
            left, _, right = np.linalg.svd(before.rotation + share * (after.rotation - before.rotation))
            rotation = left @ right
        return mounted(Pose(position, rotation), mount or self._mount)

    def _newest_before(self, stamp: float) -> BodyState:
        """Or the oldest, if none is that old."""
        for state in reversed(self._history):
            if state.stamp <= stamp:
                return state
        return self._history[0]

    def _repeats(self, odometry: Odometry) -> bool:
        """Some drivers go on publishing the last position under fresh stamps when they lose track."""
        reported = odometry.position.tolist()
        step, last = math.dist(reported, self._reported), self._tracked
        speed = length(last.velocity) if last and last.step <= POSITION_NOISE else 0.0  # A jump fakes a speed.
        # There may be noise on it, but nothing in flight stops dead between two samples.
        expected = speed * (odometry.stamp - self._reported_at)
        stops_dead = speed > FLYING_SPEED and step < min(JITTER, expected / 4)
        if stops_dead or (step == 0 and self._live):
            return True
        if step <= POSITION_NOISE + 2 * expected:  # A jump is no sign of motion: on the ground, a repeat follows it.
            self._live = step > LIVE_STEP
        self._reported, self._reported_at = reported, odometry.stamp
        return False

    def _track(self, stamp: float, position: np.ndarray, rotation: np.ndarray) -> BodyState:
        last, yaw, step = self._tracked, yaw_of(rotation), 0.0
        elapsed = stamp - last.stamp if last else math.inf
        if last is not None and (self._samples > 1 or elapsed > LONGEST_GAP):
            surprise = position - last.position - last.velocity * _coasted(last, position, elapsed)
            step = length(surprise)
            if _is_reset(last, length(position - last.position), step, yaw, elapsed):
                self._resets, self._samples, self._live = self._resets + 1, 0, False
                self._history.clear()
            # Only a velocity that foretold the last sample can tell a jump; a wrong one would hide all real motion.
            elif self._samples > 2 and last.step <= POSITION_NOISE < step - HARDEST_ACCELERATION * elapsed**2:
                self._offset, position = self._offset + surprise, position - surprise
            self._leak_offset(min(elapsed, LONGEST_GAP), length(last.velocity))
        state = self._filter
        if elapsed > LONGEST_GAP:
            state[RATE], self._samples = 0.0, 0
        self._samples += 1
        unwrapped = state[VALUE, 3] + wrap(yaw - state[VALUE, 3])
        advance(state, np.array([*position.tolist(), unwrapped]), rotation, min(elapsed, LONGEST_GAP), self._samples)
        smooth, velocity = state[VALUE, :3].copy(), state[RATE, :3].copy()
        return BodyState(stamp, smooth, rotation, velocity, yaw, float(state[RATE, 3]), step, True, self._resets)

    def _leak_offset(self, elapsed: float, speed: float) -> None:
        """In a hover it would carry the aircraft toward what it remembers and no longer sees."""
        size, under_way = length(self._offset), min(max(speed / HOVER_SPEED - 1.0, 0.0), 1.0)
        if size > 0.0:
            self._offset = self._offset * max(0.0, 1.0 - under_way * OFFSET_LEAK * elapsed / size)


def _coasted(last: BodyState, position: np.ndarray, elapsed: float) -> float:
    """For how long the last velocity carried on. In an outage the aircraft brakes, briskly or not: the best fit."""
    if elapsed <= LONGEST_GAP:
        return elapsed
    speed = max(length(last.velocity), 1e-6)
    fitted = float((position - last.position) @ last.velocity) / speed**2
    return min(max(fitted, LONGEST_GAP), elapsed, 1.0 + speed / 4)


def _is_reset(last: BodyState, moved: float, step: float, yaw: float, elapsed: float) -> bool:
    if elapsed <= LONGEST_GAP:
        turn = abs(wrap(yaw - last.yaw - last.yaw_rate * elapsed))
        return step > LARGEST_ABSORBED_STEP or turn > LARGEST_YAW_STEP + HARDEST_ACCELERATION * elapsed**2
    if moved < 0.15 * length(last.velocity) - POSITION_NOISE:  # It has lost the braking distance, as a ZED does.
        return True
    wandered = OUTAGE_DRIFT * min(elapsed, 3.0)
    turn = abs(wrap(yaw - last.yaw)) - abs(last.yaw_rate) * min(elapsed, 1.0)
    # Braking makes the place uncertain. From a hover, a long step may be the wind's or odometry's, and to fly back
    # over it would be a guess.
    braked = min(max(length(last.velocity) - HOVER_SPEED, 0.0), 1.0)
    return step > LARGEST_ABSORBED_STEP + braked * wandered or turn > LARGEST_YAW_STEP + wandered


def _well_formed(odometry: Odometry) -> bool:
    return math.isfinite(odometry.stamp + length(odometry.position)) and 0.9 < length(odometry.orientation) < 1.1
