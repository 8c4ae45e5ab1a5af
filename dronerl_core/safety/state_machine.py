"""The authority state machine. It sees only each event's response, and the time that has passed."""

from __future__ import annotations

from typing import Collection

from dronerl_core.parameters.safety import Safety
from dronerl_core.safety.events import Event, Response, in_order
from dronerl_core.safety.messages import State

RECOVERY_TIME = 0.5
REFILL_RATE = 0.25  # slower than HOLD drains the allowance, so that a flickering fault still ends in a release

ENGAGED = (State.ENGAGING, State.ACTIVE, State.HOLD)
FLYING = (State.ACTIVE, State.HOLD)


class StateMachine:
    def __init__(self, limits: Safety) -> None:
        self._limits = limits
        self.state = State.IDLE
        self.allowance = limits.hold_allowance
        self.held_by: Event | None = None
        self.released_by: Event | None = None
        self._waited = 0.0  # for the grant, or since the last fault

    def engage(self) -> None:
        """The only way out of IDLE and RELEASED."""
        self.state = State.ENGAGING
        self.allowance = self._limits.hold_allowance
        self.held_by = self.released_by = None
        self._waited = 0.0

    def release(self, cause: Event) -> None:
        if self.state in ENGAGED:
            self.state = State.RELEASED
            self.released_by = cause

    def update(self, events: Collection[Event], granted: bool, elapsed: float) -> None:
        if self.state not in ENGAGED:
            return
        worst = in_order(events)[0] if events else None
        if worst and worst.response is Response.RELEASE:
            self.release(worst)
            return
        self._waited += elapsed
        if self.state is State.ENGAGING and not granted:
            if self._waited > self._limits.grant_timeout:
                self.release(Event.NOT_GRANTED)
            return

        if self.state is State.HOLD:
            self.allowance = max(0.0, self.allowance - elapsed)
        else:
            self.allowance = min(self._limits.hold_allowance, self.allowance + REFILL_RATE * elapsed)

        if worst and worst.response is Response.HOLD:
            self.state, self.held_by, self._waited = State.HOLD, worst, 0.0
        elif self.state is not State.HOLD or self._waited >= RECOVERY_TIME:
            self.state = State.ACTIVE
        if self.state is State.HOLD and self.allowance <= 0:
            self.release(Event.HELD_TOO_LONG)
