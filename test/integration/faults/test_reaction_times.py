"""The deadlines of docs/safety.md, through real processes, in real time and on the shipped limits.

One fault of each watchdog runs by default. This measures them all, and is best run on an idle machine:

    ./run test -m 'faults or exhaustive' -s test/integration/faults/test_reaction_times.py
"""

import contextlib
import random

import pytest
from integration.faults.live import ENDINGS, FREEZES, ON_TOPICS, flying_field
from stalls import Missed, StallLog, first_clean

from dronerl_core.parameters.safety import Safety

pytestmark = [pytest.mark.faults, pytest.mark.graph]

FAULTS = {**FREEZES, **ON_TOPICS}
BY_DEFAULT = ("stick", "depth muted", "supervisor frozen", "bridge frozen")


def cases(faults):
    return [pytest.param(fault, marks=[] if fault in BY_DEFAULT else pytest.mark.exhaustive) for fault in faults]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with flying_field(tmp_path_factory.mktemp("reactions"), clock="real") as live:
        yield live


def measure(live, fault, inject, response, deadline):
    with contextlib.closing(StallLog()) as stalls:
        began = live.client.now()
        try:
            live.cruise().graph.wait(random.uniform(0.0, 0.05))  # anywhere between two frames
            assert live.under_way(), f"stopped before the fault: {live.client.status.summary}"
            inject(live.mark())
            reaction = live.reaction(response)
        except AssertionError as error:  # as when a stall has ended the flight first
            raise Missed(str(error), stalls.longest(began, live.client.now()), Safety().peer_timeout) from None
        stalled = stalls.longest(live.onset, live.onset + reaction)
    print(f"\n{fault}: {reaction:.3f} s, deadline {deadline} s, stalled for {stalled:.3f} s")
    live.assert_stops_within(5.0)
    if reaction > deadline:
        raise Missed(f"{fault} took {reaction:.3f} s of {deadline} s", stalled, reaction - deadline)


@pytest.mark.parametrize("fault", cases(FAULTS))
def test_a_fault_is_answered_by_its_deadline(live, fault):
    first_clean(lambda: measure(live, fault, *FAULTS[fault]))


@pytest.mark.parametrize("fault", cases(ENDINGS))
def test_a_process_that_ends_is_answered_by_its_deadline(live, fault):
    node, number, deadline = ENDINGS[fault]

    def trial():
        try:
            measure(live, fault, lambda live: live.signal(node, number), "release", deadline)
        finally:
            if live.client.linger(lambda: not live.is_running(node), 5.0):
                live.restart(node)

    first_clean(trial)
