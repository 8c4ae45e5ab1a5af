"""A stage's recorded outputs beside its replayed ones."""

from __future__ import annotations

import csv
from array import array
from pathlib import Path
from typing import NamedTuple, Sequence

import numpy as np

SAME_DIFFERENCE = 0.5  # s; differences this close together are told as one


class Difference(NamedTuple):
    start: float
    end: float
    column: str  # the one that differs most, and its values at that moment
    recorded: float
    replayed: float


class Comparison:
    def __init__(self, stage: str, columns: Sequence[str]) -> None:
        self.stage, self.columns = stage, tuple(columns)
        self.times, self._recorded, self._replayed = array("d"), array("d"), array("d")

    def add(self, time: float, recorded: Sequence[float], replayed: Sequence[float]) -> None:
        self.times.append(time)
        self._recorded.extend(recorded)
        self._replayed.extend(replayed)

    @property
    def recorded(self) -> np.ndarray:
        return np.frombuffer(self._recorded).reshape(-1, len(self.columns))

    @property
    def replayed(self) -> np.ndarray:
        return np.frombuffer(self._replayed).reshape(-1, len(self.columns))

    @property
    def errors(self) -> np.ndarray:
        """Steps by columns. NaN matches only NaN, and differs from a number without limit."""
        recorded, replayed = self.recorded, self.replayed
        same = (recorded == replayed) | (np.isnan(recorded) & np.isnan(replayed))
        with np.errstate(invalid="ignore"):
            return np.where(same, 0.0, np.nan_to_num(np.abs(recorded - replayed), nan=np.inf, posinf=np.inf))

    def differences(self, tolerance: float) -> list[Difference]:
        errors, times = self.errors, np.array(self.times)
        steps = np.flatnonzero((errors > tolerance).any(axis=1))
        found = []
        for run in np.split(steps, 1 + np.flatnonzero(np.diff(times[steps]) > SAME_DIFFERENCE)) if len(steps) else ():
            row, column = divmod(int(errors[run].argmax()), len(self.columns))
            values = self.recorded[run[row]][column], self.replayed[run[row]][column]
            found.append(Difference(times[run[0]], times[run[-1]], self.columns[column], *values))
        return found

    def write_csv(self, path: Path, start: float) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["t", *(f"{side}_{name}" for side in ("recorded", "replayed") for name in self.columns)])
            for time, recorded, replayed in zip(self.times, self.recorded, self.replayed):
                writer.writerow([f"{time - start:.3f}", *(f"{value:.6f}" for value in (*recorded, *replayed))])
