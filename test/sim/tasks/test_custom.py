"""dronerl/Navigator-v0."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from matplotlib.colors import to_rgb

from dronerl_core.common.errors import InputError
from dronerl_core.policy.model import Model, find_model
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.navigator import ENVIRONMENT
from dronerl_sim.tasks.custom.agent import FULL_SCALE
from dronerl_sim.world.drawing import SOLID

FORWARD = (1, 0, 0, 0)


def make(**options):
    return gymnasium.make(ENVIRONMENT, **{"world": "thesis", "airframe": "small", "speed": 3, **options}).unwrapped


def flown(env, act, **options):
    """The rewards and the last step."""
    observation, rewards = env.reset(seed=0, options=options)[0], []
    while True:
        observation, reward, terminated, truncated, info = env.step(act(observation))
        assert observation in env.observation_space
        rewards.append(reward)
        if terminated or truncated:
            return rewards, terminated, info


@pytest.fixture
def wall(tmp_path):
    """Of trunks, across a route of 12 m."""
    (tmp_path / "wall.csv").write_text("x,y,radius\n" + "".join(f"6,{y / 2},0.3\n" for y in range(-8, 9)))
    (tmp_path / "route.csv").write_text("start_x,start_y,start_z,goal_x,goal_y,goal_z\n0,0,3,12,0,3\n")
    return {"world": tmp_path / "wall.csv", "routes": tmp_path / "route.csv", "conditions": "thesis"}


def test_it_keeps_gymnasiums_rules():
    check_env(make(render_mode="rgb_array"))


@pytest.mark.parametrize("conditions", ["field", "outdoor"])
def test_the_shipped_navigator_flies_the_flight_that_eval_flies(conditions):
    env, model = make(world="slalom", conditions=conditions), Model(find_model("navigator"))

    def navigator(observation):
        return model.run({name: row[None] for name, row in observation.items()})[0] / observation["state"][FULL_SCALE]

    rewards, terminated, info = flown(env, navigator, seed=3, flight=2)
    expected = Campaign("slalom", env.settings, conditions, seed=3).fly(2)
    assert terminated and info["outcome"] == expected.outcome == "arrived" and info["is_success"]
    assert np.array(env.flight.path)[:40] == pytest.approx(expected.path[:40], abs=1e-3)
    assert env.flight.time == pytest.approx(expected.time, abs=0.5)  # Rounding grows on the way.
    assert sum(rewards) > 5


def test_the_guard_stops_a_policy_that_flies_at_a_wall_unless_it_is_turned_off(wall):
    guarded, bare = make(**wall), make(**wall, parameters={"flight.guard": False})
    _, terminated, info = flown(bare, lambda _: FORWARD)
    assert terminated and info["outcome"] == "collided" and info["ending"] < 0
    with pytest.raises(gymnasium.error.ResetNeeded):
        bare.step(FORWARD)
    guarded.reset(seed=0)
    steps = [guarded.step(FORWARD) for _ in range(90)]
    assert not guarded.flight.simulation.collided and min(step[4]["limited"] for step in steps) < -0.01
    assert all(step[1] == pytest.approx(sum(step[4].values())) for step in steps)


def test_running_out_of_time_truncates(monkeypatch):
    monkeypatch.setattr("dronerl_sim.evaluation.rules.time_limit", lambda *_: 0.99)
    rewards, terminated, info = flown(make(), lambda _: np.zeros(4))
    assert len(rewards) == 19 and not terminated and info["outcome"] == "timed_out" and info["ending"] == 0


def test_episodes_are_not_the_evaluations_flights():
    env = make()
    numbers = [env.reset(seed=seed) and env.flight.scenario.seed[1] for seed in range(3)]
    assert len(set(numbers)) == 3 and min(numbers) >= 2**32


def test_the_picture_shows_the_world_and_follows_the_aircraft(wall):
    env = make(**wall, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    for _ in range(24):
        env.step(FORWARD)
    later = env.render()
    assert first.shape == later.shape == (432, 768, 3) and first.dtype == np.uint8

    def columns(picture, colour):
        return np.flatnonzero((np.abs(picture / 255 - to_rgb(colour)).max(axis=2) < 0.02).any(axis=0))

    assert not columns(first, "tab:blue").size
    assert 20 < columns(later, "tab:blue").min() < columns(later, SOLID).mean() < columns(later, "tab:orange").min()


@pytest.mark.parametrize(
    "options, words",
    [
        ({"world": "forrest"}, "forrest"),
        ({"conditions": "fog"}, "conditions must be one of"),
        ({"airframe": "m30"}, "airframe.name must be one of"),
        ({"parameters": {"flight.sped": 2}}, "did you mean flight.speed"),
        ({"rate": 1}, "rate must be from 5 to 100"),
    ],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(InputError, match=words):
        make(**options)


@pytest.mark.parametrize("action", [(1, 0, 0), (np.nan, 0, 0, 0)])
def test_a_wrong_action_is_named(action):
    env = make()
    env.reset(seed=0)
    with pytest.raises(InputError, match="four finite numbers"):
        env.step(action)
