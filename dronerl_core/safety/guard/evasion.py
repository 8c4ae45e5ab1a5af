"""Giving way to movers. Stopping is no refuge from something that will not stop, so this looks further ahead.

Each of a few hundred velocities is held for some seconds, as far as its way is known to be free, while the movers go
straight on. The one that best trades room from them against departure from the desired velocity wins.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import ZERO, Vector, dot, norm, plus, times
from dronerl_core.perception.movers.prediction import gap
from dronerl_core.safety.guard.stopping import (
    BLIND_MARGIN,
    BLIND_SPEED,
    Limits,
    Surroundings,
    blindness,
    pass_by,
    unseen_length,
)
from dronerl_core.vehicle.model import Motion, brake

LONGEST_FORESIGHT = 6.1  # s
MOMENTS = np.concatenate([np.arange(0.3, 3.0, 0.15), np.arange(3.0, LONGEST_FORESIGHT, 0.3)])
WEIGHTS = 1 / (1 + (MOMENTS / 3.0) ** 3)
HELD = 3.5  # s. What follows counts too, or keeping pace beside a walker would seem as good as passing behind.
ENDLESS = 1e3  # m
BEARINGS, SLOPES = 24, np.radians(np.array([0.0, 22.0, -15.0]))
TURNS = np.radians([-40.0, 0.0, 40.0])
SHARES = np.array([0.12, 0.25, 0.5, 0.75, 1.0])  # of the top speed
BRISK = 3.0  # m/s; the top speed, unless the cap is less or the aircraft wants more
SET_OFF = 1.2  # m that must be known already; the guard's own rules see to the rest
CHECKED = 5.0  # m of each way; what is free so far is taken to go on
# In m/s of departure from the desired velocity: for each metre of room given up, and each metre within a near miss.
ROOM_COST, NEAR_MISS_COST, NEAR_MISS = 1.5, 15.0, 0.45
LINGERING_COST = 0.3  # a share of those for each second that they last
FICKLE_COST, CLIMBING_COST = 0.3, 0.5  # for each m/s of change from the last choice, and each of height
SLOWING_COST = 0.5  # Waiting is cheaper than swerving, since it leads nowhere new.
LOYALTY = 0.3  # the share by which each m/s of that change also raises the cost of lost room
SLIGHT = 0.2  # a cost of lost room that is not worth stopping for


class Encounter(NamedTuple):
    start: Vector
    velocity: Vector
    response: float  # s; the one time constant that stands for the airframe's lag and limits
    desired: Vector
    movers: np.ndarray
    room: float
    radius: float
    foresight: float


def once_turned(around: Surroundings, yaw: float) -> Surroundings:
    """For choosing where to turn the nose: what is unseen now will be seen by then, if it is not too far round."""
    turns = yaw + TURNS
    gazes = np.concatenate([around.gazes, np.column_stack([np.cos(turns), np.sin(turns)])])
    return around._replace(gazes=gazes, watch_unseen=False)


@jit
def give_way(
    desired: Vector, last: Vector, motion: Motion, room: float, foresight: float, limits: Limits, around: Surroundings
) -> Vector:
    """The desired velocity, or the one that keeps `room` from the movers for `foresight` seconds, if it can.

    `motion` and `around.movers` are those of the moment when the command will start to act.
    """
    encounter = _encounter(desired, motion, room, foresight, limits, around)
    near = np.ascontiguousarray(around.obstacles.T)
    least = _crowding_if_flown(encounter, near, limits, around)
    if least == 0.0:
        return desired
    velocity, asked = motion[1], norm(desired)
    best, least = desired, _cost(desired, least, desired, last)
    cost = _cost(ZERO, _crowding(encounter, ZERO, 0.0), desired, last)
    if cost < least:
        best, least = ZERO, cost
    first = math.atan2(desired[1], desired[0]) if asked > 0.5 else 0.0
    top = min(limits.speed, max(1.2 * asked, BRISK))
    for slope in SLOPES:
        for turn in range(BEARINGS):
            bearing = first + (turn + 1) // 2 * (1 - turn % 2 * 2) * 2 * math.pi / BEARINGS  # the nearest first
            way = math.cos(slope) * math.cos(bearing), math.cos(slope) * math.sin(bearing), math.sin(slope)
            for share in SHARES:
                command = times(min(share * top, limits.vertical_speed / max(abs(way[2]), 1e-6)), way)
                travel = plus(velocity, 1.5, command)
                if _cost(command, 0.0, desired, last) >= least or (
                    share * top > 1.01 * BLIND_SPEED and blindness(travel, around) > 0.6
                ):
                    continue
                # Looking along the way costs the most, so it comes last.
                if _cost(command, _crowding(encounter, command, ENDLESS), desired, last) < least:
                    run, known = _free_run(motion[0], travel, near, limits, around)
                    cost = _cost(command, _crowding(encounter, command, run), desired, last)
                    if known >= min(0.6 * encounter.response * norm(travel), SET_OFF) and cost < least:
                        best, least = command, cost
    return best


@jit
def keeps_room(desired: Vector, motion: Motion, room: float, limits: Limits, around: Surroundings) -> bool:
    encounter = _encounter(desired, motion, room, LONGEST_FORESIGHT, limits, around)
    return _crowding_if_flown(encounter, np.ascontiguousarray(around.obstacles.T), limits, around) < SLIGHT


@jit
def avoided_by_stopping(movers: np.ndarray, motion: Motion, limits: Limits) -> np.ndarray:
    """Those that will pass clear of where the aircraft would stop. Braking for any other only keeps it in their way."""
    stop, kept = brake(motion, limits.model)[1], np.ones(len(movers), np.bool_)
    for index in range(len(movers)):
        for later in MOMENTS[MOMENTS < HELD]:
            kept[index] &= gap(movers, index, stop, later) > limits.radius + limits.margin
    return movers[kept]


@jit
def _encounter(
    desired: Vector, motion: Motion, room: float, foresight: float, limits: Limits, around: Surroundings
) -> Encounter:
    model, velocity, asked = limits.model, motion[1], norm(desired)
    response = model.lag + model.acceleration / model.jerk / 2 + norm(velocity) / model.acceleration / 4
    movers = _within_reach(around.movers, motion[0], room + limits.radius, max(limits.speed, norm(velocity)))
    if asked > BLIND_SPEED and blindness(desired, around) > 0.9:
        desired = times(BLIND_SPEED / asked, desired)
    return Encounter(motion[0], velocity, response, desired, movers, room, limits.radius, foresight)


@jit
def _crowding_if_flown(encounter: Encounter, near: np.ndarray, limits: Limits, around: Surroundings) -> float:
    """Of the desired velocity."""
    if len(encounter.movers) == 0:
        return 0.0
    desired = encounter.desired
    run = _free_run(encounter.start, desired, near, limits, around)[0] if norm(desired) > 0.1 else 0.0
    return _crowding(encounter, desired, run)


@jit
def _cost(command: Vector, crowding: float, desired: Vector, last: Vector) -> float:
    """The closer the call, the more it takes to change sides: dithering before a van is the worst of all."""
    change, fickleness = plus(command, -1.0, desired), norm(plus(command, -1.0, last))
    slowing = min(max(-dot(change, desired) / max(dot(desired, desired), 1e-6), 0.0), 1.0)  # as a share
    departure = SLOWING_COST * slowing * norm(desired) + norm(plus(change, slowing, desired))
    return departure + CLIMBING_COST * abs(change[2]) + crowding + fickleness * (FICKLE_COST + LOYALTY * crowding)


@jit
def _within_reach(movers: np.ndarray, place: Vector, room: float, speed: float) -> np.ndarray:
    kept = np.zeros(len(movers), np.bool_)
    for index in range(len(movers)):
        for later in MOMENTS[::3]:
            kept[index] |= gap(movers, index, place, later) < room + speed * later
    return movers[kept]


@jit
def _free_run(
    start: Vector, travel: Vector, near: np.ndarray, limits: Limits, around: Surroundings
) -> tuple[float, float]:
    """How far the guard would let the airframe go that way, and how much of that is known to be free already."""
    way = times(1 / max(norm(travel), 1e-6), travel)
    blind, run = blindness(way, around), CHECKED
    for plane in around.fence:
        normal = plane[0], plane[1], plane[2]
        if dot(normal, way) > 1e-3:
            run = min(run, max(plane[3] - dot(normal, start), 0.0) / dot(normal, way))
    wanted = limits.radius + limits.margin + blind * BLIND_MARGIN
    radius = min(wanted, pass_by(near, start, start, 0.0)[0] - 0.02)
    run = known = run - pass_by(near, start, plus(start, run, way), radius)[1]
    if around.watch_unseen and run > 0:
        known -= unseen_length(start, plus(start, run, way), blind, limits, around)
    run = known if blind > 0.6 else run  # Where a sensor looks, more comes into view on the way.
    return ENDLESS if run > CHECKED - 1e-3 else run, ENDLESS if known > CHECKED - 1e-3 else known


@jit
def _crowding(encounter: Encounter, command: Vector, run: float) -> float:
    """The cost of the room lost by flying a command, for at most `run` metres, and then the desired velocity again."""
    start, velocity, response, desired, movers, room, radius, foresight = encounter
    speed = norm(command)
    left = run - response * dot(velocity, command) / max(speed, 1e-6)  # once it has coasted
    held = min(HELD, max(left, 0.0) / speed) if speed > 1e-6 else HELD
    resumed = 0.0 if command == desired and held < HELD else 1.0
    total, worst, before = 0.0, np.zeros(len(movers)), 0.15
    for moment in range(len(MOMENTS)):
        later = MOMENTS[moment]
        if later > foresight:
            break
        place = plus(start, later - _flown(later, response), velocity)
        place = plus(place, _flown(later, response) - _flown(later - held, response), command)
        place = plus(place, resumed * _flown(later - HELD, response), desired)
        for index in range(len(movers)):
            clearance = gap(movers, index, place, later) - radius
            lost = max(room - clearance, 0.0)
            cost = ROOM_COST * lost * (1 + lost / room) + NEAR_MISS_COST * max(NEAR_MISS - clearance, 0.0)
            cost *= WEIGHTS[moment]
            worst[index], total = max(worst[index], cost), total + LINGERING_COST * cost * (later - before)
        before = later
    return total + worst.sum()


@jit
def _flown(time: float, response: float) -> float:
    """After a step of 1 m/s in the command."""
    return time - response * (1 - math.exp(-time / response)) if time > 0 else 0.0
