"""The navigation benchmark's rows and targets."""

from __future__ import annotations

from typing import NamedTuple

MOST_COLLISIONS, MOST_COLLISIONS_IN_A_ROW = 6, 2  # of 1,000 flights a row
POLICY_ALONE_TARGET, POLICY_ALONE_ROWS = 0.97, range(1, 9)


class BenchmarkCase(NamedTuple):
    world: str  # a generated world, or a file in the folder of outside data
    airframe: str
    speed: float
    conditions: str
    arrived: float
    pace: float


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
}
