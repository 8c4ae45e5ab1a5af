"""Straight legs that stand in for circles, arcs, curves and steep climbs."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.parameters.camera import Camera
from dronerl_core.safety.geofence.geofence import Geofence

CHORD_ERROR = 0.3  # m between a curve and its legs
FREE_CLIMB = 0.5  # m that the aircraft rises or sinks without having looked there
SLOPE_SHARE = 0.6  # of the angle that the camera sees above or below the horizon
SHORTEST_RUN, LONGEST_RUN = 6.0, 12.0  # m of one side of a switchback
TURNS = np.radians([0, 45, -45, 90, -90, 135, -135, 180])


def circle(centre: np.ndarray, radius: float, turns: float, start: np.ndarray) -> list[np.ndarray]:
    """From its point nearest to `start`. A positive radius is clockwise from above."""
    step = min(2 * math.acos(max(1 - CHORD_ERROR / abs(radius), 0.0)), math.pi / 4)
    swept = np.linspace(0, turns * math.tau, math.ceil(turns * math.tau / step) + 1)
    angles = math.atan2(start[1] - centre[1], start[0] - centre[0]) - math.copysign(1, radius) * swept
    return list(centre + abs(radius) * np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)]))


def arc(start: np.ndarray, end: np.ndarray, degrees: float) -> list[np.ndarray]:
    """Points between the two, turning clockwise through that angle. As in ArduCopter, whole turns alone are a line."""
    chord = end - start
    if abs(math.remainder(degrees, 360)) < 1 or not chord[:2].any():
        return []
    centre = start + chord / 2 + np.array([chord[1], -chord[0], 0.0]) / 2 / math.tan(math.radians(degrees) / 2)
    points = np.array(
        circle(centre, math.copysign(math.dist(centre[:2], start[:2]), degrees), abs(degrees) / 360, start)
    )
    points[:, 2] = np.linspace(start[2], end[2], len(points))
    return list(points[1:-1])


def curve(before: np.ndarray, start: np.ndarray, end: np.ndarray, after: np.ndarray) -> list[np.ndarray]:
    """Points between `start` and `end` on a cubic Hermite spline, which changes height at a steady rate."""
    leg = end - start
    leaving, arriving = _tangent(start - before, leg) - leg, _tangent(leg, after - end) - leg
    leaving[2] = arriving[2] = 0.0
    across = np.array([-leg[1], leg[0], 0.0]) / (math.hypot(*leg[:2]) or 1.0)
    bend = max(abs(across @ (4 * leaving + 2 * arriving)), abs(across @ (2 * leaving + 4 * arriving)))
    t = np.linspace(0, 1, max(math.ceil(math.sqrt(bend / 8 / CHORD_ERROR)), 1) + 1)[1:-1, None]
    return list(start + t * leg + t * (1 - t) ** 2 * leaving - t**2 * (1 - t) * arriving)


def _tangent(into: np.ndarray, out_of: np.ndarray) -> np.ndarray:
    """No longer than the shorter leg, so that the curve never loops or swings wide."""
    lengths = math.hypot(*into), math.hypot(*out_of)
    return (into / (lengths[0] or 1.0) + out_of / (lengths[1] or 1.0)) / 2 * min(lengths)


class Switchbacks:
    """Takes the fence and the camera, and gives out-and-back legs that make a steep one gentle enough to see along.

    The guard sends the airframe only where the camera has looked, and the camera looks ahead.
    """

    def __init__(self, fence: Geofence, camera: Camera) -> None:
        self._fence = fence
        above, below = (camera.view_down / 2 + sign * math.degrees(camera.pitch) for sign in (-1, 1))
        self._climb, self._descent = (math.tan(math.radians(SLOPE_SHARE * max(view, 5.0))) for view in (above, below))

    def too_steep(self, leg: np.ndarray) -> bool:
        return bool(abs(leg[2]) > FREE_CLIMB + self._slope(leg) * math.hypot(*leg[:2]))

    def between(self, start: np.ndarray, end: np.ndarray, yaw: float) -> list[np.ndarray]:
        """The aircraft stays as high as it can: it climbs before the leg, and descends after it."""
        leg = end - start
        if not self.too_steep(leg):
            return []
        if leg[2] > 0:
            return self._climb_from(start, end, yaw, self._climb)
        return self._climb_from(end, start, yaw + math.pi, self._descent)[::-1]

    def _slope(self, leg: np.ndarray) -> float:
        return self._climb if leg[2] > 0 else self._descent

    def _climb_from(self, low: np.ndarray, high: np.ndarray, yaw: float, slope: float) -> list[np.ndarray]:
        rise = high[2] - low[2] - slope * math.dist(low[:2], high[:2])
        for longest in (LONGEST_RUN, SHORTEST_RUN):
            sides = 2 * math.ceil(rise / slope / longest / 2)
            run = max(rise / slope / sides, SHORTEST_RUN)
            for angle in yaw + TURNS:
                out = run * np.array([math.cos(angle), math.sin(angle), 0.0])
                if not self._fence.route_refusal(low.tolist(), [(low + out).tolist()]):
                    points = [low + out * (side % 2) + (0, 0, rise * side / sides) for side in range(1, sides + 1)]
                    return points[:-1] if math.dist(points[-1], high) < 0.1 else points
        return []
