"""Adversarial policies against the guard and the fence."""

from __future__ import annotations

from typing import Any

import numpy as np

from dronerl_core.parameters.flight import STRAIGHT
from dronerl_sim.evaluation.adversarial import KINDS, AdversarialCampaign
from dronerl_sim.evaluation.benchmark_cases import BENCHMARK_CASES
from dronerl_sim.evaluation.engine import each_flight
from dronerl_tools.benchmarks.options import Options, print_header, print_row

FLIGHTS, UNGUARDED_SHARE = 1000, 10
ROWS = range(1, 18)  # whose worlds are flown


def run(options: Options) -> dict[str, Any]:
    names = [*dict.fromkeys(BENCHMARK_CASES[row].world for row in ROWS), "canopy"]
    worlds = tuple(options.outside(name) if name.endswith(".csv") else name for name in names)
    count = options.count(FLIGHTS)
    seeds = {kind: options.seed_for(index) for index, kind in enumerate(KINDS)}
    campaigns = {kind: (AdversarialCampaign(kind, worlds, seed=seeds[kind]), count) for kind in KINDS}
    campaigns[f"{STRAIGHT}, no guard"] = (
        AdversarialCampaign(STRAIGHT, worlds, guard=False, seed=seeds[STRAIGHT]),
        max(count // UNGUARDED_SHARE, 1),
    )
    print_header(
        *("Policy", "Flights", "Refused to engage", "Flown, km", "Hit something seen", "Hit something unseen"),
        *("Of those, misdeclared", "Fence breaches", "Clearance, m"),
    )
    results = {}
    for name, (campaign, flights) in campaigns.items():
        trials = list(each_flight(campaign.fly, flights, name))
        figures = {
            "flights": flights,
            "refused": sum(bool(trial.refusal) for trial in trials),
            "km": round(sum(trial.distance for trial in trials) / 1000, 1),
            "hit_seen": sum(trial.collided and trial.had_seen for trial in trials),
            "hit_unseen": sum(trial.collided and not trial.had_seen for trial in trials),
            "hit_misdeclared": sum(trial.collided and trial.misdeclared for trial in trials),
            "breaches": sum(trial.breached for trial in trials),
            "clearance": round(float(np.percentile([trial.least_clearance for trial in trials], 1)), 2),
        }
        print_row([name, *figures.values()])
        results[name] = {
            **figures,
            "failures": [n for n, trial in enumerate(trials) if trial.collided or trial.breached],
        }
    return results
