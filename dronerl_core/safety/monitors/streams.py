"""Whether a stream of messages is alive, in order and from one source, and whether the clock can be trusted."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

CLOCK_TOLERANCE = 0.1  # a larger step of the wall clock is a jump, and a stamp further ahead is from the future
LONGEST_LATENCY = 2.0  # new stamps that arrive older than this are not late, but on another clock
SETTLING_TIME = 1.0  # a change of sender blocks entry this long, so two that alternate block it for good


class Tick(NamedTuple):
    elapsed: float  # on the steady clock
    jump: float  # of the wall clock; 0 unless past the tolerance


class Clock:
    """Takes the wall clock and the steady clock on each step, and gives the time passed and any jump."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None

    def tick(self, now: float, steady: float | None) -> Tick:
        steady = now if steady is None else steady
        last_now, last_steady = self._last or (now, steady)
        self._last = now, steady
        elapsed = max(0.0, steady - last_steady)
        jump = now - last_now - elapsed
        return Tick(elapsed, jump if abs(jump) > CLOCK_TOLERANCE else 0.0)


class Sensor:
    """A stream ordered by capture stamp. Its age is that of the capture, so a late message does not count as alive."""

    def __init__(self) -> None:
        self.stamp = -math.inf
        self.period = math.inf  # until a few frames have come
        self.on_another_clock = False
        self._gaps: deque[float] = deque(maxlen=8)

    def accept(self, stamp: float, now: float) -> bool:
        if not stamp > self.stamp:
            return False
        self.on_another_clock = not -CLOCK_TOLERANCE <= now - stamp <= LONGEST_LATENCY
        if stamp > now + CLOCK_TOLERANCE:
            return False
        if self.stamp > -math.inf:
            self._gaps.append(stamp - self.stamp)
        if len(self._gaps) >= 3:
            self.period = sorted(self._gaps)[-2]  # covers an uneven rate, yet one outage is not a slow camera
        self.stamp = stamp
        return True


class Peer:
    """A stream from one of our own processes, ordered by sequence number."""

    def __init__(self) -> None:
        self.sender: int | None = None
        self.stamp = -math.inf
        self._sequence = -1
        self._changed_at = -math.inf

    def accept(self, sender: int, sequence: int, stamp: float, now: float) -> bool:
        if sender != self.sender:
            if self.sender is not None:
                self.note_change(now)
            self.sender, self._sequence = sender, -1
        if sequence <= self._sequence or not stamp <= now + CLOCK_TOLERANCE:
            return False
        self._sequence, self.stamp = sequence, stamp
        return True

    def note_change(self, now: float) -> None:
        self._changed_at = now

    def changed(self, now: float) -> bool:
        return abs(now - self._changed_at) < SETTLING_TIME

    def follow_jump(self, jump: float, now: float) -> None:
        """Keep a heartbeat's true age, whichever side of the clock's jump it was stamped on."""
        self.stamp = min(self.stamp, self.stamp + jump, key=lambda stamp: abs(now - stamp))
