"""Tells the supervisor that the terminal commanding a flight is still there. Silence stops the aircraft."""

from __future__ import annotations

import atexit
import signal
from typing import Callable, Sequence

import numpy as np

from dronerl_core.safety.messages import OperatorInput
from dronerl_nodes.operator import terminal
from dronerl_nodes.ros import convert, spinning, topics
from dronerl_nodes.ros.runtime import GraphNode

PERIOD = 0.05
GOODBYES = 5  # Reports may be lost, and a terminal whose goodbye is not heard ends the flight.


class Presence:
    """It reads the terminal, if there is one, and hands each key to `on_key`.

    `steering` gives the keyboard's forward, left, up and yaw rate. `connected` is for an operator at the end of some
    other link, such as a browser's: it says whether they are there, and the terminal is left alone.
    """

    def __init__(
        self,
        node: GraphNode,
        on_key: Callable[[str], None] = lambda key: None,
        steering: Callable[[], Sequence[float]] | None = None,
        connected: Callable[[], bool] | None = None,
    ) -> None:
        self._node, self._on_key, self._steering = node, on_key, steering
        self._publisher = node.publisher(topics.OPERATOR_INPUT)
        self._sequence = 0
        self._goodbyes_left = 0
        self._terminal = terminal.Terminal() if connected is None and terminal.in_foreground() else None
        self._connected = connected or (lambda: self._terminal is None or self._terminal.connected)
        atexit.register(self._restore_terminal)
        self._timer = node.every(PERIOD, self._report)

    @property
    def has_keyboard(self) -> bool:
        return self._terminal is not None

    @property
    def hung_up(self) -> bool:
        return spinning.interrupted([signal.SIGHUP]) or bool(self._terminal and self._terminal.hung_up)

    def leave(self) -> None:
        """The flight no longer depends on this terminal. One that hung up says no goodbye, and so is reported lost."""
        self._goodbyes_left = 0 if self.hung_up else GOODBYES
        self._say_goodbye()
        self._restore_terminal()

    def leave_and_wait(self) -> None:
        """For a process that is about to end, which would take its last messages with it."""
        self.leave()
        self._node.linger(lambda: not self._goodbyes_left, 1.0)

    def rejoin(self) -> None:
        self._goodbyes_left = 0
        self._timer.reset()

    def _say_goodbye(self) -> None:
        self._publish(leaving=self._goodbyes_left > 0)
        self._goodbyes_left = max(self._goodbyes_left - 1, 0)
        if not self._goodbyes_left:
            self._timer.cancel()

    def _report(self) -> None:
        if self._goodbyes_left:
            self._say_goodbye()
            return
        for key in self._terminal.poll() if self._terminal else ():
            self._on_key(key)
        if self._connected():
            self._publish(leaving=False)

    def _publish(self, leaving: bool) -> None:
        self._sequence += 1
        *velocity, yaw_rate = self._steering() if self._steering else (0.0, 0.0, 0.0, 0.0)
        node, steering = self._node, self._steering is not None
        report = OperatorInput(self._sequence, node.now(), node.sender, np.array(velocity), yaw_rate, steering, leaving)
        self._publisher.publish(convert.to_message(report))

    def _restore_terminal(self) -> None:
        if self._terminal:
            self._terminal.close()
        self._terminal = None
