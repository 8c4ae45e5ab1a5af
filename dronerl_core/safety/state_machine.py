"""The authority state machine. It sees only each event's response, and the time that has passed."""

from __future__ import annotations

from typing import Callable, Collection

from dronerl_core.parameters.safety import Safety
from dronerl_core.safety.events import Event, Response, in_order, strongest
from dronerl_core.safety.messages import State

RECOVERY_TIME = 0.5
REFILL_RATE = 0.25  # slower than HOLD drains the allowance, so that a flickering fault still ends in a release

OPENING = (State.ENGAGING, State.TAKING_OFF)
FLYING = (State.ACTIVE, State.HOLD)  # on our velocities
MANOEUVRING = (State.TAKING_OFF, State.LANDING)
ENGAGED = (*OPENING, *FLYING, State.LANDING)


class StateMachine:
    """Takes the events that hold on each tick, keeps the state and the allowance for holding, and gives the causes."""

    def __init__(self, limits: Safety) -> None:
        self._limits = limits
        self.state = State.IDLE
        self.allowance = limits.hold_allowance
        self.held_by: Event | None = None
        self.stopping_for: Event | None = None  # in HOLD, on the way to a release
        self.released_by: Event | None = None
        self._waited = 0.0  # for the grant, or since the last fault

    def engage(self, state: State = State.ENGAGING) -> None:
        """The only way out of IDLE and RELEASED."""
        self.state = state
        self.allowance = self._limits.hold_allowance
        self.held_by = self.stopping_for = self.released_by = None
        self._waited = 0.0

    def land(self) -> None:
        if self.state is State.ACTIVE:
            self.state = State.LANDING

    def release(self, cause: Event) -> None:
        if self.state in ENGAGED:
            self.state = State.RELEASED
            self.released_by, self.stopping_for = cause, None

    def update(
        self, events: Collection[Event], granted: bool, elapsed: float, may_hand_back: Callable[[], bool]
    ) -> None:
        if self.state not in ENGAGED:
            return
        worst = in_order(events)[0] if events else None
        response = strongest(events)
        if worst and (response is Response.RELEASE or (response is Response.STOP and self.state not in FLYING)):
            self.release(worst)
            return
        if self.state is State.LANDING or (self.state is State.TAKING_OFF and not granted):
            return
        if response is Response.STOP or self.stopping_for:
            self._stop(self.stopping_for or worst, may_hand_back())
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
            self._stop(Event.HELD_TOO_LONG, may_hand_back())

    def _stop(self, cause: Event | None, may_hand_back: bool) -> None:
        assert cause
        self.state, self.stopping_for = State.HOLD, cause
        if may_hand_back:
            self.release(cause)
