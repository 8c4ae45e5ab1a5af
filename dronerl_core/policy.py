"""The policy stage: from what is seen and where to go, to a velocity and a yaw rate."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.errors import InputError
from dronerl_core.frames import length, turned, wrap
from dronerl_core.messages import BodyState, Command, Horizon, Perception
from dronerl_core.model import Model, find_model
from dronerl_core.observation import RAYS, STATE, craft_of, observe
from dronerl_core.parameters.flight import STRAIGHT
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception import rehearsal


class Policy:
    """Keeps nothing from one step to the next but a count: its memory is the depth stage's."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._craft = craft_of(settings)
        self._inputs = {"rays": np.zeros((1, RAYS), np.float32), "state": np.zeros((1, len(STATE)), np.float32)}
        self._sequence = 0
        self.model: Model | None = None  # `straight` has none
        self.provider = "none"
        if settings.flight.model != STRAIGHT:
            self.model = Model(find_model(settings.flight.model), settings.flight.provider)
            self.provider = self.model.provider
            mismatches = self.model.metadata.mismatches(settings)
            if mismatches:
                raise InputError(f"{self.model.path.name} does not suit this flight: {'; '.join(mismatches)}")
            self._navigate(self.model, rehearsal(settings), np.array([5.0, 0.0, 0.0]), settings.flight.speed)

    def step(self, perception: Perception, horizon: Horizon, now: float) -> Command:
        mismatch = self.model.metadata.camera_mismatch(perception.depth.intrinsics) if self.model else ""
        if mismatch:
            raise InputError(mismatch)
        velocity, yaw_rate = self.decide(perception, horizon)
        self._sequence += 1
        return Command(
            sequence=self._sequence,
            time=now,
            capture_stamp=perception.depth.stamp,
            perception_sequence=perception.sequence,
            horizon_sequence=horizon.sequence,
            engagement=horizon.engagement,
            velocity=velocity,
            yaw_rate=yaw_rate,
            leg_start=horizon.leg_start,
            leg_end=horizon.leg_end,
            hover=horizon.hover,
        )

    def decide(self, perception: Perception, horizon: Horizon) -> tuple[np.ndarray, float]:
        body = perception.body
        if horizon.hover:
            return self._towards(body, horizon), 0.0
        if self.model is not None:
            return self._navigate(self.model, perception, horizon.position, horizon.speed)
        x, y, _ = (horizon.position - body.position).tolist()
        airframe = self._settings.airframe
        turn = wrap(math.atan2(y, x) - body.yaw) / (airframe.delay + airframe.lag) * min(1.0, math.hypot(x, y))
        return self._towards(body, horizon), min(max(turn, -airframe.yaw_rate), airframe.yaw_rate)

    def _towards(self, body: BodyState, horizon: Horizon) -> np.ndarray:
        """Brings the point where the aircraft would come to rest onto the horizon, avoiding nothing."""
        response = self._settings.airframe.delay + self._settings.airframe.lag
        coasting = max(response * 0.75, length(body.velocity) / self._settings.airframe.acceleration)
        velocity = (horizon.position - body.position - body.velocity * coasting) / (0.3 + response / 2)
        return turned(velocity * min(1.0, horizon.speed / max(length(velocity), 1e-9)), -body.yaw)

    def _navigate(
        self, model: Model, perception: Perception, goal: np.ndarray, speed: float
    ) -> tuple[np.ndarray, float]:
        body = perception.body
        trained_speed = max(speed, model.metadata.trained_for["flight.speed"][0])
        motion = np.array([*body.position.tolist(), *body.velocity.tolist(), body.yaw, body.yaw_rate])
        rays, state = self._inputs["rays"][0], self._inputs["state"][0]
        observe(
            np.require(perception.obstacles, requirements=("C", "W")),
            motion,
            np.array(goal),
            trained_speed,
            self._craft,
            rays,
            state,
        )
        try:
            *velocity, yaw_rate = model.run(self._inputs).reshape(4).tolist()
        except Exception:  # Whatever went wrong inside the model, the supervisor must hear of it at once.
            return np.full(3, math.nan), math.nan
        return np.array(velocity) * (speed / trained_speed), yaw_rate
