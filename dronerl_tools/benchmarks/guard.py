"""Hostile policies against the guard and the fence."""

from __future__ import annotations

from typing import Any

import numpy as np

from dronerl_core.parameters.flight import STRAIGHT
from dronerl_sim.evaluation import each_flight
from dronerl_sim.hostile import KINDS, HostileCampaign
from dronerl_sim.rows import ROWS
from dronerl_tools.benchmarks.options import Options, print_header, print_row

FLIGHTS, UNGUARDED_SHARE = 1000, 10


def run(options: Options) -> dict[str, Any]:
    names = [*dict.fromkeys(row.world for row in ROWS.values()), "canopy"]
    worlds = tuple(options.outside(name) if name.endswith(".csv") else name for name in names)
    count = options.count(FLIGHTS)
    campaigns = {kind: (HostileCampaign(kind, worlds), count) for kind in KINDS}
    campaigns[f"{STRAIGHT}, no guard"] = (
        HostileCampaign(STRAIGHT, worlds, guard=False),
        max(count // UNGUARDED_SHARE, 1),
    )
    print_header(
        "Policy", "Flights", "Flown, km", "Hit something seen", "Hit something unseen", "Fence breaches", "Clearance, m"
    )
    results = {}
    for name, (campaign, flights) in campaigns.items():
        ordeals = list(each_flight(campaign.fly, flights, name))
        figures = {
            "flights": flights,
            "km": round(sum(ordeal.distance for ordeal in ordeals) / 1000, 1),
            "hit_seen": sum(ordeal.collided and ordeal.had_seen for ordeal in ordeals),
            "hit_unseen": sum(ordeal.collided and not ordeal.had_seen for ordeal in ordeals),
            "breaches": sum(ordeal.breached for ordeal in ordeals),
            "clearance": round(float(np.percentile([ordeal.least_clearance for ordeal in ordeals], 1)), 2),
        }
        print_row([name, *figures.values()])
        results[name] = {
            **figures,
            "failures": [n for n, ordeal in enumerate(ordeals) if ordeal.collided or ordeal.breached],
        }
    return results
