"""Tells a machine that was too busy from a product that was too slow, for tests on the shipped timeouts.

The evidence is the kernel's: how long each process was ready to run and got no core. A process that sleeps, computes
for too long or waits out a wrong timeout earns none of that. Nothing is ever added to a deadline.
"""

import bisect
import contextlib
import threading
import time
from pathlib import Path

import psutil
import pytest

SAMPLE_PERIOD = 0.02
WINDOW = 0.5  # s; over longer, even an idle machine's small delays would add up to an excuse


class Missed(Exception):
    """A deadline was missed. It is the product's fault unless the machine `stalled` for `enough` to explain it."""

    def __init__(self, what, stalled, enough):
        super().__init__(f"{what}; the machine stalled for {stalled:.3f} s, and {enough:.3f} s would explain it")
        self.explained = stalled >= enough


def first_clean(trial, attempts=5):
    """What `trial` returns on the first attempt that misses nothing.

    The second miss that no stall explains fails the test. If stalls leave no clean attempt, it is skipped, not passed.
    """
    misses = []
    for _ in range(attempts):
        try:
            return trial()
        except Missed as miss:
            misses.append(miss)
            if sum(not each.explained for each in misses) == 2:
                pytest.fail("\n".join(map(str, misses)))
    return pytest.skip(f"this machine is too busy for the shipped timeouts: {misses[-1]}")


class StallLog:
    """Samples the time that this process and its descendants have waited for a core, until it is closed.

    It also keeps its own lateness, which shows a pause of the whole machine, or of the test's own stand-ins.
    """

    def __init__(self):
        if not Path("/proc/self/schedstat").exists():
            pytest.skip("this kernel does not say how long a process waits for a core")
        self._times, self._samples = [], []
        self._pids = _own_processes()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()

    def longest(self, start, end):
        """The most that any one process lost within a `WINDOW`, between two moments of `time.time()`."""
        while self._times[-1:] < [end]:
            time.sleep(SAMPLE_PERIOD)
        first, last = max(0, bisect.bisect(self._times, start) - 1), bisect.bisect_left(self._times, end)
        lost = [0.0]
        for index in range(first, last):
            before = self._samples[index]
            after = self._samples[min(last, bisect.bisect(self._times, self._times[index] + WINDOW))]
            lost += [after[who] - before[who] for who in before.keys() & after.keys()]
        return max(lost)

    def _run(self):
        late = 0.0
        while True:
            sample, began = {"this thread": late}, time.monotonic()
            for pid in self._pids:
                with contextlib.suppress(OSError):
                    sample[pid] = int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9
            self._samples.append(sample)
            self._times.append(time.time())
            if self._closed.wait(SAMPLE_PERIOD):
                return
            late += max(0.0, time.monotonic() - began - 2 * SAMPLE_PERIOD)  # one period is its own ordinary jitter


def _own_processes():
    """This one and its descendants, apart from any that were told to give way."""
    me, pids = psutil.Process(), []
    for process in (me, *me.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            pids += [process.pid] * (process.nice() <= me.nice())
    return pids
