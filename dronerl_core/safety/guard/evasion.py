"""Giving way to movers. Stopping is no refuge from something that will not stop, so this looks further ahead.

Each of a few hundred velocities is held for a while, as far as its way is known to be free, while the movers go
straight on. The one that best trades room from them against departure from the desired velocity wins.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import ZERO, Vector, dot, norm, plus, times
from dronerl_core.perception.movers.prediction import gap
from dronerl_core.safety.guard.crowding import MOMENTS, Encounter, crowding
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

HOLDS = np.array([1.5, 3.0, 6.0])  # for which a velocity is tried, in time constants of the airframe's response
LONGEST_HOLD = 4.0  # s. What follows counts too, or keeping pace beside a walker would seem as good as passing behind.
ENDLESS = 1e3  # m
BEARINGS, SLOPES = 24, np.radians(np.array([0.0, 22.0, -15.0]))
TURNS = np.radians([-40.0, 0.0, 40.0])
SHARES = np.array([1.0, 0.75, 0.5, 0.25])  # of the top speed
BRISK = 3.0  # m/s; the top speed, unless the cap is less or the aircraft wants more
SET_OFF = 1.2  # m that must be known already; the guard's own rules see to the rest
CHECKED = 5.0  # m of each way; what is free so far is taken to go on
# Beside each m/s of swerve: each m/s of speed lost, of climb, and of change from the last choice, which must cost
# less than the briefest swerve or that would never end.
SLOWING_COST, CLIMBING_COST, FICKLE_COST = 1.4, 0.5, 0.6
REVERSAL_COST = 2.0  # for each m/s to the other side than before: dithering before a van is the worst of all
NARROW_ROOM = 0.5  # m
SLIGHT = 0.2  # a crowding that is not worth leaving the desired velocity for
SETTLING = 1.5  # s that it takes to arrive, besides the way there


class Wish(NamedTuple):
    velocity: Vector
    room: float  # m from each mover
    lasts: float = ENDLESS  # s until the goal is reached


def once_turned(around: Surroundings, yaw: float) -> Surroundings:
    """For choosing where to turn the nose: what is unseen now will be seen by then, if it is not too far round."""
    turns = yaw + TURNS
    gazes = np.concatenate([around.gazes, np.column_stack([np.cos(turns), np.sin(turns)])])
    return around._replace(gazes=gazes, watch_unseen=False)


@jit
def give_way(wish: Wish, last: Vector, motion: Motion, limits: Limits, around: Surroundings) -> Vector:
    """The desired velocity, or one that keeps the room from the movers, if any does.

    `motion` and `around.movers` are those of the moment when the command will start to act.
    """
    desired, encounter = wish.velocity, _encounter(wish, motion, limits, around)
    least = _crowding_if_flown(encounter)
    if least < SLIGHT:
        return desired
    best, least = desired, least + _departure(desired, 0.0, wish, last)
    near = np.ascontiguousarray(around.obstacles.T)
    for command in _candidates(desired, last, limits):
        travel, run = plus(motion[1], 1.3, command), ENDLESS if command == ZERO else -1.0
        if norm(command) > 1.01 * BLIND_SPEED and blindness(travel, around) > 0.6:
            continue
        for hold in HOLDS:
            held = min(hold * encounter.response, LONGEST_HOLD)
            departure = _departure(command, hold / HOLDS[-1], wish, last)
            if departure >= least:
                break
            cost = departure + crowding(encounter, command, held, ENDLESS, least - departure)
            if cost < least and run < 0:  # Looking along the way costs the most, so it comes last.
                run, known = _free_run(motion[0], travel, near, limits, around)
                if known < min(0.6 * encounter.response * norm(travel), SET_OFF):
                    break
            if cost < least and run < ENDLESS:
                cost = departure + crowding(encounter, command, held, run, least - departure)
            if cost < least:
                best, least = command, cost
    return best


@jit
def crowding_of(wish: Wish, motion: Motion, limits: Limits, around: Surroundings) -> float:
    return _crowding_if_flown(_encounter(wish, motion, limits, around))


@jit
def avoided_by_stopping(movers: np.ndarray, motion: Motion, limits: Limits) -> np.ndarray:
    """Those that will pass clear of where the aircraft would stop. Braking for any other only keeps it in their way."""
    stop, kept = brake(motion, limits.model)[1], np.ones(len(movers), np.bool_)
    for index in range(len(movers)):
        for later in MOMENTS[MOMENTS < LONGEST_HOLD]:
            kept[index] &= gap(movers, index, stop, later) > limits.radius + limits.margin
    return movers[kept]


@jit
def _encounter(wish: Wish, motion: Motion, limits: Limits, around: Surroundings) -> Encounter:
    desired, room, lasts = wish
    (start, velocity, _), model, asked = motion, limits.model, norm(desired)
    response = model.lag + model.acceleration / model.jerk / 2 + norm(velocity) / model.acceleration / 4
    movers = _within_reach(around.movers, start, room + limits.radius, max(limits.speed, norm(velocity)))
    if asked > BLIND_SPEED and blindness(desired, around) > 0.9:
        desired = times(BLIND_SPEED / asked, desired)
    brisk = min(limits.speed, BRISK)
    return Encounter(start, velocity, desired, model, response, brisk, limits.radius, room, lasts + SETTLING, movers)


@jit
def _crowding_if_flown(encounter: Encounter) -> float:
    """Of the desired velocity. Whoever asks for it is trusted to steer round what stands still."""
    return crowding(encounter, encounter.desired, LONGEST_HOLD, ENDLESS, ENDLESS)


@jit
def _candidates(desired: Vector, last: Vector, limits: Limits) -> list[Vector]:
    """The likeliest first, so that most of the rest can be given up early."""
    asked, commands = norm(desired), [last, ZERO]
    first, top = math.atan2(desired[1], desired[0]) * (asked > 0.5), min(limits.speed, max(1.2 * asked, BRISK))
    for slope in SLOPES:
        for turn in range(BEARINGS):
            bearing = first + (turn + 1) // 2 * (1 - turn % 2 * 2) * 2 * math.pi / BEARINGS
            way = math.cos(slope) * math.cos(bearing), math.cos(slope) * math.sin(bearing), math.sin(slope)
            for share in SHARES:
                commands.append(times(min(share * top, limits.vertical_speed / max(abs(way[2]), 1e-6)), way))
    return commands


@jit
def _departure(command: Vector, duration: float, wish: Wish, last: Vector) -> float:
    """The cost of not flying what is desired. `duration` is a share of the longest."""
    desired, change = wish.velocity, plus(command, -1.0, wish.velocity)
    # It is better to wait where a swerve would have to be wide, as for a person, or would carry it past the goal.
    haste = SLOWING_COST * max(min(wish.lasts / LONGEST_HOLD / 2, NARROW_ROOM / wish.room, 1.0), 0.3)
    slowing = min(max(-dot(change, desired) / max(dot(desired, desired), 1e-6), 0.0), 1.0)  # as a share
    cost = haste * slowing * norm(desired) + norm(plus(change, slowing, desired)) + CLIMBING_COST * abs(change[2])
    side = plus(last, -1.0, desired)
    reversal = max(-dot(change, side), 0.0) / max(norm(side), 0.5)
    return cost * (1 + duration) / 2 + FICKLE_COST * norm(plus(command, -1.0, last)) + REVERSAL_COST * reversal


@jit
def _within_reach(movers: np.ndarray, place: Vector, room: float, speed: float) -> np.ndarray:
    kept = np.zeros(len(movers), np.bool_)
    for index in range(len(movers)):
        for later in MOMENTS[::3]:
            kept[index] |= gap(movers, index, place, later) < room + speed * (later + 0.5)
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
