import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from dronerl_core.common.messages import Odometry
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.camera import Camera

CENTRED = Camera(forward=0.0, up=0.0)
LEVEL = np.array([0.0, 0.0, 0.0, 1.0])
angles = st.floats(-0.3, 0.3)


def cruise(jumps, samples=60, rate=20):
    """At 2 m/s along x, with a sideways error from each sample in `jumps` on."""
    tracker, error, states = Estimator(CENTRED), 0.0, []
    for index in range(samples):
        error += jumps.get(index, 0.0)
        states.append(tracker.update(Odometry(index / rate, np.array([2 * index / rate, error, 0.0]), LEVEL)))
    return tracker, states


@given(st.tuples(angles, angles, st.floats(-3, 3)), st.tuples(angles, angles, angles))
def test_the_mount_is_taken_off_at_any_attitude(attitude, mount):
    body, centre = Rotation.from_euler("xyz", attitude), np.array([3.0, -2.0, 5.0])
    camera = Camera(forward=0.2, left=0.06, up=-0.18, roll=mount[0], pitch=mount[1], yaw=mount[2])
    pose = centre + body.apply([0.2, 0.06, -0.18]), (body * Rotation.from_euler("xyz", mount)).as_quat()
    state = Estimator(camera).update(Odometry(0.0, *pose))
    np.testing.assert_allclose(state.position, centre, atol=1e-9)
    assert state.yaw == pytest.approx(attitude[2])


def test_a_small_jump_and_its_undoing_are_absorbed():
    _, states = cruise({20: 0.2, 40: -0.2})
    assert max(abs(state.position[1]) for state in states) < 0.04
    assert max(abs(state.velocity[1]) for state in states) < 0.05


def test_a_jump_that_stays_is_followed_in_the_end():
    _, states = cruise({20: 0.2}, samples=200)
    assert states[-1].position[1] == pytest.approx(0.2, abs=0.01)


def test_a_hover_does_not_follow_it():
    estimator, level = Estimator(Camera()), np.array([0.0, 0.0, 0.0, 1.0])
    noise = np.random.default_rng(0).normal(0, 0.003, (400, 3))
    states = [
        estimator.update(Odometry(n / 20, each + (0, 0.45 * (n >= 20), 0), level)) for n, each in enumerate(noise)
    ]
    assert states[-1].position[1] == pytest.approx(states[10].position[1], abs=0.02)


def test_a_large_jump_is_reported_and_not_hidden():
    _, states = cruise({20: 0.8})
    assert (states[20].step, states[20].position[1]) == pytest.approx((0.8, 0.8))


@pytest.mark.parametrize("rate", [8, 20, 30])
@pytest.mark.parametrize("jumps", [{1: 0.2}, {2: 0.2}, {20: 0.07}, {20: 0.2, 21: -0.2}, {20: 0.06, 21: 0.2}])
def test_no_jump_leaves_a_wrong_velocity_behind(jumps, rate):
    _, states = cruise(jumps, rate=rate)
    np.testing.assert_allclose(states[-1].velocity, [2, 0, 0], atol=0.05)


def test_the_pose_at_capture_lies_between_samples_and_is_not_guessed_far_ahead():
    tracker, _ = cruise({})
    assert tracker.camera_at(2.512).position[0] == pytest.approx(5.024)
    assert tracker.camera_at(3.0).position[0] == pytest.approx(6.0)
    assert tracker.camera_at(3.2) is None
    assert tracker.camera_at(0.5) is None


@pytest.mark.parametrize(
    "sample",
    [(2.0, np.zeros(3), LEVEL), (3.0, np.full(3, np.nan), LEVEL), (3.0, np.zeros(3), np.zeros(4))],
    ids=["old", "nan", "no rotation"],
)
def test_a_bad_sample_is_dropped(sample):
    tracker, states = cruise({})
    assert tracker.update(Odometry(*sample)) is None
    assert tracker.latest is states[-1]


@pytest.mark.parametrize("rate", [20, 30, 200])
def test_noise_on_the_pose_hardly_reaches_the_velocity(rate):
    random, estimator = np.random.default_rng(0), Estimator(CENTRED)
    states = [estimator.update(Odometry(i / rate, random.normal(0, 0.005, 3), LEVEL)) for i in range(5 * rate)]
    assert np.std([state.velocity[:2] for state in states[rate:]]) < 0.05


@pytest.mark.parametrize(("speed", "jitter"), [(0.1, 0.0), (3.0, 0.0), (3.0, 0.002)])
def test_a_position_that_freezes_under_fresh_stamps_is_lost_tracking(speed, jitter):
    random, estimator = np.random.default_rng(0), Estimator(CENTRED)
    for index in range(24):
        position = np.array([speed * min(index, 20) / 20, 0, 0]) + random.normal(0, jitter, 3)
        estimator.update(Odometry(index / 20, position, LEVEL))
        assert estimator.latest.tracking == (index < 23)


@pytest.mark.parametrize(
    ("comes_back_at", "resets"),
    [((7.5, 0.3, 0), 0), ((0, 0, 0), 1), ((7.5, 3, 0), 1), ((5.9, 0, 0.03), 1)],
    ids=["where braking ends", "at the origin", "aside", "where it was lost"],
)
def test_after_an_outage_it_must_be_where_the_aircraft_could_have_stopped(comes_back_at, resets):
    estimator, _ = cruise({})
    assert estimator.update(Odometry(5.0, np.array(comes_back_at, float), LEVEL)).resets == resets
