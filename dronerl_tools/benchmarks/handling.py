"""How it flies, and not only whether it arrives: one manoeuvre a line, in still air so that all motion is its own."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from dronerl_core.parameters.settings import PRESETS
from dronerl_sim.evaluation.benchmark_cases import BenchmarkCase
from dronerl_sim.evaluation.campaign import Campaign, Score
from dronerl_sim.evaluation.engine import each_flight
from dronerl_sim.evaluation.flight import FlightResult
from dronerl_sim.evaluation.rules import ARRIVED
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_sim.vehicle.airframe import GRAVITY
from dronerl_sim.world.generators import barred
from dronerl_sim.world.primitives import trunks, world_of
from dronerl_tools.benchmarks.options import Options, percent, print_header, print_row

FLIGHTS, SEED = 40, 200
LENGTH, HEIGHT = 26.0, 3.0  # m, of the route and above the ground
STILL_AIR = CONDITIONS["field"]._replace(gusts=0.0)
SAMPLE = 0.1  # s between the tilts compared
SETTING_OFF = 4.0  # s, in which it also turns to face the goal
NEAR_GOAL = 2.0  # m


_TRUNK = world_of(trunks(np.array([13.0]), np.array([0.0]), np.array([0.35])))
MANOEUVRES = {
    "A trunk at 1.5 m/s": (_TRUNK, 1.5),
    "A trunk at 5 m/s": (_TRUNK, 5.0),
    "Up a slope of 15 degrees": (world_of(np.empty(0), slope=(math.tan(math.radians(15)), 0.0)), 2.0),
    "Over a hedge 4 m high": (barred(14.0, 0.0, 4.0), 2.0),
    "Under a bridge 3 m up": (barred(14.0, 3.0, 12.0), 2.0),
}


class Handling(NamedTuple):
    rocking_at_first: float  # the root mean square rate of tilt, in degrees a second
    rocking_after: float
    above: float  # m from the straight line, at most
    below: float
    aside: float
    finish: float  # m flown near the goal

    @classmethod
    def of(cls, flight: FlightResult, start: np.ndarray, goal: np.ndarray) -> Handling:
        """For a route along x."""
        times, places = flight.path[:, 0], flight.path[:, 1:]
        level = np.array([np.interp(np.arange(0, flight.time, SAMPLE), times, axis) for axis in places.T[:2]])
        jerk = np.linalg.norm(np.diff(level, 3), axis=0) / SAMPLE**3
        height = places[:, 2] - np.interp(places[:, 0], (start[0], goal[0]), (start[2], goal[2]))
        near = np.linalg.norm(places[1:] - places[-1], axis=1) < NEAR_GOAL
        finish = np.linalg.norm(np.diff(places, axis=0), axis=1)[near.argmax() :].sum()
        stretches = np.split(jerk, [round(SETTING_OFF / SAMPLE)])
        at_first, after = (math.degrees(math.sqrt(np.mean(stretch**2)) / GRAVITY) for stretch in stretches)
        return cls(at_first, after, height.max(), -height.min(), np.abs(places[:, 1]).max(), finish)


def campaign_of(manoeuvre: str, airframe: str, options: Options) -> Campaign:
    world, speed = MANOEUVRES[manoeuvre]
    route = (0.0, 0.0, HEIGHT), (LENGTH, 0.0, HEIGHT + world.ground_height(LENGTH, 0.0))
    campaign = options.campaign(BenchmarkCase("thesis", airframe, speed, "field", 1.0, 0.0), SEED)
    return dataclasses.replace(campaign, world=world, conditions=STILL_AIR, routes=np.array([route]))


def run(options: Options) -> dict[str, Any]:
    print_header(
        *("Manoeuvre", "Airframe", "Arrived, %", "Pace", f"Rocking, degrees/s: first {SETTING_OFF:g} s", "After"),
        *("Above, m", "Below, m", "Aside, m", f"Last {NEAR_GOAL:g} m take, m"),
    )
    results: dict[str, Any] = {}
    for manoeuvre in MANOEUVRES:
        for airframe in PRESETS:
            campaign = campaign_of(manoeuvre, airframe, options)
            assert campaign.routes is not None
            flights = list(each_flight(campaign.fly, options.count(FLIGHTS), manoeuvre))
            score = Score.of(flights)
            arrivals = [Handling.of(flight, *campaign.routes[0]) for flight in flights if flight.outcome == ARRIVED]
            mean = Handling(*np.mean(arrivals or [Handling(*[math.nan] * len(Handling._fields))], axis=0).tolist())
            cells = [*(f"{rate:.0f}" for rate in mean[:2]), *(f"{abs(metres):.2f}" for metres in mean[2:])]
            print_row([manoeuvre, airframe, percent(score.arrived), f"{score.pace:.2f}", *cells])
            results.setdefault(manoeuvre, {})[airframe] = {**dataclasses.asdict(score), **mean._asdict()}
    return results
