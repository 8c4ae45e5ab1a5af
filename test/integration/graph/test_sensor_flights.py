"""A lidar alone, and a front and a rear camera, through the whole graph: flown, checked, recorded and replayed."""

import pytest
from sensor_flights import SET_UPS, fly_and_replay

pytestmark = [pytest.mark.graph, pytest.mark.exhaustive]


@pytest.mark.parametrize("sensors", SET_UPS)
def test_it_flies_round_a_trunk_and_replays_exactly(tmp_path, capsys, sensors):
    fly_and_replay("sim.launch.py", SET_UPS[sensors], tmp_path, capsys)
