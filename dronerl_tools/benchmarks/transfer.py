"""The monocular paper's three experiments, in simulation: how far each policy flies in the target between crashes."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np

from dronerl_learn.monocular.adaptation import METHODS
from dronerl_learn.monocular.dataset import Dataset, DatasetCollector
from dronerl_learn.monocular.network import Dodger
from dronerl_learn.monocular.trainer import Recipe, Trainer
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.tasks.monocular.domains import SHIFTS, Domain
from dronerl_sim.tasks.monocular.environment import Tally, score
from dronerl_tools.benchmarks.options import Options, percent, print_header, print_row

SPACINGS = (36, 9)  # m² a tree
FOOTAGE = 3300  # images from 1 km of piloted flight, as in the paper; the pilot's commands are thrown away
FOOTAGE_STREAM = (6, 6, 6)
POLICIES = {
    "random": "Random",
    "source_only": "Source only",
    "dan": "Adapted: the paper's DAN",
    "adapted": "Adapted: restyled",
    "target": "Trained on the target",
}


class Effort(NamedTuple):
    seeds: int
    metres: float  # a cell, over all seeds
    rounds: int  # of DAgger
    steps: int  # of adapting


FULL, QUICK = Effort(3, 10_000, 16, 1200), Effort(1, 1000, 8, 600)


def run(options: Options) -> dict[str, Any]:
    effort = QUICK if options.quick else FULL
    jobs = [(seed, name) for seed in range(effort.seeds) for name in SHIFTS]
    flown = list(each_flight(lambda number: _experiment(effort, *jobs[number]), len(jobs), "transfer", warm_up=False))
    print(
        f"Metres between crashes, and trees avoided; {effort.metres / 1000:g} km a cell over {effort.seeds} seed(s):\n"
    )
    print_header("Shift", "m² a tree", *POLICIES.values())
    shifts: dict[str, dict[str, Any]] = {name: {} for name in SHIFTS}
    for name, figures in shifts.items():
        seeds = [tallies for (_, shift), tallies in zip(jobs, flown) if shift == name]
        for spacing in SPACINGS:
            totals = {
                policy: functools.reduce(Tally.plus, (seed[policy, spacing] for seed in seeds)) for policy in POLICIES
            }
            print_row([name, spacing, *map(_words, totals.values())])
            into = figures if spacing == SPACINGS[0] else figures.setdefault("dense", {})
            for policy, total in totals.items():
                into.update({f"{policy}_m": total.between_crashes, f"{policy}_avoided": total.avoided})
                into[f"{policy}_seeds"] = [seed[policy, spacing]._asdict() for seed in seeds]
    return {"shifts": shifts}


def _experiment(effort: Effort, seed: int, name: str) -> dict[tuple[str, int], Tally]:
    source, target = SHIFTS[name]
    network, dataset = _trained(source, effort.rounds, seed)
    footage = DatasetCollector(target, np.random.default_rng([seed, *FOOTAGE_STREAM])).gather(FOOTAGE, None).images
    cameras = source.settings.camera, target.settings.camera
    dan, adapted = (
        METHODS[method](network, dataset, footage, cameras, seed).run(range(effort.steps), effort.steps)
        for method in ("dan", "restyle")
    )
    steers = ("random", network.steer, dan.steer, adapted.steer, _trained(target, effort.rounds, seed)[0].steer)
    return {
        (policy, spacing): score(target, spacing, steer, effort.metres / effort.seeds, seed)
        for policy, steer in zip(POLICIES, steers)
        for spacing in SPACINGS
    }


def _trained(domain: Domain, rounds: int, seed: int) -> tuple[Dodger, Dataset]:
    trainer = Trainer(Recipe(), domain, seed)
    for number in range(rounds):
        trainer.round(number / rounds)
    return trainer.network, trainer.dataset


def _words(tally: Tally) -> str:
    return f"{'' if tally.crashes else 'over '}{tally.between_crashes:,.0f} m, {percent(tally.avoided)} %"
