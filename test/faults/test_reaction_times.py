"""Measures the reaction times in docs/safety.md: real processes, real time and the shipped limits.

    ./run test -m exhaustive -s test/faults/test_reaction_times.py

It prints; it fails only if the aircraft is never stopped. Run it on an idle machine.
"""

import random
import statistics

import pytest
from faults.live import ENDINGS, FREEZES, ON_TOPICS, flying_field

pytestmark = pytest.mark.exhaustive

TRIALS = 5


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with flying_field(tmp_path_factory.mktemp("reactions"), clock="real") as live:
        yield live


def measure(live, fault, inject, response, deadline, repair=lambda: None):
    times = []
    for _ in range(TRIALS):
        live.cruise().graph.wait(random.uniform(0.0, 0.05))  # anywhere between two frames
        inject(live.mark())
        times.append(live.reaction(response))
        live.assert_stops_within(5.0)
        repair()
    print(f"\n{fault}: median {statistics.median(times):.3f} s, worst {max(times):.3f} s, deadline {deadline} s")


@pytest.mark.parametrize("fault", [*ON_TOPICS, *FREEZES])
def test_fault(live, fault):
    measure(live, fault, *{**ON_TOPICS, **FREEZES}[fault])


@pytest.mark.parametrize("fault", ENDINGS)
def test_ending(live, fault):
    node, number, deadline = ENDINGS[fault]
    measure(live, fault, lambda live: live.signal(node, number), "release", deadline, lambda: live.restart(node))
