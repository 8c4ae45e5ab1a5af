"""The desired velocity, before the guard: the policy's, the keyboard's, or a position hold."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.frames import at_most
from dronerl_core.common.messages import BodyState, Command
from dronerl_core.common.vectors import ZERO, Vector, vector_of
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.limits import bounded, turned
from dronerl_core.safety.messages import OperatorInput
from dronerl_core.safety.monitors.streams import Peer

KEY_TIMEOUT = 0.3
HOLD_SPEED = 1.0  # the most that a position hold pushes back with
STOPPED_SPEED = 0.7
HOLD_DAMPING = 0.5  # of the velocity, that is commanded against: it meets a gust before that has moved the aircraft


class DesiredVelocity(NamedTuple):
    velocity: Vector  # in the odometry frame
    yaw_rate: float = 0.0
    by_keys: bool = False
    note: str = ""


class Terminals:
    """The terminals that command this flight. Each must keep reporting until it says that it is leaving."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._peers: dict[int, Peer] = {}
        self.keys: OperatorInput | None = None

    def on_input(self, operator: OperatorInput, now: float) -> None:
        peer = self._peers.setdefault(operator.sender, Peer())
        if not peer.accept(operator.sender, operator.sequence, operator.time, now):
            return
        if operator.leaving:
            del self._peers[operator.sender]
        usable = operator.velocity.shape == (3,) and math.isfinite(math.hypot(*operator.velocity, operator.yaw_rate))
        # One that is idle must not drown another that is steering.
        if operator.steering and usable and not operator.leaving and (operator.yaw_rate or operator.velocity.any()):
            self.keys = operator
        elif self.keys and self.keys.sender == operator.sender:
            self.keys = None

    def pressed(self, now: float) -> OperatorInput | None:
        keys = self.keys
        return keys if keys and now - keys.time <= KEY_TIMEOUT else None

    def any_lost(self, now: float) -> bool:
        return any(now - peer.stamp > self._timeout for peer in self._peers.values())

    def forget_lost(self, now: float) -> None:
        self._peers = {sender: peer for sender, peer in self._peers.items() if now - peer.stamp <= self._timeout}

    def forget_all(self) -> None:
        """One that died a moment ago must not end the next engagement. The living report again at once."""
        self._peers, self.keys = {}, None

    def follow_jump(self, jump: float, now: float) -> None:
        self.keys = None
        for peer in self._peers.values():
            peer.follow_jump(jump, now)


class CommandMux:
    """Takes the policy's command and the keys, keeps the place to hold, and gives the velocity that has priority."""

    def __init__(self, settings: Settings) -> None:
        self._airframe = airframe = settings.airframe
        self._gain = 0.9 / (airframe.delay + airframe.lag)  # about critically damped
        self._hold_speed = min(HOLD_SPEED, settings.flight.speed)
        self._policy = DesiredVelocity(ZERO)
        self.restart()

    def restart(self) -> None:
        self._hold_point: np.ndarray | None = None
        self._brake_time: float | None = None
        self._moved_by_keys = False

    def on_command(self, command: Command, yaw: float) -> None:
        """`yaw` is the nose that the policy saw. Its command keeps that direction while the aircraft turns."""
        self._policy = DesiredVelocity(turned(command.velocity.tolist(), yaw), float(command.yaw_rate))

    def fly(self, command: Command, keys: OperatorInput | None, body: BodyState, elapsed: float) -> DesiredVelocity:
        if not command.hover:
            self.restart()
            return self._policy._replace(note="keys are ignored while there is a goal") if keys else self._policy
        if keys:
            self.restart()
            self._moved_by_keys = True
            return DesiredVelocity(turned(keys.velocity.tolist(), body.yaw), keys.yaw_rate, by_keys=True)
        if self._moved_by_keys:  # the mission would fly back to where it began to hover
            return self.hold(body, elapsed)
        self.restart()
        return self._policy

    def hold(self, body: BodyState, elapsed: float) -> DesiredVelocity:
        """Brake, then stay there: zero velocity alone drifts with the wind."""
        if self._hold_point is None:
            airframe, speed = self._airframe, math.hypot(*body.velocity.tolist())
            if self._brake_time is None:
                self._brake_time = airframe.delay + 2 * airframe.lag + speed / airframe.acceleration
            self._brake_time -= elapsed
            if speed > STOPPED_SPEED and self._brake_time > 0:
                return DesiredVelocity(ZERO)
            self._hold_point = body.position + at_most(body.velocity, STOPPED_SPEED) * airframe.lag / 2
        back = vector_of((self._hold_point - body.position) * self._gain - body.velocity * HOLD_DAMPING)
        return DesiredVelocity(bounded(back, self._hold_speed, self._airframe.vertical_speed))
