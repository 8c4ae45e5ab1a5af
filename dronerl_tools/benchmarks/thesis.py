"""The thesis's tables 3.2 and 3.3 and its learning curve, by its own rules; then its models on our rows 1 to 6."""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.depth import DepthReducer
from dronerl_core.policy.adapters import ThesisAdapter, thesis_inputs
from dronerl_core.policy.model import Model, find_model
from dronerl_sim.evaluation.benchmark_cases import BENCHMARK_CASES
from dronerl_sim.evaluation.campaign import wilson
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.rules import COLLIDED
from dronerl_sim.scenarios import draw_scenario
from dronerl_sim.tasks.thesis.drone import Drone
from dronerl_sim.tasks.thesis.rewards import ENDING_REWARDS, REACHED
from dronerl_tools.benchmarks.options import DEFAULT_MODEL, Options, percent, print_header, print_row

FLIGHTS, VARIANT_SHARE, ROW_FLIGHTS = 5000, 5, 100
SEED = 32
SMALL = Settings.from_values({"airframe.name": "small"})
SHIPPED = ("thesis-1ms", "thesis-3ms")
VARIANTS = ("thesis-1ms-20hz", "thesis-1ms-no-reference")


class Cell(NamedTuple):
    model: str
    speed: float
    paper: str = ""  # reached, crashed and out of bounds, in per cent


TABLE = (
    Cell("thesis-1ms", 1.0, "100 / 0 / 0"),
    Cell("thesis-1ms", 3.0, "7.6 / 10.6 / 81.8"),
    Cell("thesis-3ms", 1.0, "99.2 / 0.08 / 0.72"),
    Cell("thesis-3ms", 3.0, "90.6 / 2.5 / 6.9"),
)
VARIANT_TABLE = (Cell(VARIANTS[0], 1.0, "0 / 0.8 / 99.2"), Cell(VARIANTS[1], 1.0))


def run(options: Options) -> dict[str, Any]:
    own, count = options.model != DEFAULT_MODEL, options.count(FLIGHTS)
    print_header(
        *("Model", "Hz", "Flown at, m/s", "Flights", "Reached, % (95 % interval)", "Crashed, %", "Timed out, %"),
        *("Out of bounds, %", "Thesis: reached / crashed / out of bounds"),
    )
    cells = _table((Cell(options.model, 1.0), Cell(options.model, 3.0)) if own else TABLE, count)
    if own:
        return {"cells": cells}
    cells += _table(VARIANT_TABLE, max(count // VARIANT_SHARE, 1))
    if options.pictures:
        _draw_curves(options.pictures / "thesis-learning.png")
    return {"cells": cells, "rows": _rows(options)}


def _table(cells: tuple[Cell, ...], count: int) -> list[dict[str, Any]]:
    endings = list(each_flight(functools.partial(_fly_each, cells), count, "thesis"))
    results = []
    for cell, column in zip(cells, zip(*endings)):
        tally, rate = Counter(column), _load(cell.model).metadata.rate_hz[0]
        reached, *others = (f"{100 * tally[ending] / count:.2f}" for ending in ENDING_REWARDS)
        interval = "-".join(map(percent, wilson(tally[REACHED], count)))
        print_row([cell.model, f"{rate:g}", f"{cell.speed:g}", count, f"{reached} ({interval})", *others, cell.paper])
        shares = {ending: tally[ending] / count for ending in ENDING_REWARDS}
        results.append({"model": cell.model, "speed": cell.speed, "rate": rate, "flights": count, **shares})
    return results


@functools.lru_cache(maxsize=None)
def _load(name: str) -> Model:
    model = Model(find_model(name))
    if model.adapter is not ThesisAdapter:
        raise InputError(f"{name} was not made by `dronerl train thesis`")
    return model


def _fly_each(cells: tuple[Cell, ...], number: int) -> list[str]:
    scenario, reducer = draw_scenario("thesis", SMALL.airframe, "thesis", SEED, number), DepthReducer(SMALL.camera)
    endings = []
    for cell in cells:
        model = _load(cell.model)
        drone, ending = Drone(scenario, SMALL.camera, model.metadata.rate_hz[0]), ""
        scale = np.append(np.full(3, cell.speed / model.metadata.trained_for["flight.speed"][1]), 1.0)
        while not ending:
            cells_seen = reducer.reduce(drone.depth, drone.simulation.intrinsics, 0.0).millimetres
            ending = drone.step(model.run(thesis_inputs(cells_seen[None], [drone.state]))[0] * scale)
        endings.append(ending)
    return endings


def _rows(options: Options) -> dict[str, Any]:
    """Through the onboard code, under the guard, on the navigation benchmark's own flights."""
    models, count = (DEFAULT_MODEL, *SHIPPED), options.count(ROW_FLIGHTS)
    print(f"\nArrived, % / collided, % / pace, over {count} flights:\n")
    print_header("Row", *(f"`{model}`" for model in models))
    results: dict[str, Any] = {}
    for number in options.chosen_rows(BENCHMARK_CASES) if options.rows else range(1, 7):
        scores = {model: options.campaign(BENCHMARK_CASES[number], number, model).score(count) for model in models}
        words = (
            f"{100 * score.arrived:.0f} / {100 * score.outcomes[COLLIDED] / count:.0f} / {score.pace:.2f}"
            for score in scores.values()
        )
        print_row([number, *words])
        results[str(number)] = {model: dataclasses.asdict(score) for model, score in scores.items()}
    return results


def _draw_curves(path: Path) -> None:
    from matplotlib.figure import Figure

    from dronerl_tools.common.drawing import tidy

    figure = Figure(figsize=(11, 3.8), layout="constrained")
    returns, reached = figure.subplots(1, 2)
    for name in (*SHIPPED, *VARIANTS):
        curve = np.genfromtxt(find_model(name).with_suffix(".curve.csv"), delimiter=",", names=True, excludelist=[])
        for axes, values in ((returns, curve["return_"]), (reached, 100 * curve[REACHED])):
            axes.plot(curve["round"][9:], np.convolve(values, np.full(10, 0.1), "valid"), label=name)
    tidy(returns, "iteration", "reward in an episode")
    tidy(reached, "iteration", "reached the goal, %")
    for axes in (returns, reached):
        axes.get_legend().remove()  # type: ignore[union-attr]
    reached.legend(frameon=False, loc="lower right")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=100)
