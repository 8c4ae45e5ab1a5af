"""Plans and replans the route of one leg over the lasting map, a bounded amount of work at a time."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import dataclass
from typing import Iterator, NamedTuple

import numpy as np

from dronerl_core.common.frames import length
from dronerl_core.common.messages import BodyState
from dronerl_core.common.vectors import Vector, vector_of
from dronerl_core.parameters.settings import Settings
from dronerl_core.planning import costmap, search
from dronerl_core.planning.costmap import REACH, ROOMY, WINDOW, Rules
from dronerl_core.planning.polyline import points_along
from dronerl_core.planning.spiral import (
    CLEAR_TO_BEGIN,
    CLEAR_TO_GO_ON,
    Spiral,
    is_ahead,
    is_too_steep,
    spirals_from,
    steepest_slope,
)
from dronerl_core.planning.voxel_map import BLOCK, CELL, VoxelMap
from dronerl_core.safety.guard.guard import safety_margin
from dronerl_core.safety.messages import FenceShape

FINEST_VOXEL = 0.2  # m
PERIOD = 0.5  # s from the start of one search to that of the next, if it is over by then
REST, LONGEST_REST = (
    0.2,
    2.0,
)  # s more for each further slice that it takes, so that it leaves the core idle; and in all
SLICE = 1500  # expansions a frame
PLANNING_RANGE, HEIGHT_RANGE = 150.0, 60.0  # m toward a far goal, and toward one far above or below
LOYAL_LENGTH = 25.0  # m of the last route
TIGHT_TOLL, SQUEEZE_TOLL = 2.0, 10.0
UNSEEN_DIP = 0.6  # m below the aircraft and the goal, to which unknown space is tried
HOPEFUL_CLIMB = 15.0  # m
TALL_ABOVE, TALL_POINTS = 5.0, 100  # m over the aircraft; and more remembered points there than false sky leaves
FENCE_AHEAD = 25.0  # m
MISS_REACH, MISS_COST = 5.5, 3.0  # m from a goal that cannot be reached; and metres worth flying to get one nearer
LAST_STEP = 1.0  # m
HEADROOM = 1.2  # m
DOUBTFUL_TOLL = 15.0  # No spiral goes through what is so likely to be a surface.
BURIED_WITHIN = 3.0  # m
BURIED_ON_THE_WAY, BURIED_AT_THE_END = 0.5, 0.85  # shares of the horizon about an unseen goal

BARRIERS = {
    costmap.OBSTACLE: "obstacles",
    costmap.KEEP_OUT: "a keep-out zone",
    costmap.FENCE: "the fence",
    costmap.CEILING: "the fence's ceiling",
    costmap.RANGE: "the planner's range",
}


class Request(NamedTuple):
    body: BodyState
    obstacles: np.ndarray
    goal: np.ndarray
    corridor: tuple[np.ndarray, np.ndarray]  # the leg's ends
    fence: FenceShape | None
    on_the_way: bool  # the goal is not the mission's last
    stalls: np.ndarray  # places where the aircraft could not get on
    now: float


@dataclass(frozen=True)
class Route:
    corners: np.ndarray
    is_short: bool = False  # it ends as near as it can to a goal that it cannot reach
    closed_by: tuple[str, ...] = ()  # if there is no way, or none that is likely
    must_be_led: bool = False  # it spirals, or avoids the fence, and the policy knows of neither
    sense: int = 0  # of the spiral that it begins with, if it does


class RoutePlanner:
    """Takes a `Request` on each frame, keeps the search under way, and gives the latest `route`."""

    def __init__(self, settings: Settings) -> None:
        airframe = settings.airframe
        self._fence, self._slope = settings.fence, steepest_slope(settings.camera)
        self._needed = airframe.radius + safety_margin(airframe.delay, airframe.lag)
        self._voxel = voxel = max(FINEST_VOXEL, self._needed / 3.4)
        self.map = VoxelMap(voxel, airframe.radius)
        clearances = np.sqrt(np.arange(ROOMY + 1)) * voxel
        preferred = min(max(airframe.radius + settings.flight.clearance, self._needed) + 0.3, REACH * voxel)
        crowding = TIGHT_TOLL * (np.maximum(preferred - clearances, 0.0) / (preferred - self._needed)) ** 2
        self._usual = np.where(clearances < self._needed - 0.6 * voxel, costmap.OBSTACLE, crowding)
        self._squeezed = np.where((self._usual < 0) & (clearances > 0.5 * self._needed), SQUEEZE_TOLL, self._usual)
        self._tiles, self._frontier = costmap.new_tiles(), search.new_frontier()
        self.durations: deque[float] = deque(maxlen=1000)  # s of CPU time that each of the last searches took in all
        self.reset()

    def reset(self) -> None:
        self.route: Route | None = None
        self._search: Iterator[None] | None = None
        self._began = -math.inf
        self._last_path = np.empty((0, 3))
        self._spiral: Spiral | None = None
        self._tightness = self._usual
        self._lid = math.inf  # not to be climbed past, while there is any other way

    def replan_now(self) -> None:
        self._search, self._began = None, -math.inf

    def work(self, request: Request) -> None:
        """One slice, if a search is under way or due."""
        if self._search is None and not -LONGEST_REST < request.now - self._began < PERIOD - 1e-3:
            self._search, self._began, self._duration = self._plan(request), request.now, 0.0
        if self._search is not None:
            before = time.thread_time()
            is_over = next(self._search, True)
            self._duration += time.thread_time() - before
            if is_over:
                self._search = None
                self.durations.append(self._duration)

    def _plan(self, request: Request) -> Iterator[None]:
        """Yields between slices."""
        position, frontier, state = request.body.position, self._frontier, self._frontier.state
        corner = np.floor(position / (BLOCK * self._voxel)).astype(int) - np.array(WINDOW) // 2
        self._origin = corner * BLOCK * self._voxel
        costmap.discard(self._tiles)
        space = self._tiles, self.map.blocks, self._rules(request, tuple(corner.tolist()))
        query = self._query(request, space)
        search.begin(frontier, *space, query, self._placed(self._last_path))
        is_first = True
        while not search.advance(frontier, *space, query, SLICE, is_first):
            is_first = False
            self._began = min(self._began + REST, request.now + LONGEST_REST - PERIOD)
            yield None

        found = state[search.END_COST] < costmap.UNREACHED
        if not found and self._lid < math.inf:
            self._lid, self._began = math.inf, -math.inf
            return
        if not found and self._tightness is self._usual:  # Drift and noise narrow real gaps: go and look at those.
            self._tightness, self._began = self._squeezed, -math.inf
            return
        path = search.path_to(frontier, self._tiles, query.start, int(state[search.END if found else search.NEAREST]))
        end = vector_of(path[-1])
        is_far = found and math.dist(end, query.goal) <= query.far_enough
        reaches = found and math.dist(end, query.goal) < 2.5 * CELL and search.is_open(*space, end, query.goal)
        if reaches:
            path = np.vstack([path, query.goal])
        # The policy finds the last step to a goal beside a trunk, or in it, better than the map's coarse cells do.
        is_beside = found and not reaches and math.dist(end, query.goal) * self._voxel < self._needed + LAST_STEP
        corners = self._origin + search.pull_taut(*space, path) * self._voxel
        if is_far or is_beside:
            corners = np.vstack([corners, request.goal])
        self._last_path = points_along(corners, np.arange(0.0, LOYAL_LENGTH, 0.5 * CELL * self._voxel))
        barred = (
            ()
            if found
            else tuple(name for code, name in BARRIERS.items() if int(state[search.BARRED_BY]) >> int(-code) & 1)
        )
        if found and self._crosses_a_wall():
            barred = (BARRIERS[costmap.OBSTACLE],)
        corners = self._within_view(corners, request, space)
        self.route = Route(
            corners,
            not (reaches or is_far or is_beside),
            barred,
            self._spiral is not None or self._meets_fence(query, space[2]),
            self._spiral.sense if self._spiral else 0,
        )

    def _crosses_a_wall(self) -> bool:
        """Whether the best way found is through an unseen part of one. It is worth a look, but not for ever."""
        node = int(self._frontier.state[search.END])
        while node != search.START and self._tiles.nodes[node, costmap.TOLL] < costmap.HOLE_TOLL:
            node = self._frontier.parents[node]
        return node != search.START

    def _meets_fence(self, query: search.Query, rules: Rules) -> bool:
        """On the straight way to the goal, soon."""
        (x, y, _), (east, north, _) = query.start, np.subtract(query.goal, query.start).tolist()
        distance, along = max(math.hypot(east, north), 1e-6), 0.0
        while along < min(distance, FENCE_AHEAD / self._voxel):
            room = (
                costmap.nearest_line(rules.lines, x + east * along / distance, y + north * along / distance)[0]
                - rules.margin
            )
            if room < 0:
                return True
            along += room + 1.0
        return False

    def _placed(self, points: np.ndarray) -> np.ndarray:
        return (points - self._origin) / self._voxel

    def _rules(self, request: Request, corner: tuple[int, int, int]) -> Rules:
        fence, voxel, position = request.fence, self._voxel, request.body.position
        start, end = request.corridor
        margin = self._fence.margin if fence is None else fence.margin
        lines = [np.array([[*start[:2], *end[:2], self._fence.corridor, 0.0, costmap.FENCE]])]
        for zone in fence.zones if fence else ():
            rest = zone.radius, zone.uncertainty, costmap.KEEP_OUT if zone.keep_out else costmap.FENCE
            ends = np.roll(zone.vertices, -1, axis=0)
            lines.append(np.column_stack([zone.vertices, ends, np.tile(rest, (len(ends), 1))]))
        placed = np.concatenate(lines)
        placed[:, :4] -= np.tile(self._origin[:2], 2)
        placed[:, :6] /= voxel
        # A margin that has grown over the aircraft must not shut it in.
        lacking = margin / voxel - costmap.nearest_line(placed, *self._placed(position)[:2].tolist())[0]
        placed[:, 5] = np.maximum(placed[:, 5] - max(lacking, 0.0), 0.0)

        low, high = sorted((start[2], end[2]))
        floor, ceiling = (
            (low - self._fence.floor, high + self._fence.ceiling) if fence is None else (fence.floor, fence.ceiling)
        )
        floor, ceiling = min(floor + margin, position[2]), max(min(ceiling - margin, self._lid), position[2])
        lacking = max(CELL * voxel - (ceiling - floor), 0.0) / 2  # There must be room for one layer of nodes.
        lowest = min(position[2], request.goal[2]) - max(UNSEEN_DIP, CELL * voxel / 2)
        hopeful = min(ceiling - 1.5 * CELL * voxel, position[2] + HOPEFUL_CLIMB)
        heights = (np.array([floor - lacking, ceiling + lacking, lowest, hopeful]) - self._origin[2]) / voxel
        floor, ceiling, lowest, hopeful = heights.tolist()
        stalls = np.column_stack(
            [self._placed(request.stalls), np.full(len(request.stalls), 1.5 * self._needed / voxel)]
        )
        return Rules(corner, self._tightness, placed, margin / voxel, floor, ceiling, lowest, hopeful, stalls)

    def _query(self, request: Request, space: tuple) -> search.Query:
        start, goal = (vector_of(self._placed(point)) for point in (request.body.position, request.goal))
        offset = request.goal - request.body.position
        planned = min(1.0, PLANNING_RANGE / max(length(offset), 1e-6), HEIGHT_RANGE / max(abs(offset[2]), 1e-6))
        is_among_tall = np.count_nonzero(request.obstacles[:, 2] > request.body.position[2] + TALL_ABOVE) > TALL_POINTS
        costs = MISS_COST, search.CLIMB_AMONG_TALL if is_among_tall else search.CLIMB
        if planned < 1.0:
            return search.Query(start, goal, (1 - planned) * math.dist(start, goal), 0.0, *costs)
        is_missed = not search.is_open(*space, goal, goal) or self._is_buried(request, goal, space)
        return search.Query(start, goal, -1.0, is_missed * MISS_REACH / self._voxel, *costs)

    def _is_buried(self, request: Request, goal: Vector, space: tuple) -> bool:
        """The inside of something thick is never seen, and only a whole lap would prove that it has no door."""
        enough = BURIED_ON_THE_WAY if request.on_the_way else BURIED_AT_THE_END
        if self.map.is_seen(request.goal):
            return False
        return search.walled_share(*space, goal, BURIED_WITHIN / self._voxel) >= enough

    def _within_view(self, corners: np.ndarray, request: Request, space: tuple) -> np.ndarray:
        """With a turn of a spiral first, if the route sets off more steeply than the camera can see."""
        body, last, self._spiral = request.body, self._spiral, None
        aim = next((corner for corner in corners[1:] if length(corner - body.position) > 1.5), corners[-1])
        stalled_here = (np.linalg.norm(request.stalls - body.position, axis=1) < 2 * self._needed).any()
        # A spiral is left along its tangent, since what lies to the side and above has not been seen.
        slope = self._slope if last is None or is_ahead(aim - body.position, body.yaw) else 0.1
        if not is_too_steep(aim - body.position, slope, strictly=last is not None or stalled_here):
            return corners
        for spiral in spirals_from(body, last):
            turn = spiral.points(body.position, aim[2], self._slope)
            placed = [
                vector_of(point) for point in self._placed(turn[: CLEAR_TO_GO_ON if spiral is last else CLEAR_TO_BEGIN])
            ]
            if all(0 < search.survey(*space, a, b)[1] < DOUBTFUL_TOLL for a, b in zip(placed, placed[1:])):
                self._spiral = spiral
                return np.vstack([turn, corners[1:]])
        if corners[:, 2].max() > max(body.position[2], request.goal[2]) + 2 * HEADROOM:
            # With no room to spiral it cannot look up there. Indoors, that is a part of the ceiling that it missed.
            self._lid = max(body.position[2], request.goal[2]) + HEADROOM
            self._began = -math.inf
        return corners
