"""The fault table's rows that travel on topics, through real processes. Simulated time makes deadlines certain."""

import math

import numpy as np
import pytest
from integration.faults.live import ON_TOPICS, SPEED, flying_field, moves

from dronerl_core.safety.messages import State
from dronerl_nodes.ros import convert, topics

pytestmark = [pytest.mark.faults, pytest.mark.graph]

STEPS_IN_TRANSIT = 0.1  # of the simulated clock: one for the fault to reach the simulator, one for the answer


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with flying_field(tmp_path_factory.mktemp("topics"), pace=0) as live:
        yield live
        live.assert_always_bounded()


@pytest.mark.parametrize("fault", ON_TOPICS)
def test_the_aircraft_is_stopped_in_time(live, fault):
    inject, response, deadline = ON_TOPICS[fault]
    inject(live.cruise())
    assert live.reaction(response) <= deadline + STEPS_IN_TRANSIT + 1e-6
    live.assert_stops_within(SPEED * deadline + 1.2)
    if response == "stop":
        assert live.authority
        live.recover()
        live.graph.until(lambda: moves(live.received[-1], 0.8))
        assert live.since("release") == []
    else:
        live.aircraft(telemetry_muted=False)
        live.assert_stays_released()


def test_status_diagnostics_and_log_say_why_it_holds_and_why_it_released(live):
    diagnostics = live.graph.listen(
        topics.Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray"),
        read=lambda array: [status.message for status in array.status],
    )
    live.cruise().camera(depth_blind=True)
    for words in (
        "Holding: the camera is blind",
        "Released: a fault outlasted the time allowed for holding (the camera",
    ):
        live.graph.until(lambda words=words: live.client.status.summary.startswith(words))
        live.graph.until(lambda words=words: any(line.startswith(words) for lines in diagnostics for line in lines))
        live.graph.until(lambda words=words: words in live.graph.launch.output())
    assert live.reaction("release") == pytest.approx(3.1, abs=0.15)


def test_a_flickering_fault_ends_in_a_release(live):
    live.cruise()
    for _ in range(12):
        for seconds, blind in ((0.1, True), (0.7, False)):
            live.camera(depth_blind=blind)
            live.graph.wait(seconds)
    assert live.since("release")[0].time - live.onset > 3.2
    live.assert_stays_released()


def test_a_refused_release_is_retried_under_zeros_and_an_alarm(live):
    live.cruise().aircraft(releases_ignored=1000, sticks=(0, 0.5, 0, 0))
    live.graph.until(lambda: live.client.status.alarm)
    live.assert_stops_within(1.5)
    assert live.authority and np.diff([entry.time for entry in live.since("release")]).max() <= 0.25 + 1e-6
    live.aircraft(releases_ignored=0)
    live.assert_stays_released()


def test_a_grant_that_arrives_after_a_takeover_is_given_back(live):
    live.hover()
    live.client.release()
    live.graph.ready()
    live.aircraft(grant_delay=1.0)
    live.mark().each_frame = lambda _: live.since("obtain") and live.aircraft(sticks=(0.5, 0, 0, 0))
    assert "sticks" in live.client.engage()[0]
    asked = live.since("obtain")[0].time
    live.mark()
    given_back = live.graph.until(lambda: [entry for entry in live.since("release") if entry.authority])
    assert given_back[0].time - asked <= 1.1 + STEPS_IN_TRANSIT and live.since("joystick") == []
    live.assert_stays_released()


def test_a_refusal_names_every_reason(live):
    live.hover()
    live.client.release()
    live.aircraft(in_air=False, battery=0.05)
    live.graph.wait(0.3)
    code, output = live.mark().graph.finish(live.graph.command("engage"))
    assert code == 1 and "battery is low" in output and "not in the air" in output and live.since("obtain") == []


def test_a_command_that_is_too_large_is_clamped(live):
    live.cruise().overrule_policy(velocity=np.array([1e6, 0, 0]), yaw_rate=1e6)
    live.graph.until(lambda: live.received[-1].joystick[3] == pytest.approx(-math.degrees(2.0)))
    live.assert_always_bounded()


def test_the_aircraft_brakes_before_the_fence(live):
    live.cruise().narrow_fence(4.0)
    live.graph.wait(6.0)
    assert 1.5 < math.dist(live.position, live.origin) < 3.5
    assert live.authority and live.client.status.state is State.ACTIVE


def test_a_breach_of_the_fence_releases(live):
    live.cruise().aircraft(setpoints_ignored=True)
    live.narrow_fence(0.3)
    live.graph.until(
        lambda: live.client.status.summary.startswith("Stopping to hand back: the aircraft is outside the")
    )
    live.reaction("release")
    live.assert_stays_released()


def test_a_latched_goal_from_before_the_engagement_is_not_flown(live):
    live.hover()
    goal = convert.ros_type(topics.GOAL_POSE.type)(header=convert.header_message(live.client.now(), "odom"))
    goal.pose.position.x, goal.pose.position.y = (live.client.mission.body.position[:2] + 10).tolist()
    live.client.release()
    live.graph.wait(0.3)
    live.graph.publish(topics.GOAL_POSE._replace(qos=topics.LATCHED), goal)
    live.graph.wait(1.0)
    live.graph.engage()
    live.mark().graph.wait(3.0)
    assert math.dist(live.position, live.origin) < 1.0


def test_a_second_source_of_odometry_releases_and_blocks_entry(live):
    live.cruise()
    publisher = live.client.publisher(topics.ODOMETRY)
    live.reaction("release")
    live.graph.until(lambda: any("more than one publisher" in reason for reason in live.client.status.refusals))
    live.client.destroy_publisher(publisher)
    live.assert_stays_released()
