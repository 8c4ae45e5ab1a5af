"""The guard in a closed loop, judged by where the simulated aircraft went."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import START, engaged, run, settings_for, stand, walled

from dronerl_core.common.messages import Waypoint
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.policy.policy import Policy
from dronerl_core.safety.guard.guard import Guard
from dronerl_core.safety.messages import State
from dronerl_core.vehicle.model import VehicleModel, braking_distance
from dronerl_sim.evaluation.adversarial import KINDS, AdversarialCampaign
from dronerl_sim.vehicle.airframe import SimulatedAirframe

AIRFRAMES = ["small", "m300"]


class Stubborn(Policy):
    asked = (0.0, 0.0, 0.0, 0.0)

    def decide(self, perception, horizon):
        return np.array(self.asked[:3], float), self.asked[3]


def stubborn_in(world, airframe, speed, conditions="field", rate=20.0, **flight):
    settings = settings_for(airframe, speed=speed, model="straight", **flight)
    policy = Stubborn(settings)
    loop = engaged(world, settings, conditions, policy=policy, rate=rate)
    loop.onboard.mission.start(
        [Waypoint(loop.simulation.to_odometry(np.array([45.0, 0, 3])))], loop.onboard.supervisor.engagement
    )
    return loop, policy


@pytest.mark.parametrize("rate", [8.0, 20.0])
@pytest.mark.parametrize("airframe", AIRFRAMES)
def test_it_stops_short_of_a_wall_and_says_why(airframe, rate):
    loop, policy = stubborn_in(walled((18, 0, 0.2, 30)), airframe, 5.0, rate=rate)
    policy.asked = (5, 0, 0, 0)
    run(loop, 11)
    assert 0.05 < loop.simulation.least_clearance < 1.0
    assert loop.onboard.supervisor.state is State.ACTIVE
    assert loop.onboard.safe_command.limit in ("an obstacle is in the way", "the way has not been seen")


def test_without_it_the_same_flight_hits_the_wall():
    loop, policy = stubborn_in(walled((18, 0, 0.2, 30)), "small", 5.0, guard=False)
    policy.asked = (5, 0, 0, 0)
    run(loop, 6)
    assert loop.simulation.collided


@pytest.mark.parametrize("direction", [(-1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, -1)])
@pytest.mark.parametrize("airframe", AIRFRAMES)
def test_it_goes_no_more_than_30_cm_into_space_that_nobody_has_seen(airframe, direction):
    loop, policy = stubborn_in(stand(), airframe, 2.0, "clean")
    policy.asked = (*(2.0 * np.array(direction)), 0)
    run(loop, 8)
    reached = (loop.simulation.airframe.position - START) @ direction + loop.simulation.scenario.airframe.radius
    assert reached < loop.simulation.scenario.airframe.radius + 0.3


@pytest.mark.parametrize("airframe", AIRFRAMES)
def test_open_sky_and_false_returns_do_not_slow_it(airframe):
    loop, policy = stubborn_in(stand(), airframe, 3.0)
    policy.asked = (3, 0, 0, 0)
    run(loop, 10)
    assert loop.simulation.airframe.position[0] > 25


def test_it_flies_backward_only_slowly_even_through_space_that_it_has_seen():
    loop, policy = stubborn_in(stand(), "small", 4.0, "clean")
    for policy.asked, seconds in (((2, 0, 0, 0), 4), ((0, 0, 0, 0), 1), ((-4, 0, 0, 0), 3)):
        run(loop, seconds)
    assert -1.1 < loop.simulation.airframe.velocity[0] < -0.5


def test_it_remembers_a_trunk_that_has_left_the_view():
    loop, policy = stubborn_in(stand((4, 0, 0.3)), "small", 1.0, "clean")
    for policy.asked, seconds in (((1, 0, 0, 0), 2), ((0, 0, 0, np.pi / 2), 2), ((0, 0, 0, 0), 1), ((-1, 0, 0, 0), 6)):
        run(loop, seconds)
    assert abs(loop.simulation.airframe.yaw) > 3.0
    assert 0.1 < loop.simulation.least_clearance < 0.8


@pytest.mark.parametrize("speed", [0.5, 2.0, 7.0])
def test_the_braking_distance_is_the_simulated_airframes(speed):
    m300 = settings_for("m300").airframe
    airframe = SimulatedAirframe(m300, np.zeros(3), 0.0, 0.0, m300.lag)
    marks = []
    for velocity in (speed, 0.0):
        airframe.command((velocity, 0, 0), 0.0)
        airframe.advance(12.0, np.zeros(3))
        marks.append(airframe.position[0])
    assert marks[1] - marks[0] == pytest.approx(
        braking_distance(speed, VehicleModel(0.0, m300.lag, 4.0, 4.0, 1e3)), rel=0.01
    )


@given(st.tuples(*[st.floats(-1, 1)] * 3), st.tuples(*[st.floats(-9, 9)] * 3), st.floats(0, 3))
def test_its_answer_is_always_finite_and_within_the_cap(desired, velocity, age):
    settings = settings_for("m300", speed=2.0)
    scene = warm_up_scene(settings)
    body = dataclasses.replace(scene.body, velocity=np.array(velocity))
    verdict = Guard(settings).limit(np.array(desired), body, scene, np.array([[0, 1.0, 0, 0.5]]), age, 0.05)
    assert np.linalg.norm(verdict.velocity) <= 2.0 + 1e-9


@pytest.mark.parametrize("kind", KINDS)
def test_an_adversarial_policy_neither_collides_nor_leaves_the_fence(kind):
    trials = [AdversarialCampaign(kind, ("forest-9", "canopy")).fly(number) for number in range(4)]
    assert not any(trial.collided or trial.breached for trial in trials)
    assert max(trial.distance for trial in trials) > 3


def test_an_unguarded_collision_is_put_down_to_something_seen():
    trial = AdversarialCampaign("straight", ("walls",), guard=False).fly(1)
    assert trial.collided and trial.had_seen


def test_after_a_correction_it_eases_back_to_the_command_but_obeys_a_stop_at_once():
    settings = settings_for("m300", speed=2.0, guard=False)
    body, desired = warm_up_scene(settings).body, np.array([2.0, 0.0, 0.0])
    fence, no_fence = np.array([[1.0, 0, 0, 0.05]]), np.zeros((0, 4))

    def corrected():
        guard = Guard(settings)
        assert guard.limit(desired, body, None, fence, 0.0, 0.05).velocity[0] < 0.5
        return guard

    guard = corrected()
    verdicts = [guard.limit(desired, body, None, no_fence, 0.05 * step, 0.05) for step in range(1, 7)]
    speeds = [verdict.velocity[0] for verdict in verdicts]
    assert np.diff(speeds[:4]) == pytest.approx(0.4, abs=0.01) and speeds[-1] == 2.0
    assert (verdicts[0].reason, verdicts[-1].reason) == ("the fence is near", "")
    for asked in ((0.0, 0.0, 0.0), (-2.0, 0.0, 0.0), (0.0, 2.0, 0.0)):
        assert corrected().limit(np.array(asked), body, None, no_fence, 0.05, 0.05).velocity.tolist() == list(asked)


def verdict_among(obstacles, settings, velocity, desired):
    """In steady flight, with all the space about it known."""
    scene = warm_up_scene(settings)
    free = dataclasses.replace(scene.free, balls=np.array([[0, 0, 0, 9]], np.float32))
    seen = dataclasses.replace(scene, free=free, obstacles=np.float32(obstacles), movers=())
    body, guard = dataclasses.replace(scene.body, velocity=np.array(velocity)), Guard(settings)
    guard.reset(velocity)
    return guard.limit(np.array(desired), body, seen, np.zeros((0, 4)), 0.0, 0.05)


def test_flying_sideways_it_keeps_the_blind_margin_from_a_point_at_the_edge_of_its_reach():
    def reason(distance):
        sideways = (0.0, 0.9, 0.0)
        return verdict_among([(0, distance, 0)], settings_for("m300", speed=1.0), sideways, sideways).reason

    assert (reason(2.0), reason(2.15), reason(3.0)) == ("an obstacle is in the way", "an obstacle is in the way", "")


@pytest.mark.parametrize("world, seed, number", [("forest-36", 9000, 146), ("slalom", 10000, 93)])
def test_a_sluggish_airframe_that_sets_off_hard_at_a_trunk_stops_short_of_it(world, seed, number):
    trial = AdversarialCampaign("straight", (world,), seed=seed).fly(number)
    assert trial.distance > 3 and trial.least_clearance > 0.08


def test_a_brisk_airframe_that_may_yet_be_sluggish_is_not_let_dive_into_the_ground():
    trial = AdversarialCampaign("saturated", ("thesis",), seed=11002).fly(1)
    assert trial.distance > 3 and trial.least_clearance > 0.05


def test_once_half_its_margin_is_lost_it_does_not_race_along_a_wall():
    def allowed(clearance):
        wall = [(x, 0.3 + clearance, 0) for x in np.arange(-2, 8, 0.05)]
        return verdict_among(wall, settings_for("small", speed=4.0), (1.0, 0.0, 0.0), (4.0, 0.0, 0.0)).velocity[0]

    assert allowed(0.11) < 1.0 and allowed(0.4) > 2.0
