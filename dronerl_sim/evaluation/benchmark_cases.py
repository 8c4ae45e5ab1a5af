"""The navigation benchmark's rows and targets."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple

from dronerl_sim.sensors.conditions import CONDITIONS, UNKNOWN_SKY, Conditions

POLICY_ALONE_TARGET, POLICY_ALONE_ROWS = 0.97, (*range(1, 9), *range(14, 18))
MOST_COLLISIONS_IN_A_ROW = 2


class RowGroup(NamedTuple):
    """Rows that share a number of flights and a limit on their collisions."""

    rows: range
    flights: int  # a row
    baseline_share: float  # of those, for the policy alone and `straight`
    most_collisions: int


ROW_GROUPS = (RowGroup(range(1, 14), 1000, 0.2, 6), RowGroup(range(14, 27), 100, 1.0, 2))


class BenchmarkCase(NamedTuple):
    world: str  # a generated world, or a file in the folder of outside data
    airframe: str
    speed: float
    conditions: str
    arrived: float
    pace: float
    parameters: Mapping[str, Any] = {}
    open_ground: bool = False  # every other flight has no obstacles
    routes: str | tuple[float, ...] = ()  # a file in that folder, or one start and goal; otherwise they are drawn
    changes: Mapping[str, Any] = {}  # to the conditions
    movers: str = ""

    @property
    def flown_conditions(self) -> Conditions:
        return CONDITIONS[self.conditions]._replace(**self.changes)


_REALSENSE = {"camera.view_across": 87.0, "camera.view_down": 58.0, "camera.max_range": 10.0}
WITH_LIDAR = {"lidar.name": "mid360"}


def _scan(name: str, airframe: str, speed: float, arrived: float, pace: float, **changes: Any) -> BenchmarkCase:
    routes = f"scans/{name.partition('.')[0]}_{airframe}_routes.csv"
    return BenchmarkCase(f"scans/{name}", airframe, speed, "outdoor", arrived, pace, routes=routes, changes=changes)


BENCHMARK_CASES = {
    1: BenchmarkCase("thesis", "small", 1.0, "thesis", 0.999, 0.88),
    2: BenchmarkCase("thesis", "small", 3.0, "thesis", 0.998, 0.68),
    3: BenchmarkCase("thesis", "m300", 1.5, "gusty", 0.995, 0.68),
    4: BenchmarkCase("slalom", "m300", 1.5, "field", 0.995, 0.78),
    5: BenchmarkCase("forest-36", "m300", 3.0, "field", 0.995, 0.73),
    6: BenchmarkCase("forest-25", "small", 3.0, "field", 0.998, 0.80),
    7: BenchmarkCase("forest-9", "small", 3.0, "field", 0.99, 0.75),
    8: BenchmarkCase("worlds/scbi_hardwood.csv", "m300", 2.0, "field", 0.99, 0.78),
    9: BenchmarkCase("forest-25", "m300", 5.0, "field", 0.99, 0.60),
    10: BenchmarkCase("forest-25", "small", 7.0, "field", 0.98, 0.55),
    11: BenchmarkCase("clutter", "small", 3.0, "field", 0.97, 0.60),
    12: BenchmarkCase("walls", "m300", 2.0, "field", 0.95, 0.50),
    13: BenchmarkCase("worlds/dodgedrone_sparse.csv", "small", 5.0, "field", 0.995, 0.68),
    14: BenchmarkCase("forest-25", "m300", 3.0, "outdoor", 0.99, 0.72),
    15: BenchmarkCase("forest-9", "small", 3.0, "outdoor", 0.99, 0.75),
    16: BenchmarkCase("forest-25", "ardupilot", 5.0, "outdoor", 0.99, 0.50),
    17: BenchmarkCase(
        "forest-25", "m300", 2.0, "outdoor", 0.99, 0.75, _REALSENSE, open_ground=True, changes={"sky": (UNKNOWN_SKY,)}
    ),
    18: _scan("understorey.laz", "m300", 2.0, 0.97, 0.62),
    19: _scan("pine.laz", "small", 3.0, 0.98, 0.55),
    20: _scan("crowns.laz", "small", 3.0, 0.95, 0.55),
    21: _scan("corridor.ply", "small", 2.0, 0.99, 0.65, gps=("none",), gusts=0.0),
    22: BenchmarkCase("site", "m300", 3.0, "outdoor", 0.99, 0.55),
    23: BenchmarkCase("maze", "m300", 2.0, "outdoor", 0.99, 0.60),
    24: BenchmarkCase("vertical", "m300", 2.0, "outdoor", 0.98, 0.35),
    25: BenchmarkCase(
        "worlds/mighty_hard_forest.csv", "small", 4.0, "outdoor", 0.99, 0.82, routes=(0, 0, 3, 305, 0, 3)
    ),
    26: BenchmarkCase("forest-49", "small", 12.0, "outdoor", 0.98, 0.60, WITH_LIDAR, routes=(0, 0, 3, 200, 0, 3)),
}


def _among(movers: str, arrived: float, parameters: Mapping[str, Any] = {}) -> BenchmarkCase:
    """These rows have no target for pace."""
    return BenchmarkCase("open", "m300", 2.0, "outdoor", arrived, 0.0, parameters, movers=movers)


MOVER_CASES = {
    27: _among("walker", 0.99),
    28: _among("van", 0.90),
    29: _among("crowd", 0.95),
    30: _among("crossing-van,walker-behind,crowd", 0.99, WITH_LIDAR),
}
