"""Section 2.3 of the thesis: a point cloud of the world, sampled starts and goals, and a trajectory between them."""

from __future__ import annotations

import functools
import heapq
import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from dronerl_core.common.jit import jit
from dronerl_core.parameters.airframe import Airframe
from dronerl_sim.world.generators import forest
from dronerl_sim.world.primitives import PrimitiveWorld, world_of

SIDE, TOP, RESOLUTION = 80.0, 6.0, 0.15  # m
SQUARE_METRES_EACH = 30.0
LENGTHS, HEIGHTS = (5.0, 20.0), (1.5, 4.5)  # m
OPEN_SHARE = 0.25  # of the routes may have a clear straight line
SLACK = 0.25  # m; a surface can lie between two points of the cloud, and a position anywhere in its voxel

# A primitive holds one acceleration for its whole time, and so changes each axis's speed by at most one notch.
NOTCHES = 3  # to full speed
SAMPLES = 8  # in a primitive
GOAL_REGION = 0.4  # m
GREED = 1.3  # the trajectory takes at most this many times the best one's cost
MOST_STATES = 30_000


class Route(NamedTuple):
    start: np.ndarray
    goal: np.ndarray
    reference: np.ndarray  # rows of t, x, y, z


class Forest:
    """Cylinders on level ground, in a square whose corner is the origin."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng([seed, 2, 0, 2, 3])  # Evaluation's seeds have fewer numbers.
        cylinders = forest(random, (0, SIDE, 0, SIDE), SQUARE_METRES_EACH, (0.2, 0.5))
        cylinders[:, 2], cylinders[:, 5] = -1.0, random.uniform(8, 12, len(cylinders))
        self.world = world_of(cylinders)
        self.cloud = point_cloud(self.world)
        self._tree = KDTree(self.cloud, balanced_tree=False)
        self._blocked: dict[float, np.ndarray] = {}

    def route(self, random: np.random.Generator, airframe: Airframe, speed: float) -> Route:
        may_be_open = random.random() < OPEN_SHARE
        while True:
            bearing, distance = random.uniform(0, math.tau), random.uniform(*LENGTHS)
            start = np.array([*random.uniform(0, SIDE, 2), random.uniform(*HEIGHTS)])
            goal = start + distance * np.array([math.cos(bearing), math.sin(bearing), 0.0])
            goal[2] = min(max(random.uniform(*HEIGHTS), start[2] - distance / 5), start[2] + distance / 5)
            if (
                min(*goal[:2], *(SIDE - goal[:2])) > 0
                and (may_be_open or self.world.clearance_along(start, goal) < airframe.radius)
                and self._tree.query([start, goal])[0].min() >= 2 * airframe.radius
            ):
                reference = self.trajectory(start, goal, airframe, speed)
                if len(reference):
                    return Route(start, goal, reference)

    def trajectory(self, start: np.ndarray, goal: np.ndarray, airframe: Airframe, speed: float) -> np.ndarray:
        """From rest at the start to the goal's region, or no rows if none was found."""
        if airframe.radius not in self._blocked:
            self._blocked[airframe.radius] = _within(self.cloud, airframe.radius + SLACK)
        notch = speed / NOTCHES
        duration = max(1.2 / speed, 1.5 * notch / airframe.acceleration, 0.65 / airframe.yaw_rate)
        x, y = (goal - start)[:2] / math.hypot(*(goal - start)[:2])
        axes = np.array([[x, y, 0], [-y, x, 0], [0, 0, 1.0]]) * (notch * duration / 2)
        limits = (
            airframe.acceleration * duration / notch,
            airframe.vertical_speed / notch,
            airframe.yaw_rate * duration,
        )
        points = _search(self._blocked[airframe.radius], start, goal, axes, limits)
        return np.column_stack([np.arange(len(points)) * duration / SAMPLES, points])


forest_of = functools.lru_cache(maxsize=2)(Forest)


def point_cloud(world: PrimitiveWorld) -> np.ndarray:
    """Of level ground and upright cylinders, up to a little above where a trajectory may go."""
    across, heights = np.arange(0, SIDE, RESOLUTION), np.arange(0, TOP + 1, RESOLUTION)
    surfaces = [np.stack(np.meshgrid(across, across, [0.0]), -1).reshape(-1, 3)]
    for x, y, radius in world.trunk_table():
        angle, z = np.meshgrid(np.linspace(0, math.tau, math.ceil(math.tau * radius / RESOLUTION), False), heights)
        surfaces.append(np.stack([x + radius * np.cos(angle), y + radius * np.sin(angle), z], -1).reshape(-1, 3))
    return np.concatenate(surfaces)


@jit
def _within(cloud: np.ndarray, reach: float) -> np.ndarray:
    """True in each voxel whose centre is this near to a point."""
    side, top = round(SIDE / RESOLUTION), round(TOP / RESOLUTION)
    near, cells = np.zeros((side, side, top), np.bool_), reach / RESOLUTION
    for point in cloud:
        x, y, z = point[0] / RESOLUTION, point[1] / RESOLUTION, point[2] / RESOLUTION
        for i in range(max(math.ceil(x - cells), 0), min(int(x + cells) + 1, side)):
            for j in range(max(math.ceil(y - cells), 0), min(int(y + cells) + 1, side)):
                left = cells**2 - (i - x) ** 2 - (j - y) ** 2
                if left >= 0:
                    near[i, j, max(math.ceil(z - math.sqrt(left)), 0) : int(z + math.sqrt(left)) + 1] = True
    return near


@jit
def _search(blocked: np.ndarray, start: np.ndarray, goal: np.ndarray, axes: np.ndarray, limits: tuple) -> np.ndarray:
    """Weighted A* over states of whole numbers: a position, in steps of `axes`, and a velocity, in notches."""
    stride = 2 * NOTCHES * axes[2, 2]  # m in a primitive at full speed
    region = max(GOAL_REGION, stride / 4)  # At speed the states lie too far apart for a small one.
    rest = (0, 0, 0, 0, 0, 0)
    costs, before, frontier = {rest: 0.0}, {rest: rest}, [(0.0, 0.0, rest)]
    while frontier and len(costs) < MOST_STATES:
        _, cost, state = heapq.heappop(frontier)
        if cost > costs[state]:
            continue
        if _apart(_place(start, axes, state, (0, 0, 0), 0.0), goal) < region:
            return _traced(start, axes, state, before)
        x, y, z, vx, vy, vz = state
        for choice in range(27):
            ax, ay, az = push = choice // 9 - 1, choice // 3 % 3 - 1, choice % 3 - 1
            after = (x + 2 * vx + ax, y + 2 * vy + ay, z + 2 * vz + az, vx + ax, vy + ay, vz + az)
            dearer = cost + 1 + 0.05 * (ax * ax + ay * ay + az * az)
            if not _flyable(state, push, limits) or (after in costs and costs[after] <= dearer):
                continue
            if _clear(blocked, start, axes, state, push):
                costs[after], before[after] = dearer, state
                left = _apart(_place(start, axes, state, push, 1.0), goal) - region
                heapq.heappush(frontier, (dearer + GREED * max(left, 0.0) / stride, dearer, after))
    return np.empty((0, 3))


@jit
def _flyable(state: tuple, push: tuple, limits: tuple) -> bool:
    """The nose follows the velocity, so the yaw rate bounds how sharply the path bends."""
    (vx, vy, vz), (ax, ay, az), (acceleration, vertical_speed, yaw_rate) = state[3:], push, limits
    if not 0 < (vx + ax) ** 2 + (vy + ay) ** 2 + (vz + az) ** 2 <= NOTCHES**2 or (vx + ax, vy + ay) == (0, 0):
        return False
    slowest_at = min(max(-(vx * ax + vy * ay) / max(ax * ax + ay * ay, 1), 0.0), 1.0)
    return (
        ax * ax + ay * ay + az * az <= acceleration**2
        and abs(vz + az) <= min(vertical_speed, 1.0)
        and abs(vx * ay - vy * ax) <= yaw_rate * ((vx + ax * slowest_at) ** 2 + (vy + ay * slowest_at) ** 2)
    )


@jit
def _clear(blocked: np.ndarray, start: np.ndarray, axes: np.ndarray, state: tuple, push: tuple) -> bool:
    for sample in range(1, 2 * SAMPLES + 1):
        x, y, z = _place(start, axes, state, push, sample / (2 * SAMPLES))
        i, j, k = round(x / RESOLUTION), round(y / RESOLUTION), round(z / RESOLUTION)
        if min(i, j, k) < 0 or max(i, j) >= blocked.shape[0] or k >= blocked.shape[2] or blocked[i, j, k]:
            return False
    return True


@jit
def _place(start: np.ndarray, axes: np.ndarray, state: tuple, push: tuple, share: float) -> tuple[float, float, float]:
    """Where a primitive is after this share of its time."""
    along = state[0] + (2 * state[3] + push[0] * share) * share
    aside = state[1] + (2 * state[4] + push[1] * share) * share
    up = state[2] + (2 * state[5] + push[2] * share) * share
    return (
        start[0] + along * axes[0, 0] + aside * axes[1, 0],
        start[1] + along * axes[0, 1] + aside * axes[1, 1],
        start[2] + up * axes[2, 2],
    )


@jit
def _apart(point: tuple, goal: np.ndarray) -> float:
    return math.sqrt((point[0] - goal[0]) ** 2 + (point[1] - goal[1]) ** 2 + (point[2] - goal[2]) ** 2)


@jit
def _traced(start: np.ndarray, axes: np.ndarray, state: tuple, before: dict) -> np.ndarray:
    points = [_place(start, axes, state, (0, 0, 0), 0.0)]
    while before[state] != state:
        earlier = before[state]
        push = state[3] - earlier[3], state[4] - earlier[4], state[5] - earlier[5]
        for sample in range(SAMPLES - 1, -1, -1):
            points.append(_place(start, axes, earlier, push, sample / SAMPLES))
        state = earlier
    return np.array(points[::-1])
