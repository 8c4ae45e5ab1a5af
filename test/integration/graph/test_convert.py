"""Messages give back exactly what was put in, through real serialisation."""

import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dronerl_core.common.messages import Command, Intrinsics, Odometry, Phase, Progress, Waypoint
from dronerl_core.common.records import Frame, MissionStatus
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.planning.mission import Mission
from dronerl_core.planning.mission_event import MissionEvent
from dronerl_core.safety.supervisor import Supervisor
from dronerl_nodes.ros import convert

serialization = pytest.importorskip("rclpy.serialization", reason="needs ROS 2: use ./run test")


def over_the_wire(message):
    return serialization.deserialize_message(serialization.serialize_message(message), type(message))


def assert_same(sent, received):
    if dataclasses.is_dataclass(sent):
        assert type(received) is type(sent)
        for field in dataclasses.fields(sent):
            assert_same(getattr(sent, field.name), getattr(received, field.name))
    elif isinstance(sent, tuple):
        assert len(received) == len(sent)
        for pair in zip(sent, received):
            assert_same(*pair)
    else:
        assert type(received) is type(sent) or isinstance(sent, float)
        np.testing.assert_array_equal(received, sent, strict=True)


def test_every_stage_s_output_comes_back_bit_for_bit():
    settings, now = Settings(), 1_798_870_409.152359
    perception = warm_up_scene(settings)
    assert len(perception.obstacles) and len(perception.free.depths)
    wild = np.array([math.nan, math.inf, -0.1])
    for sent in (
        perception,
        Frame.of(perception),
        Mission(settings).step(perception, now),
        Command(2**40, now, 0.1 + 0.2, 3, 4, 5, wild, math.nan, np.zeros(3), np.ones(3), True, 2**31 - 1),
        MissionEvent(now, "start", 7, (Waypoint(np.array([1 / 3, 2.0, 3.0]), 1.5),), 9),
        MissionStatus(now, 7, Progress(Phase.BLOCKED, 1, 2, 3.5), perception.body),
        Supervisor(settings).status(now),
    ):
        assert_same(sent, convert.from_message(over_the_wire(convert.to_message(sent))))


@given(st.integers(0, 2**31 - 2), st.integers(0, 10**9 - 1))
def test_a_time_read_from_a_stamp_survives_another_stamp(sec, nanosec):
    seconds = convert.seconds_from(convert.ros_type("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec))
    assert convert.seconds_from(convert.stamp_message(seconds)) == seconds


def test_a_stamp_never_holds_a_whole_second_of_nanoseconds():
    stamp = convert.stamp_message(100.9999999999)
    assert (stamp.sec, stamp.nanosec) == (101, 0)


@pytest.mark.parametrize("tracking", [True, False])
def test_odometry_keeps_its_tracking_state(tracking):
    sent = Odometry(12.5, np.array([1.0, -2.0, 3.0]), np.array([0.1, 0.2, 0.4, 0.8]), tracking)
    assert_same(sent, convert.odometry_from(over_the_wire(convert.odometry_message(sent))))


def test_intrinsics_come_from_the_rectified_projection_or_else_from_k():
    sent = Intrinsics(1280, 720, 521.0, 522.0, 639.3, 355.4)
    info = convert.camera_info_message(sent, 1.0)
    info.k[0] = 600.0
    assert convert.intrinsics_from(over_the_wire(info)) == sent
    info.p[:] = 0.0
    assert convert.intrinsics_from(info) == dataclasses.replace(sent, fx=600.0)
