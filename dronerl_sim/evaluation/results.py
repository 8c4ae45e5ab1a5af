"""The two tables that `eval` and `demo` leave behind."""

from __future__ import annotations

import csv
import math
from pathlib import Path
from typing import Sequence

import numpy as np

from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.world.coordinates import Coordinates


def write_results(folder: Path, flights: Sequence[FlightResult], coordinates: Coordinates) -> None:
    """flights.csv has a row a flight; paths.csv has the airframe's true centre, in the world file's coordinates."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "flights.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["flight", "outcome", "time", "pace", "least_clearance", "shortest_path", "reason"])
        for number, flight in enumerate(flights):
            figures = (flight.time, flight.pace, flight.least_clearance, flight.shortest_path)
            cells = [f"{figure:.3f}" if math.isfinite(figure) else "" for figure in figures]
            table.writerow([number, flight.outcome, *cells, flight.reason])
    with (folder / "paths.csv").open("w", encoding="utf-8") as file:
        file.write("flight,t,x,y,z\n")
        for number, flight in enumerate(flights):
            path = np.column_stack([flight.path[:, 0], coordinates.to_file(flight.path[:, 1:])])
            np.savetxt(file, path, fmt=f"{number},%.3f,%.4f,%.4f,%.4f")
