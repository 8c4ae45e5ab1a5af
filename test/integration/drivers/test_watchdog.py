"""The link process's own watchdog, on a fake clock."""

import dataclasses
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dronerl_core.vehicle.link import NOTHING, STOP, LinkActions, NedSetpoint
from dronerl_nodes.links.inbox import unheard
from dronerl_nodes.links.watchdog import Watchdog

pytestmark = pytest.mark.drivers

GO = NedSetpoint(1.0, 0.0, 0.0, 0.1)
PILOT = dataclasses.replace(unheard(""), age=0.0)
OURS = dataclasses.replace(PILOT, in_control=True)


@pytest.fixture
def flying():
    watchdog = Watchdog(timeout=0.3)
    watchdog.on_acquire(0.0, 0.0)
    watchdog.on_setpoint(GO, 0.0)
    assert watchdog.step(PILOT, 0.0) == LinkActions(STOP, acquire=True)
    assert watchdog.step(PILOT, 0.02) == LinkActions(STOP)
    assert watchdog.step(OURS, 0.04) == LinkActions(GO)
    return watchdog


def test_it_repeats_a_setpoint_until_it_is_stale_and_then_stays_stopped(flying):
    assert flying.step(OURS, 0.29) == LinkActions(GO)
    assert flying.step(OURS, 0.31) == LinkActions(STOP, release=True)
    flying.on_setpoint(GO, 0.32)
    assert flying.step(PILOT, 0.33) == NOTHING


def test_a_gap_that_it_slept_through_still_counts(flying):
    flying.on_setpoint(GO, 2.0)
    assert flying.step(OURS, 2.0) == LinkActions(STOP, release=True)


def test_a_takeover_silences_it(flying):
    assert flying.step(PILOT, 0.06) == LinkActions(None, release=True)
    assert flying.step(PILOT, 0.5) == NOTHING


def test_silent_telemetry_stops_it(flying):
    assert flying.step(dataclasses.replace(OURS, age=0.4), 0.06) == LinkActions(STOP, release=True)


def test_a_setpoint_that_is_not_finite_is_neither_sent_nor_a_sign_of_life(flying):
    flying.on_setpoint(GO._replace(down=math.nan), 0.2)
    assert flying.step(OURS, 0.2) == LinkActions(GO)
    assert flying.step(OURS, 0.31).release


def test_a_release_is_repeated_until_the_aircraft_confirms_it(flying):
    flying.on_release()
    steps = [flying.step(OURS, 0.06 + 0.03 * index) for index in range(16)]
    assert {step.setpoint for step in steps} == {STOP}
    assert [index for index, step in enumerate(steps) if step.release] == [0, 7, 14]


def test_a_request_on_the_heels_of_a_release_follows_it(flying):
    flying.on_release()
    flying.on_acquire(0.05, 0.05)
    assert flying.step(OURS, 0.06) == LinkActions(STOP, release=True)
    assert flying.step(PILOT, 0.08) == NOTHING
    assert flying.step(PILOT, 0.27) == LinkActions(STOP, acquire=True)


def test_a_cancelled_request_is_given_back_for_as_long_as_it_could_be_granted():
    watchdog = Watchdog(timeout=0.3)
    watchdog.on_acquire(0.0, 0.0)
    assert watchdog.step(PILOT, 0.0).acquire
    watchdog.on_release()
    assert [watchdog.step(PILOT, now).release for now in (0.1, 0.2, 1.0, 2.9, 3.2)] == [True, False, True, True, False]


def test_a_request_that_waited_in_a_queue_is_dropped():
    watchdog = Watchdog(timeout=0.3)
    watchdog.on_acquire(sent=0.0, now=1.0)
    assert watchdog.step(PILOT, 1.0) == NOTHING


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(["acquire", "go", "release", "wait", "ours", "pilot"]), max_size=40))
def test_in_any_order_it_moves_only_between_a_request_and_its_end(events):
    watchdog, now, requests, allowed, granted = Watchdog(timeout=0.3), 0.0, 0, False, False
    for event in events:
        now += 0.4 if event == "wait" else 0.02
        if event == "acquire":
            watchdog.on_acquire(now, now)
            requests, granted, allowed = requests + 1, granted and allowed, True
        elif event == "go":
            watchdog.on_setpoint(GO, now)
        elif event == "release":
            watchdog.on_release()
        if event in ("release", "wait") or (event == "pilot" and granted):
            allowed = False
        if event in ("ours", "pilot"):
            actions = watchdog.step(OURS if event == "ours" else PILOT, now)
            granted |= event == "ours" and watchdog.flying
            requests -= actions.acquire
            assert requests >= 0
            assert actions.setpoint != GO or (allowed and event == "ours")
