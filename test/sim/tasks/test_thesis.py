"""The thesis's environment, rewards and reference trajectories."""

import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scenes import settings_for
from scipy.spatial import KDTree
from transforms3d.euler import euler2mat

from dronerl_core.policy.adapters import thesis_state
from dronerl_sim.tasks.thesis import rewards
from dronerl_sim.tasks.thesis.references import GOAL_REGION, RESOLUTION, forest_of
from dronerl_sim.thesis import ENVIRONMENT

MIDWAY = rewards.Situation(10.0, 6.0, 0.25, 0.5, 0.4, 0.9, -0.5, -2.0)


@pytest.mark.parametrize(
    "term, change, value",
    [
        ("distance", {}, 2.4e-3),
        ("distance", {"distance": 15.0}, -3e-3),
        ("heading", {}, 4.339397e-4),  # 5e-4 (1/e + 0.5)
        ("heading", {"heading_error": -0.5}, 9.157819e-6),  # 5e-4 / e^4
        ("heading", {"heading_error": -1.4}, -2e-3),
        ("trajectory", {}, 4.414553e-5),  # 3e-4 x 0.4 / e
        ("trajectory", {"off_reference": 4.0}, -1.919597e-4),  # 1.2e-4 (1 / e^8 - 1.6)
        ("trajectory", {"off_reference": 4.0, "distance": 15.0}, 0.0),
        ("obstacle", {}, -1.5e-4),
        ("obstacle", {"depth_ahead": 1.2}, 0.0),
        ("velocity", {}, 3.6e-5),
        ("heading_rate", {}, -1.5e-4),
        ("height", {}, -3.2e-4),
    ],
)
def test_each_reward_term_has_its_hand_worked_value(term, change, value):
    assert rewards.TERMS[term](MIDWAY._replace(**change)) == pytest.approx(value, rel=1e-5)


@pytest.mark.parametrize(
    "collided, distance, time, reward",
    [
        (False, 0.74, 1, 2.0),
        (True, 0.5, 1, -1.0),
        (False, 5, 50.1, -0.08),
        (False, 30.1, 1, -0.16),
        (False, 0.76, 50, None),
    ],
)
def test_each_ending_has_its_reward(collided, distance, time, reward):
    assert rewards.ENDING_REWARDS.get(rewards.ending(collided, distance, time)) == reward


def test_the_state_is_table_2_1():
    state = thesis_state(np.array([0.0, 4.0, -1.0]), euler2mat(0.1, -0.2, 2.0), 2.0, 0.3)
    assert state == pytest.approx([0, 4, -1, 0.1, -0.2, math.pi / 2 - 2, 0.3])


@pytest.mark.filterwarnings("error")
def test_gymnasium_s_checker_passes():
    check_env(gymnasium.make(ENVIRONMENT).unwrapped)


def test_the_reward_is_its_named_terms_and_a_time_out_only_truncates():
    env = gymnasium.make(ENVIRONMENT)
    env.reset(seed=0)
    steps = [env.step(np.array([-1, 0, 0], np.float32))[1:] for _ in range(501)]
    assert not any(terminated or truncated for _, terminated, truncated, _ in steps[:-1])
    reward, terminated, truncated, info = steps[-1]
    assert (terminated, truncated, info.pop("ending")) == (False, True, "timed_out")
    assert list(info) == list(rewards.TERMS) and reward == pytest.approx(sum(info.values()) - 0.08)


def test_depth_has_the_noise_of_section_2_6():
    env = gymnasium.make(ENVIRONMENT)
    first, second = env.reset(seed=3)[0]["depth"], env.step(np.array([-1, 0, 0], np.float32))[0]["depth"]
    measured = (first > 1) & (second > 1) & (first < 15) & (second < 15)
    assert np.std((first - second)[measured]) / math.sqrt(2) == pytest.approx(0.2, rel=0.05)
    assert 5 < (first == 0).sum() < 45  # a thousandth of 20,736


def test_the_vector_starts_a_drone_afresh_in_the_step_that_ends_it():
    vector = gymnasium.make_vec(ENVIRONMENT, 3, speed=3.0, follow_reference=False)
    seen, info = vector.reset(seed=1)
    while "ending" not in info:
        seen, reward, terminated, _, info = vector.step(np.tile(np.float32([1, -1, 0]), (3, 1)))
    dived = np.flatnonzero(terminated)[0]
    assert seen in vector.observation_space and "trajectory" not in info
    assert info["ending"][dived] == "crashed" and reward[dived] == pytest.approx(-1, abs=0.02)
    assert not np.array_equal(info["final_obs"][dived]["state"], seen["state"][dived])


def test_the_cloud_lies_on_the_world_and_covers_it():
    forest, random = forest_of(0), np.random.default_rng(0)
    assert np.median([abs(forest.world.nearest_surface(point).distance) for point in forest.cloud[-20000::100]]) < 1e-6
    x, y, radius = forest.world.trunk_table().T
    on_bark = np.column_stack([x + radius * math.cos(1), y + radius * math.sin(1), random.uniform(0, 6, len(x))])
    assert KDTree(forest.cloud).query(on_bark)[0].max() < RESOLUTION


@pytest.mark.parametrize("name, speed", [("small", 1.0), ("small", 3.0), ("m300", 1.0), ("m300", 3.0), ("m300", 7.0)])
def test_every_reference_is_clear_of_the_true_world_and_can_be_flown(name, speed):
    forest, airframe, random = forest_of(0), settings_for(name).airframe, np.random.default_rng(1)
    for _ in range(60):
        start, goal, reference = forest.route(random, airframe, speed)
        step, points = reference[1, 0], reference[:, 1:]
        velocity = np.diff(points, axis=0) / step
        headings = np.unwrap(np.arctan2(velocity[:, 1], velocity[:, 0]))
        assert 5 <= math.dist(start[:2], goal[:2]) <= 20
        assert np.allclose(points[0], start) and math.dist(points[-1], goal) < (GOAL_REGION if speed <= 3 else 1.6)
        assert min(forest.world.clearance_along(*pair) for pair in zip(points, points[1:])) > airframe.radius
        assert np.linalg.norm(velocity, axis=1).max() <= speed + 1e-6
        assert np.abs(velocity[:, 2]).max() <= airframe.vertical_speed + 1e-6
        assert np.linalg.norm(np.diff(velocity, axis=0), axis=1).max() / step <= airframe.acceleration + 1e-6
        assert np.abs(np.diff(headings)).max() / step <= airframe.yaw_rate + 1e-6
