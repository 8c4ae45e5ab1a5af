import dataclasses

import numpy as np
import pytest

from dronerl_core.common.messages import Phase, Progress
from dronerl_sim.evaluation import rules
from dronerl_sim.scenarios import draw_scenario


def scenario_under(conditions):
    return draw_scenario("thesis", "m300", conditions, 0, route=[(0, 0, 3), (10, 0, 3)])


@pytest.mark.parametrize(("conditions", "outcome"), [("field", rules.STOPPED), ("outdoor", "")])
def test_only_the_first_rows_have_a_height_band(conditions, outcome):
    sample = {
        "time": 1.0,
        "collided": False,
        "ended_by": "",
        "progress": Progress(Phase.FLYING, 0, 1, 5.0),
        "arrived": False,
    }
    assert rules.verdict(scenario_under(conditions), 2.0, position=(5, 0, 12), **sample).outcome == outcome


def test_in_free_flight_the_fence_leaves_the_shortest_path_ten_metres_inside_its_margin():
    detour = np.array([(0, 0, 3), (0, 60, 3), (5, 0, 23), (5, 0, 1), (10, 0, 3)], float)
    fence = rules.fence_values(dataclasses.replace(scenario_under("outdoor"), path=detour))
    assert fence == {"fence.radius": 71, "fence.corridor": 71, "fence.ceiling": 31, "fence.floor": 13}
    assert rules.fence_values(dataclasses.replace(scenario_under("field"), path=detour))["fence.radius"] == 50
