"""The whole stack in the simulator, from the ground and back to it."""

import dataclasses
import math

import numpy as np
import pytest
from scenes import engaged, engaged_among, run, scenario_in, settings_for, stand, walker, walled

from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.planning.sequencer import HOME
from dronerl_core.planning.terrain import judge_site
from dronerl_sim.evaluation.flight import Loop
from dronerl_sim.simulation import Simulation
from dronerl_sim.vehicle.dji import DirectLink
from dronerl_sim.world.primitives import world_of

SETTINGS = settings_for("m300", speed=2.0)
OPEN_GROUND = stand((14, 6, 0.3), (-9, -8, 0.3))


def on_the_ground(world=OPEN_GROUND, settings=SETTINGS, conditions="field", seed=0):
    scenario = scenario_in(world, settings, conditions=conditions, seed=seed)
    loop = Loop(Simulation(scenario, settings.camera, heading=0.0, on_ground=True), settings)
    run(loop, 1.5)
    return loop


def take_off(loop):
    return loop.onboard.supervisor.take_off(loop.simulation.time)


def until(loop, condition, seconds=90):
    end = loop.simulation.time + seconds
    while not condition():
        assert loop.simulation.time < end, loop.stack.summary
        loop.cycle()


def airborne(**options):
    loop = on_the_ground(**options)
    assert take_off(loop) == []
    until(loop, lambda: loop.stack.state == "active" and loop.onboard.perception.engagement, 10)
    return loop


def land(loop, ahead=0.0):
    seen = loop.onboard.perception
    spot = Waypoint.in_map(seen.body.position + seen.body.rotation[:, 0] * (ahead, ahead, 0), seen.localization)
    loop.onboard.mission.start([dataclasses.replace(spot, land=True)], loop.onboard.supervisor.engagement)


def ending(loop):
    until(loop, lambda: loop.stack.state == "released" or loop.stack.phase == "blocked")
    return loop.stack.summary


def asked(loop, kind):
    return sum(each.kind == kind for each in loop.dji.received)


def test_it_takes_off_flies_out_and_lands_where_it_stood():
    loop = airborne()
    seen, airframe = loop.onboard.perception, loop.simulation.airframe
    assert airframe.position[2] == pytest.approx(1.5, abs=0.3)
    out = Waypoint.in_map(seen.body.position + seen.body.rotation[:, 0] * (9, 9, 0) + (0, 0, 1), seen.localization)
    loop.onboard.mission.start([out, dataclasses.replace(HOME, land=True)], loop.onboard.supervisor.engagement)
    until(loop, lambda: airframe.position[0] > 8)
    assert ending(loop) == "Released: the aircraft has landed"
    run(loop, 0.5)
    assert loop.dji.manoeuvres.resting and not loop.dji.authority and not loop.simulation.collided
    assert math.hypot(*airframe.position[:2]) < 1.2 and asked(loop, "take_off") == asked(loop, "land") == 1
    assert not loop.stack.localization.has_home and take_off(loop) == []


def test_a_pose_that_jumps_while_it_stands_does_not_refuse_the_take_off():
    loop = on_the_ground(conditions="clean")
    loop.simulation.change_camera(odometry_offset=(0.0, 0.0, 0.2))
    run(loop, 3)
    assert take_off(loop) == []


def test_where_it_took_off_it_lands_without_having_seen_the_ground():
    loop = airborne()
    land(loop)
    until(loop, lambda: loop.stack.state == "landing", 4)
    assert ending(loop) == "Released: the aircraft has landed"


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"sticks": (0, 0, 0, -1)}, "bring the throttle from the bottom to the centre"),
        ({"radio_connected": False}, "radio is not connected"),
        ({"battery": 0.22}, "the battery is at 22%"),
        ({"gps_health": 0, "vision_positioning": False}, "cannot hold position"),
        ({"tracking_lost": True}, "lost tracking"),
        ({"depth_muted": True}, "depth is absent"),
    ],
)
def test_no_motor_starts_for_a_flight_that_could_not_go_on(change, cause):
    loop = on_the_ground()
    (loop.simulation.change_camera if {"tracking_lost", "depth_muted"} & set(change) else loop.dji.change)(**change)
    run(loop, 0.5)
    assert cause in "; ".join(take_off(loop))
    run(loop, 0.5)
    assert not loop.dji.received


def test_a_take_off_is_refused_beside_a_trunk_in_the_air_in_shadow_and_when_asked_long_ago():
    assert "something stands 1." in take_off(on_the_ground(stand((1.3, 0, 0.3))))[0]
    assert take_off(engaged(OPEN_GROUND, SETTINGS)) == ["already engaged"]
    assert "shadow" in take_off(on_the_ground(settings=SETTINGS.updated({"safety.shadow": True})))[0]
    loop = on_the_ground()
    assert "old" in loop.onboard.supervisor.take_off(loop.simulation.time, loop.simulation.time - 1.2)[0]
    assert "not in the air" in loop.stack.engage(loop.simulation.time)[0] and not loop.dji.received


def test_a_take_off_is_refused_before_a_wall_so_near_that_only_its_foot_is_seen():
    assert "something stands 0." in take_off(on_the_ground(walled((1.0, 0, 0.15, 4))))[0]


def test_a_take_off_that_the_aircraft_ignores_is_given_up_and_never_asked_again():
    loop = on_the_ground()
    loop.dji.change(grant_delay=math.inf)
    assert take_off(loop) == []
    assert "refused the take-off" in ending(loop)
    assert asked(loop, "take_off") == asked(loop, "obtain") == 1 and loop.dji.manoeuvres.resting


TAKEOVERS = {
    "mode switch": lambda loop: loop.dji.move_switch(),
    "sticks": lambda loop: loop.dji.move_sticks(roll=0.4),
    "operator released": lambda loop: loop.stack.release(loop.simulation.time),
}


@pytest.mark.parametrize("cause", TAKEOVERS)
def test_a_takeover_during_the_take_off_leaves_the_aircraft_with_the_pilot(cause):
    loop = on_the_ground()
    take_off(loop)
    until(loop, lambda: loop.simulation.airframe.position[2] > 0.7)
    TAKEOVERS[cause](loop)
    run(loop, 0.15)
    assert loop.stack.state == "released" and not loop.dji.authority
    run(loop, 3)
    assert cause in loop.stack.summary and not loop.dji.authority and asked(loop, "obtain") == 1


@pytest.mark.parametrize("cause", [*TAKEOVERS, "called off"])
def test_a_takeover_or_a_cancelled_goal_stops_the_landing(cause):
    loop = engaged(OPEN_GROUND, SETTINGS)
    land(loop, ahead=7.0)
    until(loop, lambda: loop.stack.state == "landing" and loop.simulation.airframe.position[2] < 2)
    TAKEOVERS.get(cause, lambda _: loop.onboard.mission.cancel())(loop)
    run(loop, 3)
    assert cause in loop.stack.summary and not loop.dji.authority and loop.simulation.airframe.position[2] > 1.3


def test_a_low_battery_and_a_blind_camera_do_not_stop_a_landing():
    loop = airborne()
    land(loop)
    until(loop, lambda: loop.stack.state == "landing")
    loop.dji.change(battery=0.1)
    loop.simulation.change_camera(depth_muted=True, tracking_lost=True)
    assert ending(loop) == "Released: the aircraft has landed"


def test_over_unseen_ground_it_flies_out_and_looks_before_it_lands():
    loop, farthest = engaged(OPEN_GROUND, SETTINGS), 0.0
    land(loop)
    while loop.stack.state == "active" and loop.stack.phase == "flying":
        loop.cycle()
        farthest = max(farthest, loop.simulation.airframe.position[0])
    assert ending(loop) == "Released: the aircraft has landed"
    assert farthest > 5 and math.hypot(*loop.simulation.airframe.position[:2]) < 1.2


def test_a_silent_autopilot_in_the_air_is_no_take_off_place(monkeypatch):
    loop = Loop(Simulation(scenario_in(OPEN_GROUND, SETTINGS), heading=0.0), SETTINGS)
    run(loop, 1.0)
    with monkeypatch.context() as restarted:
        restarted.setattr(DirectLink, "telemetry", lambda _: None)
        run(loop, 0.3)
    assert loop.engage() == ""
    run(loop, 0.5)
    land(loop)
    until(loop, lambda: "Looking at the ground" in loop.stack.summary, 3)


def test_no_motor_starts_while_someone_walks_up():
    loop = engaged_among([walker((10, 0.5), (-1.2, 0))], OPEN_GROUND, SETTINGS)
    loop.stack.release(loop.simulation.time)
    loop = Loop(Simulation(loop.simulation.scenario, heading=0.0, on_ground=True), SETTINGS)
    run(loop, 4)
    assert take_off(loop) == ["something that moves is near, or is coming this way"]


def test_a_landing_stops_for_someone_who_walks_up():
    loop = engaged_among([walker((29, 0), (-1.5, 0))], OPEN_GROUND, SETTINGS, start=(0, 0, 3))
    land(loop, ahead=7.0)
    until(loop, lambda: loop.stack.state == "landing", 20)
    assert "called off" in ending(loop) and loop.simulation.airframe.position[2] > 1.8


def test_in_a_hold_it_gives_way_to_someone_who_walks_up():
    loop = engaged_among([walker((14, 0), (-1.2, 0))], OPEN_GROUND, SETTINGS)
    seen = loop.onboard.perception
    here = dataclasses.replace(Waypoint.in_map(seen.body.position, seen.localization), hold=30)
    loop.onboard.mission.start([here], loop.onboard.supervisor.engagement)
    run(loop, 14)
    assert "Holding" in loop.stack.summary and loop.simulation.least_room > 1.5


def test_tracking_lost_under_the_pilot_loses_the_take_off_place():
    loop = on_the_ground()
    loop.dji.manoeuvres.take_off()
    run(loop, 5)
    loop.simulation.change_camera(tracking_lost=True)
    run(loop, 2.5)
    loop.simulation.change_camera(tracking_lost=False)
    assert loop.engage() == ""
    run(loop, 0.5)
    land(loop)
    until(loop, lambda: "Looking at the ground" in loop.stack.summary, 3)


def test_it_does_not_land_within_a_gust_of_a_trunk():
    loop = engaged(stand((7.0, 2.1, 0.3)), SETTINGS)
    land(loop, ahead=7.0)
    assert "a gust could carry it there" in ending(loop) and not asked(loop, "land")


def test_over_a_rock_it_hovers_and_says_why():
    loop = engaged(world_of(np.empty(0), np.array([(7.3, 0.3, 0.25, 0.25, 0.25, 0.25, 0.0)])), SETTINGS)
    land(loop, ahead=7.0)
    assert "it will not land here: the ground is uneven, or something stands on it" in ending(loop)
    assert loop.onboard.mission.progress.phase is Phase.BLOCKED and not asked(loop, "land")


@pytest.mark.parametrize("seed", range(5))
def test_a_site_must_be_seen_whole_level_and_even(seed):
    random = np.random.default_rng(seed)
    x, y = (axis.ravel() + random.uniform(-0.05, 0.05, axis.size) for axis in np.mgrid[-3:3:0.25, -3:3:0.25])

    def judged(z, kept=slice(None), **known):
        points = np.column_stack([x, y, z + random.normal(0, 0.03, len(x))])[kept]
        return judge_site(points, np.array([0.0, 0.0, 2.5]), 0.6, **known)

    near = np.hypot(x - 0.5, y) < 0.55
    assert judged(0.1 * x) == ("", True, pytest.approx(0.0, abs=0.03))
    assert "slopes by 1" in judged(0.25 * y).fault
    assert "something stands on it" in judged(0.45 * near).fault
    assert "uneven" in judged(-0.5 * near).fault
    assert not judged(0 * x, np.hypot(x - 0.5, y) > 0.6).seen and not judged(0 * x, x < 0).seen
    assert "something stands" in judged(1.5 * near, near, stood_at=0.3).fault
    unsure = [judged(z * near, near, stood_at=0.3).z for z in (0.0, 0.6, -1.5)]
    assert np.isnan(unsure).tolist() == [False, True, True]
