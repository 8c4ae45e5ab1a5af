"""The simulated autopilot's own take-off and landing, and the ground that it stands on."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

MOTORS_STARTING, TAKING_OFF, LANDING = 41, 11, 12  # DJI's display modes
RESTING_HEIGHT, HOVER_HEIGHT = 0.3, 1.5  # m, of the airframe's centre: DJI climbs 1.2 m
LEG_TRAVEL = 0.06  # m
CLIMB_SPEED, SINK_SPEED = 0.8, 0.5  # m/s
SPOOL_TIME = 1.5  # s for the motors to start, and to stop
HOLDING_GAIN = 0.6  # per s


class Manoeuvres:
    """Takes the requests, keeps the `mode` (0 for none) and whether it is `resting`, and flies the airframe."""

    def __init__(self, airframe: Any, ground_height: Callable[[float, float], float]) -> None:
        self._airframe, self._ground_height = airframe, ground_height
        self.mode, self.resting = 0, False

    def put_down(self, at_once: bool = True) -> None:
        """On the ground beneath."""
        x, y, _ = self._airframe.position.tolist()
        self._airframe.rest_at(np.array([x, y, self._ground_height(x, y) + RESTING_HEIGHT]), at_once)
        self.resting, self._spooling = True, SPOOL_TIME

    def take_off(self) -> None:
        if self.resting and not self.mode:
            self.mode, self._spooling, self._spot = MOTORS_STARTING, SPOOL_TIME, self._airframe.position

    def land(self) -> None:
        if not (self.resting or self.mode) and hasattr(self._airframe, "rest_at"):  # Another engine's has no legs.
            self.mode, self._spot = LANDING, self._airframe.position

    def stop(self) -> None:
        if self.mode and not self.resting:
            self._airframe.hold_position()
        self.mode = 0

    def advance(self, seconds: float) -> None:
        if not self.mode:
            return
        if self.resting:
            self._spooling -= seconds
            if self._spooling <= 0:
                self.mode, self.resting = (TAKING_OFF, False) if self.mode == MOTORS_STARTING else (0, True)
            return
        position = self._airframe.position
        height = position[2] - self._ground_height(*position[:2].tolist())
        east, north, _ = (self._spot - position) * HOLDING_GAIN
        climb = min(CLIMB_SPEED, HOVER_HEIGHT - height + 0.1) if self.mode == TAKING_OFF else -SINK_SPEED
        self._airframe.command((east, north, climb), 0.0)
        if self.mode == TAKING_OFF and height >= HOVER_HEIGHT - 0.05:
            self.stop()
        elif self.mode == LANDING and height <= RESTING_HEIGHT + LEG_TRAVEL:
            self.put_down(at_once=False)
