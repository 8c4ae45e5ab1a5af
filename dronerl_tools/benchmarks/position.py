"""Position, the fence and the way home, judged by where the aircraft truly is."""

from __future__ import annotations

import functools
import re
from collections import Counter
from typing import Any, Callable, Sequence

import numpy as np

from dronerl_sim.evaluation import position_trials as trials
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.position_trials import Trial
from dronerl_tools.benchmarks import real_gps
from dronerl_tools.benchmarks.options import Options, percent, print_header, print_row

SURVEY_TARGETS = {"open": 1.2, "canopy": 3.8}  # m, RMS
SURVEYS, PATROLS, RETURNS, BATTERIES = 10, 200, 50, 50
HOME_WITHIN = 1.0  # m


def run(options: Options) -> dict[str, Any]:
    rows = {"multipath": _multipath, "survey": _survey, "patrol": _patrol, "return": _return, "battery": _battery}
    print_header("Test", "GPS", "Flights", "Result", "Target", "Error within the stated uncertainty, %", "Endings")
    return {name: rows[name](options, options.seed_for(list(rows).index(name))) for name in options.chosen_rows(rows)}


def _multipath(options: Options, _: int) -> dict[str, float]:
    raw, fused, uncertainty = real_gps.errors_on(options.outside(real_gps.FILE)).T
    result, covered = f"{_rms(fused):.1f} m RMS", float(np.mean(fused <= uncertainty))
    print_row(
        ["Real multipath", "a street canyon", 1, result, f"under the raw {_rms(raw):.1f} m", percent(covered), ""]
    )
    return {"raw": _rms(raw), "fused": _rms(fused), "covered": covered}


def _survey(options: Options, seed: int) -> dict[str, Any]:
    figures = {}
    for gps, target in SURVEY_TARGETS.items():
        flown = _fly(functools.partial(trials.survey, gps, seed), options.count(SURVEYS), f"survey, {gps}")
        errors = np.vstack([trial.errors[:, 2:] for trial in flown])
        figures[gps] = _row("Survey", gps, flown, f"{_rms(errors[:, 0]):.2f} m RMS", f"{target} m", errors)
    return figures


def _patrol(options: Options, seed: int) -> dict[str, Any]:
    flown, figures = _fly(functools.partial(trials.patrol, seed), options.count(PATROLS), "patrol"), {}
    for gps in dict.fromkeys(trial.gps for trial in flown):
        some = [trial for trial in flown if trial.gps == gps]
        clearances = [trial.fence_clearance for trial in some]
        result = (
            f"{sum(each < 0 for each in clearances)} crossed a line; the least clearance is {min(clearances):.2f} m"
        )
        figures[gps] = _row("Patrol", gps, some, result, "none crosses" + ", and all finish" * (gps == "open"))
    return figures


def _return(options: Options, seed: int) -> dict[str, Any]:
    flown = _fly(functools.partial(trials.out_and_back, seed), options.count(RETURNS), "return")
    misses = np.array([trial.from_home for trial in flown])
    result = f"{np.sum(misses <= HOME_WITHIN)} end within {HOME_WITHIN:g} m; the median is {np.median(misses):.2f} m"
    return _row("Return", "none", flown, result, "49 of 50")


def _battery(options: Options, seed: int) -> dict[str, Any]:
    flown = _fly(functools.partial(trials.short_of_battery, seed), options.count(BATTERIES), "battery")
    left = [trial.battery for trial in flown]
    good = sum(trial.ending == "arrived" and trial.battery >= trials.RESERVE for trial in flown)
    result = (
        f"{good} get home with the reserve, {max(trial.from_home for trial in flown):.1f} m off at most; "
        f"{percent(min(left))} to {percent(max(left))} % is left"
    )
    return _row("Battery", "each by turns", flown, result, f"all, with {trials.RESERVE:.0%}".replace("%", " %"))


def _fly(job: Callable[[int], Trial], count: int, label: str) -> list[Trial]:
    return list(each_flight(job, count, label))


def _row(
    name: str, gps: str, flown: Sequence[Trial], result: str, target: str, errors: np.ndarray | None = None
) -> dict[str, Any]:
    """`errors` are rows of an error and the uncertainty stated then; by default, those relative to home."""
    errors = np.vstack([trial.errors[:, :2] for trial in flown]) if errors is None else errors
    covered = float(np.mean(errors[:, 0] <= errors[:, 1]))
    endings = Counter(re.sub(r"\d+\.\d+", "#", trial.ending.rpartition(". ")[2]) for trial in flown)
    told = "; ".join(f"{count} {ending}" for ending, count in endings.most_common())
    print_row([name, gps, len(flown), result, target, percent(covered), told])
    each = [{key: value for key, value in vars(trial).items() if key != "errors"} for trial in flown]
    return {"result": result, "rms": _rms(errors[:, 0]), "covered": covered, "flights": each}


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))
