"""Movers in the simulator: where they are, what they hide, and when they touch."""

import numpy as np
import pytest
from scenes import settings_for, stand

from dronerl_core.common.errors import InputError
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.interface import NO_HIT
from dronerl_sim.world.moving import MovingWorld
from dronerl_sim.world.traffic import read_movers

HEADER = "mover,t,x,y,z,radius\n"


def movers_in(tmp_path, rows):
    (tmp_path / "movers.csv").write_text(HEADER + rows)
    return read_movers(tmp_path / "movers.csv", stand())


def test_a_file_is_played_forward_and_back(tmp_path):
    movers = movers_in(tmp_path, "dog,2,4,0,1,0.5\nbird,0,0,0,9,0.2\ndog,0,0,0,1,0.5\n")
    assert [movers.centres(time)[1, 0] for time in (0, 1, 2, 3.5, 4.5)] == pytest.approx([0, 2, 4, 1, 1])
    assert movers.centres(7.3)[0] == pytest.approx([0, 0, 9])


def test_every_query_is_answered_at_its_time(tmp_path):
    world = MovingWorld(stand((9, 0, 0.5)), movers_in(tmp_path, "1,0,5,-4,2,0.5\n1,8,5,4,2,0.5\n"))
    eye, image, ahead = np.array([0.0, 0.0, 2.0]), np.empty((9, 9), np.float32), np.array([[1.0, 0, 0], [-1.0, 0, 0]])
    for time, metres in ((0.0, 8.5), (4.0, 4.5)):
        world.render_depth(eye, np.eye(3), np.array([9, 9, 4, 4], np.float32), 20.0, image, time)
        assert image[4, 4] == pytest.approx(metres)
        assert world.cast_rays(eye, ahead, 20.0, time) == pytest.approx([metres, NO_HIT])
        assert world.nearest_surface((4, 0, 2), time).distance == pytest.approx(0.5 if time else 2.0)


def test_a_fast_mover_cannot_pass_through_between_two_steps(tmp_path):
    movers, here = movers_in(tmp_path, "1,0,-15,0,2,0.1\n1,1,15,0,2,0.1\n"), np.array([0.0, 0.0, 2.0])
    assert movers.clearance_along(here, here, 0.475, 0.475) > 0.6
    assert movers.clearance_along(here, here, 0.475, 0.525) < 0


@pytest.mark.parametrize("movers", ["crossing-walker", "oncoming-walker", "van", "crossing-van", "walker-behind"])
def test_an_aimed_mover_hits_a_flight_that_avoids_nothing(movers):
    settings = settings_for("m300", speed=2.0, model="straight", guard=False)
    flight = Campaign("open", settings, "clean", movers=movers).fly(0)
    assert flight.outcome == "collided" and flight.least_room <= 0


def test_a_crowd_keeps_its_density_and_its_pace():
    scenario = draw_scenario("open", "m300", "clean", 0, movers="crowd")
    crowd = Simulation(scenario).movers
    assert scenario.start[2] == 1.5 and len(crowd.shapes) == 90 * 50 / 50
    assert np.linalg.norm(crowd.centres(0)[:, :2], axis=1).min() > 2.25
    assert np.ptp(crowd.centres(500), axis=0) == pytest.approx([90, 50, 0], abs=6)
    assert np.percentile(np.linalg.norm(crowd.velocities(9), axis=1), [0, 95]) == pytest.approx([1.0, 1.5], abs=0.06)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("1,0,0,0,1,0\n", "line 2: a radius must be more than 0"),
        ("1,0,0,0,1,1\n1,0,3,0,1,1\n", "line 3: mover 1 already has a place at that time"),
        ("1,0,0,0,1,1\n1,1,3,0,1,2\n", "line 3: mover 1 must keep its radius"),
        ("1,0,nan,0,1,1\n", "line 2: x is 'nan', not a number"),
        ("".join(f"{number},0,0,0,1,1\n" for number in range(2001)), "at most 2,000"),
    ],
    ids=["radius", "twice", "grows", "nan", "many"],
)
def test_a_bad_file_is_refused_by_its_line(tmp_path, rows, words):
    with pytest.raises(InputError, match=words):
        movers_in(tmp_path, rows)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match="'dog' is neither a file nor one of walker"):
        draw_scenario("open", "m300", "clean", 0, movers="van,dog")


def test_dodgedrone_s_spheres_are_read(test_data):
    movers = read_movers(test_data / "movers/dodgedrone.csv", stand())
    speeds = np.linalg.norm(movers.velocities(0.11), axis=1)
    assert len(speeds) == 50 and 2 < np.median(speeds) < 6 and speeds.max() < 7.2
