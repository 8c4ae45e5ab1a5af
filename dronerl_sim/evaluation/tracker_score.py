"""The tracker against the true movers, frame by frame."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from dronerl_core.common.messages import Perception
from dronerl_sim.evaluation.flight import Loop
from dronerl_sim.simulation import Simulation

SCORED_RANGE = 8.0  # m
MATCH, MATCH_SHARE = 1.0, 0.05  # m from a true mover's outline, and more for each metre of range


@dataclass
class TrackerScore:
    """Watches a flight. A track counts whether or not its mover is in view."""

    frames: int = 0
    false_frames: int = 0  # with a track that is near no true mover
    in_view: int = 0  # true movers within range and before the camera, summed over the frames
    found: int = 0  # of those
    velocity_errors: list[float] = field(default_factory=list)
    seconds: float = 0.0  # of CPU time
    _sequence: int = 0

    def __call__(self, loop: Loop) -> None:
        seen = loop.onboard.perception
        if seen is None or seen.sequence == self._sequence:
            return
        self._sequence, self.frames = seen.sequence, self.frames + 1
        self.seconds = loop.onboard.pipeline.depth.tracker_seconds
        offsets, velocities, lengths = _truth(loop.simulation, seen)
        ranges, matched, any_false = np.linalg.norm(offsets, axis=1), np.zeros(len(offsets), bool), False
        for mover in seen.movers:
            apart = np.linalg.norm(offsets[:, :2] - (mover.position - seen.body.position)[:2], axis=1) - lengths
            nearest = int(apart.argmin()) if len(apart) else -1
            if nearest < 0 or apart[nearest] > MATCH + MATCH_SHARE * ranges[nearest]:
                any_false = True
            elif ranges[nearest] <= SCORED_RANGE:
                matched[nearest] = True
                self.velocity_errors.append(float(np.linalg.norm(mover.velocity - velocities[nearest])))
        ahead, left, up = (offsets @ seen.camera.rotation).T
        lens = seen.depth.intrinsics
        due = (ranges <= SCORED_RANGE) & (abs(left) * lens.fx < ahead * lens.cx) & (abs(up) * lens.fy < ahead * lens.cy)
        self.false_frames += any_false
        self.in_view, self.found = self.in_view + int(due.sum()), self.found + int((due & matched).sum())


def _truth(simulation: Simulation, seen: Perception) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each mover's offset from the aircraft and its velocity, along the odometry frame's axes; and its half length."""
    movers, stamp = simulation.movers, seen.depth.stamp
    if movers is None:
        return np.empty((0, 3)), np.empty((0, 3)), np.empty(0)
    turn = simulation.odometry_axes.T
    return (
        (movers.centres(stamp) - simulation.airframe.position) @ turn,
        movers.velocities(stamp) @ turn,
        movers.shapes[:, 0],
    )
