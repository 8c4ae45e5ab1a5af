"""What a check reports."""

from __future__ import annotations

import enum
import textwrap
from typing import NamedTuple


class Level(enum.Enum):
    OK = "ok"
    SKIPPED = "skipped"  # could not be checked; the advice says how it can be
    WARN = "warn"
    ASK = "confirm"  # only the pilot can know; the advice is what they confirm
    FAIL = "FAIL"


class Finding(NamedTuple):
    level: Level
    subject: str
    text: str
    advice: str = ""

    def __str__(self) -> str:
        head = f"{self.level.value:<8}{self.subject:<18}"
        lead = "-> the pilot confirms that" if self.level is Level.ASK else "->"
        lines = [self.text] + ([f"{lead} {self.advice}"] if self.advice and self.level is not Level.OK else [])
        wrapped = [
            part for line in lines for part in textwrap.wrap(line, 92, break_long_words=False, break_on_hyphens=False)
        ]
        return head + f"\n{' ' * len(head)}".join(wrapped)


def judged(good: bool, subject: str, text: str, fix: str, otherwise: Level = Level.FAIL) -> Finding:
    return Finding(Level.OK if good else otherwise, subject, text, fix)
