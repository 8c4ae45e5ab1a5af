"""The policy stage: from what is seen and where to go, to a velocity and a yaw rate."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import at_most, length, turned
from dronerl_core.common.messages import FIRST_CAMERA, BodyState, Command, Horizon, Perception
from dronerl_core.parameters.flight import STRAIGHT
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.policy.adapters import NavigatorAdapter
from dronerl_core.policy.model import Model, find_model
from dronerl_core.policy.yaw import turn_to, turn_towards

UNGUARDED_BY_COLOUR = 1.5  # m/s
STEPPED_ASIDE = 1.2  # m from the place to hover
HANDOVER = 1.25  # m from the goal, where a model that never learned to stop is relieved


def suitable_model(settings: Settings) -> Model | None:
    """The flight's model, or None for `straight`. Refuses one that does not suit the flight."""
    flight = settings.flight
    model = None if flight.model == STRAIGHT else Model(find_model(flight.model), flight.provider)
    sees_colour = model is not None and model.adapter.COLOUR_SIZE is not None
    if settings.further_sensors and model is not None and model.adapter is not NavigatorAdapter:
        further = " and ".join(settings.further_sensors)
        raise InputError(f"{flight.model} flies by the first camera's picture, and cannot use {further}")
    if not (settings.camera.depth or settings.further_sensors or sees_colour):
        raise InputError(f"camera.depth is false, and {flight.model} cannot fly by colour: use model:=monocular")
    if sees_colour and not settings.guarded and flight.speed > UNGUARDED_BY_COLOUR:
        raise InputError(f"by colour alone, with no guard, flight.speed must be at most {UNGUARDED_BY_COLOUR:g} m/s")
    mismatches = model.metadata.mismatches(settings) if model and not flight.beyond_training else []
    if mismatches:
        raise InputError(f"{Path(flight.model).name} does not suit this flight: {'; '.join(mismatches)}")
    return model


class Policy:
    """Takes a perception and a horizon, and gives a `Command`. It keeps only its model: the memory is perception's."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sequence = 0
        self.model = model = suitable_model(settings)
        self.provider = model.provider if model else "none"
        self.colour_size = model.adapter.COLOUR_SIZE if model else None
        if model is not None:
            self._adapter = model.adapter(settings, model.metadata.trained_for)
            self._steer(model, warm_up_scene(settings), np.array([5.0, 0.0, 0.0]), settings.flight.speed)

    def step(self, perception: Perception, horizon: Horizon, now: float) -> Command:
        if self.model and perception.sensor == FIRST_CAMERA and not self._settings.flight.beyond_training:
            mismatch = self.model.metadata.camera_mismatch(perception.depth.intrinsics)
            if mismatch:
                raise InputError(mismatch)
        velocity, yaw_rate = self.decide(perception, horizon)
        faces = math.isfinite(horizon.yaw)
        if faces:
            yaw_rate = turn_to(horizon.yaw, perception.body, self._settings.airframe)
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
            hover=horizon.hover and not faces,
            returning=horizon.returning,
            land=horizon.land,
        )

    def decide(self, perception: Perception, horizon: Horizon) -> tuple[np.ndarray, float]:
        body, airframe, speed = perception.body, self._settings.airframe, horizon.speed
        if horizon.hover:  # After stepping aside for a mover, it must see the way back.
            stepped_aside = perception.movers and length((horizon.position - body.position)[:2]) > STEPPED_ASIDE
            yaw_rate = turn_towards(horizon.position, body, airframe) if stepped_aside else 0.0
            return self._towards(body, horizon), yaw_rate
        if self.model is None:
            return self._towards(body, horizon), turn_towards(horizon.position, body, airframe)
        if not self._adapter.STOPS_AT_GOAL:
            left = length(horizon.position - body.position) - HANDOVER
            if left <= 0:
                return self._towards(body, horizon), 0.0
            speed = min(speed, 0.8 + left / (0.3 + airframe.delay + airframe.lag))
        return self._steer(self.model, perception, horizon.position, speed)

    def _towards(self, body: BodyState, horizon: Horizon) -> np.ndarray:
        """Brings the point where the aircraft would come to rest onto the horizon, avoiding nothing."""
        response = self._settings.airframe.delay + self._settings.airframe.lag
        coasting = max(response * 0.75, length(body.velocity) / self._settings.airframe.acceleration)
        velocity = (horizon.position - body.position - body.velocity * coasting) / (0.3 + response / 2)
        return turned(at_most(velocity, horizon.speed), -body.yaw)

    def _steer(self, model: Model, perception: Perception, goal: np.ndarray, speed: float) -> tuple[np.ndarray, float]:
        inputs = self._adapter.inputs(perception, goal, speed)
        try:
            output = model.run(inputs).reshape(4).astype(np.float64)
        except Exception:  # Whatever went wrong inside the model, the supervisor must hear of it at once.
            return np.full(3, math.nan), math.nan
        return self._adapter.command(output, perception, goal, speed)
