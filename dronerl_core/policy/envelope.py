"""Flies a navigator on an aircraft that answers unlike any that it trained on."""

from __future__ import annotations

from typing import Mapping, Sequence

from dronerl_core.parameters.airframe import Airframe
from dronerl_core.parameters.settings import Settings
from dronerl_core.policy.observation import VEHICLE_PARAMETERS, vehicle_parameters
from dronerl_core.vehicle.model import NO_JERK_LIMIT, VehicleModel, stopping_distance

USUAL_RAMP = 0.3  # s to reach full acceleration, that a navigator copes with untold
LONGER_STOP = 1.25  # times the stop that it expects, likewise


def apparent_response(airframe: Airframe) -> dict[str, float]:
    """A navigator is not told the jerk, so a slow one is shown as more delay and lag."""
    ramp = max(airframe.acceleration / airframe.jerk - USUAL_RAMP, 0.0)
    return {"delay": airframe.delay + ramp / 3, "lag": airframe.lag + ramp, "acceleration": airframe.acceleration}


class Envelope:
    """Takes the true airframe, and gives the nearest that the model knows and a speed that makes up the rest."""

    def __init__(self, settings: Settings, trained_for: Mapping[str, Sequence[float]]) -> None:
        self._true = true = VehicleModel.declared(settings.airframe)
        nearest = apparent_response(settings.airframe)
        self.vehicle = vehicle_parameters(settings)  # as `observe` takes it
        for name, value in nearest.items():
            low, high = trained_for.get(f"airframe.{name}", (value, value))
            nearest[name] = self.vehicle[VEHICLE_PARAMETERS.index(name)] = min(max(value, low), high)
        self._shown = true._replace(jerk=NO_JERK_LIMIT, **nearest)
        self._asked = self._speed = 0.0

    def speed_for(self, asked: float) -> float:
        """The speed from which the true airframe stops about as soon as the model expects from `asked`."""
        if asked != self._asked:
            allowed, speed = LONGER_STOP * stopping_distance(asked, self._shown), asked
            while stopping_distance(speed, self._true) > allowed and speed > 0.3 * asked:
                speed *= 0.97
            self._asked, self._speed = asked, speed
        return self._speed
