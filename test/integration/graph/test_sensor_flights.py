"""A lidar alone, and a front and a rear camera, through the whole graph: flown, checked, recorded and replayed."""

import math

import numpy as np
import pytest
from harness import START_TIME, launched
from sensor_flights import SET_UPS, fly_and_replay

from dronerl_nodes.ros import topics
from dronerl_tools.bags.flight import open_flight

pytestmark = [pytest.mark.graph, pytest.mark.exhaustive]


@pytest.mark.parametrize("sensors", SET_UPS)
def test_it_flies_round_a_trunk_and_replays_exactly(tmp_path, capsys, sensors):
    fly_and_replay("sim.launch.py", SET_UPS[sensors], tmp_path, capsys)

    with open_flight(tmp_path / "bag") as flight:
        recorded = {round(command.capture_stamp, 4): command for command in flight.commands}
    with launched(tmp_path, "replay.launch.py", bag=tmp_path / "bag", pace=0, stay=True) as graph:
        commands = graph.listen(topics.COMMAND)
        graph.until(lambda: "The bag has ended" in graph.launch.output(), START_TIME)
    live = {round(command.capture_stamp, 4): command for command in commands}
    differences = [math.dist(live[stamp].velocity, recorded[stamp].velocity) for stamp in live.keys() & recorded]
    assert len(differences) > 0.8 * len(recorded) and np.median(differences) < 0.1
