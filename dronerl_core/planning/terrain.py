"""The ground, from the obstacle memory: how high it is, and whether it is fit to land on."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.messages import Perception

LOWEST_FOLLOWED, HIGHEST_FOLLOWED = 1.0, 8.0  # m; from higher, a level camera has no ground in range
SAMPLE_RADIUS, FEWEST_POINTS, LOW_SHARE = 2.0, 5, 0.2  # m; and the share of those points that lie under the ground
NARROWEST_GAP = 0.5  # m under the aircraft; what reaches higher is a wall or a crown, unless it is far enough to climb
STEEPEST_GROUND = 0.6
SMOOTHING = 0.2  # of each new height

LANDING_ROOM = 0.6  # m beside the airframe
STEEPEST_LANDING = math.radians(10)
ROUGHEST = 0.25  # m, of anything above or below the plane of the ground
STRAYS = 2  # points that may be noise
WIDEST_GAP = 0.45  # m from any place on the site to a point seen there
OVER_KNOWN_GROUND = 0.6  # m; the height of ground that was stood on is less sure than that of ground seen
LONGEST_LEGS = 0.8  # m from the airframe's centre to the ground, with that doubt


class Terrain:
    """Takes a place and a perception, keeps the last ground seen, and gives the ground's z in the odometry frame.

    Ground that has not been seen is taken to be level with the last that was, or else with the take-off point.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._in_map = math.nan

    def height_at(self, place: np.ndarray, perception: Perception) -> float:
        position, rise = perception.body.position, float(perception.localization.translation[2])
        highest = position[2] - NARROWEST_GAP + STEEPEST_GROUND * math.dist(place[:2], position[:2])
        heights = _within(perception.obstacles, place, SAMPLE_RADIUS)[:, 2]
        heights = np.sort(heights[heights < highest])
        if len(heights) >= FEWEST_POINTS:
            seen = float(heights[int(LOW_SHARE * len(heights))]) + rise
            self._in_map = seen if math.isnan(self._in_map) else self._in_map + SMOOTHING * (seen - self._in_map)
        if math.isfinite(self._in_map):
            return self._in_map - rise
        height = perception.autopilot.height
        return float(position[2]) - (height if math.isfinite(height) else 0.0)


class Site(NamedTuple):
    """What is known of the ground under one place."""

    fault: str  # why it is unfit; empty if nothing is known against it
    seen: bool  # all of it
    z: float = math.nan


def judge_site(points: np.ndarray, position: np.ndarray, airframe_radius: float, stood_at: float = math.nan) -> Site:
    """Beneath `position`. `stood_at` is the z of the airframe's centre when it stood there, if it has."""
    radius = airframe_radius + LANDING_ROOM
    near = _within(points, position, radius + WIDEST_GAP).astype(float)
    near = near[near[:, 2] < position[2]] - (*position[:2], 0.0)
    inside = near[np.hypot(near[:, 0], near[:, 1]) < radius]
    if not _covers(near, radius):
        tall = np.sort(inside[inside[:, 2] > stood_at + OVER_KNOWN_GROUND, 2])
        fault = f"something stands {tall[-1] - stood_at:.1f} m high there" if len(tall) > STRAYS else ""
        odd = (inside[:, 2] > stood_at + ROUGHEST / 2) | (inside[:, 2] < stood_at - LONGEST_LEGS)
        return Site(fault, False, stood_at if np.count_nonzero(odd) <= STRAYS else math.nan)  # Else it must look.
    plane = _plane(inside)
    above = np.sort(inside[:, 2] - inside[:, :2] @ plane[:2] - plane[2])
    slope, fault = math.atan(math.hypot(*plane[:2])), ""
    if max(above[-1 - STRAYS], -above[STRAYS]) > ROUGHEST:
        fault = f"the ground is uneven, or something stands on it, by {above[-1] - above[0]:.1f} m"
    elif slope > STEEPEST_LANDING:
        fault = f"the ground slopes by {math.degrees(slope):.0f} degrees"
    return Site(fault, True, float(plane[2]))


def nearest_tall(points: np.ndarray, position: np.ndarray, ground: float) -> float:
    """The level distance to what stands beside the way down, strays apart."""
    tall = points[(points[:, 2] > ground + OVER_KNOWN_GROUND) & (points[:, 2] < position[2])]
    away = np.sort(np.hypot(tall[:, 0] - position[0], tall[:, 1] - position[1]))
    return float(away[STRAYS]) if len(away) > STRAYS else math.inf


def _within(points: np.ndarray, place: np.ndarray, radius: float) -> np.ndarray:
    return points[np.hypot(points[:, 0] - place[0], points[:, 1] - place[1]) < radius]


def _covers(points: np.ndarray, radius: float) -> bool:
    across = np.linspace(-radius, radius, 9)
    places = np.array([(x, y) for x in across for y in across if math.hypot(x, y) <= radius])
    gaps = np.linalg.norm(places[:, None] - points[None, :, :2], axis=2).min(axis=1, initial=math.inf)
    return bool(gaps.max() <= WIDEST_GAP and np.count_nonzero(np.hypot(*points[:, :2].T) < radius) > 3 * STRAYS)


def _plane(points: np.ndarray) -> np.ndarray:
    """The slopes along x and y, and z at the origin. Fitted again without the worst third, which may be a rock."""
    terms, heights = np.column_stack([points[:, :2], np.ones(len(points))]), points[:, 2]
    errors = np.abs(terms @ np.linalg.lstsq(terms, heights, rcond=None)[0] - heights)
    kept = np.argsort(errors)[: 2 * len(points) // 3]
    return np.linalg.lstsq(terms[kept], heights[kept], rcond=None)[0]
