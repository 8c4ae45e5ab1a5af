"""The one line that tells the operator what the aircraft is doing, and why."""

from __future__ import annotations

from typing import Sequence

from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import State
from dronerl_core.safety.state_machine import StateMachine

ALARM = "TAKE OVER WITH THE MODE SWITCH: the aircraft has not confirmed that the pilot has control"


def summary(machine: StateMachine, refusals: Sequence[str], limit: str, alarm: bool, shadow: bool) -> str:
    if alarm and machine.released_by is not Event.RADIO_LOST:  # With no radio, no one can take over.
        return ALARM
    return ("Shadow, sending nothing. " if shadow else "") + _doing(machine, refusals, limit)


def _doing(machine: StateMachine, refusals: Sequence[str], limit: str) -> str:
    if machine.state is State.ENGAGING:
        return "Waiting for the aircraft to grant authority"
    if machine.state is State.ACTIVE:
        return f"Flying: {limit}" if limit else "Flying"
    if machine.stopping_for:
        return f"Stopping to hand back: {_why(machine, machine.stopping_for)}"
    if machine.state is State.HOLD and machine.held_by:
        return f"Holding: {machine.held_by.words}"
    if machine.released_by:
        return f"Released: {_why(machine, machine.released_by)}"
    return f"Not ready: {'; '.join(refusals)}" if refusals else "Ready to engage"


def _why(machine: StateMachine, cause: Event) -> str:
    if cause is Event.RADIO_LOST:
        return f"{cause.words}, so the aircraft's own lost-link action flies it"
    return (
        f"{cause.words} ({machine.held_by.words})" if cause is Event.HELD_TOO_LONG and machine.held_by else cause.words
    )
