"""One process's life in ROS 2: its context, its signals and its single-threaded executor."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from typing import Callable, Container, Iterator

import rclpy
from rclpy.signals import SignalHandlerOptions

from dronerl_core.common.errors import InputError
from dronerl_nodes.ros import network
from dronerl_nodes.ros.dispatch import Dispatcher

# Signals are handled only between callbacks, so every node has a timer that wakes the executor this often.
WAKE_PERIOD = 0.1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_signals: list[int] = []
_when_idle: list[Callable[[], None]] = []


@contextlib.contextmanager
def ros_context(arguments: list[str] | None = None) -> Iterator[None]:
    """rclpy's own signal handlers would shut the context down before a last command could be sent."""
    if rclpy.ok():
        raise InputError("this process has already started ROS: close the other Commander, or use an rclpy.Context()")
    os.environ.update(network.confinement(os.environ))
    network.refuse_unconfined(rclpy.get_rmw_implementation_identifier(), os.environ)  # a build's default may be any
    _signals.clear()
    _when_idle.clear()
    ours = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()  # or else a user's program's
    previous = {number: signal.signal(number, lambda number, _: _signals.append(number)) for number in ours}
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.try_shutdown()
        for number, handler in previous.items():
            signal.signal(number, handler)


def interrupted(by: Container[int] = STOP_SIGNALS) -> bool:
    return any(number in by for number in _signals)


def when_idle(action: Callable[[], None]) -> None:
    """Calls `action` once, after everything that has already arrived has been handled."""
    _when_idle.append(action)


def spin_until(done: Callable[[], object], seconds: float = float("inf")) -> bool:
    """Runs callbacks until `done()`, and says whether that came within `seconds` of real time."""
    dispatcher = Dispatcher(rclpy.get_global_executor())
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() >= deadline:
            return False
        if not _when_idle:
            dispatcher.spin_once()
        elif not dispatcher.run_what_is_ready():
            _when_idle.pop(0)()
    return True
