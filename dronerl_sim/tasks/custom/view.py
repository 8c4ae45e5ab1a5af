"""An episode from above, for `render`."""

from __future__ import annotations

import math
from typing import Mapping

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon

from dronerl_core.policy.observation import BEARINGS, RINGS, STATE
from dronerl_sim.evaluation.flight import ScoredFlight
from dronerl_sim.world.drawing import View, draw_world

WIDTH, HEIGHT = 768, 432  # pixels; video encoders want multiples of 16
BORDER = 5.0  # m round the shortest path
LEVEL_RAYS = RINGS[0, 1]


class TopView:
    """Draws the true world once, with the goal to the right of the start, and over it each step's path and rays."""

    def __init__(self, flight: ScoredFlight) -> None:
        self._flight, scenario = flight, flight.scenario
        east, north, _ = scenario.goal - scenario.start
        self._bearing = bearing = math.atan2(north, east)
        self._turn = np.array([[math.cos(bearing), -math.sin(bearing)], [math.sin(bearing), math.cos(bearing)]])
        route = self._placed(scenario.route)
        middle, size = (route.min(axis=0) + route.max(axis=0)) / 2, np.ptp(route, axis=0) + 2 * BORDER
        half = max(size / (WIDTH, HEIGHT)) * np.array([WIDTH, HEIGHT]) / 2
        (left, bottom), (right, top) = middle - half, middle + half

        figure = Figure(figsize=(WIDTH / 96, HEIGHT / 96), dpi=96)
        self._canvas, axes = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1))
        view, radius = View(scenario.start[:2], self._turn, (left, right, bottom, top)), scenario.airframe.radius
        draw_world(axes, scenario.world, view, np.column_stack([route, scenario.route[:, 2]]), radius)
        axes.plot(*route[-1], "*", color="tab:orange", markersize=14)
        axes.set(xlim=(left, right), ylim=(bottom, top))
        axes.set_axis_off()
        self._canvas.draw()
        self._world = self._canvas.copy_from_bbox(figure.bbox)

        self._axes = axes
        self._rays, self._body = Polygon([(0, 0)], color="tab:green", alpha=0.2), Circle((0, 0), radius, alpha=0.6)
        axes.add_patch(self._rays)
        axes.add_patch(self._body)
        (self._path,), (self._nose,) = axes.plot([], [], color="tab:blue"), axes.plot([], [], color="black")
        self._caption = axes.text(0.01, 0.02, "", transform=axes.transAxes, backgroundcolor="white", parse_math=False)

    def picture(self, observation: Mapping[str, np.ndarray]) -> np.ndarray:
        flight, airframe = self._flight, self._flight.simulation.airframe
        path, yaw = self._placed(np.array(flight.path)[:, 1:]), airframe.yaw - self._bearing
        bearings = BEARINGS[:LEVEL_RAYS] + yaw - observation["state"][STATE.index("heading")]
        ends = observation["rays"][:LEVEL_RAYS, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
        self._rays.set_xy(path[-1] + ends)
        self._body.set_center(path[-1])
        self._path.set_data(*path.T)
        self._nose.set_data(*(path[-1] + np.outer([0, 2 * self._body.radius], [math.cos(yaw), math.sin(yaw)])).T)
        self._caption.set_text(f"{flight.time:.1f} s. {flight.verdict().outcome or flight.loop.stack.summary}")
        self._canvas.restore_region(self._world)
        for artist in (self._rays, self._path, self._body, self._nose, self._caption):
            self._axes.draw_artist(artist)
        return np.array(self._canvas.buffer_rgba())[..., :3].copy()

    def _placed(self, points: np.ndarray) -> np.ndarray:
        return (points[:, :2] - self._flight.scenario.start[:2]) @ self._turn
