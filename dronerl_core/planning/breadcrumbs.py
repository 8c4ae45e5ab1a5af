"""Where the aircraft has been since home, and the shortest way back through those places."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit

SPACING = 1.0  # m, at first
LINK = 1.6  # spacings within which two passes count as the same place
MOST_CRUMBS = 20_000  # then the spacing doubles
TOLERANCE = 0.6  # m by which a straightened leg may leave the crumbs
LONGEST_LEG = 20  # crumbs


class Breadcrumbs:
    """Takes positions in the map, keeps a tree of crumbs with home at its root, and gives the way there.

    A new crumb joins whichever crumb near it is closest to home, which cuts every loop.
    """

    def __init__(self, home: np.ndarray) -> None:
        self._crumbs = np.zeros((MOST_CRUMBS, 4))  # x, y, z, and the length of the way home
        self._parents = np.zeros(MOST_CRUMBS, np.int64)
        self._crumbs[0, :3], self._count, self._here = home, 1, 0
        self._spacing, self._position = SPACING, home

    def __len__(self) -> int:
        return self._count

    @property
    def distance(self) -> float:
        """Along the way home."""
        *crumb, beyond = self._crumbs[self._here].tolist()
        return math.dist(crumb, self._position.tolist()) + beyond

    def drop(self, position: np.ndarray) -> None:
        self._position = position
        if math.dist(self._crumbs[self._here, :3].tolist(), position.tolist()) < self._spacing:
            return
        if self._count == MOST_CRUMBS:
            self._count, self._here = _thin(self._crumbs, self._parents, self._here, 2 * self._spacing)
            self._spacing *= 2
        self._count, self._here = _join(self._crumbs, self._parents, self._count, self._here, position, self._spacing)

    def way_home(self) -> np.ndarray:
        """Waypoints from here, the last of them home."""
        return _way(self._crumbs, self._parents, self._here, self._position)


def warm_up() -> None:
    trail = Breadcrumbs(np.zeros(3))
    trail.drop(np.ones(3))
    trail.way_home()
    _thin(np.zeros((2, 4)), np.zeros(2, np.int64), 0, SPACING)


@jit
def _apart(a: np.ndarray, b: np.ndarray) -> float:
    return math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2)


@jit
def _join(
    crumbs: np.ndarray, parents: np.ndarray, count: int, last: int, position: np.ndarray, spacing: float
) -> tuple[int, int]:
    """The new count, and the crumb that the aircraft is at: an old one, if one is close and as near to home."""
    parent, shortest = last, crumbs[last, 3] + _apart(crumbs[last], position)
    for crumb in range(count):
        apart = _apart(crumbs[crumb], position)
        if apart < LINK * spacing and crumbs[crumb, 3] + apart < shortest:
            parent, shortest = crumb, crumbs[crumb, 3] + apart
    for crumb in range(count):
        if _apart(crumbs[crumb], position) < spacing and crumbs[crumb, 3] < shortest + spacing:
            return count, crumb
    for axis in range(3):
        crumbs[count, axis] = position[axis]
    crumbs[count, 3], parents[count] = shortest, parent
    return count + 1, count


@jit
def _thin(crumbs: np.ndarray, parents: np.ndarray, here: int, spacing: float) -> tuple[int, int]:
    """Merges each crumb into its parent if that is within `spacing`. A parent always comes before its children."""
    moved, count = np.zeros(len(crumbs), np.int64), 1
    for crumb in range(1, len(crumbs)):
        parent = moved[parents[crumb]]
        if crumbs[crumb, 3] - crumbs[parent, 3] < spacing:
            moved[crumb] = parent
        else:
            for field in range(4):
                crumbs[count, field] = crumbs[crumb, field]
            parents[count], moved[crumb], count = parent, count, count + 1
    return count, moved[here]


@jit
def _way(crumbs: np.ndarray, parents: np.ndarray, here: int, position: np.ndarray) -> np.ndarray:
    trail = [here]
    while trail[-1]:
        trail.append(parents[trail[-1]])
    corners, start, first = [], position, 0
    while first < len(trail):
        end = min(first + LONGEST_LEG, len(trail)) - 1
        passed = first
        while passed < end:
            if _aside(crumbs[trail[passed]], start, crumbs[trail[end]]) > TOLERANCE:
                end, passed = end - 1, first
            else:
                passed += 1
        corners.append(trail[end])
        start, first = crumbs[trail[end], :3], end + 1
    return crumbs[np.array(corners), :3]


@jit
def _aside(point: np.ndarray, start: np.ndarray, end: np.ndarray) -> float:
    """From the leg's line. The crumb that the aircraft is at may lie just behind it, and is not flown back to."""
    leg, along = _apart(start, end), 0.0
    for axis in range(3):
        along += (point[axis] - start[axis]) * (end[axis] - start[axis]) / max(leg, 1e-6)
    return math.sqrt(max(_apart(point, start) ** 2 - min(along, leg) ** 2, 0.0))
