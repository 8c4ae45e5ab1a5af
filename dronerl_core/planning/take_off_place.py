"""Where the aircraft stood before this flight: the one place where it may land without having seen the ground."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import Perception

LONGEST_BLINDNESS = 2.0  # s; after more without a tracked frame, it may have been carried or flown elsewhere
OLDEST_FIX = 1.0  # s
MOST_UNCERTAIN = 2.0  # m
DRIFT = 0.1  # of the way from there to home, which the localizer does not count


class TakeOffPlace:
    """Takes every perception, keeps the last place on the ground in the map, and gives it while that is sure enough."""

    def __init__(self) -> None:
        self._place: np.ndarray | None = None
        self._stamp = self._map_began = -math.inf
        self._on_ground = self._had_home = False
        self._landings = self._resets = 0

    def observe(self, perception: Perception) -> None:
        body, localization, fix = perception.body, perception.localization, perception.autopilot
        if not (body.tracking and abs(body.stamp - fix.stamp) < OLDEST_FIX):  # Silence reads as being on the ground.
            return
        # The uncertainty begins again at home, so it does not show what was lost on the way there.
        broken = abs(body.stamp - self._stamp) > LONGEST_BLINDNESS or body.resets != self._resets
        left_unseen = broken and (self._on_ground or not self._had_home)
        if fix.on_ground:
            self._place, self._landings = localization.to_map(body.position), fix.landings
            self._map_began = localization.since
        elif left_unseen or localization.since != self._map_began or fix.landings != self._landings:
            self._place = None
        self._stamp, self._on_ground = body.stamp, fix.on_ground
        self._resets, self._had_home = body.resets, localization.has_home

    def in_odometry(self, perception: Perception) -> np.ndarray | None:
        """The airframe's centre as it stood."""
        localization = perception.localization
        if self._place is None or not localization.has_home:
            return None
        doubt = localization.uncertainty + DRIFT * length(self._place - localization.home)
        return localization.to_odometry(self._place) if doubt <= MOST_UNCERTAIN else None
