"""How long the flight can go on before it must turn home."""

from __future__ import annotations

import math

# What is assumed counts for as much as this many seconds of what is measured.
ASSUMED_ENDURANCE, ASSUMED_PACE, ASSUMPTION_WEIGHT = 900.0, 0.6, 10.0  # s on a full battery; a share of the speed cap
MEMORY = 120.0  # s
GAUGE_STEP = 0.01  # Autopilots report whole per cents, so that much more may have gone than shows.
LARGEST_STEP = 0.035  # More at once is the gauge correcting itself, and not a rate.
LONGEST_TICK = 1.0  # s
SPARE_SHARE, SPARE_TIME = 0.2, 15.0  # of the time home, for wind and detours; s to turn round and to settle


class BatteryBudget:
    """Takes the battery's level and the progress made, learns the rate of use and the pace, and gives the time left."""

    def __init__(self, reserve: float, speed: float) -> None:
        self._reserve, self._speed = reserve, speed
        self._level = self._time = math.nan
        self._used = self._aloft = self._flown = self._possible = 0.0  # sums that fade

    @property
    def rate(self) -> float:
        """The share of a full battery that a second takes."""
        used = max(self._used, 0.0) + GAUGE_STEP * (self._used > 0) + ASSUMPTION_WEIGHT / ASSUMED_ENDURANCE
        return used / (self._aloft + ASSUMPTION_WEIGHT)

    @property
    def pace(self) -> float:
        weight = ASSUMPTION_WEIGHT * self._speed
        return min((self._flown + ASSUMED_PACE * weight) / (self._possible + weight), 1.0)

    def update(self, level: float, now: float, speed: float, allowed_speed: float) -> None:
        """`allowed_speed` is that of the leg being flown, or 0."""
        elapsed, used = now - self._time, self._level - level
        self._level, self._time = level, now
        if not elapsed > 0:
            return
        if abs(used) <= LARGEST_STEP:
            kept = math.exp(-elapsed / MEMORY)
            self._used, self._aloft = self._used * kept + used, self._aloft * kept + elapsed
        if allowed_speed and elapsed < LONGEST_TICK:
            kept = math.exp(-elapsed / MEMORY)
            self._flown = self._flown * kept + speed * elapsed
            self._possible = self._possible * kept + allowed_speed * elapsed

    def time_left(self, distance_home: float) -> float:
        """Seconds of hovering here, after which it would get home with just the reserve. NaN with no battery gauge."""
        needed = distance_home / (max(self.pace, 0.2) * self._speed) * (1 + SPARE_SHARE) + SPARE_TIME
        return (self._level - GAUGE_STEP - self._reserve) / self.rate - needed
