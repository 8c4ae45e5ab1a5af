"""The monocular paper's three shifts and a fourth, in simulation: how far each policy flies between crashes."""

from __future__ import annotations

import functools
import itertools
from typing import Any, NamedTuple

import numpy as np

from dronerl_learn.backbone import Backbone
from dronerl_learn.monocular.adaptation import METHODS
from dronerl_learn.monocular.dataset import Dataset, DatasetCollector
from dronerl_learn.monocular.network import Network, new_head
from dronerl_learn.monocular.trainer import Recipe, Trainer
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.tasks.monocular.domains import SHIFTS, Domain
from dronerl_sim.tasks.monocular.environment import LEG, Steer, Tally, score
from dronerl_tools.benchmarks.options import Options, percent, print_header, print_row

SPACINGS = (36, 9)  # m² a tree
FOOTAGE = 3300  # images from 1 km of piloted flight, as in the paper; the pilot's commands are thrown away
FOOTAGE_STREAM = (6, 6, 6)
RECIPE = Recipe()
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


FULL, QUICK = Effort(3, 10_000, 16, 1200), Effort(1, 1000, 10, 800)


def run(options: Options) -> dict[str, Any]:
    effort, names = QUICK if options.quick else FULL, options.chosen_rows(SHIFTS)
    effort = effort._replace(metres=options.flights * LEG) if options.flights else effort
    experiments = _Experiments(effort, Backbone.pretrained(options.backbone))
    jobs = [(options.seed_for(seed), name) for name in names for seed in range(effort.seeds)]
    flown = each_flight(lambda number: experiments.fly(*jobs[number]), len(jobs), "transfer", warm_up=False)
    print(
        f"Metres between crashes, and trees avoided; {effort.metres / 1000:g} km a cell over {effort.seeds} seed(s):\n"
    )
    print_header("Shift", "m² a tree", *POLICIES.values())
    shifts: dict[str, dict[str, Any]] = {name: {} for name in names}
    for name, figures in shifts.items():
        seeds = list(itertools.islice(flown, effort.seeds))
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


class _Experiments:
    """Keeps the policies that it has trained, since several shifts share a domain."""

    def __init__(self, effort: Effort, backbone: Backbone) -> None:
        self._effort, self._backbone = effort, backbone
        self._kept: dict[tuple[Domain, int], tuple[Network, list[Dataset]]] = {}

    def fly(self, seed: int, name: str) -> dict[tuple[str, int], Tally]:
        (source, target), effort = SHIFTS[name], self._effort
        network, datasets = self._trained(source, seed)
        pilot = DatasetCollector(target, np.random.default_rng([seed, *FOOTAGE_STREAM]))
        footage, cameras = pilot.gather(FOOTAGE, None).inputs, (source.settings.camera, target.settings.camera)
        dan, adapted = (
            METHODS[method](network, datasets, footage, cameras, seed).run(range(effort.steps), effort.steps)
            for method in ("dan", "restyle")
        )
        steers: list[Steer | str] = [
            "random",
            network.steer,
            dan.steer,
            adapted.steer,
            self._trained(target, seed)[0].steer,
        ]
        return {
            (policy, spacing): score(target, spacing, steer, effort.metres / effort.seeds, seed)
            for policy, steer in zip(POLICIES, steers)
            for spacing in SPACINGS
        }

    def _trained(self, domain: Domain, seed: int) -> tuple[Network, list[Dataset]]:
        """With each round's images, if any shift starts there."""
        if (domain, seed) not in self._kept:
            trainer, datasets = Trainer(RECIPE, new_head(self._backbone, seed), domain, seed), []
            for number in range(self._effort.rounds):
                trainer.round(number / self._effort.rounds)
                datasets.append(trainer.latest)
            is_source = any(domain == shift.source for shift in SHIFTS.values())
            self._kept[domain, seed] = trainer.network, datasets if is_source else []
        return self._kept[domain, seed]


def _words(tally: Tally) -> str:
    return f"{'' if tally.crashes else 'over '}{tally.between_crashes:,.0f} m, {percent(tally.avoided)} %"
