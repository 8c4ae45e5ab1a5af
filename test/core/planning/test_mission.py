import dataclasses

import numpy as np
import pytest
from scenes import NO_HEIGHT_BAND, engaged, run, scenario_in, settings_for, stand, walled

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.planning.mission import Mission
from dronerl_sim.evaluation.flight import fly

SETTINGS = settings_for(speed=2.0)


def seen(position=(0, 0, 0), velocity=(0, 0, 0), engagement=1):
    scene = warm_up_scene(SETTINGS)
    body = dataclasses.replace(scene.body, position=np.array(position, float), velocity=np.array(velocity, float))
    return dataclasses.replace(scene, body=body, engagement=engagement, obstacles=scene.obstacles[:0])


def started(*points, speed=0.0):
    mission = Mission(SETTINGS)
    mission.start([Waypoint(np.array(point, float), speed) for point in points], 1)
    return mission


def test_a_far_goal_becomes_a_horizon_20_m_away():
    np.testing.assert_allclose(started((180, 240, 0)).step(seen(), 0.0).position, [12, 16, 0])


@pytest.mark.parametrize("asked, flown", [(0.0, 2.0), (0.7, 0.7), (9.0, 2.0)])
def test_no_waypoint_exceeds_the_speed_cap(asked, flown):
    assert started((9, 0, 0), speed=asked).step(seen(), 0.0).speed == flown


def test_it_arrives_only_once_slow_and_then_hovers_at_the_goal():
    mission = started((9, 0, 0))
    assert not mission.step(seen((8.5, 0, 0), (1, 0, 0)), 0.0).hover
    horizon = mission.step(seen((8.6, 0, 0), (0.3, 0, 0)), 0.1)
    assert horizon.hover and mission.progress.phase is Phase.ARRIVED
    np.testing.assert_allclose(horizon.position, [9, 0, 0])


def test_a_goal_does_not_outlive_its_engagement():
    mission = started((9, 0, 0))
    hovering = [mission.step(seen(engagement=engagement), 0.0).hover for engagement in (0, 1, 0, 1)]
    assert hovering == [True, False, True, True]


@pytest.mark.parametrize("waypoints", [[], [Waypoint(np.array([np.nan, 0, 0]))], [Waypoint(np.zeros(3), -1.0)]])
def test_a_bad_mission_is_refused_and_the_old_one_kept(waypoints):
    mission = started((9, 0, 0))
    with pytest.raises(InputError):
        mission.start(waypoints, 1)
    assert mission.progress.phase is Phase.FLYING


def test_waypoints_are_passed_without_stopping_even_with_a_tree_on_one():
    loop = engaged(stand((16, 3, 0.3)), SETTINGS)
    points = [(8, 0, 3), (16, 3, 3), (24, 0, 3)]
    mission = loop.onboard.mission
    mission.start(
        [Waypoint(loop.simulation.to_odometry(np.array(point, float))) for point in points],
        loop.onboard.supervisor.engagement,
    )
    run(loop, 2)
    while mission.progress.distance_left > 3:
        loop.cycle()
        assert np.linalg.norm(loop.simulation.airframe.velocity) > 0.6
    run(loop, 6)
    assert mission.progress.phase is Phase.ARRIVED and not loop.simulation.collided


def test_the_speed_changes_in_flight_with_each_waypoints():
    loop = engaged(stand((9, 0.2, 0.3), (23, -0.2, 0.3)), settings_for(speed=4.0), "clean")
    legs = {(18, 0, 3): 4.0, (27, 0, 3): 1.0, (45, 0, 3): 3.0}
    waypoints = [Waypoint(loop.simulation.to_odometry(np.array(end, float)), speed) for end, speed in legs.items()]
    mission, flown = loop.onboard.mission, [[], [], []]
    mission.start(waypoints, loop.onboard.supervisor.engagement)
    while mission.progress.phase is Phase.FLYING:
        flown[mission.progress.waypoint].append(np.linalg.norm(loop.simulation.airframe.velocity))
        loop.cycle()
    assert [np.median(speeds) for speeds in flown] == pytest.approx(list(legs.values()), rel=0.05)
    assert mission.progress.phase is Phase.ARRIVED and not loop.simulation.collided


def test_it_finds_the_way_out_of_a_dead_end():
    settings = settings_for("m300", speed=2.0)
    dead_end = walled((12, 0, 0.15, 5), (9.5, 5, 2.5, 0.15), (9.5, -5, 2.5, 0.15))
    assert fly(scenario_in(dead_end, settings), settings).outcome == "arrived"


def test_with_no_way_out_it_hovers_and_says_so():
    yard = walled((5, 0, 0.15, 5), (-5, 0, 0.15, 5), (0, 5, 5, 0.15), (0, -5, 5, 0.15))
    flight = fly(scenario_in(yard, SETTINGS, (45, 0, 3), NO_HEIGHT_BAND), SETTINGS)
    assert flight.outcome == "stopped" and flight.time < 90
    assert flight.reason.startswith("found no way, 4") and "it is closed by obstacles" in flight.reason
