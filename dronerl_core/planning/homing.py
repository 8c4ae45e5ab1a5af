"""The way home, and when the battery says to take it."""

from __future__ import annotations

import math

from dronerl_core.common.frames import length
from dronerl_core.common.localization import MAP
from dronerl_core.common.messages import Perception, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning import breadcrumbs
from dronerl_core.planning.battery import BatteryBudget

ON_REQUEST, ON_LOW_BATTERY, ON_LOST_TERMINAL = "as asked", "while the battery allows", "since the terminal is gone"
WARNING_TIME = 60.0  # s
AT_HOME = 3.0  # m
CONFIRMATION_TIME = 1.0  # s


class Homing:
    """Takes every perception, keeps the breadcrumbs and the battery's budget, and gives the way home and a warning.

    The battery calls for a return once in an engagement, so that whoever overrides it is not overridden in turn.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._reserve = max(settings.home.reserve, settings.safety.min_battery)
        self._trail: breadcrumbs.Breadcrumbs | None = None
        self._home: list[float] = []
        self._time_left = math.nan
        breadcrumbs.warm_up()

    @property
    def distance(self) -> float:
        """Along the way home; NaN before there is one."""
        return self._trail.distance if self._trail else math.nan

    @property
    def warning(self) -> str:
        if not (self._time_left < WARNING_TIME and self.distance > AT_HOME):
            return ""
        if self._time_left <= 0:
            return f"the battery may not last to home with its reserve of {self._reserve:.0%}"
        turns = "it turns" if self._settings.home.on_low_battery and not self._called else "turn"
        return f"the battery is running low: {turns} home within {10 * math.ceil(self._time_left / 10)} s"

    def observe(self, perception: Perception, leg_speed: float) -> None:
        """`leg_speed` is 0 unless a leg is being flown."""
        localization, body = perception.localization, perception.body
        if not localization.has_home:
            self._trail, self._home, self._time_left = None, [], math.nan
            return
        if self._trail is None or localization.home.tolist() != self._home:
            self._trail, self._home = breadcrumbs.Breadcrumbs(localization.home), localization.home.tolist()
            self._budget = BatteryBudget(self._reserve, self._settings.flight.speed)
            self._called, self._enough_at = False, perception.time
        self._trail.drop(localization.to_map(body.position))
        self._budget.update(perception.autopilot.battery, perception.time, length(body.velocity), leg_speed)
        self._time_left = self._budget.time_left(self.distance)
        if not (self._time_left <= 0 and perception.engagement):
            self._enough_at = perception.time
        if not perception.engagement or self._time_left > WARNING_TIME:  # The second: it was a false alarm.
            self._called = False

    def battery_calls(self, now: float) -> bool:
        """Whether to turn home now. Ask only when that can be done."""
        if not (self._settings.home.on_low_battery and self.distance > AT_HOME) or self._called:
            return False
        self._called = now - self._enough_at >= CONFIRMATION_TIME
        return self._called

    def way(self) -> list[Waypoint]:
        """Empty before there is a home."""
        return [Waypoint(point, frame=MAP) for point in self._trail.way_home()] if self._trail else []
