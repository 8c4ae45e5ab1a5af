"""What every benchmark is given."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterable

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.benchmark_cases import BenchmarkCase
from dronerl_sim.evaluation.campaign import Campaign

DEFAULT_MODEL = Settings().flight.model


@dataclass(frozen=True)
class Options:
    model: str
    quick: bool
    flights: int | None
    rows: tuple[int, ...]
    data: Path | None
    rate: float
    pictures: Path | None
    seconds: float | None

    def count(self, full: int) -> int:
        """How many flights, for a table cell that has `full` of them in a whole run."""
        return self.flights or (max(full // 10, 1) if self.quick else full)

    def outside(self, name: str) -> str:
        """The path of a file of other people's data."""
        if self.data is None or not (self.data / name).is_file():
            raise InputError(
                f"this needs {name}, which is not ours to ship: name its folder with --data (docs/benchmarks.md)"
            )
        return str(self.data / name)

    def campaign(self, row: BenchmarkCase, seed: int, model: str = "", assisted: bool = True) -> Campaign:
        """Unassisted is the policy alone: no guard and no routing."""
        values = {"airframe.name": row.airframe, "flight.speed": row.speed, "flight.model": model or self.model}
        values.update({"flight.guard": assisted, "flight.routing": assisted, "flight.beyond_training": True})
        settings = Settings.from_values(values)
        world = self.outside(row.world) if row.world.endswith(".csv") else row.world
        return Campaign(world, settings, row.conditions, seed, rate=self.rate)


def print_header(*columns: str) -> None:
    print_row(columns)
    print_row("---" for _ in columns)


def print_row(cells: Iterable[object]) -> None:
    """In Markdown, ready for docs/benchmarks.md."""
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def percent(share: float) -> str:
    return f"{100 * share:.1f}"
