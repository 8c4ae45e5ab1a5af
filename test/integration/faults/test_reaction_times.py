"""Measures the reaction times in docs/safety.md: real processes, real time and the shipped limits.

    ./run test -m exhaustive -s test/integration/faults/test_reaction_times.py

It prints; it fails only if the aircraft is never stopped. Run it on an idle machine.
"""

import random

import pytest
from integration.faults.live import ENDINGS, FREEZES, ON_TOPICS, flying_field

pytestmark = pytest.mark.exhaustive


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with flying_field(tmp_path_factory.mktemp("reactions"), clock="real") as live:
        yield live


def measure(live, fault, inject, response, deadline):
    live.cruise().graph.wait(random.uniform(0.0, 0.05))  # anywhere between two frames
    inject(live.mark())
    print(f"\n{fault}: {live.reaction(response):.3f} s, deadline {deadline} s")
    live.assert_stops_within(5.0)


@pytest.mark.parametrize("fault", [*FREEZES, *ON_TOPICS])
def test_fault(live, fault):
    measure(live, fault, *{**FREEZES, **ON_TOPICS}[fault])


@pytest.mark.parametrize("fault", ENDINGS)
def test_ending(live, fault):
    node, number, deadline = ENDINGS[fault]
    measure(live, fault, lambda live: live.signal(node, number), "release", deadline)
    live.restart(node)
