"""What doctor says of a MAVLink autopilot's link, limits and position source."""

import pytest

from dronerl_core.parameters.settings import Settings
from dronerl_tools.doctor.failsafes import check_failsafes
from dronerl_tools.doctor.findings import Level
from dronerl_tools.doctor.mavlink import check_mavlink

LINK = {"link B/s": 6000, "HEARTBEAT Hz": 25, "ATTITUDE Hz": 50, "LOCAL_POSITION_NED Hz": 25, "vision Hz": 20}
COPTER = {**LINK, "WP_ACC": 2.5, "WP_ACC_Z": 1, "PSC_NE_JERK": 5, "WP_SPD_UP": 2.5, "ATC_RATE_WPY_MAX": 60}


def finding(subject, facts, vision=False):
    settings = Settings.from_values({"hardware.autopilot": "mavlink", "hardware.external_vision": vision})
    return next(each for each in check_mavlink(facts, settings) if each.subject == subject)


def test_the_limits_are_shown_with_which_of_them_the_guard_uses():
    limits = finding("autopilot limits", COPTER)
    assert limits.level is Level.OK
    assert "acceleration 2.5 m/s² (used)" in limits.text and "vertical speed 2.5 m/s (declared 2)" in limits.text


def test_a_limit_that_cannot_be_read_is_named():
    limits = finding("autopilot limits", {**LINK, "WP_ACC": 2.5})
    assert limits.level is Level.WARN and "airframe.jerk" in limits.advice
    assert finding("autopilot limits", {}).level is Level.SKIPPED


@pytest.mark.parametrize(("rate", "level"), [(49, Level.OK), (20, Level.WARN), (6, Level.FAIL)])
def test_the_link_is_judged_by_what_it_carries(rate, level):
    link = finding("link rate", {**COPTER, "ATTITUDE Hz": rate})
    assert link.level is level and f"ATTITUDE at {rate} of 50 Hz" in link.text


@pytest.mark.parametrize(
    ("facts", "vision", "level", "words"),
    [
        ({"EK3_SRC1_POSXY": 3}, False, Level.OK, "EK3_SRC1_POSXY to 6"),
        ({"EK3_SRC1_POSXY": 6}, False, Level.WARN, "hardware.external_vision"),
        ({"EK3_SRC1_POSXY": 6, "VISO_TYPE": 0}, True, Level.FAIL, "VISO_TYPE to 1"),
        ({"EK3_SRC2_POSXY": 6, "VISO_TYPE": 1}, True, Level.OK, "20 Hz, and GPS"),
        ({"EKF2_EV_CTRL": 0}, True, Level.FAIL, "EKF2_EV_CTRL to 1"),
        ({"EKF2_EV_CTRL": 15, "vision Hz": 0}, True, Level.FAIL, "must be tracking"),
    ],
)
def test_the_parameters_for_external_vision_are_named(facts, vision, level, words):
    source = finding("position source", {**LINK, **facts}, vision)
    assert source.level is level and words in source.text + source.advice


@pytest.mark.parametrize(("name", "mask", "fixed"), [("COM_RCL_EXCEPT", 5, 1), ("FS_OPTIONS", 20, 16)])
def test_flying_on_without_a_radio_fails(name, mask, fixed):
    failed = [each for each in check_failsafes("mavlink", {name: mask}, 2.0) if each.level is Level.FAIL]
    assert [each.advice for each in failed] == [f"set {name} to {fixed}"]
