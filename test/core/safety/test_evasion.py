"""Giving way in a closed loop, judged by the true distance from the mover."""

import numpy as np
import pytest
from scenes import engaged_among, run, settings_for, stand, walker, walled

from dronerl_sim.evaluation.campaign import Campaign


def slow(value):
    return pytest.param(value, marks=pytest.mark.exhaustive)


@pytest.mark.parametrize("movers", ["crossing-walker", slow("oncoming-walker")])
def test_a_walker_gets_about_the_room_that_was_asked_for(movers):
    rooms = []
    for wanted in (1.0, 2.0):
        settings = settings_for("m300", speed=2.0, mover_clearance=wanted)
        flight = Campaign("open", settings, seed=41, movers=movers).fly(0)
        assert flight.outcome == "arrived" and flight.least_room > 0.75 * wanted
        rooms.append(flight.least_room)
    assert rooms[1] > rooms[0] + 0.4


@pytest.mark.parametrize("model", [slow("navigator"), "straight"])
def test_a_van_is_dodged_even_under_a_policy_that_avoids_nothing(model):
    flight = Campaign("open", settings_for("m300", speed=2.0, model=model), seed=41, movers="van").fly(0)
    assert flight.outcome == "arrived"


@pytest.mark.parametrize("airframe", [slow("small"), "m300"])
def test_a_hovering_aircraft_steps_aside_and_comes_back(airframe):
    loop = engaged_among([walker((10, 0), (-1.2, 0))], stand(), settings_for(airframe, speed=2.0))
    run(loop, 6)
    assert "giving way" in loop.stack.summary
    run(loop, 14)
    assert loop.simulation.least_room > 1.0 and loop.stack.state == "active"
    assert np.linalg.norm(loop.simulation.airframe.position - (0, 0, 1.5)) < 0.7


def test_it_does_not_escape_into_walls_that_it_has_not_seen():
    alley = walled((-2.5, 1.6, 3, 0.1), (-2.5, -1.6, 3, 0.1), (-1.8, 0, 0.1, 2))
    loop = engaged_among([walker((10, 0), (-1.2, 0))], alley, settings_for("m300", speed=2.0))
    path = []
    for _ in range(200):
        loop.cycle()
        path.append(loop.simulation.airframe.position)
    assert min(alley.obstacle_distance(place) for place in path) > loop.simulation.scenario.airframe.radius


@pytest.mark.exhaustive
def test_waiting_for_a_procession_is_not_being_blocked():
    procession = [walker((8, -4 - 2.5 * place), (0, 1.2)) for place in range(9)]
    settings = settings_for("m300", speed=2.0).updated({"fence.ceiling": 1.2, "fence.corridor": 3.0})
    loop = engaged_among(procession, stand(), settings)
    run(loop, 2)
    assert loop.stack.fly_to([16, 0, 0]) == ""
    run(loop, 36)
    assert loop.stack.phase == "arrived" and loop.simulation.least_room > 0.5


def test_the_way_back_to_a_hover_does_not_count_as_an_escape():
    settings = settings_for("ardupilot", speed=2.0, mover_clearance=0.5)
    loop = engaged_among([walker((10, 0), (-1.3, 0))], stand(), settings)
    run(loop, 10)
    assert loop.simulation.least_room > 0.8


def test_with_no_depth_it_steps_aside_slowly_and_does_not_spin():
    loop = engaged_among([walker((9, 0), (-1.2, 0))], stand(), settings_for(speed=4.0))
    while "giving way" not in loop.stack.summary:
        loop.cycle()
    run(loop, 0.5)
    loop.simulation.change_camera(depth_muted=True)
    run(loop, 1.2)
    assert loop.stack.state == "hold"
    for _ in range(20):
        loop.cycle()
        assert loop.onboard.safe_command.yaw_rate == 0 and np.linalg.norm(loop.onboard.safe_command.velocity) < 1.2


def test_under_keys_it_gives_way_without_turning_the_nose_that_they_go_by():
    loop = engaged_among([walker((16, 0), (-1.2, 0))], stand(), settings_for(speed=2.0))
    heading = loop.simulation.airframe.yaw
    for _ in range(200):
        loop.stack.drive(loop.simulation.time, 1.5, 0.0, 0.0)
        loop.cycle()
    assert loop.simulation.least_room > 1.0 and loop.simulation.airframe.yaw == pytest.approx(heading, abs=0.05)
