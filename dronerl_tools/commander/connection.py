"""A client on a thread of its own, so that the flight never waits for the user's program."""

from __future__ import annotations

import math
import queue
import threading
import time
from concurrent.futures import Future
from typing import Any, Callable, TypeVar

from dronerl_nodes.operator.client import Client, Unanswered, connect

T = TypeVar("T")

POLL = 0.05  # real seconds


class Connection:
    """Takes functions from any thread, and runs them on the client's. Between them it spins, and calls `tick`.

    Signals stay with the main thread, so Ctrl-C interrupts the user's code and never a callback.
    """

    def __init__(self, on: str | None, tick: Callable[[], None]) -> None:
        self._tick = tick
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future]] = queue.SimpleQueue()
        self._closing = False
        self._failure: Exception = Unanswered("this Commander is closed: make a new one")
        self._heard: tuple[Any, float] = None, time.monotonic()
        connected: Future[Client] = Future()
        self._thread = threading.Thread(target=self._run, args=(on, connected), name="dronerl", daemon=True)
        self._thread.start()
        try:
            self.client = self._result_of(connected)
        except BaseException:
            self._closing = True
            raise

    @property
    def is_open(self) -> bool:
        return self._thread.is_alive() and not self._closing

    @property
    def silent(self) -> bool:
        return time.monotonic() - self._heard[1] > self.client.patience

    def call(self, job: Callable[[], T]) -> T:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        if self.is_open:
            self.client.executor.wake()
        return self._result_of(future)

    def wait(self, done: Callable[[], object], seconds: float = math.inf) -> None:
        """Until `done()`, or for so long on the flight's clock."""
        end = self.call(self.client.now) + seconds
        while not done() and self.client.now() < end:
            if not self._thread.is_alive():
                raise self._failure
            if self.silent:
                raise Unanswered("the supervisor has fallen silent: take over with the mode switch")
            time.sleep(POLL / 5)

    def close(self) -> None:
        self._closing = True
        self._thread.join()

    def _result_of(self, future: Future[T]) -> T:
        answered = threading.Event()
        future.add_done_callback(lambda _: answered.set())
        while not answered.wait(POLL):
            if not self._thread.is_alive() and not future.done():
                raise self._failure
        return future.result()

    def _run(self, on: str | None, connected: Future[Client]) -> None:
        try:
            with connect(on) as client:
                connected.set_result(client)
                while not self._closing:
                    client.linger(lambda: not self._jobs.empty(), POLL)
                    if client.status is not self._heard[0]:
                        self._heard = client.status, time.monotonic()
                    self._tick()
                    if not self._jobs.empty():
                        _answer(*self._jobs.get())
        except Exception as error:  # It is raised in whichever thread calls next.
            self._failure = error


def _answer(job: Callable[[], Any], future: Future) -> None:
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
