"""How long the flight can go on before it must turn home."""

from __future__ import annotations

import math

# What is assumed counts for as much as this many seconds of what is measured.
ASSUMED_ENDURANCE, ASSUMED_PACE, ASSUMPTION_WEIGHT = 900.0, 0.6, 10.0  # s on a full battery; a share of the speed cap
MEMORY = 120.0  # s
LONGEST_ENDURANCE = 3600.0  # s
FINEST_STEP = 0.01  # of a gauge; one step more may have gone than shows
SMOOTHING_TIME = 2.0  # s; a gauge that goes by voltage dips under load
LARGEST_STEP = 0.12  # More at once is the gauge correcting itself, and not a rate.
LONGEST_TICK = 1.0  # s
SPARE_SHARE, SPARE_TIME = 0.2, 15.0  # of the time home, for wind and detours; s to turn round and to settle


class BatteryBudget:
    """Takes the battery's level and the progress made, learns the rate of use and the pace, and gives the time left."""

    def __init__(self, reserve: float, speed: float) -> None:
        self._reserve, self._speed = reserve, speed
        self._reading = self._level = self._time = math.nan
        self._step = FINEST_STEP
        self._used = self._aloft = self._flown = self._possible = 0.0  # sums that fade

    @property
    def rate(self) -> float:
        """The share of a full battery that a second takes."""
        used = max(self._used, 0.0) + self._step * (self._used > 0) + ASSUMPTION_WEIGHT / ASSUMED_ENDURANCE
        return max(used / (self._aloft + ASSUMPTION_WEIGHT), 1 / LONGEST_ENDURANCE)

    @property
    def pace(self) -> float:
        weight = ASSUMPTION_WEIGHT * self._speed
        return min((self._flown + ASSUMED_PACE * weight) / (self._possible + weight), 1.0)

    def update(self, reading: float, now: float, speed: float, allowed_speed: float) -> None:
        """`allowed_speed` is that of the leg being flown, or 0."""
        elapsed, self._time = min(max(0.0, now - self._time), MEMORY), now
        kept, step = math.exp(-elapsed / MEMORY), abs(reading - self._reading)
        if step <= LARGEST_STEP:
            used = (self._level - reading) * -math.expm1(-elapsed / SMOOTHING_TIME)
            self._level, self._used, self._aloft = (
                self._level - used,
                self._used * kept + used,
                self._aloft * kept + elapsed,
            )
            self._step = max((self._step + step) / 2, FINEST_STEP) if step else self._step
        else:
            self._level = reading
        self._reading = reading
        if allowed_speed and elapsed < LONGEST_TICK:
            self._flown = self._flown * kept + speed * elapsed
            self._possible = self._possible * kept + allowed_speed * elapsed

    def time_left(self, distance_home: float) -> float:
        """Seconds of hovering here, after which it would get home with just the reserve. NaN with no battery gauge."""
        needed = distance_home / (max(self.pace, 0.2) * self._speed) * (1 + SPARE_SHARE) + SPARE_TIME
        return (self._level - self._step - self._reserve) / self.rate - needed
