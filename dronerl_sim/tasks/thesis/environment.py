"""The thesis's task as a Gymnasium environment, singly and as a vector."""

from __future__ import annotations

import math
from typing import Any, Sequence

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.parameters.settings import Settings
from dronerl_sim.scenarios import Scenario
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.sensors.depth import HEIGHT, WIDTH
from dronerl_sim.tasks import TRAINING_FLIGHTS
from dronerl_sim.tasks.thesis import rewards
from dronerl_sim.tasks.thesis.drone import Drone, command_of
from dronerl_sim.tasks.thesis.references import forest_of

AIRFRAMES = ("small", "small", "m300")  # an episode draws one
FACING_AWAY = 0.2  # the share of episodes that start on any heading; the rest start within 15 degrees of the goal


class ThesisEnv(gymnasium.Env):
    """Actions are forward speed, vertical speed and yaw rate, from -1 to 1. Depth is in metres, with 0 for unknown.

    `info` has each reward term by name, and on the last step the `ending`. `fleet` gives your own airframes.
    """

    def __init__(
        self,
        speed: float = 1.0,
        rate: float = 10.0,
        follow_reference: bool = True,
        world_seed: int = 0,
        fleet: Sequence[Settings] = (),
    ) -> None:
        if not (0.5 <= speed <= 7 and 5 <= rate <= 50):
            raise InputError(f"the thesis's task needs 0.5 to 7 m/s and 5 to 50 Hz, not {speed:g} m/s and {rate:g} Hz")
        self.fleet = list(fleet) or [Settings.from_values({"airframe.name": name}) for name in AIRFRAMES]
        self._speed, self._rate, self._world_seed = speed, rate, world_seed
        self._terms = {name: term for name, term in rewards.TERMS.items() if follow_reference or name != "trajectory"}
        self._gains, self._cruise = command_of(speed)

        away, far = rewards.BOUNDS + speed, max(settings.camera.max_range for settings in self.fleet)
        state = np.array([away, away, away, math.pi, math.pi, math.pi, math.pi], np.float32)
        self.action_space = spaces.Box(-1.0, 1.0, (3,))
        self.observation_space = spaces.Dict(
            {"depth": spaces.Box(0.0, far, (HEIGHT, WIDTH)), "state": spaces.Box(-state, state)}
        )

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        random, forest = self.np_random, forest_of(self._world_seed)
        settings = self.fleet[random.integers(len(self.fleet))]
        start, goal, _ = self.route = forest.route(random, settings.airframe, self._speed)
        luck = (self._world_seed, TRAINING_FLIGHTS + int(random.integers(2**32)))
        scenario = Scenario(
            forest.world, start, goal, length(goal - start), settings.airframe, CONDITIONS["thesis"], luck
        )
        heading = random.uniform(-math.pi, math.pi) if random.random() < FACING_AWAY else None
        self.drone = Drone(scenario, settings.camera, self._rate, heading)
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        ending = self.drone.step(np.minimum(np.maximum(action, -1), 1) @ self._gains + self._cruise)
        situation = self.drone.situation(self.route.reference)
        info: dict[str, Any] = {name: term(situation) for name, term in self._terms.items()}
        reward = sum(info.values()) + rewards.ENDING_REWARDS.get(ending, 0.0)
        if ending:
            info["ending"] = ending
        timed_out = ending == rewards.TIMED_OUT
        return self._observation(), reward, bool(ending) and not timed_out, timed_out, info

    def _observation(self) -> dict[str, np.ndarray]:
        return {"depth": self.drone.depth, "state": np.array(self.drone.state, np.float32)}


class ThesisVectorEnv(VectorEnv):
    """Drones that share one world, and neither see nor hit each other. One that ends starts afresh in the same step."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(self, num_envs: int = 25, **options: Any) -> None:
        self.envs = [ThesisEnv(**options) for _ in range(num_envs)]
        self.num_envs = num_envs
        self.single_action_space = self.envs[0].action_space
        self.single_observation_space = self.envs[0].observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        seeds = self.np_random.integers(2**63, size=self.num_envs).tolist()
        return _stacked([env.reset(seed=own)[0] for env, own in zip(self.envs, seeds)]), {}

    def step(self, actions: np.ndarray) -> tuple[dict, np.ndarray, np.ndarray, np.ndarray, dict]:
        seen, reward, terminated, truncated, told = zip(*(env.step(each) for env, each in zip(self.envs, actions)))
        observations, ended = list(seen), np.logical_or(terminated, truncated)
        info: dict[str, Any] = {name: np.array([each[name] for each in told]) for name in told[0] if name != "ending"}
        if ended.any():
            info.update(ending=np.array([each.get("ending", "") for each in told]), _ending=ended)
            info.update(final_obs=np.where(ended, np.array(seen), np.array(None)), _final_obs=ended)
            for index in np.flatnonzero(ended):
                observations[index], _ = self.envs[index].reset()
        return _stacked(observations), np.array(reward), np.array(terminated), np.array(truncated), info


def _stacked(observations: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.array([each[name] for each in observations]) for name in observations[0]}
