"""A user's policy becomes a file that gives the same commands."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import FlattenObservation, NormalizeObservation
from manual import example
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.model import Model
from dronerl_core.policy.observation import STATE
from dronerl_learn.custom import save_model
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.navigator import ENVIRONMENT
from dronerl_tools.cli import main

SPEED, YAW_RATE = 2.0, 2.0


def make(speed=SPEED, airframe="small"):
    return gymnasium.make(ENVIRONMENT, world="thesis", conditions="clean", airframe=airframe, speed=speed)


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, rays, state):
        return self.function(rays, state)


def circling(rays, state):
    heading = state[:, STATE.index("heading"), None]
    return torch.cat([rays[:, 24:25] / 7, heading.cos() / 4, heading * 0, 0.1 - heading], -1)


@pytest.fixture(scope="module")
def normalised():
    return PPO("MultiInputPolicy", VecNormalize(DummyVecEnv([make])), n_steps=64, n_epochs=2, seed=0).learn(64)


def test_a_modules_file_flies_in_eval_as_the_module_flew_in_the_environment(tmp_path):
    env = make()
    path = save_model(Module(circling), env, tmp_path / "new" / "mine.onnx")
    observation, _ = env.reset(options={"flight": 1})
    for _ in range(40):
        observation, *_ = env.step(circling(*(torch.from_numpy(observation[name][None]) for name in observation))[0])
    settings = env.unwrapped.settings.updated({"flight.model": str(path)})
    result = Campaign("thesis", settings, "clean").fly(1)
    in_environment = np.array(env.unwrapped.flight.path)
    assert result.path[: len(in_environment)] == pytest.approx(in_environment, abs=1e-3)
    assert np.ptp(in_environment[:, 1:], axis=0).max() > 1
    assert "`flight.speed` | 2 to 2" in path.with_suffix(".md").read_text()


def test_a_model_is_marked_as_trained_for_its_environments_alone(tmp_path):
    metadata = Model(save_model(Module(circling), [make(1), make(3, "px4")], tmp_path / "a.onnx")).metadata
    assert not metadata.mismatches(Settings.from_values({"airframe.name": "small", "flight.speed": 2.5}))
    radius, speed = metadata.mismatches(Settings.from_values({"airframe.name": "m300", "flight.speed": 4}))
    assert "airframe.radius is 0.72" in radius and "trained for 1 to 3" in speed


def commands_agree(model, env, path):
    """On observations that the export was not checked on."""
    file, (shown, _) = Model(save_model(model, env, path)), env.reset(seed=5)
    for _ in range(5):
        normalize = model.get_vec_normalize_env()
        action, _ = model.predict(normalize.normalize_obs(shown) if normalize else shown, deterministic=True)
        rays, state = shown.values() if isinstance(shown, dict) else np.split(shown, [-len(STATE)])
        command = file.run({"rays": rays[None], "state": state[None]})[0]
        assert command == pytest.approx(action * (SPEED, SPEED, SPEED, YAW_RATE), abs=1e-4) and command.any()
        shown, *_ = env.step([1, 0, 0, 0.5])


def test_ppo_is_saved_with_its_normalisation_and_can_train_on(normalised, tmp_path):
    commands_agree(normalised, make(), tmp_path / "ppo.onnx")
    normalised.learn(64)


def test_sac_on_flat_observations_is_saved(tmp_path):
    env = FlattenObservation(make())
    model = SAC("MlpPolicy", VecNormalize(DummyVecEnv([lambda: env])), buffer_size=50, learning_starts=18, seed=0)
    commands_agree(model.learn(20), env, tmp_path / "sac.onnx")


def test_a_model_loaded_without_its_normalisation_is_refused(normalised, tmp_path):
    normalised.save(tmp_path / "ppo.zip")
    with pytest.raises(InputError, match="trained under VecNormalize"):
        save_model(PPO.load(tmp_path / "ppo.zip"), make(), tmp_path / "ppo.onnx")
    loaded = PPO.load(tmp_path / "ppo.zip", env=normalised.get_vec_normalize_env())
    commands_agree(loaded, make(), tmp_path / "ppo.onnx")


@pytest.mark.parametrize(
    "policy, words",
    [
        (torch.nn.Linear(178, 4), r"called as policy\(rays, state\)"),
        (Module(lambda rays, _: rays[:, :3]), r"this one gave \[64, 3\]"),
        (Module(lambda rays, _: rays[:, :4] * np.nan), "not finite"),
        (Module(lambda rays, _: torch.randn_like(rays[:, :4])), "in two ways"),
        (Module(lambda rays, _: torch.from_numpy(rays.numpy()[:, :4] / 14)), "cannot be traced"),
        (circling, "must be a torch module or a Stable-Baselines3 model"),
    ],
)
def test_a_policy_that_could_not_fly_leaves_no_model(tmp_path, policy, words):
    with pytest.raises(InputError, match=words):
        save_model(policy, make(), tmp_path / "bad.onnx")
    assert not list(tmp_path.iterdir())


def test_a_wrapper_that_the_aircraft_would_lack_is_refused(tmp_path):
    with pytest.raises(InputError, match="NormalizeObservation changes observations"):
        save_model(Module(circling), NormalizeObservation(FlattenObservation(make())), tmp_path / "bad.onnx")


def test_the_manuals_module_arrives_in_the_open(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(example("code.md", "Homing"), {})
    (tmp_path / "field.csv").write_text("x,y,radius\n40,40,0.2\n")
    (tmp_path / "route.csv").write_text("start_x,start_y,start_z,goal_x,goal_y,goal_z\n0,0,3,5,0,4\n")
    assert main(["eval", "--model", "out/homing.onnx", "--world", "field.csv", "--routes", "route.csv"]) == 0
    assert "1 arrived" in capsys.readouterr().out
