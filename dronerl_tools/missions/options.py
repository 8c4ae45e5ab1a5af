"""What the operator says about a mission file, where the file alone could mean two things."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    first: int | None = None  # --from
    route: int | None = None  # which of several lines or waylines, from 1
    repeats: int | None = None  # of a jump that has no count
    xy: str | None = None  # "metres" or "degrees"
    altitude: float | None = None  # above take-off, in place of the file's
    above_home: bool = False
    home_elevation: float | None = None
