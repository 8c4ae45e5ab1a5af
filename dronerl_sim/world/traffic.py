"""The movers that `--movers` names: walkers, vans and crowds laid about a route, or spheres from a CSV file."""

from __future__ import annotations

import bisect
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length, turned
from dronerl_core.common.tables import METRES, parse_sheet, read_text
from dronerl_sim.world.generators import BORDER, Random
from dronerl_sim.world.interface import World
from dronerl_sim.world.moving import BOX, ROUND, KeyframedMovers, Movers
from dronerl_sim.world.routes import END_CLEARANCE

FREE_RUN = 4.0  # s before the meeting, from which an aimed mover takes no more notice of the aircraft
HOVER_MEETING, HOVER_WAIT = 7.0, 12.0  # s until a walker reaches a hovering aircraft, and until that gets its goal
CROWD_AREA = 50.0  # m² for each walker
MOST_MOVERS = 2000
COLUMNS = ("mover", "t", "x", "y", "z", "radius")


class Kind(NamedTuple):
    half_size: tuple[float, float, float]
    form: float
    speeds: tuple[float, float]
    route_height: float  # m above the ground, of a route that is drawn for it


WALKER = Kind((0.25, 0.25, 0.9), ROUND, (1.0, 1.5), 1.5)
VAN = Kind((2.5, 1.0, 1.25), BOX, (3.0, 5.0), 2.0)

# A kind, and the headings that it draws from: degrees from the route's or, for a hovering aircraft, from its nose.
AIMED = {
    "walker": (WALKER, (90, -90, 180, 180)),
    "crossing-walker": (WALKER, (90, -90)),
    "oncoming-walker": (WALKER, (180,)),
    "van": (VAN, (180,)),
    "crossing-van": (VAN, (90, -90)),
}
AT_A_HOVER = {"walker-behind": (WALKER, (0,)), "walker-ahead": (WALKER, (180,))}
CROWD = "crowd"
NAMES = ", ".join([*AIMED, *AT_A_HOVER, CROWD])


def movers_for(listed: str, flight: int) -> str:
    """Several, with commas between them, are flown by turns."""
    names = [listed] if Path(listed).is_file() else [name.strip() for name in listed.split(",")]
    for name in names:
        if listed and name.lower() not in (*AIMED, *AT_A_HOVER, CROWD) and not Path(name).is_file():
            raise InputError(f"movers {name!r} is neither a file nor one of {NAMES}")
    return names[flight % len(names)]


def route_height(name: str) -> float | None:
    """So low that the route meets them. None for a file, or for no movers."""
    kinds = {**AIMED, **AT_A_HOVER, CROWD: (WALKER, ())}
    return kinds[name.lower()][0].route_height if name.lower() in kinds else None


def draw_movers(name: str, world: World, start: np.ndarray, goal: np.ndarray, speed: float, random: Random) -> Movers:
    """`speed` is the flight's cap, at which a single mover expects the aircraft to come."""
    if name.lower() == CROWD:
        return Crowd(world, start, goal, random)
    if name.lower() in AIMED:
        return Interceptor(*AIMED[name.lower()], world, random, start, goal, speed)
    if name.lower() in AT_A_HOVER:
        return Intruder(*AT_A_HOVER[name.lower()], world, random)
    return read_movers(Path(name), world)


class _Aimed(Movers):
    """One mover, which keeps the places that `_aim` gives it, and goes straight on from the last."""

    def __init__(self, kind: Kind, headings: tuple[int, ...], world: World, random: Random) -> None:
        self._world, self._speed = world, random.uniform(*kind.speeds)
        self._turn = math.radians(random.choice(headings))
        self.shapes = np.array([[*kind.half_size, 0.0, kind.form]])
        self._velocity = np.zeros(2)
        self._times: list[float] = []
        self._places: list[np.ndarray] = []

    def centres(self, time: float) -> np.ndarray:
        later = bisect.bisect(self._times, time)
        if 0 < later < len(self._times):
            share = (time - self._times[later - 1]) / (self._times[later] - self._times[later - 1])
            x, y = self._places[later - 1] * (1 - share) + self._places[later] * share
        else:
            nearest = max(later - 1, 0)
            x, y = self._places[nearest] + self._velocity * (time - self._times[nearest])
        return np.array([[x, y, self._world.ground_height(x, y) + self.shapes[0, 2]]])

    def _aim(self, time: float, meeting: np.ndarray, wait: float, bearing: float) -> None:
        """So as to be at `meeting` after `wait` more seconds."""
        self.shapes[0, 3] = heading = bearing + self._turn
        self._velocity = self._speed * np.array([math.cos(heading), math.sin(heading)])
        self._times.append(time)
        self._places.append(meeting - self._velocity * wait)


class Interceptor(_Aimed):
    """Stays on course to meet a straight flight at the cap half way along the route, until `FREE_RUN` before that."""

    def __init__(
        self,
        kind: Kind,
        headings: tuple[int, ...],
        world: World,
        random: Random,
        start: np.ndarray,
        goal: np.ndarray,
        speed: float,
    ) -> None:
        super().__init__(kind, headings, world, random)
        self._bearing, self._cap = math.atan2(goal[1] - start[1], goal[0] - start[0]), speed
        self._along = np.array([math.cos(self._bearing), math.sin(self._bearing)])
        self._meeting = (start + (goal - start) * random.uniform(0.45, 0.65))[:2]
        self._is_free = False

    def follow(self, time: float, position: np.ndarray, yaw: float) -> None:
        if not self._is_free:
            wait = float((self._meeting - position[:2]) @ self._along) / self._cap
            self._is_free = wait <= FREE_RUN
            wait = wait if self._times else max(wait, FREE_RUN)
            self._aim(time, position[:2] + self._along * self._cap * wait, wait, self._bearing)


class Intruder(_Aimed):
    """Walks through the place where the aircraft starts, while that hovers there."""

    wait = HOVER_WAIT

    def follow(self, time: float, position: np.ndarray, yaw: float) -> None:
        if not self._times:
            self._aim(time, position[:2], HOVER_MEETING, yaw)


class Crowd(Movers):
    """Walkers on straight lines all about the route. One that leaves at an edge comes back in at the opposite one."""

    def __init__(self, world: World, start: np.ndarray, goal: np.ndarray, random: Random) -> None:
        self._world, self._start = world, start
        bearing = math.atan2(goal[1] - start[1], goal[0] - start[0])
        self._axes = np.array([turned(axis, bearing)[:2] for axis in np.eye(3)[:2]])
        self._size = np.array([length((goal - start)[:2]), 0.0]) + 2 * BORDER
        count = round(self._size.prod() / CROWD_AREA)
        if count > MOST_MOVERS:
            raise InputError(f"a crowd about this route would hold more than the supported {MOST_MOVERS:,} movers")
        self._places = random.random((count, 2)) * self._size
        while (close := np.hypot(*(self._places - BORDER).T) < END_CLEARANCE + WALKER.half_size[0]).any():
            self._places[close] = random.random((close.sum(), 2)) * self._size
        headings, speeds = random.uniform(0, math.tau, count), random.uniform(*WALKER.speeds, (count, 1))
        self._velocities = speeds * np.column_stack([np.cos(headings), np.sin(headings)])
        self.shapes = np.tile([*WALKER.half_size, 0.0, WALKER.form], (count, 1))

    def centres(self, time: float) -> np.ndarray:
        level = self._start[:2] + ((self._places + self._velocities * time) % self._size - BORDER) @ self._axes
        return np.column_stack([level, self._world.ground_heights(level) + WALKER.half_size[2]])


def read_movers(path: Path, world: World) -> KeyframedMovers:
    """Spheres, in the coordinates of the world's file. Each plays its own rows forward and back."""
    try:
        _, sheet = parse_sheet(read_text(path), (COLUMNS,))
        names = np.array(sheet.text("mover"))
        values = sheet.numbers({"t": {"s": 1.0}, **dict.fromkeys(COLUMNS[2:], METRES)})
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    lines, radii = np.array(sheet.lines), values[:, 4]
    for line in lines[(radii <= 0) | (radii > 100)][:1]:
        raise InputError(f"{path}, line {line}: a radius must be more than 0 and at most 100 m")
    distinct, owners = np.unique(names, return_inverse=True)
    if len(distinct) > MOST_MOVERS:
        raise InputError(f"{path} has {len(distinct):,} movers, and at most {MOST_MOVERS:,} are supported")
    values[:, 1:4] = world.coordinates.from_file(values[:, 1:4])
    paths, shapes = [], []
    for mover, name in enumerate(distinct.tolist()):
        rows = np.flatnonzero(owners == mover)
        rows = rows[np.argsort(values[rows, 0], kind="stable")]
        for line in lines[rows[1:]][np.diff(values[rows, 0]) == 0][:1]:
            raise InputError(f"{path}, line {line}: mover {name} already has a place at that time")
        for line in lines[rows][radii[rows] != radii[rows[0]]][:1]:
            raise InputError(f"{path}, line {line}: mover {name} must keep its radius of {radii[rows[0]]:g} m")
        paths.append(values[rows, :4])
        shapes.append([radii[rows[0]]] * 3 + [0.0, ROUND])
    return KeyframedMovers(paths, np.array(shapes))
