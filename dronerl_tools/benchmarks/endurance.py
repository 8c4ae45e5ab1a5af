"""The longest tick of an hour's flight, in one process. A stall of 0.2 s would release the aircraft."""

from __future__ import annotations

import gc
from typing import Any

import numpy as np

from dronerl_sim.evaluation.patrol import patrol
from dronerl_tools.benchmarks.options import Options, print_header, print_row

SECONDS, WARM_UP = 3600.0, 5.0


def run(options: Options) -> dict[str, Any]:
    patrol(WARM_UP, options.seed_for(0))  # for the simulator's kernels
    gc.freeze()  # as each node does
    flight = patrol(options.seconds or SECONDS / (10 if options.quick else 1), options.seed_for(0))
    ticks = 1000 * np.array(flight.ticks or [np.nan])
    figures = {
        "Ticks": len(flight.ticks),
        "Flown, m": round(flight.flown),
        "Least clearance, m": round(flight.least_clearance, 2),
        "Median, ms": round(float(np.median(ticks)), 1),
        "99th percentile, ms": round(float(np.percentile(ticks, 99)), 1),
        "Worst, ms": round(float(ticks.max()), 1),
        "Growth, MB": round(float(np.ptp(flight.megabytes or [0.0])), 1),
        "Ended by": flight.interruption or "the clock",
    }
    print_header(*figures)
    print_row(figures.values())
    return figures
