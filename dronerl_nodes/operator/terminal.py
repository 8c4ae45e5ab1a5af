"""The operator's terminal: its keys, and whether anyone is still at the other end."""

from __future__ import annotations

import contextlib
import os
import re
import select
import termios
import time
import tty

# A dropped SSH link sends no signal for minutes, so the terminal is asked for its status, which it answers by itself.
QUESTION, ANSWER = b"\x1b[5n", "\x1b[0n"
ANSWER_TIME = 0.3

_KEY = re.compile(r"\x1b(?:\[[0-9;]*[@-~]|O[A-Z])|[^\x1b]|\x1b(?=[^\[O])")


def in_foreground() -> bool:
    """Whether standard input is a terminal that this process may read."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


class Terminal:
    def __init__(self) -> None:
        self._modes = termios.tcgetattr(0)
        self._output = os.open("/dev/tty", os.O_WRONLY | os.O_NONBLOCK)
        tty.setcbreak(0)
        self._unread = ""
        self._asked_at: float | None = None
        self._answers = False  # some terminals never do, and are then judged by hang-up alone
        self.hung_up = False

    @property
    def connected(self) -> bool:
        unanswered = self._asked_at is not None and time.monotonic() - self._asked_at > ANSWER_TIME
        return not self.hung_up and not (self._answers and unanswered)

    def poll(self) -> list[str]:
        """The keys pressed since the last call; an arrow is its escape sequence."""
        try:
            was_connected, keys = self.connected, self._read(0.0)
            if self._asked_at is None:
                self._asked_at = time.monotonic()
                os.write(self._output, QUESTION)
        except OSError:
            self.hung_up = True
            return []
        return keys if was_connected else []  # those that a stalled link held back are too old to steer by

    def close(self) -> None:
        with contextlib.suppress(OSError, termios.error):
            if self._answers and self._asked_at is not None:  # or the shell would get the answer
                self._read(ANSWER_TIME)
            termios.tcsetattr(0, termios.TCSANOW, self._modes)
        os.close(self._output)

    def _read(self, wait: float) -> list[str]:
        if not select.select([0], [], [], wait)[0]:
            return []
        data = os.read(0, 1024)
        self.hung_up = not data
        text = self._unread + data.decode("ascii", "ignore")
        found = list(_KEY.finditer(text))
        self._unread = text[found[-1].end() if found else 0 :][-16:]
        keys = [match.group() for match in found]
        if ANSWER in keys:
            self._asked_at, self._answers = None, True
        return [key for key in keys if key != ANSWER]
