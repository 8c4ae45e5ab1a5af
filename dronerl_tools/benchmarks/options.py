"""What every benchmark is given."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, TypeVar

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.benchmark_cases import BenchmarkCase
from dronerl_sim.evaluation.campaign import Campaign, Score
from dronerl_sim.scenarios import Scenario, draw_scenario, read_routes
from dronerl_sim.world.primitives import world_of

T = TypeVar("T")
DEFAULT_MODEL = Settings().flight.model
SEED_STRIDE = 1000  # Each value of --seed has this many seeds to itself, for its rows.


class OpenGroundByTurns(Campaign):
    """Even flights fly their route with every obstacle taken away."""

    def scenario(self, number: int) -> Scenario:
        wooded = super().scenario(number)
        if number % 2:
            return wooded
        route = np.array([wooded.start, wooded.goal])
        return draw_scenario(world_of(np.empty(0)), wooded.airframe, wooded.conditions, self.seed, number, route)


@dataclass(frozen=True)
class Options:
    model: str
    quick: bool
    flights: int | None
    rows: tuple[str, ...]
    data: Path | None
    rate: float
    pictures: Path | None
    seconds: float | None
    seed: int = 0
    conditions: str | None = None
    backbone: Path | None = None

    def seed_for(self, row: int) -> int:
        return self.seed * SEED_STRIDE + row

    def chosen_rows(self, rows: Iterable[T]) -> list[T]:
        """Those that --rows names, or all."""
        known = {str(row): row for row in rows}
        for name in self.rows:
            if name not in known:
                raise InputError(f"--rows: there is no row {name!r}; the rows are {', '.join(known)}")
        return [known[name] for name in dict.fromkeys(self.rows or known)]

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
        settings = Settings.from_values({**values, **row.parameters})
        world = self.outside(row.world) if "/" in row.world else row.world
        kind = OpenGroundByTurns if row.open_ground else Campaign
        routes = (
            read_routes(self.outside(row.routes)) if isinstance(row.routes, str) else np.reshape(row.routes, (-1, 2, 3))
        )
        flights = row.flown_conditions, self.seed_for(seed), routes if len(routes) else None
        return kind(world, settings, *flights, self.rate, row.movers)


def print_header(*columns: str) -> None:
    print_row(columns)
    print_row("---" for _ in columns)


def print_row(cells: Iterable[object]) -> None:
    """In Markdown, ready for docs/benchmarks.md."""
    print("| " + " | ".join(str(cell) for cell in cells) + " |", flush=True)


def arrivals(score: Score) -> str:
    return f"{percent(score.arrived)} ({'-'.join(map(percent, score.interval))})"


def percent(share: float) -> str:
    return f"{100 * share:.1f}"
