"""Runs subscriptions and timers straight from one wait, and leaves everything else to rclpy's executor.

For each message that executor builds two wait sets, a task and three coroutines, which takes longer than our callbacks.
"""

from __future__ import annotations

import contextlib
from typing import Any

from rclpy.exceptions import InvalidHandle
from rclpy.executors import Executor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.waitable import NumberOfEntities


class Dispatcher:
    """Callbacks must be plain functions, and all of them run on the caller's thread."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._sizes: tuple[int, ...] = ()

    def spin_once(self) -> None:
        """Waits, and then runs all that is ready: timers first, and subscriptions in the order of their making."""
        executor, nodes = self._executor, self._executor.get_nodes()
        subscriptions, timers, clients, services, waitables = (
            [entity for node in nodes for entity in getattr(node, kind) if executor.can_execute(entity)]
            for kind in ("subscriptions", "timers", "clients", "services", "waitables")
        )
        counts = NumberOfEntities(len(subscriptions), 1, len(timers), len(clients), len(services))
        for waitable in waitables:
            counts += waitable.get_num_entities()
        wait_set = self._wait_set_for(counts)
        for entities, add in (
            (subscriptions, wait_set.add_subscription),
            (timers, wait_set.add_timer),
            (clients, wait_set.add_client),
            (services, wait_set.add_service),
        ):
            for entity in entities:
                add(entity.handle)
        wait_set.add_guard_condition(executor._guard.handle)  # It rings for a new entity, and for a task to go on.
        for waitable in waitables:
            waitable.add_to_wait_set(wait_set)
        wait_set.wait(-1)

        for_rclpy = any(map(wait_set.get_ready_entities, ("guard_condition", "client", "service")))
        for_rclpy = for_rclpy or any(waitable.is_ready(wait_set) for waitable in waitables)
        for kind, entities, run in (("timer", timers, _fire), ("subscription", subscriptions, _deliver)):
            ready = wait_set.get_ready_entities(kind)
            for entity in [entity for entity in entities if entity.handle.pointer in ready] if ready else ():
                with contextlib.suppress(InvalidHandle):  # An earlier callback destroyed it.
                    run(entity)
        if for_rclpy and self.run_what_is_ready():
            executor.wake()  # A task may have started another, and rclpy's own wait has swallowed that ring.

    def run_what_is_ready(self) -> bool:
        """Through rclpy, and without waiting. Says whether there was anything."""
        worked = False
        with contextlib.suppress(TimeoutException):
            while True:
                handler, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                handler()
                handler.result()  # raises what the callback raised
                worked = True
        return worked

    def _wait_set_for(self, counts: NumberOfEntities) -> Any:
        kinds = ("subscriptions", "guard_conditions", "timers", "clients", "services", "events")
        sizes = tuple(getattr(counts, f"num_{kind}") for kind in kinds)
        if sizes != self._sizes:
            self._sizes, self._wait_set = sizes, rclpy_implementation.WaitSet(*sizes, self._executor.context.handle)
        self._wait_set.clear_entities()
        return self._wait_set


def _fire(timer: Any) -> None:
    with timer.handle:
        if not timer.handle.is_timer_ready():  # An earlier callback reset it.
            return
        timer.handle.call_timer()
    timer.callback()


def _deliver(subscription: Any) -> None:
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken is not None:
        subscription.callback(taken[0])
