"""Leads a leg round the fence's keep-out zones and the bays of its polygons, by the shortest way."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.messages import Zone

Places = Any  # a complex number, or an array of them

SPARE = 1.0  # m kept beyond the fence's margin, since the aircraft cuts corners
OUTLINE_ERROR = 0.2  # m by which an outline is simplified for the search
CIRCLE_SIDES = 12
MAX_TURNING_POINTS = 600


class Detours:
    """Takes a fence, keeps a visibility graph of points just off its corners, and gives the points to add to a leg.

    Places are complex numbers here. Every line of the fence is a wall with two ends and a thickness.
    """

    def __init__(self, fence: Geofence) -> None:
        self._fence, self._margin = fence, fence.shape.margin
        # No leg between two points in a circle leaves it.
        self._zones = [zone for zone in fence.shape.zones if zone.keep_out or len(zone.vertices) > 1]
        self._outlines = [_outline(zone) for zone in self._zones]
        self._starts = np.concatenate([np.empty(0), *self._outlines])
        self._ends = np.concatenate([np.empty(0), *(np.roll(outline, -1) for outline in self._outlines)])
        self._thickness = np.repeat([zone.radius for zone in self._zones], [len(each) for each in self._outlines])

    def too_near(self, corners: np.ndarray) -> list[bool]:
        """For each leg, whether it comes within the fence's margin."""
        places = corners[:, :2] @ [1, 1j]
        if not self._zones:
            return [False] * (len(places) - 1)
        batches = np.array_split(np.arange(len(places) - 1), len(places) // 200 + 1)
        clearances = np.concatenate([self._clearance(places[legs, None], places[legs + 1]) for legs in batches])
        return list(clearances < self._margin)

    def between(self, start: np.ndarray, end: np.ndarray) -> list[np.ndarray]:
        """Nothing if there is no better way. The height changes steadily along it."""
        a, b = complex(*start[:2]), complex(*end[:2])
        if self._open(a, np.array([b]))[0]:
            return []
        if min(self._fence.clearance(start.tolist()), self._fence.clearance(end.tolist())) <= 0:
            return []
        turns, clearances, distances, previous = self._graph
        leaving, arriving = (np.where(self._open(x, turns, clearances), abs(turns - x), math.inf) for x in (a, b))
        lengths = leaving[:, None] + distances + arriving
        if not np.isfinite(lengths).any():
            return []
        first, last = np.unravel_index(lengths.argmin(), lengths.shape)
        way = [last]
        while way[-1] != first:
            way.append(previous[first, way[-1]])
        places = turns[way[::-1]]
        heights = start[2] + (end[2] - start[2]) * np.cumsum(abs(np.diff(places, prepend=a))) / lengths.min()
        return list(np.column_stack([places.real, places.imag, heights]))

    @functools.cached_property
    def _graph(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The turning points, their clearances, and for each pair the length and last step of the shortest way."""
        from scipy.sparse.csgraph import shortest_path  # slow to load

        stand_off = self._margin + SPARE + 2 * OUTLINE_ERROR
        around = [_around(outline, zone.radius + stand_off) for zone, outline in zip(self._zones, self._outlines)]
        turns = np.array(
            [x for x in np.concatenate(around) if self._fence.clearance((x.real, x.imag, 0.0)) >= self._margin + 0.3]
        )
        if not 0 < len(turns) <= MAX_TURNING_POINTS:
            return np.empty(0, complex), np.empty(0), np.empty((0, 0)), np.empty((0, 0))
        clearances = self._clearance_at(turns)
        steps = np.zeros((len(turns), len(turns)))
        for index, turn in enumerate(turns[:-1]):
            later = slice(index + 1, None)
            steps[index, later] = abs(turns[later] - turn) * self._open(turn, turns[later], clearances[later])
        distances, previous = shortest_path(steps, directed=False, return_predecessors=True)
        return turns, clearances, distances, previous

    def _open(self, start: complex, ends: np.ndarray, at_ends: np.ndarray | None = None) -> np.ndarray:
        """Whether each leg keeps its distance, or at least as much as its own ends do."""
        at_ends = self._clearance_at(ends) if at_ends is None else at_ends
        needed = np.minimum(at_ends, min(self._clearance_at(np.array([start]))[0], self._margin + SPARE))
        return self._clearance(start, ends) >= np.maximum(needed - 1e-6, 1e-6)

    def _clearance_at(self, places: np.ndarray) -> np.ndarray:
        return (_distance(places[:, None], self._starts, self._ends) - self._thickness).min(axis=1)

    def _clearance(self, start: Places, ends: np.ndarray) -> np.ndarray:
        """Of each leg from `start`. Each wall's end is another's start, so starts are enough."""
        a, b, c, d = start, ends[:, None], self._starts, self._ends
        crosses = (_side(a, b, c) * _side(a, b, d) < 0) & (_side(c, d, a) * _side(c, d, b) < 0)
        nearest = np.minimum(np.minimum(_distance(a, c, d), _distance(b, c, d)), _distance(c, a, b))
        return (np.where(crosses, 0.0, nearest) - self._thickness).min(axis=1)


def _outline(zone: Zone) -> np.ndarray:
    vertices = np.asarray(zone.vertices, float)
    if len(vertices) > 3 * CIRCLE_SIDES:
        import cv2  # slow to load

        vertices = cv2.approxPolyDP(vertices.astype(np.float32), OUTLINE_ERROR, closed=True)[:, 0].astype(float)
    places = vertices @ [1, 1j]
    distinct = places[places != np.roll(places, 1)]
    return distinct if len(distinct) else places[:1]


def _around(outline: np.ndarray, distance: float) -> np.ndarray:
    """Points on the outer side of each corner, joined by lines that keep `distance` from it."""
    if len(outline) == 1:
        sides = np.exp(1j * math.tau * np.arange(CIRCLE_SIDES) / CIRCLE_SIDES)
        return outline + sides * distance / math.cos(math.pi / CIRCLE_SIDES)
    into = outline - np.roll(outline, 1)
    turn = np.angle(np.roll(into, -1) / into)
    outwards = into / abs(into) * np.where(turn > 0, -1j, 1j)
    sharp = abs(turn) > math.pi / 3
    step = turn / np.where(sharp, 4, 2)
    reach = outwards * distance / np.cos(step)
    return np.concatenate([outline + reach * np.exp(1j * step), (outline + reach * np.exp(3j * step))[sharp]])


def _side(start: Places, end: Places, point: Places) -> np.ndarray:
    return np.imag(np.conj(end - start) * (point - start))


def _distance(point: Places, start: Places, end: Places) -> np.ndarray:
    along = np.real(np.conj(end - start) * (point - start)) / np.maximum(abs(end - start) ** 2, 1e-12)
    return np.abs(start + np.clip(along, 0, 1) * (end - start) - point)
