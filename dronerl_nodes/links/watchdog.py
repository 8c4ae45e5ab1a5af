"""What a link process lets through to the aircraft. No I/O, and the time is an argument."""

from __future__ import annotations

import math

from dronerl_core.vehicle.link import NOTHING, STOP, LinkActions, Manoeuvre, NedSetpoint, Telemetry

RETRY_PERIOD = 0.2
GRANT_WINDOW = 3.0  # how long after a request the aircraft may still grant it


class Watchdog:
    """Repeats the newest setpoint, and stops the aircraft by itself when its clients or the telemetry fall silent.

    Once it has stopped, setpoints are ignored until a new request for authority.
    """

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._setpoint: NedSetpoint | None = None  # None unless authority is wanted
        self._sent = -math.inf
        self._acquire_due = False
        self._manoeuvre_due = Manoeuvre.NONE
        self._asked = -math.inf  # when, for a request that has not been granted
        self._granted = False
        self._stop_due = False
        self._release_due = False
        self._next_call = -math.inf
        self.stopped_by = ""  # why it last stopped by itself

    @property
    def flying(self) -> bool:
        return self._setpoint is not None

    def on_acquire(self, sent: float, now: float) -> None:
        if now - sent < self._timeout and not self.flying:
            self._setpoint, self._sent, self._acquire_due, self.stopped_by = STOP, sent, True, ""
            self._manoeuvre_due = Manoeuvre.NONE

    def on_begin(self, manoeuvre: Manoeuvre, sent: float, now: float) -> None:
        """A take-off opens a flight, as a request for authority does. A landing needs one that has been granted."""
        if now - sent < self._timeout and (self._granted if manoeuvre is Manoeuvre.LAND else not self.flying):
            if manoeuvre is Manoeuvre.TAKE_OFF:
                self.on_acquire(sent, now)
            self._manoeuvre_due = manoeuvre

    def on_setpoint(self, setpoint: NedSetpoint, sent: float) -> None:
        # A gap ends the flight even if this process slept through it and only now reads what came after.
        if self.flying and 0 <= sent - self._sent <= self._timeout and all(map(math.isfinite, setpoint)):
            self._setpoint, self._sent = setpoint, sent

    def on_release(self) -> None:
        self._stop_due, self._release_due, self._setpoint = self._stop_due or self.flying, True, None

    def step(self, telemetry: Telemetry, now: float) -> LinkActions:
        if self.flying and not self._stop_due:
            self.stopped_by = self._fault(telemetry, now)
            if not self.stopped_by:
                return self._fly(telemetry, now)
            self.on_release()
        if self._stop_due:
            pilot_has_it = self._granted and not telemetry.in_control
            self._stop_due = self._granted = False
            return self._release(None if pilot_has_it else STOP, now)

        # Authority that nobody wants: a refused release, a late grant, or one left by a process that died.
        unwanted = telemetry.in_control and telemetry.age <= self._timeout
        # Under OSDK a late grant may not show while no commands flow, so it is given back unseen.
        if (unwanted or self._release_due or now < self._asked + GRANT_WINDOW) and now >= self._next_call:
            return self._release(STOP if unwanted else None, now)
        return LinkActions(STOP) if unwanted else NOTHING

    def _fly(self, telemetry: Telemetry, now: float) -> LinkActions:
        if self._acquire_due:
            if now < self._next_call:  # a release may still be on its way, and must not overtake the request
                return NOTHING
            self._asked, self._acquire_due, self._release_due = now, False, False
            if not self._manoeuvre_due:
                return LinkActions(STOP, acquire=True)
        if self._manoeuvre_due:
            begin, self._manoeuvre_due = self._manoeuvre_due, Manoeuvre.NONE
            return LinkActions(begin=begin)
        if telemetry.manoeuvre:
            return LinkActions(STOP)
        if telemetry.in_control:
            self._granted, self._asked = True, -math.inf
        return LinkActions(self._setpoint if self._granted else STOP)

    def _release(self, setpoint: NedSetpoint | None, now: float) -> LinkActions:
        self._release_due, self._next_call = False, now + RETRY_PERIOD
        return LinkActions(setpoint, release=True)

    def _fault(self, telemetry: Telemetry, now: float) -> str:
        if self._granted and not (telemetry.in_control or telemetry.manoeuvre):
            return "the aircraft took control back"
        if telemetry.age > self._timeout:
            return "telemetry stopped"
        if now - self._sent > self._timeout:
            return "setpoints stopped"
        return ""
