"""Spreads numbered flights over this machine's cores, or over whatever engine has been put in their place."""

from __future__ import annotations

import multiprocessing
import os
import signal
from contextvars import ContextVar
from typing import Any, Callable, Iterator, TypeVar

from tqdm import tqdm

T = TypeVar("T")
Engine = Callable[[Callable[[int], Any], range], Iterator[Any]]  # gives a job's result for each number, in order


def each_flight(job: Callable[[int], T], count: int, label: str = "", warm_up: bool = True) -> Iterator[T]:
    """The job's results for flights 0 to count - 1, in order, with a progress bar on a terminal."""
    first = int(warm_up)
    if warm_up:  # Here first: bad input fails once, and forked workers inherit the compiled code.
        yield job(0)
    results = ENGINE.get()(job, range(first, count))
    yield from tqdm(results, desc=label, total=count, initial=first, leave=False, disable=None)


def on_every_core(job: Callable[[int], T], numbers: range) -> Iterator[T]:
    cores = min(len(os.sched_getaffinity(0)), len(numbers))
    if cores <= 1:
        yield from map(job, numbers)
        return
    with multiprocessing.get_context("fork").Pool(cores, _start_worker, (job,)) as pool:
        yield from pool.imap(_work, numbers)


ENGINE: ContextVar[Engine] = ContextVar("engine", default=on_every_core)

_job: Callable[[int], Any]  # a worker's; inherited, so that a large world is not pickled for every flight


def _work(number: int) -> Any:
    return _job(number)


def _start_worker(job: Callable[[int], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report.
