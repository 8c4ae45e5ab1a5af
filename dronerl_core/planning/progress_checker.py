"""Whether a leg is getting anywhere, and when to stop trying."""

from __future__ import annotations

import math

from dronerl_core.common.frames import length, wrap
from dronerl_core.common.messages import BodyState

STALL_TIME = 1.5  # s of neither moving nor turning
MOST_STALLS = 8
NO_WAY_TIME = 20.0  # s that it may look again at what closes the way
LONGEST_SEARCH = 400.0  # m, at the leg's speed, without getting any nearer
CLIMB = 2.0  # m higher than ever, from where a way over may yet be seen
HEADWAY = 3.0  # m nearer than ever, which forgives all that went before


class ProgressChecker:
    """Takes the state on each step of a leg, keeps its best distance, and gives stalls and when to give up."""

    def __init__(self) -> None:
        self.stalls = 0
        self.exhausted = False
        self._nearest, self._highest = math.inf, -math.inf
        self._moved: BodyState | None = None
        self._moved_at = self._headway_at = self._last_step = self._without_way = 0.0

    @property
    def is_stuck(self) -> bool:
        return self.stalls >= MOST_STALLS

    def excuse(self, now: float) -> None:
        """Standing still until now was no stall."""
        self._moved_at = now

    def stalled(self, body: BodyState, distance: float, speed: float, no_way: bool, now: float) -> bool:
        """Call on every step. True once for each stall."""
        if distance < self._nearest - HEADWAY:
            self._nearest, self.stalls = distance, 0
            self._headway_at, self._last_step, self._without_way = now, now, 0.0
        if body.position[2] > self._highest + CLIMB:
            self._highest, self._without_way = body.position[2], 0.0
        if no_way:  # In all, not at a stretch: gaps in the memory keep promising ways that are not there.
            self._without_way += now - self._last_step
        self._last_step = now
        last = self._moved
        moved = (
            last is None
            or length(body.position - last.position) > min(0.35, speed / 2)
            or abs(wrap(body.yaw - last.yaw)) > 0.6
        )
        stalled = not moved and now - self._moved_at > STALL_TIME
        if moved or stalled:
            self._moved, self._moved_at = body, now
        self.stalls += stalled
        self.exhausted = (
            self.is_stuck or self._without_way > NO_WAY_TIME or now - self._headway_at > 20 + LONGEST_SEARCH / speed
        )
        return stalled
