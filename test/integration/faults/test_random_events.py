"""Faults, recoveries and requests in any order. The rig asserts the three invariants on every tick:

no setpoint after a takeover, no acquisition without a request, and every output finite and bounded.
"""

import dataclasses

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from integration.faults.rig import Rig
from integration.faults.table import HOLDS, RELEASES, STOPS, TAKEOVERS, step_clock

from dronerl_core.safety.journal import Call, JournalWriter, apply
from dronerl_core.safety.state_machine import ENGAGED
from dronerl_core.safety.supervisor import Supervisor
from dronerl_sim.vehicle.dji import Circumstances


def recover(rig):
    rig.wires.clear()
    rig.stopped.clear()
    rig.dji.change(**dataclasses.asdict(Circumstances()))
    rig.supervisor.on_publishers(False)


def recover_and_request(rig):
    recover(rig)
    rig.run(1.1)
    rig.request()


def command(numbers):
    def act(rig):
        *rig.velocity, rig.yaw_rate = numbers

    return act


FAULTS = {name: row[1] for name, row in {**TAKEOVERS, **RELEASES, **STOPS, **HOLDS}.items()}
FAULTS["slow grant"] = lambda rig: rig.dji.change(grant_delay=0.4)
FAULTS["release refused"] = lambda rig: rig.dji.change(releases_ignored=3)
FAULTS["authority returns"] = lambda rig: rig.dji.change(authority=True)
ACTIONS = st.one_of(
    st.sampled_from(sorted(FAULTS)),
    st.sampled_from([recover, recover_and_request, Rig.request]),
    st.tuples(*[st.floats() | st.floats(-3, 3)] * 4).map(command),
    st.floats(-100, 100).map(step_clock),
)
STORIES = st.lists(st.tuples(ACTIONS, st.sampled_from([0, 0.05, 0.1, 0.3, 0.6])), min_size=4, max_size=14)


def check(story):
    rig = Rig(airframe="small").engage()
    for action, wait in story:
        FAULTS.get(action, action)(rig)
        rig.run(wait)
        assert np.isfinite([*rig.safe.velocity, rig.safe.yaw_rate, rig.safe.heading]).all()
    recover(rig)
    rig.run(1.0)
    assert rig.supervisor.state in ENGAGED or not rig.dji.authority, "authority was left with nobody flying"


@pytest.mark.faults
@settings(max_examples=100)
@example([("telemetry not finite", 0.1), ("authority returns", 0), ("supervisor shuts down", 0.05)])
@example([("telemetry not finite", 0.1), ("authority returns", 0)])
@given(STORIES)
def test_the_invariants_hold_in_any_order_of_events(story):
    check(story)


@pytest.mark.exhaustive
@settings(max_examples=5000)
@given(STORIES)
def test_the_invariants_hold_in_many_more_orders(story):
    check(story)


@pytest.mark.faults
def test_the_journal_repeats_a_flight_exactly():
    rig = Rig()
    real, subjects = rig.supervisor, []
    writer = JournalWriter(real, 100)

    class Recorded:
        def __getattr__(self, name):
            kind = Call.__members__.get(name[len("on_") :].upper())
            return getattr(real, name) if kind is None else lambda message, now: self.call(kind, now, 0, message)

        def call(self, kind, now, key, subject=None):
            subjects.append(subject)
            return writer.call(kind, now, key, subject)

        def engage(self, now, requested):
            return self.call(Call.ENGAGE, now, requested)

        def step(self, now, steady):
            return self.call(Call.STEP, now, steady)

    rig.supervisor = Recorded()
    rig.cruise()
    HOLDS["depth muted"][1](rig)
    rig.run(2.5)
    journal = writer.take(rig.safe.sequence)
    again = Supervisor(rig.settings, journal.sender)
    for (kind, now, key, carried), recorded in zip(journal.entries(), subjects):
        safe = apply(again, kind, now, key, carried if kind is Call.ODOMETRY else recorded)
    assert safe.engagement == rig.safe.engagement and safe.velocity.tolist() == rig.safe.velocity.tolist() != [0, 0, 0]
