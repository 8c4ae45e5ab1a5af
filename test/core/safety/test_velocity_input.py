"""Which velocities are passed on to the supervisor."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dronerl_core.safety.command_mux import KEY_TIMEOUT, Terminals
from dronerl_core.safety.velocity_input import VelocityInput

AHEAD, ZERO = (1.0, 0.0, 0.0, 0.5), (0.0,) * 4


@pytest.fixture
def source():
    source = VelocityInput(sender=7)
    source.on_availability(True, 1.0)
    return source


def steers(source, now):
    report = source.poll(now)
    return bool(report and not report.leaving)


def send_steadily(source, start, end):
    return [source.on_velocity(AHEAD, 0.0, tenth / 10) for tenth in range(round(10 * start), round(10 * end) + 1)][-1]


def test_a_velocity_counts_from_its_stamp_and_is_followed_by_goodbyes(source):
    assert source.poll(9.0) is None and not source.on_velocity(AHEAD, 9.9, 10.0)
    report = source.poll(10.1)
    assert (report.time, *report.velocity, report.yaw_rate, report.leaving) == (9.9, *AHEAD, False)
    assert [source.poll(10.25).leaving for _ in range(3)] == [True] * 3 and source.poll(10.3) is None


@pytest.mark.parametrize(
    "velocity, stamp, words",
    [((math.nan, 0, 0, 0), 0, "not finite"), (AHEAD, 9.0, "1.0 s ago"), (AHEAD, 1.7e9, "use_sim_time")],
)
def test_a_bad_message_is_not_flown(source, velocity, stamp, words):
    assert words in source.on_velocity(velocity, stamp, 10.0) and source.poll(10.0) is None


@pytest.mark.parametrize("by_silence", [False, True])
def test_a_velocity_that_was_running_before_the_aircraft_was_free_waits_for_a_stop(source, by_silence):
    source.on_availability(False, 2.0)
    assert "engage, or pause" in send_steadily(source, 3.0, 5.0) and not steers(source, 5.0)
    source.on_availability(True, 5.0)
    source.on_velocity((math.inf, 0, 0, 0), 0.0, 5.05)
    assert "send zero first" in send_steadily(source, 5.1, 8.0) and not steers(source, 8.0)
    if not by_silence:
        source.on_velocity(ZERO, 0.0, 8.1)
    now = 10.0 if by_silence else 8.2
    assert not source.on_velocity(AHEAD, 0.0, now) and steers(source, now)


def test_a_velocity_may_overtake_the_news_of_its_engagement():
    source = VelocityInput(sender=7)
    assert not source.on_velocity(AHEAD, 0.0, 5.0) and not steers(source, 5.0)
    source.on_availability(True, 5.1)
    assert steers(source, 5.1)


@given(st.lists(st.tuples(st.sampled_from([AHEAD, ZERO, None]), st.integers(1, 30), st.booleans()), max_size=20))
def test_the_supervisor_never_steers_by_a_stale_velocity_nor_misses_its_sender(script):
    source, terminals, now, sent = VelocityInput(sender=7), Terminals(timeout=1.0), 1.0, -math.inf
    for velocity, ticks, free in script:
        source.on_availability(free, now)
        if velocity:
            source.on_velocity(velocity, 0.0, now)
            sent = now if any(velocity) else -math.inf
        for _ in range(ticks):
            if report := source.poll(now):
                terminals.on_input(report, now)
            assert not terminals.any_lost(now)
            assert not terminals.pressed(now) or (free and now - sent <= KEY_TIMEOUT)
            now += 0.05
