"""gazebo.launch.py, from engagement to release. Whether the aircraft touched anything is Gazebo's word."""

import numpy as np
import pytest
from sensor_flights import SET_UPS, fly_and_replay

from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.rules import fence_values
from dronerl_sim.gazebo.simulation import sdf_scenario
from dronerl_sim.scenarios import draw_scenario
from dronerl_tools.flying.graph_flight import simulated_graph

pytestmark = pytest.mark.gazebo

POST = "<geometry><cylinder><radius>0.4</radius><length>20</length></cylinder></geometry>"
FLOOR = "<geometry><plane><normal>0 0 1</normal><size>200 200</size></plane></geometry>"
SITE = f"""<sdf version="1.9"><world name="site"><model name="yard"><static>true</static><link name="link">
  <collision name="floor">{FLOOR}</collision><visual name="floor">{FLOOR}</visual>
  <collision name="post"><pose>8 0 0 0 0 0</pose>{POST}</collision>
  <visual name="post"><pose>8 0 0 0 0 0</pose>{POST}</visual>
</link></model></world></sdf>"""


def fly(scenario, folder, **arguments):
    """The flight at 3 m/s, and whether Gazebo reported a contact."""
    arguments = {**fence_values(scenario), "speed": 3.0, "pace": 0, "record": False, **arguments}
    with simulated_graph(arguments, folder / "launch.log", "gazebo.launch.py") as graph:
        flight, released = graph.fly(scenario, arguments["speed"])
        assert released
        return flight, graph.truth[-1].collided


def fly_forest(number, folder):
    return fly(draw_scenario("forest-25", "m300", "field", 0, number), folder, flight=number)


def test_the_graph_flies_through_a_forest(tmp_path):
    flight, touched = fly_forest(0, tmp_path)
    assert flight.outcome == "arrived" and not touched


@pytest.mark.parametrize("blind", [False, True])
def test_in_a_user_s_world_it_goes_round_a_post_that_a_blind_flight_hits(tmp_path, blind):
    (site := tmp_path / "site.sdf").write_text(SITE)
    scenario = sdf_scenario(Settings().airframe, "field", (0, 0), (), ())
    without_eyes = {"model": "straight", "flight.guard": False} if blind else {}
    flight, touched = fly(scenario, tmp_path, world=str(site), **without_eyes)
    assert (flight.outcome, touched) == (("collided", True) if blind else ("arrived", False))


@pytest.mark.exhaustive
@pytest.mark.timeout(7200)
def test_49_of_50_forests_are_flown_without_a_contact(tmp_path):
    good = []
    for number in range(50):
        flight, touched = fly_forest(number, tmp_path)
        print(
            number, flight.outcome, f"{touched=} {flight.least_clearance:.2f} m, pace {flight.pace:.2f}", flight.reason
        )
        good += [flight] * (flight.outcome == "arrived" and not touched)
    clearance, pace = min(flight.least_clearance for flight in good), np.median([flight.pace for flight in good])
    print(f"{len(good)} arrived untouched; least clearance {clearance:.2f} m; median pace {pace:.2f}")
    assert len(good) >= 49


@pytest.mark.parametrize("sensors", SET_UPS)
def test_it_flies_by_gazebo_s_lidar_or_two_of_its_cameras_and_replays_exactly(tmp_path, capsys, sensors):
    fly_and_replay("gazebo.launch.py", SET_UPS[sensors], tmp_path, capsys)
