"""Flights drawn from above, among the true obstacles."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.evaluation.rules import ARRIVED
from dronerl_sim.scenarios import Scenario
from dronerl_sim.world.drawing import View, draw_world

ASPECT = 2.4  # of every panel


def draw_flights(path: Path, flights: Sequence[tuple[Scenario, FlightResult, str]]) -> None:
    """One panel for each scenario, its flight and a caption. Each is turned so that the route runs to the right."""
    columns = 1 if len(flights) <= 2 else 2
    rows = math.ceil(len(flights) / columns)
    figure = Figure(figsize=(12, (4.6 if columns == 1 else 3.1) * rows), layout="constrained")
    for index, (scenario, flight, caption) in enumerate(flights):
        axes = figure.add_subplot(rows, columns, index + 1)
        trace = _draw(axes, scenario, flight)
        outcome = flight.outcome.replace("_", " ")
        ending = f"{outcome} after {flight.time:.1f} s, least clearance {flight.least_clearance:.2f} m"
        axes.set_title(
            f"{caption}\n{ending}" if columns > 1 else f"{caption}: {ending}", fontsize=9, loc="left", parse_math=False
        )
    figure.colorbar(trace, ax=figure.axes, label="speed, as a share of the cap", shrink=min(0.8, 2 / rows), pad=0.01)
    figure.savefig(path, dpi=100)


def _draw(axes: Axes, scenario: Scenario, flight: FlightResult) -> LineCollection:
    ahead = scenario.goal[:2] - scenario.start[:2]
    distance, bearing = math.hypot(*ahead), math.atan2(ahead[1], ahead[0])
    turn = np.array([[math.cos(bearing), -math.sin(bearing)], [math.sin(bearing), math.cos(bearing)]])
    track = (flight.path[:, 1:3] - scenario.start[:2]) @ turn
    shown = np.vstack([track, (0, 0), (distance, 0)])
    middle, (across, down) = (shown.min(axis=0) + shown.max(axis=0)) / 2, np.ptp(shown, axis=0) + (6, 4)
    half = max(across / ASPECT, down) / 2 * np.array([ASPECT, 1])
    (left, bottom), (right, top) = middle - half, middle + half

    radius = scenario.airframe.radius
    flown = np.column_stack([track, flight.path[:, 3]])
    draw_world(axes, scenario.world, View(scenario.start[:2], turn, (left, right, bottom, top)), flown, radius)
    steps = np.diff(flight.path, axis=0)
    speeds = np.linalg.norm(steps[:, 1:], axis=1) / np.maximum(steps[:, 0], 1e-6)
    trace = LineCollection(
        list(np.stack([track[:-1], track[1:]], 1)), array=speeds / flight.speed, linewidths=2.5, clim=(0, 1)
    )
    axes.add_collection(trace)
    axes.add_patch(
        Circle(track[-1], radius, fill=False, color="tab:green" if flight.outcome == ARRIVED else "tab:red", zorder=4)
    )
    axes.plot(0, 0, "o", color="black", markersize=5)
    axes.plot(distance, 0, "*", color="tab:orange", markersize=11)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="m along the route")
    axes.xaxis.label.set_fontsize(8)
    axes.tick_params(labelsize=8)
    return trace
