"""Whether the aircraft has stopped, so that it can be handed back."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import BodyState, Perception
from dronerl_core.common.vectors import ZERO, Vector
from dronerl_core.vehicle.link import Telemetry
from dronerl_core.vehicle.model import VehicleModel, stopping_time

HANDOVER_SPEED = 0.5  # m/s; gusts alone move a hovering aircraft at up to about this
ADRIFT_TIME = 1.0  # s
COASTING_TIME = 3.5  # s for which an aircraft that cannot hold its position may coast, before the pilot reacts
COASTING_MARGIN, NOTABLE_APPROACH = 0.5, 0.15  # m
LONGEST_WAIT = 2.0  # s for a drift toward an obstacle to end


class Standstill:
    """Takes the state, if any can be trusted, and the velocity sent. It keeps how long braking may still take."""

    def __init__(self, radius: float) -> None:
        self.stopped = True
        self._radius = radius
        self._braking_left = self._without_position = self._waited = 0.0

    @property
    def adrift(self) -> bool:
        """Stopped, and with no position to hold by."""
        return self.stopped and self._without_position > ADRIFT_TIME

    def update(
        self,
        body: BodyState | None,
        telemetry: Telemetry,
        sent: Vector,
        model: VehicleModel,
        elapsed: float,
        stopping: bool,
    ) -> None:
        """Once `stopping`, the time is fixed, or leaning on a strong wind would put the hand-back off for ever."""
        asked = math.hypot(*sent)
        reported = length(telemetry.velocity_ned) if telemetry.velocity_valid else math.inf
        speed = length(body.velocity) if body else reported
        self._braking_left -= elapsed
        if asked > HANDOVER_SPEED and not stopping:
            self._braking_left = max(self._braking_left, stopping_time(asked, model, HANDOVER_SPEED / 2))
        self._without_position = 0.0 if body else self._without_position + elapsed
        # The time counts too: in a strong wind, or with neither odometry nor GPS, the speed would never show it.
        self.stopped = self._braking_left <= 0 or (speed < HANDOVER_SPEED and asked < 2 * HANDOVER_SPEED)
        self._waited = self._waited + elapsed * self.stopped if stopping else 0.0

    def may_hand_back(self, body: BodyState | None, seen: Perception | None, wind: Vector = ZERO) -> bool:
        """Stopped, and not left to drift into something, unless waiting for that has not helped.

        `wind` is what no position is there to oppose. Waiting would only let it carry the aircraft farther.
        """
        if body is None or seen is None or not self.stopped or self._waited > LONGEST_WAIT:
            return self.stopped
        offsets, way = seen.obstacles - body.position, (body.velocity - wind) * COASTING_TIME
        shares = (offsets @ way / max(way @ way, 1e-9)).clip(0.0, 1.0)
        nearest = np.linalg.norm(offsets - shares[:, None] * way, axis=1)
        approached = nearest < np.linalg.norm(offsets, axis=1) - NOTABLE_APPROACH
        return not (approached & (nearest < self._radius + COASTING_MARGIN)).any()
