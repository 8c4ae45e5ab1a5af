"""What goes to one page, and when: only what has changed, no faster than it answers, and within a radio's rate."""

from __future__ import annotations

import math
from collections import deque

from dronerl_tools.view.encoding import Parts

PERIOD = 0.1  # s between updates
RATE = 150_000  # bytes a second, which leaves 40 % of 2 Mbit/s to the tunnel and a terminal
MOST_UNANSWERED = 2  # so that a slow link drops updates, and never queues them
REMEMBERED = 100  # updates whose time is known


class Feed:
    """Takes the parts as they are now and the page's answers, keeps what the page holds, and gives the next update."""

    def __init__(self) -> None:
        self.answered_at = -math.inf
        self._held: dict[str, str] = {}  # in the order of their sending
        self._sent = self._answered = 0
        self._times: deque[float] = deque(maxlen=REMEMBERED)
        self._free_at = -math.inf

    def ready(self, now: float) -> bool:
        return now >= self._free_at and self._sent - self._answered < MOST_UNANSWERED

    def update(self, urgent: Parts, bulk: Parts, now: float) -> str:
        """All that has changed of `urgent`, and of `bulk` what fits: first what is new, and then the oldest.

        A part that is gone is sent as null.
        """
        held = self._held
        changes = {name: "null" for name in held if name not in urgent and name not in bulk}
        changes.update({name: text for name, text in urgent.items() if held.get(name) != text})
        size = sum(len(name) + len(text) for name, text in changes.items())
        new = [name for name in bulk if name not in held]
        for name in (*new, *(name for name, text in held.items() if bulk.get(name, text) != text)):
            changes[name] = bulk[name]
            size += len(name) + len(bulk[name])
            if size > 0.75 * RATE * PERIOD:
                break
        for name, text in changes.items():
            held.pop(name, None)
            if name in urgent or name in bulk:
                held[name] = text

        self._sent += 1
        self._times.append(now)
        parts = ",".join(f'"{name}":{text}' for name, text in changes.items())
        update = f'{{"number":{self._sent},"parts":{{{parts}}}}}'
        self._free_at = now + max(PERIOD, len(update) / RATE)
        return update

    def on_answer(self, number: int, now: float) -> None:
        if self._answered < number <= self._sent:
            self._answered, self.answered_at = number, now

    def sent_at(self, number: int) -> float:
        """Minus infinity for an update that is forgotten, or never was."""
        back = self._sent - number
        return self._times[-1 - back] if 0 <= back < len(self._times) else -math.inf
