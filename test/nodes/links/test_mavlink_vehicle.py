"""What the link makes of each firmware's messages, on a clock of our own."""

import math
import time

import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from dronerl_nodes.links.firmware import ARDUPILOT, PX4, VISION
from dronerl_nodes.links.mavlink_vehicle import Vehicle

RECEIVER = mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER
GUIDED, LOITER, RTL = 4, 5, 6


class Feed:
    """A hovering aircraft's streams, at 50 Hz. The attributes are what they say."""

    def __init__(self, firmware, monkeypatch):
        self.now = 1000.0
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        self.vehicle = Vehicle(1, firmware)
        self.mode, self.state = LOITER if firmware is ARDUPILOT else 3 << 16, mavlink.MAV_STATE_ACTIVE
        self.healthy, self.flags, self.fix, self.throttle = RECEIVER, 0b111111, 3, 1500 if firmware is ARDUPILOT else 0

    def run(self, seconds=0.02, without=()):
        for _ in range(round(seconds / 0.02)):
            self.now += 0.02
            for message in (
                mavlink.MAVLink_heartbeat_message(2, 3, 129, self.mode, self.state, 3),
                mavlink.MAVLink_attitude_message(*[0] * 7),
                mavlink.MAVLink_local_position_ned_message(*[0] * 7),
                mavlink.MAVLink_rc_channels_message(0, 8, 1500, 1500, self.throttle, *[1500] * 15, 255),
                mavlink.MAVLink_manual_control_message(1, 0, 0, self.throttle, 0, 0),
                mavlink.MAVLink_sys_status_message(RECEIVER, RECEIVER, self.healthy, 0, 0, 0, 80, *[0] * 6),
                mavlink.MAVLink_extended_sys_state_message(0, 2),
                mavlink.MAVLink_ekf_status_report_message(self.flags, *[0] * 5),
                mavlink.MAVLink_estimator_status_message(0, self.flags, *[0] * 8),
                mavlink.MAVLink_gps_raw_int_message(0, self.fix, *[0] * 8),
            ):
                if message.get_type() not in without:
                    self.vehicle.on_message(message, expecting_grant=True)
            telemetry = self.vehicle.telemetry(())
        return telemetry

    def tell(self, **parameters):
        for name, value in parameters.items():
            self.vehicle.on_message(mavlink.MAVLink_param_value_message(name.encode(), value, 9, 1, 0), False)

    def engage(self):
        self.run()
        self.mode = GUIDED if self.vehicle.firmware is ARDUPILOT else 6 << 16
        return self.run()


@pytest.fixture
def copter(monkeypatch):
    return Feed(ARDUPILOT, monkeypatch)


def test_copter_4_6_and_4_7_give_the_same_limits():
    old = {"WPNAV_ACCEL": 250, "WPNAV_ACCEL_Z": 100, "PSC_JERK_XY": 5, "WPNAV_SPEED_DN": 150, "ATC_SLEW_YAW": 6000}
    new = {"WP_ACC": 2.5, "WP_ACC_Z": 1, "PSC_NE_JERK": 5, "WP_SPD_DN": 1.5, "ATC_RATE_WPY_MAX": 60}
    for values in ({**old, "ANGLE_MAX": 3000, "PSC_ANGLE_MAX": 0}, {**new, "ATC_ANGLE_MAX": 30, "ATC_RATE_Y_MAX": 0}):
        assert list(ARDUPILOT.limits_from(values).values()) == pytest.approx([2.5, 1.0, 5.0, 1.5, math.pi / 3])


def test_tilt_and_spare_thrust_bound_acceleration():
    assert ARDUPILOT.limits_from({"WPNAV_ACCEL": 500, "ANGLE_MAX": 1000})["max_acceleration"] == pytest.approx(
        1.73, 0.01
    )
    heavy = PX4.limits_from({"MPC_TILTMAX_AIR": 45, "MPC_THR_HOVER": 0.8})
    assert (heavy["max_acceleration"], heavy["max_vertical_acceleration"]) == pytest.approx((7.36, 2.45), abs=0.01)


def test_a_limit_raised_in_guided_does_not_count_until_the_next_engagement(copter):
    copter.tell(WPNAV_ACCEL=250)
    copter.engage()
    copter.tell(WPNAV_ACCEL=500)
    assert copter.run().max_acceleration == 2.5


def test_a_failsafe_is_reported_with_its_cause_and_not_as_the_pilots_switch(copter):
    switch = copter.engage().mode_switch
    copter.mode, copter.state, copter.healthy = RTL, mavlink.MAV_STATE_CRITICAL, 0
    assert not copter.run(0.08, without=["SYS_STATUS"]).failsafe
    assert copter.vehicle.mode_to_hand_back() is None
    telemetry = copter.run()
    assert telemetry.failsafe and not telemetry.radio_connected and telemetry.mode_switch == switch


def test_a_failsafe_is_reported_even_if_its_cause_never_is(copter):
    copter.engage()
    copter.state = mavlink.MAV_STATE_CRITICAL
    assert copter.run(0.16, without=["SYS_STATUS"]).failsafe


def test_lost_gps_shows_while_commands_still_act_and_hands_back_to_a_mode_with_a_failsafe(copter):
    copter.engage()
    copter.fix = 1
    assert copter.run(0.9).can_hold_position
    telemetry = copter.run(0.2)
    assert not telemetry.can_hold_position and not telemetry.velocity_valid
    assert copter.vehicle.mode_to_hand_back() == ARDUPILOT.piloted
    assert copter.run(12.0).can_hold_position, "an estimate that lasts has another source"


@pytest.mark.parametrize(("source", "holds"), [(3, False), (6, True)])
def test_our_odometry_stands_in_for_gps_only_if_the_firmware_uses_it(copter, source, holds):
    copter.tell(EK3_SRC1_POSXY=source)
    copter.engage()
    copter.fix = 1
    copter.run(2.0)
    copter.vehicle.source_seen[VISION] = copter.now
    assert copter.run().can_hold_position is holds


def test_without_a_position_the_failsafe_goes_first_and_althold_only_if_it_never_comes(copter):
    copter.engage()
    copter.flags = 0b10100101
    copter.run(2.0)
    assert copter.vehicle.mode_to_hand_back() is None
    copter.run(1.1)
    assert copter.vehicle.mode_to_hand_back() == ARDUPILOT.without_position


@pytest.mark.parametrize(("pulse", "deflection", "radio"), [(1590, 0, True), (1610, 0.22, True), (950, 0, False)])
def test_copters_throttle_has_a_dead_zone_and_may_signal_a_lost_radio(copter, pulse, deflection, radio):
    copter.tell(THR_DZ=100, FS_THR_VALUE=975)
    copter.throttle = pulse
    telemetry = copter.run()
    assert (telemetry.sticks[3], telemetry.radio_connected) == (pytest.approx(deflection), radio)


@pytest.mark.parametrize(("centre", "half_down"), [(0, -500), (500, 250)])
def test_px4s_throttle_is_read_in_either_of_its_scales(monkeypatch, centre, half_down):
    feed = Feed(PX4, monkeypatch)
    feed.throttle = centre
    assert feed.engage().sticks[3] == 0
    feed.throttle = half_down
    assert feed.run().sticks[3] == -0.5


def test_a_copter_that_would_not_report_a_lost_radio_is_refused(copter):
    copter.tell(FS_THR_ENABLE=0)
    assert any("FS_THR_ENABLE" in refusal for refusal in copter.run(0.2).refusals)
