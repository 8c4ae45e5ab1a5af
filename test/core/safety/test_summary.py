"""The status line says what to do next."""

import re
from types import SimpleNamespace

from dronerl_core.safety.advice import ADVICE
from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import State
from dronerl_core.safety.summary import summary
from dronerl_sim.evaluation.fault_cases import FAULT_ROWS

NEED_NONE = {Event.LANDED, Event.OPERATOR_RELEASED, Event.SHUTDOWN, Event.HELD_TOO_LONG}  # The last takes its cause's.


def line(state, refusals=(), **causes):
    machine = SimpleNamespace(state=state, **{"stopping_for": None, "held_by": None, "released_by": None, **causes})
    return summary(machine, refusals, "", alarm=False, shadow=False)


def test_every_event_has_advice_or_gives_its_own():
    own = re.compile(r": (check|set|fly|engage|take off|is the mode switch)")
    assert {event for event in Event if event not in ADVICE and not own.search(event.words)} == NEED_NONE


def test_advice_comes_once_there_is_something_for_the_operator_to_do():
    assert line(State.HOLD, stopping_for=Event.BATTERY_LOW) == "Stopping to hand back: the battery is low"
    assert line(State.RELEASED, released_by=Event.BATTERY_LOW) == "Released: the battery is low (land now)"
    assert line(State.RELEASED, released_by=Event.OPERATOR_RELEASED) == "Released: the operator released control"
    assert line(State.HOLD, held_by=Event.DEPTH_STUCK).endswith("aircraft moves (restart the camera's driver)")
    timed_out = line(State.RELEASED, released_by=Event.HELD_TOO_LONG, held_by=Event.DEPTH_STUCK)
    assert timed_out.endswith(f"holding ({Event.DEPTH_STUCK.words}; restart the camera's driver)")
    refusals = Event.BATTERY_LOW.words, "an adapter's own"
    assert line(State.IDLE, refusals) == "Not ready: the battery is low (land now); an adapter's own"


def test_no_advice_could_pass_for_a_cause_in_the_fault_benchmark():
    patterns = {word for row in FAULT_ROWS.values() for case in row for word in getattr(case.check, "args", ())}
    assert "tracking" in patterns
    assert not [text for text in ADVICE.values() if re.search("|".join(patterns), text, re.IGNORECASE)]
