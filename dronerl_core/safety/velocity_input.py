"""Another program's velocity commands, as the operator input that the supervisor takes from a keyboard."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from dronerl_core.safety.command_mux import KEY_TIMEOUT
from dronerl_core.safety.messages import OperatorInput
from dronerl_core.safety.monitors.streams import CLOCK_TOLERANCE

GRACE = 0.5  # s by which a motion may begin before the news that the aircraft is free to move
PAUSE = 1.5  # s of silence that end a motion; longer than the period of `ros2 topic pub`
GOODBYES = 3  # The topic may lose one, and a sender that falls silent without one counts as a lost terminal.


class VelocityInput:
    """Takes velocities at any rate, keeps the newest, and gives an `OperatorInput` on each `poll` while it counts.

    A motion is a run of commands other than zero. It is flown only if it began while the aircraft was engaged and
    had no goal, so that engaging, pausing or arriving never sets the aircraft off.
    """

    def __init__(self, sender: int) -> None:
        self._sender, self._sequence = sender, 0
        self._velocity = np.zeros(4)
        self._stamp = self._began = -math.inf
        self._free_since = math.inf
        self._goodbyes = 0

    def on_availability(self, free: bool, now: float) -> None:
        """Whether the computer has control, and the aircraft is hovering."""
        self._free_since = min(self._free_since, now) if free else math.inf

    def on_velocity(self, velocity: Sequence[float], stamp: float, now: float) -> str:
        """Forward, left, up and yaw rate; a stamp of 0 means now. Returns why it is not flown, or ""."""
        stamp = stamp or now
        if not math.isfinite(math.hypot(*velocity)):
            return "it is not finite"
        if not -CLOCK_TOLERANCE <= now - stamp <= KEY_TIMEOUT:
            when = f"{now - stamp:.1f} s ago" if stamp < now else f"{stamp - now:.1f} s in the future"
            return f"it is stamped {when}: check that both clocks agree, and use_sim_time in a simulation"
        if not self._velocity.any() or abs(now - self._stamp) > PAUSE:
            self._began = now
        self._velocity, self._stamp = np.array(velocity, float), stamp
        if not self._velocity.any() or self._is_flown(now) or now - self._began < GRACE:
            return ""
        if math.isinf(self._free_since):
            return "it counts only while the aircraft is engaged and hovering: engage, or pause or cancel the goal"
        return "it was already running when the aircraft became free to move: send zero first, or centre the stick"

    def poll(self, now: float) -> OperatorInput | None:
        flown = self._is_flown(now)
        if not (flown or self._goodbyes):
            return None
        self._goodbyes = GOODBYES if flown else self._goodbyes - 1
        self._sequence += 1
        # Under its own stamp, so that the supervisor judges its age again, and needs nothing more from this process.
        time, velocity = (self._stamp, self._velocity) if flown else (now, np.zeros(4))
        return OperatorInput(self._sequence, time, self._sender, velocity[:3], float(velocity[3]), True, not flown)

    def _is_flown(self, now: float) -> bool:
        fresh = abs(now - self._stamp) <= KEY_TIMEOUT
        return fresh and bool(self._velocity.any()) and self._began >= self._free_since - GRACE
