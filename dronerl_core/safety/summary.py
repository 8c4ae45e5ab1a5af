"""The one line that tells the operator what the aircraft is doing, why, and what to do next."""

from __future__ import annotations

from typing import Sequence

from dronerl_core.common.messages import FailedSensor
from dronerl_core.safety.advice import ADVICE
from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import State
from dronerl_core.safety.state_machine import StateMachine

ALARM = "TAKE OVER WITH THE MODE SWITCH: the aircraft has not confirmed that the pilot has control"


def summary(
    machine: StateMachine,
    refusals: Sequence[str],
    limit: str,
    alarm: bool,
    shadow: bool,
    failed: Sequence[FailedSensor] = (),
) -> str:
    if alarm and machine.released_by is not Event.RADIO_LOST:  # With no radio, no one can take over.
        return ALARM
    without = "".join(f". Without {each.sensor}: {Event[each.event].words}" for each in failed)
    return ("Shadow, sending nothing. " if shadow else "") + _doing(machine, refusals, limit) + without


def _doing(machine: StateMachine, refusals: Sequence[str], limit: str) -> str:
    if machine.state is State.ENGAGING:
        return "Waiting for the aircraft to grant authority"
    if machine.state is State.TAKING_OFF:
        return "Taking off"
    if machine.state is State.LANDING:
        return "Landing"
    if machine.state is State.ACTIVE:
        return f"Flying: {limit}" if limit else "Flying"
    if machine.stopping_for:  # No advice yet: the computer is still flying.
        return f"Stopping to hand back: {_why(machine, machine.stopping_for, advise=False)}"
    if machine.state is State.HOLD and machine.held_by:
        return f"Holding: {_why(machine, machine.held_by)}"
    if machine.released_by:
        return f"Released: {_why(machine, machine.released_by)}"
    if not refusals:
        return "Ready to engage"
    first, *others = refusals  # Causes come before their consequences, so the first is the one to act on.
    advice = [text for event, text in ADVICE.items() if event.words == first]
    return f"Not ready: {'; '.join([_remarked(first, advice), *others])}"


def _why(machine: StateMachine, cause: Event, advise: bool = True) -> str:
    if cause is Event.RADIO_LOST:
        return f"{cause.words}, so the aircraft's own lost-link action flies it"
    root = machine.held_by if cause is Event.HELD_TOO_LONG and machine.held_by else cause
    return _remarked(cause.words, [root.words * (root is not cause), ADVICE.get(root, "") * advise])


def _remarked(words: str, remarks: Sequence[str]) -> str:
    return f"{words} ({'; '.join(filter(None, remarks))})" if any(remarks) else words
