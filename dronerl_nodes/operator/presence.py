"""Tells the supervisor that the terminal commanding a flight is still there. Silence stops the aircraft."""

from __future__ import annotations

import atexit
from typing import Callable, Sequence

import numpy as np

from dronerl_core.safety.messages import OperatorInput
from dronerl_nodes.operator import terminal
from dronerl_nodes.ros import convert, topics
from dronerl_nodes.ros.runtime import GraphNode

PERIOD = 0.05


class Presence:
    """It reads the terminal, if there is one, and hands each key to `on_key`.

    `steering` gives the keyboard's forward, left, up and yaw rate.
    """

    def __init__(
        self,
        node: GraphNode,
        on_key: Callable[[str], None] = lambda key: None,
        steering: Callable[[], Sequence[float]] | None = None,
    ) -> None:
        self._node, self._on_key, self._adapter = node, on_key, steering
        self._publisher = node.publisher(topics.OPERATOR_INPUT)
        self._sequence = 0
        self._terminal = terminal.Terminal() if terminal.in_foreground() else None
        atexit.register(self._restore_terminal)
        self._timer = node.every(PERIOD, self._report)

    def leave(self) -> None:
        """The flight no longer depends on this terminal."""
        self._timer.cancel()
        self._publish(leaving=True)
        self._restore_terminal()

    def _report(self) -> None:
        for key in self._terminal.poll() if self._terminal else ():
            self._on_key(key)
        if self._terminal is None or self._terminal.connected:
            self._publish(leaving=False)

    def _publish(self, leaving: bool) -> None:
        self._sequence += 1
        *velocity, yaw_rate = self._adapter() if self._adapter else (0.0, 0.0, 0.0, 0.0)
        node, steering = self._node, self._adapter is not None
        report = OperatorInput(self._sequence, node.now(), node.sender, np.array(velocity), yaw_rate, steering, leaving)
        self._publisher.publish(convert.to_message(report))

    def _restore_terminal(self) -> None:
        if self._terminal:
            self._terminal.close()
        self._terminal = None
