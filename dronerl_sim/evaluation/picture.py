"""Flights drawn from above, among the true obstacles."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon

from dronerl_sim.evaluation.flight import ARRIVED, FlightResult
from dronerl_sim.scenarios import Scenario
from dronerl_sim.world.geometry import World

SOLID, FAINT = "#5b4a3a", "#d9d2c7"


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
    low, high = min(track[:, 0].min(), 0) - 3, max(track[:, 0].max(), distance) + 3
    half = max(np.abs(track[:, 1]).max() + 2, (high - low) / 5.5)

    radius = scenario.airframe.radius
    heights = (flight.path[:, 3].min() - radius, flight.path[:, 3].max() + radius)
    _draw_world(axes, scenario.world, scenario.start[:2], turn, heights, math.hypot(max(high, -low), half))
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
    axes.set(xlim=(low, high), ylim=(-half, half), aspect="equal", xlabel="m along the route")
    axes.xaxis.label.set_fontsize(8)
    axes.tick_params(labelsize=8)
    return trace


def _draw_world(
    axes: Axes, world: World, origin: np.ndarray, turn: np.ndarray, heights: tuple[float, float], reach: float
) -> None:
    """Dark where it reaches the heights that were flown, faint above and below them."""
    shapes, dark = [], []
    for *ends, radius in world.capsules[np.hypot(*(world.capsules[:, :2] - origin).T) < reach + 15]:
        a, b = np.array(ends[:3]), np.array(ends[3:])
        dark.append(min(a[2], b[2]) - radius < heights[1] and max(a[2], b[2]) + radius > heights[0])
        if abs(b[2] - a[2]) > 1:
            a, b = (a + (b - a) * np.clip((height - a[2]) / (b[2] - a[2]), 0, 1) for height in heights)
        a, b = (a[:2] - origin) @ turn, (b[:2] - origin) @ turn
        around = math.atan2(*(b - a)[::-1]) + np.linspace(-math.pi / 2, math.pi / 2, 12)
        cap = radius * np.column_stack([np.cos(around), np.sin(around)])
        shapes.append(Polygon(np.concatenate([b + cap, a - cap])))
    for x, y, z, half_x, half_y, half_z, yaw in world.boxes:
        sides = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]]) * [[half_x], [half_y]]
        shapes.append(Polygon(((x, y) + np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) @ sides - origin) @ turn))
        dark.append(z - half_z < heights[1] and z + half_z > heights[0])
    for colour, wanted in ((FAINT, False), (SOLID, True)):
        chosen = [shape for shape, is_dark in zip(shapes, dark) if is_dark == wanted]
        axes.add_collection(PatchCollection(chosen, color=colour, linewidths=0.5))
