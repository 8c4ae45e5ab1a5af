"""What a link process lets through to the aircraft. No I/O, and the time is an argument."""

from __future__ import annotations

import math

from dronerl_core.link import NOTHING, STOP, LinkActions, NedSetpoint, Telemetry

RETRY_PERIOD = 0.2


class Watchdog:
    """Repeats the newest setpoint, and stops the aircraft by itself when its clients or the telemetry fall silent.

    Once it has stopped, setpoints are ignored until a new request for authority.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._setpoint: NedSetpoint | None = None  # None unless authority is wanted
        self._sent = -math.inf
        self._granted = False
        self._acquire = False
        self._release = False
        self._next_retry = -math.inf
        self.stopped_by = ""  # why it last stopped by itself

    @property
    def flying(self) -> bool:
        return self._setpoint is not None

    def on_acquire(self, sent: float, now: float) -> None:
        if now - sent < self._timeout and not self.flying and not self._release:
            self._setpoint, self._sent, self._granted, self._acquire, self.stopped_by = STOP, sent, False, True, ""

    def on_setpoint(self, setpoint: NedSetpoint, sent: float) -> None:
        # A gap ends the flight even if this process slept through it and only now reads what came after.
        if self.flying and 0 <= sent - self._sent <= self._timeout and all(map(math.isfinite, setpoint)):
            self._setpoint, self._sent = setpoint, sent

    def on_release(self) -> None:
        self._release = True

    def step(self, telemetry: Telemetry, now: float) -> LinkActions:
        fresh = telemetry.age <= self._timeout
        if self.flying and not self._release:
            self.stopped_by = self._fault(telemetry, fresh, now)
            if not self.stopped_by:
                self._granted |= telemetry.in_control
                acquire, self._acquire = self._acquire, False
                return LinkActions(self._setpoint if self._granted else STOP, acquire=acquire)
        if self.flying:
            self._setpoint, self._acquire, self._release = None, False, False
            self._next_retry = now + RETRY_PERIOD
            pilot_has_it = self._granted and not telemetry.in_control
            return LinkActions(None if pilot_has_it else STOP, release=True)

        # Authority that nobody wants: a refused release, a late grant, or one left by a process that died.
        unwanted = fresh and telemetry.in_control
        asked, self._release = self._release, False
        if (unwanted or asked) and now >= self._next_retry:
            self._next_retry = now + RETRY_PERIOD
            return LinkActions(STOP if unwanted else None, release=True)
        return LinkActions(STOP) if unwanted else NOTHING

    def _fault(self, telemetry: Telemetry, fresh: bool, now: float) -> str:
        if self._granted and not telemetry.in_control:
            return "the aircraft took control back"
        if not fresh:
            return "telemetry stopped"
        if now - self._sent > self._timeout:
            return "setpoints stopped"
        return ""
