"""Where the aircraft may be. The guard does the braking, from the planes given here."""

from __future__ import annotations

import functools
import math
from typing import Iterable, Sequence

import numpy as np

from dronerl_core.common.localization import ODOM
from dronerl_core.parameters.safety import Fence
from dronerl_core.safety.messages import FenceShape, Zone

MAX_CORNERS = 1000  # in all zones together; each is looked at on every tick
CHORD_ERROR = 0.05  # how far inside a circle its planes may lie
MOST_PUSHES = 12  # to get a point out of a corner


def shape_about(
    anchor: Sequence[float], fence: Fence, extra_zones: Sequence[Zone] = (), frame: str = ODOM
) -> FenceShape:
    """The configured fence, given the first engagement point and the yaw of north: x, y, z, north."""
    x, y, z, north = anchor
    axes = np.array([[math.sin(north), -math.cos(north)], [math.cos(north), math.sin(north)]])  # east, north

    def placed(east_north: Sequence[float]) -> np.ndarray:
        return np.reshape(east_north, (-1, 2)) @ axes + (x, y)

    zones = [Zone(False, placed((0.0, 0.0)), fence.radius, frame=frame)]
    if fence.polygon:
        zones.append(Zone(False, placed(fence.polygon), frame=frame))
    zones += [Zone(True, placed(row[:2]), float(row[2]), frame=frame) for row in np.reshape(fence.keep_out, (-1, 3))]
    return FenceShape(z - fence.floor, z + fence.ceiling, fence.margin, (*zones, *extra_zones))


def values_around(start: Sequence[float], goals: Iterable[Sequence[float]]) -> dict[str, float]:
    """Parameters for a fence that holds a simulated route, with the default's room for detours."""
    default = Fence()
    offsets = np.array([start, *goals], dtype=float) - start
    return {
        "fence.radius": max(default.radius, float(np.hypot(offsets[:, 0], offsets[:, 1]).max()) + default.corridor),
        "fence.floor": default.floor - float(offsets[:, 2].min()),
        "fence.ceiling": default.ceiling + float(offsets[:, 2].max()),
    }


def zones_refusal(zones: Sequence[Zone]) -> str:
    """Why these are not a usable set of zones, or ""."""
    if sum(len(zone.vertices) for zone in zones) > MAX_CORNERS:
        return f"a fence may have at most {MAX_CORNERS} corners"
    for zone in zones:
        is_circle = len(zone.vertices) == 1 and 0 < zone.radius <= 1e5
        if not (is_circle or len(zone.vertices) >= 3) or not np.isfinite(zone.vertices).all():
            return "a zone must be a circle of up to 100 km radius, or a polygon of three finite corners or more"
    return ""


class Geofence:
    """Takes a fence's shape, and gives a point's clearance, the planes near it, and why a route cannot be flown."""

    def __init__(self, shape: FenceShape) -> None:
        self.shape = shape
        self._zones = [_Circle(zone) if len(zone.vertices) == 1 else _Polygon(zone) for zone in shape.zones]
        self._lids = np.array([[0, 0, 1, shape.ceiling - shape.margin], [0, 0, -1, -shape.floor - shape.margin]])

    def clearance(self, position: Sequence[float]) -> float:
        """The distance to the nearest line; negative outside."""
        x, y, z = position
        return min(z - self.shape.floor, self.shape.ceiling - z, *[zone.clearance(x, y) for zone in self._zones])

    def room(self, position: Sequence[float]) -> float:
        """The level distance to the nearest zone's line, if the position is as far off as it may be."""
        x, y, _ = position
        return min((zone.clearance(x, y) - zone.uncertainty for zone in self._zones), default=math.inf)

    def nearest_allowed(self, point: np.ndarray) -> np.ndarray | None:
        """The point, or a neighbour that keeps every margin; None if the margins leave none."""
        margin, (x, y, z) = self.shape.margin, point.tolist()
        point = np.array([x, y, min(max(z, self.shape.floor + margin), self.shape.ceiling - margin)])
        for _ in range(MOST_PUSHES):
            x, y, _ = point.tolist()
            zone = min(self._zones, key=lambda zone: zone.clearance(x, y) - zone.uncertainty, default=None)
            short = margin + zone.uncertainty - zone.clearance(x, y) if zone else 0.0
            if zone is None or short < 1e-3:
                return point
            inward = np.array([zone.clearance(x + 1e-3, y), zone.clearance(x, y + 1e-3)]) - zone.clearance(x, y)
            point = point + np.append(inward * 1e3 * short, 0.0)
        return None

    def planes(self, position: Sequence[float], reach: float, corridor: Corridor | None = None) -> np.ndarray:
        """Rows of nx, ny, nz, d. A point within `reach` that keeps n.p <= d for all of them keeps the margin."""
        x, y, _ = position
        zones = [*self._zones, corridor] if corridor else self._zones
        margins = [(zone, self.shape.margin + zone.uncertainty) for zone in zones]
        near = [
            zone.planes(x, y, reach, margin)
            for zone, margin in margins
            if zone.clearance(x, y) < reach + margin + CHORD_ERROR
        ]
        return np.concatenate([self._lids, *near]) if near else self._lids

    def route_refusal(self, start: Sequence[float], goals: Sequence[Sequence[float]]) -> str:
        """Why straight legs through these goals cannot be flown, or ""."""
        for number, goal in enumerate(goals, 1):
            name = f"waypoint {number}" if len(goals) > 1 else "the goal"
            x, y, z = goal
            clearances = [(z - self.shape.floor, "the fence's floor"), (self.shape.ceiling - z, "the fence's ceiling")]
            for clearance, line in clearances + [(zone.clearance(x, y), zone.name) for zone in self._zones]:
                if not clearance >= 0:
                    return f"{name} is {-clearance:.1f} m beyond {line}"
                if clearance < self.shape.margin:
                    return f"{name} is {clearance:.1f} m from {line}, inside the margin of {self.shape.margin:g} m"
            for zone in self._zones:
                if zone.is_crossed(start, goal):
                    return f"the way to {name} crosses {zone.name}: add a waypoint that leads round it"
            start = goal
        return ""


class Corridor:
    """Everything within a horizontal distance of a leg."""

    uncertainty = 0.0  # It keeps the aircraft near where it means to go, wherever that truly is.

    def __init__(self, start: Sequence[float], end: Sequence[float], radius: float) -> None:
        self._start, self._end, self._radius = start, end, radius

    def clearance(self, x: float, y: float) -> float:
        return self._radius - _distance_to_segment(x, y, self._start, self._end)

    def planes(self, x: float, y: float, reach: float, margin: float) -> np.ndarray:
        """The nearby faces of a polygon inscribed in it. Tangents would let a fast aircraft slide out of a curve."""
        (ax, ay), (bx, by) = self._start[:2], self._end[:2]
        radius = max(self._radius - margin, CHORD_ERROR)
        angles = _face_angles(radius)
        normals = np.exp(1j * (angles + math.atan2(by - ay, bx - ax)))
        nx, ny = normals.real, normals.imag
        offsets = np.maximum(nx * ax + ny * ay, nx * bx + ny * by) + radius * math.cos(math.pi / len(angles))
        return _upright_planes(nx, ny, offsets)[offsets - nx * x - ny * y < reach]


class _Circle:
    def __init__(self, zone: Zone) -> None:
        self._centre = zone.vertices[0].tolist()
        self._radius, self._keep_out, self.uncertainty = zone.radius, zone.keep_out, zone.uncertainty
        self.name = "the edge of a keep-out zone" if zone.keep_out else f"the fence's {zone.radius:g} m radius"

    def clearance(self, x: float, y: float) -> float:
        outside = math.hypot(x - self._centre[0], y - self._centre[1]) - self._radius
        return outside if self._keep_out else -outside

    def planes(self, x: float, y: float, reach: float, margin: float) -> np.ndarray:
        if not self._keep_out:
            return Corridor(self._centre, self._centre, self._radius).planes(x, y, reach, margin)
        return _planes_facing(np.array([self._centre]), x, y, self._radius + margin)

    def is_crossed(self, start: Sequence[float], end: Sequence[float]) -> bool:
        return self._keep_out and _distance_to_segment(self._centre[0], self._centre[1], start, end) < self._radius


class _Polygon:
    """Convex or not."""

    def __init__(self, zone: Zone) -> None:
        self._starts = np.asarray(zone.vertices, dtype=float)
        self._ends = np.roll(self._starts, -1, axis=0)
        self._edges = self._ends - self._starts
        self._squared_lengths = np.maximum((self._edges**2).sum(axis=1), 1e-12)
        self._keep_out, self.uncertainty = zone.keep_out, zone.uncertainty
        self.name = "the edge of a keep-out zone" if zone.keep_out else "the fence's polygon"

    def clearance(self, x: float, y: float) -> float:
        distance = float(self._nearest(x, y)[1].min())
        straddles = (self._starts[:, 1] > y) != (self._ends[:, 1] > y)
        to_the_right = _cross(self._edges, (x, y) - self._starts) * self._edges[:, 1] > 0
        inside = np.count_nonzero(straddles & to_the_right) % 2 == 1
        return distance if inside != self._keep_out else -distance

    def planes(self, x: float, y: float, reach: float, margin: float) -> np.ndarray:
        """Each edge lies wholly behind the plane that faces the aircraft from its nearest point."""
        points, distances = self._nearest(x, y)
        return _planes_facing(points[distances < reach + margin], x, y, margin)

    def is_crossed(self, start: Sequence[float], end: Sequence[float]) -> bool:
        a, b = np.array(start[:2]), np.array(end[:2])
        parts_leg = _cross(self._edges, a - self._starts) * _cross(self._edges, b - self._starts) < 0
        parts_edge = _cross(b - a, self._starts - a) * _cross(b - a, self._ends - a) <= 0
        return bool((parts_leg & parts_edge).any())

    def _nearest(self, x: float, y: float) -> tuple[np.ndarray, np.ndarray]:
        along = (((x, y) - self._starts) * self._edges).sum(axis=1) / self._squared_lengths
        points = self._starts + along.clip(0, 1)[:, None] * self._edges
        return points, np.hypot(points[:, 0] - x, points[:, 1] - y)


@functools.lru_cache(maxsize=16)
def _face_angles(radius: float) -> np.ndarray:
    """A multiple of four, so that two faces lie along a corridor's sides."""
    faces = 4 * math.ceil(math.pi / math.acos(1 - CHORD_ERROR / radius) / 4)
    return np.arange(faces) * math.tau / faces


def _planes_facing(points: np.ndarray, x: float, y: float, stand_off: float) -> np.ndarray:
    bearings = np.arctan2(points[:, 1] - y, points[:, 0] - x)
    nx, ny = np.cos(bearings), np.sin(bearings)
    return _upright_planes(nx, ny, nx * points[:, 0] + ny * points[:, 1] - stand_off)


def _upright_planes(nx: np.ndarray, ny: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.column_stack([nx, ny, np.zeros_like(nx), offsets])


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _distance_to_segment(x: float, y: float, start: Sequence[float], end: Sequence[float]) -> float:
    px, py, ex, ey = x - start[0], y - start[1], end[0] - start[0], end[1] - start[1]
    along = max(0.0, min(1.0, (px * ex + py * ey) / (ex * ex + ey * ey or 1.0)))
    return math.hypot(px - along * ex, py - along * ey)
