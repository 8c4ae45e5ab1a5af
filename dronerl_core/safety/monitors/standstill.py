"""Whether the aircraft has stopped, so that it can be handed back."""

from __future__ import annotations

import math

from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import Vector
from dronerl_core.vehicle.model import VehicleModel, stopping_time

HANDOVER_SPEED = 0.5  # m/s; gusts alone move a hovering aircraft at up to about this
ADRIFT_TIME = 1.0  # s


class Standstill:
    """Takes the state, if any can be trusted, and the velocity sent. It keeps how long braking may still take."""

    def __init__(self) -> None:
        self.stopped = True
        self._braking_left = self._without_position = 0.0

    @property
    def adrift(self) -> bool:
        """Stopped, and with no position to hold by."""
        return self.stopped and self._without_position > ADRIFT_TIME

    def update(self, body: BodyState | None, sent: Vector, model: VehicleModel, elapsed: float, stopping: bool) -> None:
        """Once `stopping`, the time is fixed, or leaning on a strong wind would put the hand-back off for ever."""
        asked = math.hypot(*sent)
        speed = math.hypot(*body.velocity.tolist()) if body else math.inf
        self._braking_left -= elapsed
        if asked > HANDOVER_SPEED and not stopping:
            self._braking_left = max(self._braking_left, stopping_time(asked, model, HANDOVER_SPEED / 2))
        self._without_position = 0.0 if body else self._without_position + elapsed
        # The time counts too: in a strong wind, or with no odometry, the speed would never show it.
        self.stopped = self._braking_left <= 0 or (speed < HANDOVER_SPEED and asked < 2 * HANDOVER_SPEED)
