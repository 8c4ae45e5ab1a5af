import json
import math

import pytest
from PIL import Image
from plans import circle, plan, polygon, waypoint
from scenes import SLOW_NAVIGATOR

from dronerl_tools.cli import main

FIELD = polygon([(-10, -10), (-10, 90), (50, 90), (50, -10)], True)
ITEMS = [waypoint(0, 30, 4), waypoint(40, 30, 5)]


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *words):
        (tmp_path / "survey.plan").write_text(json.dumps(content))
        code = main(["mission", "survey.plan", "--check", *words])
        return code, "".join(capsys.readouterr())

    return run


def test_the_advice_on_a_fence_too_small_makes_the_check_pass(check, tmp_path):
    content = plan([*ITEMS, waypoint(40, 70, 5)], [FIELD], [circle(20, 10, 5, False)])
    code, text = check(content)
    assert code == 2 and "item 2 is" in text and text.endswith("at least fence.radius:=83\n")
    code, text = check(content, "--set", "fence.radius:=83", "--set", "flight.speed=2")
    assert code == 0
    assert "3 waypoints, 110 m, at least 0 min 55 s" in text and "asks for up to 5 m/s" in text
    with Image.open(tmp_path / "survey.png") as picture:
        assert picture.size == (900, 900)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (plan(ITEMS, [FIELD], [circle(40, 30, 5, False)]), "item 2 is 5.0 m beyond the edge of a keep-out zone"),
        (plan(ITEMS, [FIELD, polygon([(19, -20), (19, 99), (21, 99), (21, -20)], False)]), "the way to item 2 crosses"),
        (plan([waypoint(-20, 0, 4)], [FIELD]), "is 10.0 m beyond the fence's polygon"),
        (plan([waypoint(0, 30, 4)], circles=[circle(0, 30, 9, True)]), "the start is outside"),
    ],
)
def test_a_mission_that_breaks_its_own_fence_is_refused(check, content, cause):
    code, text = check(content)
    assert code == 2 and cause in text


def test_a_leg_through_a_keep_out_and_a_steep_climb_are_mended_and_said_to_be(check):
    code, text = check(
        plan([waypoint(0, 2, 9), waypoint(0, 40, 9)], circles=[circle(0, 25, 5, False)]), "--height", "3"
    )
    assert code == 0 and "where it climbs or descends, on the way to item 1" in text
    assert "lead round the fence on the way to item 2" in text


def test_a_climb_with_no_space_for_a_switchback_is_refused(check):
    code, text = check(plan([waypoint(0, 0, 9)], circles=[circle(0, 0, 4, True)]), "--height", "3")
    assert code == 2 and "too tight for a switchback" in text


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (f"flight.speed=9 flight.model={SLOW_NAVIGATOR}", "flight.speed is 9, but it was trained for"),
        ("airframe.radius=0.9", "airframe.radius is 0.9, but it was trained for"),
        ("flight.model=absent.onnx", "neither a file"),
        ("camera.depth=false", "cannot fly by colour"),
        ("fence.keep_out=0,0,4", "must leave the engagement point"),
        ("fence.keep_out=0,30,4", "item 1 is 4.0 m beyond the edge of a keep-out zone"),
    ],
)
def test_what_no_launch_accepts_or_no_wider_fence_mends_is_refused_without_advice(check, setting, cause):
    code, text = check(plan(ITEMS[:1]), *(f"--set={each}" for each in setting.split(maxsplit=1)))
    assert code == 2 and cause in text and "needs a launch" not in text


def test_the_aircraft_s_own_parameters_can_be_checked_at_a_desk(check):
    corners = [(40 * math.cos(n * math.tau / 1000), 40 * math.sin(n * math.tau / 1000)) for n in range(1000)]
    outline = ",".join(f"{metres:.3f}" for corner in corners for metres in corner)
    words = [
        "--set",
        "flight.provider=tensorrt",
        "--set",
        f"fence.polygon={outline}",
        "--params-file",
        "realsense.yaml",
    ]
    assert check(plan(ITEMS[:1]), *words)[0] == 0
    assert check(plan(ITEMS[:1], [polygon(corners, True)]))[0] == 0
