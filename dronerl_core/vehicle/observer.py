"""What the commands and the odometry together say of the aircraft, beyond its pose."""

from __future__ import annotations

import dataclasses

import numpy as np

from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import ZERO, Vector, dot, norm, plus, times, vector_of
from dronerl_core.parameters.airframe import Airframe
from dronerl_core.vehicle.command_history import CommandHistory
from dronerl_core.vehicle.identification import ResponseIdentifier
from dronerl_core.vehicle.link import Telemetry
from dronerl_core.vehicle.model import NO_JERK_LIMIT, Motion, VehicleModel, carried_on, follow, follow_cautiously

LONGEST_PREDICTION = 1.5  # s
LONGEST_GAP = 0.5  # s between two samples that are compared
WIND_SETTLING = 0.35  # s
WIND_MEMORY = 2.0  # s
STRONGEST_WIND = 1.2  # m/s that the velocity loop leaves uncorrected
VERTICAL_GUSTS = 0.4  # of the level ones; the rest of what shows there is noise
HIDDEN_GUST = 0.4  # m/s
HARD_MANOEUVRE = 1.0  # m/s², at which the doubt about the model counts as much as the wind


class VehicleObserver:
    """Takes the commands sent, the body's states and the autopilot's limits, and keeps the wind and the acceleration.

    It gives `model`, the worst of what is declared, reported and observed, and the motion when a new command will act.
    """

    def __init__(self, airframe: Airframe, speed: float) -> None:
        self._speed = speed
        self.airframe = airframe  # with the autopilot's limits applied
        self._identifier = ResponseIdentifier(VehicleModel.declared(airframe), speed)
        self.restart()

    @property
    def model(self) -> VehicleModel:
        return self._identifier.cautious

    @property
    def brisk(self) -> VehicleModel:
        """How fast a command may take effect. One that may be slow to stop is not counted on to be slow to go."""
        likeliest = self._identifier.likeliest
        acceleration = max(likeliest.acceleration, self.airframe.acceleration)
        return VehicleModel(0.0, min(likeliest.lag, self.airframe.lag), acceleration, acceleration, NO_JERK_LIMIT)

    @property
    def worst_wind(self) -> Vector:
        """While the aircraft gains speed hard, the wind does not show. A gust from behind would keep it gaining."""
        velocity = vector_of(self._observed.velocity) if self._observed else ZERO
        way = times(1 / max(norm(velocity), 1.0), velocity)
        gaining = min(max(dot(self._cautious_acceleration, way) / HARD_MANOEUVRE - 1.0, 0.0), 1.0)
        return plus(self.wind, HIDDEN_GUST * gaining, way)

    def restart(self, velocity: Vector = ZERO) -> None:
        """A new engagement, at this velocity."""
        self.sent = CommandHistory(velocity)
        self.wind: Vector = ZERO
        # Odometry gives no acceleration, so each of the two models carries its own.
        self._acceleration: Vector = ZERO
        self._cautious_acceleration: Vector = ZERO
        self._observed: BodyState | None = None
        self._identifier.interrupt()

    def on_telemetry(self, telemetry: Telemetry) -> None:
        lower = {}
        for name in ("acceleration", "vertical_acceleration", "jerk", "vertical_speed", "yaw_rate"):
            reported = getattr(telemetry, f"max_{name}")
            if 0 < reported < getattr(self.airframe, name):
                lower[name] = max(reported, _LEAST[name])
        if any(value != getattr(self.airframe, name) for name, value in lower.items()):
            self.airframe = self.airframe.updated(lower)
            self._identifier = ResponseIdentifier(VehicleModel.declared(self.airframe), self._speed)

    def observe(self, body: BodyState) -> None:
        """Wind is the part of the velocity's change that the commands do not explain."""
        before = self._observed
        if before is not None and body.stamp == before.stamp:
            return
        self._observed = body
        if body.tracking:
            self._identifier.observe(body, self.sent)
        else:
            self._identifier.interrupt()
        elapsed = body.stamp - before.stamp if before else 0.0
        if before is None or not 0 < elapsed <= LONGEST_GAP:
            self._acceleration = self._cautious_acceleration = ZERO
            return
        model, velocity = self._identifier.likeliest, vector_of(before.velocity)
        motion = follow(
            (ZERO, velocity, self._acceleration), self.wind, self.sent.rows, model, before.stamp, body.stamp
        )
        _, expected, self._acceleration = motion
        motion = ZERO, velocity, self._cautious_acceleration
        self._cautious_acceleration = self._cautiously(motion, before.stamp, body.stamp)[2]
        gain = model.lag / (WIND_SETTLING + elapsed) / (1 + (norm(self._acceleration) / HARD_MANOEUVRE) ** 2)
        x, y, z = plus(vector_of(body.velocity), -1.0, expected)
        wind = plus(times(1 - elapsed / WIND_MEMORY, self.wind), gain, (x, y, VERTICAL_GUSTS * z))
        self.wind = times(min(1.0, STRONGEST_WIND / max(norm(wind), 1e-9)), wind)

    def dead_reckoned(self, now: float) -> BodyState | None:
        """The last state observed, carried on by the commands alone. It is marked as not tracking."""
        last = self._observed
        if last is None or not 0 <= now - last.stamp <= LONGEST_PREDICTION:
            return None
        motion = vector_of(last.position), vector_of(last.velocity), self._acceleration
        position, velocity, _ = follow(motion, self.wind, self.sent.rows, self._identifier.likeliest, last.stamp, now)
        return dataclasses.replace(
            last, stamp=now, position=np.array(position), velocity=np.array(velocity), tracking=False
        )

    def predict(self, body: BodyState, now: float) -> Motion:
        """At the moment when a command sent now starts to act."""
        position, velocity, model = vector_of(body.position), vector_of(body.velocity), self.model
        span = max(body.stamp, now - LONGEST_PREDICTION), now + model.delay
        cautious = self._cautiously((position, velocity, self._cautious_acceleration), *span)
        model = self._identifier.likeliest._replace(delay=model.delay)
        likeliest = follow((position, velocity, self._acceleration), self.wind, self.sent.rows, model, *span)
        return carried_on(cautious, likeliest, self.model)

    def _cautiously(self, motion: Motion, start: float, end: float) -> Motion:
        return follow_cautiously(motion, self.worst_wind, self.sent.rows, self.model, self.brisk.lag, start, end)


_LEAST = {field.name: (field.metadata["within"] or (0.0,))[0] for field in dataclasses.fields(Airframe)}
