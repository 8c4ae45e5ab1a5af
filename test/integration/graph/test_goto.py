"""What `goto` makes of its numbers."""

import math

import numpy as np
import pytest

from dronerl_core.common.messages import BodyState
from dronerl_tools.cli import main
from dronerl_tools.commands.goto import placed, understood

# The nose points along the odometry frame's y, and east by the compass.
BODY = BodyState(0.0, np.array([10.0, 20.0, 3.0]), np.eye(3), np.zeros(3), math.pi / 2, 0.0)
EAST = math.pi / 2


@pytest.mark.parametrize(
    ("point", "frame", "goal", "words"),
    [
        ((5, 0, 0), "body", (10, 25, 3), "Going 5.0 m on bearing 090° (straight ahead), ending at this height."),
        ((0, 5, -1), "body", (5, 20, 2), "Going 5.0 m on bearing 000° (90° left), ending 1.0 m lower."),
        ((-5, 0, 0), "body", (10, 15, 3), "Going 5.0 m on bearing 270° (behind), ending at this height."),
        ((0, -5, 2), "enu", (15, 20, 5), "Going 5.0 m on bearing 180° (90° right), ending 2.0 m higher."),
        ((0, 0, 4), "enu", (10, 20, 7), "Going straight up, 4.0 m."),
    ],
)
def test_the_goal_and_its_description(point, frame, goal, words):
    position = placed(np.array(point, float), frame, BODY, EAST)
    assert position == pytest.approx(goal)
    assert understood(position, BODY, EAST) == words


@pytest.mark.parametrize(("words", "reason"), [("nan 0 0", "finite"), ("1 0 0 --speed 0", "--speed")])
def test_bad_numbers_are_refused_before_anything_is_sent(words, reason, capsys):
    assert main(["goto", *words.split()]) == 2
    assert reason in capsys.readouterr().err
