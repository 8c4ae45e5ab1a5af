"""Detours round what has been seen, for obstacles too wide for the policy to judge: walls, thickets and dead ends.

The search is level, in a slab about the line to the goal, and takes unseen space as open. What can be passed over or
under is left to the policy.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.frames import length, turned
from dronerl_core.common.jit import jit
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning.grid_search import BLOCKED, LEVEL_MOVES, cheapest_path
from dronerl_core.safety.guard.guard import safety_margin

HORIZON = 20.0  # m
CELL = 0.3  # m
BEHIND, AHEAD, ASIDE = 40, 84, 70  # cells
PERIOD, WATCH_PERIOD = 0.25, 0.5  # s between plans on a detour, and otherwise
LONG_DETOUR, SHORT_DETOUR = 2.5, 0.6  # m of extra path at which routing starts, and ends
FRESH_COST = 1.12  # of cells off the last detour, so that two nearly equal ways do not take turns
CROWDED_COST = 1.0  # extra, for cells with less than the preferred clearance
ESCAPE_COST = 6.0  # of blocked cells next to the start or the goal
START = (BEHIND, ASIDE, 0)
OTHER_HEIGHTS = (0.75, 1.5, 2.25, 3.0, -0.6, -1.2, -1.8)  # m above the line to the goal
RAMP = 0.45  # the slope to another height: within the camera's view, so that an unseen top is not taken for a way
LANE = 10  # cells to each side, at another height
STALLED_NEAR = 6.0  # m from a stall, within which only a level way will do


class Router:
    """Takes the position, the goal and the obstacles, keeps the last detour, and gives the point to aim at."""

    def __init__(self, settings: Settings) -> None:
        airframe = settings.airframe
        self._radius = airframe.radius
        self._hard = airframe.radius + safety_margin(airframe.delay, airframe.lag)
        self._soft = max(airframe.radius + settings.flight.clearance, self._hard) + 0.2
        self.reset()

    def reset(self) -> None:
        self.no_way = False
        self._planned = -math.inf
        self.detour = np.empty((0, 3))
        self._direction: np.ndarray | None = None
        self._path_length = 0.0
        self._blacklisted = np.empty((0, 3), np.float32)

    def blacklist(self, position: np.ndarray, towards: np.ndarray) -> None:
        """The aircraft got no farther this way, whatever the memory says: try another."""
        ahead = position + (towards - position) * (self._hard + CELL) / max(length(towards - position), 1e-6)
        self._blacklisted = np.concatenate([ahead[None].astype(np.float32), self._blacklisted[:31]])
        self._planned = -math.inf

    def aim(self, position: np.ndarray, goal: np.ndarray, obstacles: np.ndarray, now: float) -> np.ndarray:
        """The goal itself or, on a detour, a point in the direction to fly and as far off as the path is long."""
        period = WATCH_PERIOD if self._direction is None else PERIOD
        if not 0 <= now - self._planned < period - 1e-3:
            self._planned = now
            self._plan(position, goal, np.concatenate([obstacles, self._blacklisted]))
        return goal if self._direction is None else position + self._direction * self._path_length

    def _plan(self, position: np.ndarray, goal: np.ndarray, obstacles: np.ndarray) -> None:
        x, y, z = (goal - position).tolist()
        distance, bearing = math.hypot(x, y), math.atan2(y, x)
        routing, self._direction, self.no_way = self._direction is not None, None, False
        if distance < 2 * self._hard:
            return
        slope, reach = z / distance, min(distance, HORIZON)
        grid = (np.array(position), bearing, slope)
        points, cost = _on_grid(obstacles, grid), _fresh_costs()
        _favour(cost, _on_grid(self.detour, grid))
        cells, corners, path_length = self._search(cost, points, distance)
        self.detour = np.empty((0, 3))
        if path_length - reach <= (SHORT_DETOUR if routing or len(self._blacklisted) else LONG_DETOUR):
            return
        stalled_here = (np.linalg.norm(self._blacklisted - position, axis=1) < STALLED_NEAR).any()
        if not stalled_here and self._shorter_over_or_under(points, distance, path_length):
            return
        self.no_way = not len(cells)
        if not self.no_way:
            cos, sin = math.cos(bearing), math.sin(bearing)
            self.detour = position + (cells - START) * CELL @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 0]])
            first = next((corner for corner in corners if length(corner) >= 1.0), corners[-1])
            direction = turned(first + np.array([0.0, 0.0, slope * first[0]]), bearing)
            self._direction, self._path_length = direction / length(direction), path_length + distance - reach

    def _search(self, cost: np.ndarray, points: np.ndarray, distance: float) -> tuple[np.ndarray, np.ndarray, float]:
        """The cheapest path's cells, its corners in metres, and its length, which is infinite if there is none."""
        end = (BEHIND + round(min(distance, HORIZON) / CELL), ASIDE, 0)
        _paint(cost, points, self._radius, self._hard, self._soft)
        _open_up(cost, START, 0.6)
        _open_up(cost, end, 0.6 if distance <= HORIZON else 3.0)
        cells = cheapest_path(cost, START, end, LEVEL_MOVES)
        if not len(cells):
            return cells, cells, math.inf
        corners = (_pull_taut(cost, cells) - START) * CELL
        return cells, corners, float(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())

    def _shorter_over_or_under(self, points: np.ndarray, distance: float, level_length: float) -> bool:
        points = points[np.abs(points[:, 1] - ASIDE) < LANE + self._soft / CELL]
        ramp = RAMP * np.maximum((points[:, 0] - BEHIND) * CELL - self._hard, 0.0)
        lane = np.full_like(_fresh_costs(), BLOCKED)
        lane[BEHIND:, ASIDE - LANE : ASIDE + LANE + 1] = FRESH_COST
        for height in OTHER_HEIGHTS:
            shifted = points.copy()
            shifted[:, 2] -= np.clip(height, -ramp, ramp)
            if self._search(lane.copy(), shifted, distance)[2] + 1.0 < level_length:
                return True
        return False


def _fresh_costs() -> np.ndarray:
    return np.full((BEHIND + AHEAD, 2 * ASIDE + 1, 1), FRESH_COST, np.float32)


@jit
def _on_grid(points: np.ndarray, grid: tuple[np.ndarray, float, float]) -> np.ndarray:
    """Each point's two cell coordinates, and its height above the line to the goal."""
    origin, bearing, slope = grid
    cos, sin, placed = math.cos(bearing), math.sin(bearing), np.empty((len(points), 3))
    for i in range(len(points)):
        dx, dy = points[i, 0] - origin[0], points[i, 1] - origin[1]
        ahead, left = dx * cos + dy * sin, dy * cos - dx * sin
        placed[i, 0], placed[i, 1] = BEHIND + ahead / CELL, ASIDE + left / CELL
        placed[i, 2] = points[i, 2] - origin[2] - slope * ahead
    return placed


@jit
def _favour(cost: np.ndarray, path: np.ndarray) -> None:
    for x, y, _ in path:
        cost[max(int(x) - 3, 0) : max(int(x) + 5, 0), max(int(y) - 3, 0) : max(int(y) + 5, 0)] = 1.0


@jit
def _paint(cost: np.ndarray, points: np.ndarray, radius: float, hard: float, soft: float) -> None:
    nx, ny, _ = cost.shape
    nearest = np.full((nx, ny), 1e6, np.float32)  # squared, in cells
    reach = int(soft / CELL) + 1
    for point in range(len(points)):
        x, y, height = points[point, 0], points[point, 1], points[point, 2]
        if abs(height) < radius + 0.2 + 0.02 * CELL * math.hypot(x - BEHIND, y - ASIDE):  # Far points are sparse.
            for i in range(max(int(x) - reach, 0), min(int(x) + reach + 2, nx)):
                for j in range(max(int(y) - reach, 0), min(int(y) + reach + 2, ny)):
                    nearest[i, j] = min(nearest[i, j], (i - x) ** 2 + (j - y) ** 2)
    for i in range(nx):
        for j in range(ny):
            if nearest[i, j] < (soft / CELL) ** 2:
                clearance = math.sqrt(nearest[i, j]) * CELL
                cost[i, j, 0] += BLOCKED if clearance < hard else CROWDED_COST * (soft - clearance) / (soft - hard)


@jit
def _open_up(cost: np.ndarray, cell: tuple[int, int, int], within: float) -> None:
    reach = int(within / CELL + 0.5)
    for i in range(cell[0] - reach, cell[0] + reach + 1):
        for j in range(cell[1] - reach, cell[1] + reach + 1):
            cost[i, j, 0] = min(cost[i, j, 0], ESCAPE_COST)


@jit
def _pull_taut(cost: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The path's corners, after cutting across wherever that is no more crowded than the path itself."""
    corners = [0]
    while corners[-1] < len(cells) - 1:
        here, farthest, worst = cells[corners[-1]], corners[-1] + 1, FRESH_COST + 0.3 * CROWDED_COST
        for candidate in range(farthest, len(cells)):
            there = cells[candidate]
            worst = max(worst, cost[there[0], there[1], 0])
            steps = max(abs(there[0] - here[0]), abs(there[1] - here[1]))
            for step in range(1, steps):
                i = int(here[0] + (there[0] - here[0]) * step / steps + 0.5)
                j = int(here[1] + (there[1] - here[1]) * step / steps + 0.5)
                if cost[i, j, 0] > worst:
                    break
            else:
                farthest = candidate
        corners.append(farthest)
    return cells[np.array(corners)]
