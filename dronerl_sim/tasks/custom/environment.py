"""The flights of `dronerl eval` as a Gymnasium environment."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, Mapping

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import at_most, length, turned
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.observation import LONGEST_RAY, RAYS, STATE
from dronerl_core.safety.messages import SafeCommand
from dronerl_sim.evaluation.campaign import Campaign
from dronerl_sim.evaluation.flight import RATE, ScoredFlight
from dronerl_sim.evaluation.rules import ARRIVED, COLLIDED, STOPPED, TIMED_OUT
from dronerl_sim.scenarios import read_routes
from dronerl_sim.sensors.conditions import Conditions
from dronerl_sim.simulation import Simulation
from dronerl_sim.tasks import TRAINING_FLIGHTS
from dronerl_sim.tasks.custom.agent import Agent
from dronerl_sim.world.interface import World

if TYPE_CHECKING:
    from dronerl_sim.tasks.custom.view import TopView

ENDINGS = {ARRIVED: 5.0, COLLIDED: -5.0, STOPPED: -5.0, TIMED_OUT: 0.0}
FACING_COST, LIMIT_COST = 0.5, 0.2
TURN_TIME = 0.5  # s ahead, at which the heading is judged
APPROACH_TIME = 1.5  # s from the goal, at which the best speed starts to fall
LARGEST_STATE = 1000.0  # far beyond any real value; Gymnasium asks for bounds
DRAWS = 10


class NavigatorEnv(gymnasium.Env):
    """Takes the navigator's action, flies it through supervisor and guard, and gives the navigator's observation.

    An action is forward, left and up velocity and yaw rate, as shares of their limits. `info` has each reward term by
    name, and on the last step the `outcome` and its `reason`. `flight` is the episode, with the true world.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}

    def __init__(
        self,
        world: str | Path | World = "forest-25",
        conditions: str | Conditions = "field",
        airframe: str | None = None,
        speed: float | None = None,
        parameters: Mapping[str, Any] | None = None,
        routes: str | Path | None = None,
        rate: float = RATE,
        render_mode: str | None = None,
    ) -> None:
        if not 5 <= rate <= 100:
            raise InputError(f"rate must be from 5 to 100 Hz, not {rate:g}")
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be rgb_array or None, not {render_mode!r}")
        named = {
            name: value for name, value in (("airframe.name", airframe), ("flight.speed", speed)) if value is not None
        }
        self.settings = Settings.from_values({**(parameters or {}), **named})
        if not self.settings.camera.depth:
            raise InputError("the navigator's observation needs depth, so camera.depth must be true")
        self.rate, self.render_mode = rate, render_mode
        self.metadata = {**self.metadata, "render_fps": rate}
        self._world = str(world) if isinstance(world, Path) else world
        self._conditions, self._routes = conditions, None if routes is None else read_routes(routes)
        self._campaign(0).scenario(0)  # A wrong world or conditions fails here, and not in a worker's first reset.
        self.action_space = spaces.Box(-1.0, 1.0, (4,))
        self.observation_space = spaces.Dict(
            {
                "rays": spaces.Box(0.0, LONGEST_RAY, (RAYS,)),
                "state": spaces.Box(-LARGEST_STATE, LARGEST_STATE, (len(STATE),)),
            }
        )
        self._view: TopView | None = None
        self._over = True

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        """`options` may name the `flight` and `seed` of `dronerl eval`. Other episodes are never among its flights."""
        super().reset(seed=seed)
        options = options or {}
        for _ in range(1 if "flight" in options else DRAWS):
            number = options.get("flight", TRAINING_FLIGHTS + int(self.np_random.integers(TRAINING_FLIGHTS)))
            try:
                self._begin(self._campaign(options.get("seed", 0)), number)
            except InputError as error:  # One unlucky draw must not end hours of training.
                failure = error
            else:
                return self._observation(), {}
        raise failure

    def step(self, action: ArrayLike) -> tuple[dict, float, bool, bool, dict]:
        action = np.asarray(action, np.float32)
        if action.shape != (4,) or not np.isfinite(action).all():
            raise InputError(f"an action is four finite numbers (forward, left, up, yaw rate), not {action!r:.80}")
        if self._over:
            raise gymnasium.error.ResetNeeded("the flight is over: call reset")
        flight, onboard, began = self.flight, self.flight.loop.onboard, self.flight.time
        state = dict(zip(STATE, self._agent.observation["state"][0].tolist()))
        onboard.supervisor.on_command(self._agent.answer(action), flight.simulation.time)
        flight.act()
        assert onboard.safe_command
        rates = _reward_rates(state, onboard.safe_command)
        self._over = self._fly_until_asked()
        terms = {**{name: rate * (flight.time - began) for name, rate in rates.items()}, "ending": 0.0}
        if not self._over:
            return self._observation(), math.fsum(terms.values()), False, False, terms
        result = flight.finish()
        terms["ending"], timed_out = ENDINGS[result.outcome], result.outcome == TIMED_OUT
        info = {**terms, "outcome": result.outcome, "reason": result.reason, "is_success": result.outcome == ARRIVED}
        return self._observation(), math.fsum(terms.values()), not timed_out, timed_out, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from dronerl_sim.tasks.custom.view import TopView  # Matplotlib is slow to load.

        self._view = self._view or TopView(self.flight)
        return self._view.picture(self._observation())

    def _campaign(self, seed: int) -> Campaign:
        return Campaign(self._world, self.settings, self._conditions, seed, self._routes, self.rate)

    def _begin(self, campaign: Campaign, number: int) -> None:
        simulation = Simulation(campaign.scenario(number), self.settings.camera)
        self._agent, self._view = Agent(self.settings), None
        self.flight = ScoredFlight(simulation, self.settings, self._agent, self.rate)
        self._over = self._fly_until_asked()
        if self._over:
            verdict = self.flight.verdict()
            raise InputError(f"the flight ended before its first step: {verdict.reason or verdict.outcome}")

    def _fly_until_asked(self) -> bool:
        """Returns whether the flight is over."""
        flight = self.flight
        while not flight.verdict().outcome:
            flight.sense()
            if self._agent.waiting and not flight.verdict().outcome:
                return False
            flight.act()
        return True

    def _observation(self) -> dict[str, np.ndarray]:
        return {name: rows[0].copy() for name, rows in self._agent.observation.items()}


def _reward_rates(state: Mapping[str, float], sent: SafeCommand) -> dict[str, float]:
    """For each second. They judge the command that passed the guard, which shows sooner than motion does."""
    speed, ahead = state["speed"], turned(np.array([state["goal_ahead"], 0.0, state["goal_up"]]), -state["heading"])
    direct = at_most(ahead / APPROACH_TIME, speed)
    return {
        "progress": (length(direct) - length(direct - sent.velocity)) / speed,
        "facing_away": -FACING_COST * abs(state["heading"] + sent.yaw_rate * TURN_TIME),
        "limited": -LIMIT_COST * length(sent.wish - sent.velocity) / speed,
    }
