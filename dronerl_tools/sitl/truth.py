"""The firmware's true pose, as an airframe that our simulated sensors can ride on."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple, Sequence

import numpy as np
from transforms3d.quaternions import quat2mat

from dronerl_core.common.frames import wrap, yaw_of

NED_TO_ENU = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])
FLU_TO_FRD = np.diag([1.0, -1.0, -1.0])
SMOOTHING_TIME = 0.15


class Sample(NamedTuple):
    time: float
    position: np.ndarray
    velocity: np.ndarray
    attitude: np.ndarray  # w, x, y, z, from forward-right-down to north-east-down


class Track:
    """Takes the firmware's reports of its true state, keeps the last few seconds, and gives the state at any moment.

    A report is rounded to a centimetre and timed by its arrival, which would look like noisy odometry. So the position
    is the integral of the true velocity, drawn towards the reported one.
    """

    def __init__(self) -> None:
        self._samples: deque[Sample] = deque(maxlen=200)

    def __bool__(self) -> bool:
        return bool(self._samples)

    @property
    def newest(self) -> Sample:
        return self._samples[-1]

    def add(self, time: float, position: np.ndarray, velocity_ned: Sequence[float], attitude: Sequence[float]) -> None:
        velocity = NED_TO_ENU @ velocity_ned
        if self._samples:
            last = self.newest
            elapsed = time - last.time
            reckoned = last.position + (last.velocity + velocity) / 2 * elapsed
            position = position + (reckoned - position) * math.exp(-elapsed / SMOOTHING_TIME)
        self._samples.append(Sample(time, position, velocity, np.array(attitude)))

    def at(self, time: float) -> Sample:
        samples = list(self._samples)  # another thread adds to them
        index = next((index for index in range(len(samples) - 1, 0, -1) if samples[index].time <= time), 0)
        before = samples[index]
        if index == len(samples) - 1 or time <= before.time:
            return before._replace(position=before.position + before.velocity * min(max(time - before.time, 0.0), 0.1))
        after = samples[index + 1]
        after = after._replace(attitude=after.attitude * math.copysign(1.0, after.attitude @ before.attitude))
        share = (time - before.time) / (after.time - before.time)
        return Sample(time, *(first + (second - first) * share for first, second in zip(before[1:], after[1:])))


def rotation_in(sample: Sample) -> np.ndarray:
    """From forward-left-up to east-north-up."""
    return NED_TO_ENU @ quat2mat(sample.attitude) @ FLU_TO_FRD


class TrackedAirframe:
    """Stands in a `Simulation` for our own physics, and follows a track from the moment `epoch`."""

    def __init__(self, track: Track, epoch: float) -> None:
        self._track, self._time = track, epoch
        self.yaw = 0.0
        self.advance(0.0)

    def hold_position(self) -> None:
        """The simulation's own autopilot asks for this, and has no say here."""

    def advance(self, dt: float, wind: np.ndarray | None = None) -> None:
        self._time += dt
        sample, yaw_before = self._track.at(self._time), self.yaw
        self.position, self.velocity, self.rotation = sample.position, sample.velocity, rotation_in(sample)
        self.yaw = yaw_of(self.rotation)
        self.yaw_rate = wrap(self.yaw - yaw_before) / dt if dt else 0.0
