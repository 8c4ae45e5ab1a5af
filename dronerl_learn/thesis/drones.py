"""The vector environment as Stable-Baselines3 wants it, with depth pooled and the episodes tallied for the log."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from dronerl_core.perception.depth import DepthReducer
from dronerl_core.policy.adapters import ThesisAdapter, thesis_inputs
from dronerl_sim.tasks.thesis.environment import ThesisVectorEnv
from dronerl_sim.tasks.thesis.rewards import ENDING_REWARDS, TERMS


class Drones(DummyVecEnv):
    """Of its base it uses only the access to `envs`."""

    def __init__(self, vector: ThesisVectorEnv, seed: int) -> None:
        self._vector, self._seed, self.envs = vector, seed, list(vector.envs)
        self._reducer = DepthReducer(vector.envs[0].fleet[0].camera)
        self._returns = np.zeros(vector.num_envs)
        self._tally: Counter[str] = Counter()
        depth, state = (spaces.Box(-np.inf, np.inf, (width,)) for width in ThesisAdapter.INPUTS.values())
        VecEnv.__init__(self, vector.num_envs, spaces.Dict(depth=depth, state=state), vector.single_action_space)

    def reset(self) -> dict[str, np.ndarray]:
        return self._pooled(self._vector.reset(seed=self._seed)[0])

    def step_wait(self) -> tuple[dict, np.ndarray, np.ndarray, list[dict]]:
        seen, reward, terminated, truncated, info = self._vector.step(self.actions)
        self._returns += reward
        self._tally.update({name: float(info[name].sum()) for name in TERMS if name in info})
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in ended]
        for index in np.flatnonzero(ended):
            self._tally.update({"episodes": 1, info["ending"][index]: 1, "return": self._returns[index]})
            self._returns[index] = 0.0
            if truncated[index]:  # PPO then values the state that the clock cut off.
                last = self._pooled({name: each[None] for name, each in info["final_obs"][index].items()})
                infos[index] = {"TimeLimit.truncated": True, "terminal_observation": last}
        return self._pooled(seen), reward.astype(np.float32), ended, infos

    def take_figures(self) -> dict[str, float]:
        """Means for an episode since the last call: its return, each reward term, and each ending's share."""
        tally, self._tally = self._tally, Counter()
        return {name: tally[name] / max(tally["episodes"], 1) for name in ("return", *ENDING_REWARDS, *TERMS)}

    def _pooled(self, seen: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        intrinsics = self._vector.envs[0].drone.simulation.intrinsics
        cells = np.array([self._reducer.reduce(image, intrinsics, 0.0).millimetres for image in seen["depth"]])
        return thesis_inputs(cells, seen["state"])
