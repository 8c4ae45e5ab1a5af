"""The position filter on a car's real fixes in a street canyon, with the car's own speed and yaw rate for odometry."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from dronerl_core.common.localization import SIGMAS_95, largest_sigma
from dronerl_core.estimation.fusion import EARTH, PositionFilter
from dronerl_core.estimation.gps_feed import GPS_LAG
from dronerl_core.estimation.localizer import PERIOD
from dronerl_sim.sensors.gps import RECEPTIONS

FILE = "gps/potsdamer_fixes.csv"
ACCURACY = RECEPTIONS["canopy"].accuracy  # The file states none, so the filter is told one that is far too good.


def errors_on(path: str | Path) -> np.ndarray:
    """Rows of the raw fix's error, the fused error and the stated uncertainty, in metres."""
    table = np.genfromtxt(path, delimiter=",", names=True)
    fixes, truth = (np.column_stack([table[f"{kind}_e"], table[f"{kind}_n"]]) for kind in ("fix", "true"))
    times, speeds = table["t"], table["odometry_speed"]
    elapsed = np.diff(times, prepend=times[0])
    yaws = np.cumsum(table["odometry_yaw_rate"] * elapsed)
    odometry = np.cumsum((speeds * elapsed)[:, None] * np.column_stack([np.cos(yaws), np.sin(yaws)]), axis=0)
    # The car has no compass. Its first true direction of travel stands for one reading.
    east, north = truth[3] - truth[0]
    estimate = PositionFilter(math.atan2(north, east))
    estimate.start_gps(fixes[0], ACCURACY)
    rows, last = [], 0
    for row in range(len(times)):
        if times[row] - times[last] >= PERIOD:
            estimate.predict(odometry[row] - odometry[last], times[row] - times[last])
            estimate.on_gps(fixes[row], ACCURACY, GPS_LAG * speeds[row])
            uncertainty, last = SIGMAS_95 * largest_sigma(estimate.covariance[EARTH, EARTH]), row
            rows.append((math.dist(fixes[row], truth[row]), math.dist(estimate.mean[EARTH], truth[row]), uncertainty))
    return np.array(rows)
