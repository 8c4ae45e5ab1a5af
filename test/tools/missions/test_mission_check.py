import json

import pytest
from PIL import Image
from plans import circle, plan, polygon, waypoint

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
    assert code == 2 and "waypoint 2 is" in text and "fence.radius:=83" in text
    code, text = check(content, "--set", "fence.radius:=83", "--set", "flight.speed=2")
    assert code == 0
    assert "3 waypoints, 110 m, at least 0 min 55 s" in text and "asks for up to 5 m/s" in text
    with Image.open(tmp_path / "survey.png") as picture:
        assert picture.size == (900, 900)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (plan(ITEMS, [FIELD], [circle(20, 30, 5, False)]), "the way to waypoint 2 crosses the edge of a keep-out zone"),
        (plan([waypoint(-20, 0, 4)], [FIELD]), "is 10.0 m beyond the fence's polygon"),
        (plan([waypoint(0, 30, 4)], circles=[circle(0, 30, 9, True)]), "the start is outside it"),
    ],
)
def test_a_mission_that_breaks_its_own_fence_is_refused(check, content, cause):
    code, text = check(content)
    assert code == 2 and cause in text


def test_a_climb_out_of_the_cameras_view_is_pointed_out(check):
    code, text = check(plan([waypoint(0, 2, 9)]), "--height", "3")
    assert code == 0 and "The leg to item 1 climbs 6.0 m in 2.0 m" in text
