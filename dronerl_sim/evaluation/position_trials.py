"""Long flights under `outdoor`, judged by true position: a survey, a patrol along a fence, and the way home."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from dronerl_core.common.frames import length, turned
from dronerl_core.common.localization import MAP, NO_DATUM
from dronerl_core.common.messages import Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import Geofence, shape_about
from dronerl_sim.evaluation.flight import Loop
from dronerl_sim.evaluation.rules import AFTER_STOP
from dronerl_sim.scenarios import ROUTE_STREAM, Scenario
from dronerl_sim.sensors.conditions import CONDITIONS, Change, Injection
from dronerl_sim.sensors.gps import ORIGIN
from dronerl_sim.simulation import Simulation
from dronerl_sim.world.generators import BORDER, forest
from dronerl_sim.world.primitives import world_of

HEIGHT = 3.0  # m
WORLD_DATUM = np.array(ORIGIN[:2])
SURVEY = [(190.0 * x, 12.5 * lane) for lane in range(5) for x in (lane % 2, 1 - lane % 2)][1:]  # 1 km
PATROL = [(250.0, 0.0), (250.0, 100.0), (0.0, 100.0), (0.0, 0.0)]  # 700 m
STAND_OFF = 4.0  # m from the patrol to three sides of the fence, and on the fourth side to the keep-out
PATROL_FENCE = [(-STAND_OFF, -STAND_OFF), (250 + STAND_OFF, -STAND_OFF), (250 + STAND_OFF, 140.0), (-STAND_OFF, 140.0)]
PATROL_KEEP_OUT = (125.0, 100 - STAND_OFF - 25.0), 25.0
WRONG_SCALE = 0.3
GPS_KINDS = ("open", "canopy", "none")
RESERVE = Settings().home.reserve
SETTLING_TIME = 2.0  # s of hovering after an arrival


@dataclass(frozen=True)
class Trial:
    gps: str
    ending: str  # arrived, collided, timed out, or the status line
    flown: float  # m
    from_home: float  # m, truly, at the end
    fence_clearance: float  # the least, truly
    battery: float
    # Sampled twice a second: the true error and the stated uncertainty, relative to home and on the Earth.
    errors: np.ndarray


class LongFlight:
    """Takes a route's corners about the start and a forest's density, and flies a `Stack` there, noting the truth."""

    def __init__(
        self,
        corners: Sequence[Sequence[float]],
        square_metres_each: float,
        gps: str,
        values: Mapping[str, Any],
        seed: tuple[int, int],
        injection: Injection = Injection(),  # noqa: B008 (a tuple)
    ) -> None:
        settings, start = Settings.from_values(values), np.array([0.0, 0.0, HEIGHT])
        (west, south), (east, north) = np.min([(0, 0), *corners], axis=0), np.max([(0, 0), *corners], axis=0)
        area = (west - 2 * BORDER, east + 2 * BORDER, south - 2 * BORDER, north + 2 * BORDER)
        trunks = forest(np.random.default_rng([*seed, ROUTE_STREAM]), area, square_metres_each)
        world = world_of(trunks[np.hypot(trunks[:, 0], trunks[:, 1]) > 2.0 + trunks[:, 6]])
        conditions = CONDITIONS["outdoor"]._replace(gps=(gps,), injection=injection)
        scenario = Scenario(
            world, start, np.array([*corners[-1], HEIGHT]), math.nan, settings.airframe, conditions, seed
        )
        self.simulation = Simulation(scenario, settings.camera)
        self.loop = Loop(self.simulation, settings)
        self.stack, self._gps = self.loop.stack, gps
        self._corners = np.array([(*corner, 0.0) for corner in corners])
        self._ending = self.loop.engage()
        self.loop.cycle()
        self.home = self.simulation.airframe.position
        self._fence = Geofence(shape_about((*self.home, math.pi / 2), settings.fence))
        self._flown, self._least, self._cycles = 0.0, math.inf, 0
        self._errors: list[tuple[float, ...]] = []

    def fly_out(self, on_earth: bool = False, watch: Callable[[], None] | None = None) -> None:
        """The corners are measured from home or, `on_earth`, are latitudes and longitudes."""
        x, y, z = self.stack.localization.home
        start, datum = ((0.0, 0.0, z), WORLD_DATUM) if on_earth else ((x, y, z), NO_DATUM)
        waypoints = [Waypoint(corner + start, 0.0, MAP, datum) for corner in self._corners]
        if not self._ending:
            self.stack.onboard.mission.start(waypoints, self.stack.onboard.supervisor.engagement)
            self._fly(watch)

    def fly_home(self, watch: Callable[[], None] | None = None) -> None:
        if not self.simulation.collided and not self.stack.return_home():
            self._fly(watch)

    def result(self) -> Trial:
        from_home = length(self.simulation.airframe.position - self.home)
        errors = np.array(self._errors).reshape(-1, 4)
        return Trial(self._gps, self._ending, self._flown, from_home, self._least, self.simulation.dji.battery, errors)

    def _fly(self, watch: Callable[[], None] | None) -> None:
        simulation, stack = self.simulation, self.stack
        route = float(np.linalg.norm(np.diff([np.zeros(3), *self._corners], axis=0), axis=1).sum())
        limit = simulation.time + 4 * route / stack.settings.flight.speed + 30
        while (
            stack.phase == "flying"
            and stack.state != "released"
            and simulation.time < limit
            and not simulation.collided
        ):
            self._step()
            if watch:
                watch()
        self._ending = {"arrived": "arrived", "flying": "timed out"}.get(stack.phase, stack.summary)
        if stack.state == "released":
            self._ending = stack.summary
        end = simulation.time + (SETTLING_TIME if stack.phase == "arrived" else AFTER_STOP)
        while simulation.time < end and not simulation.collided:
            self._step()
        self._ending = "collided" if simulation.collided else self._ending

    def _step(self) -> None:
        before = self.simulation.airframe.position
        self.loop.cycle()
        position, seen = self.simulation.airframe.position, self.stack.onboard.perception
        self._flown += length(position - before)
        self._least = min(self._least, self._fence.clearance(position.tolist()))
        self._cycles += 1
        if seen and self._cycles % 10 == 0:  # Odometry is one cycle old, so `before` is the truth that it tells of.
            where, believed = seen.localization, seen.body.position
            from_home = length((where.to_map(believed) - where.home - before + self.home)[:2])
            on_earth = length((where.to_map(believed, WORLD_DATUM) - before)[:2]) if where.on_earth else math.nan
            self._errors.append((from_home, where.uncertainty, on_earth, where.earth_uncertainty))


def survey(gps: str, seed: int, number: int) -> Trial:
    """A kilometre of lanes in `forest-50`, planned in latitude and longitude."""
    values = {"flight.speed": 3.0, "fence.radius": 250.0}
    flight = LongFlight(_turned(SURVEY, _bearing(seed, number)), 50.0, gps, values, (seed, number))
    flight.fly_out(on_earth=True)
    return flight.result()


def patrol(seed: int, number: int) -> Trial:
    """In `forest-50`. The kinds of GPS take turns, and in a tenth of the flights with GPS odometry's scale is wrong."""
    gps, bearing = GPS_KINDS[number % 3], _bearing(seed, number)
    wrong = (WRONG_SCALE, -WRONG_SCALE)[number // 30 % 2] if gps != "none" and number // 3 % 10 == 0 else 0.0
    centre, radius = PATROL_KEEP_OUT
    values = {
        "flight.speed": 3.0,
        "fence.radius": 400.0,
        "fence.polygon": tuple(np.ravel(_turned(PATROL_FENCE, bearing)).tolist()),
        "fence.keep_out": (*_turned([centre], bearing)[0], radius),
    }
    flight = LongFlight(
        _turned(PATROL, bearing), 50.0, gps, values, (seed, number), Injection(odometry_scale=1 + wrong)
    )
    flight.fly_out()
    return flight.result()


def out_and_back(seed: int, number: int, distance: float = 450.0) -> Trial:
    """Through `forest-36` without GPS."""
    values = {"airframe.name": "small", "flight.speed": 3.0, "fence.radius": distance + 100.0}
    flight = LongFlight(_turned([(distance, 0.0)], _bearing(seed, number)), 36.0, "none", values, (seed, number))
    flight.fly_out()
    flight.fly_home()
    return flight.result()


def short_of_battery(seed: int, number: int) -> Trial:
    """A goal that the battery cannot reach. Its use grows with speed, and by up to a fifth for the wind on one leg."""
    random, bearing = np.random.default_rng([seed, number, 0]), _bearing(seed, number)
    airframe, speed = ("m300", "small")[number % 2], random.uniform(2.0, 4.0)
    level, endurance, wind = random.uniform(0.45, 0.6), random.uniform(300.0, 600.0), random.uniform(-0.1, 0.1)
    distance = level * endurance * speed
    values = {"airframe.name": airframe, "flight.speed": speed, "fence.radius": distance + 500.0}
    charged = Injection((Change(autopilot={"battery": level}),))
    flight = LongFlight(
        _turned([(distance, 0.0)], bearing), 50.0, GPS_KINDS[number % 3], values, (seed, number), charged
    )
    dji, airframe_state = flight.simulation.dji, flight.simulation.airframe

    def drain() -> None:
        velocity = turned(airframe_state.velocity, -bearing) / speed
        dji.drain = (1 + 0.15 * length(velocity) + wind * velocity[0]) / endurance

    flight.fly_out(watch=drain)
    return flight.result()


def _bearing(seed: int, number: int) -> float:
    return np.random.default_rng([seed, number]).uniform(0, math.tau)


def _turned(corners: Sequence[Sequence[float]], bearing: float) -> list[list[float]]:
    return [turned(np.array([*corner, 0.0]), bearing)[:2].tolist() for corner in corners]
