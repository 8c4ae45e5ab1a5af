"""What it costs to fly a velocity among movers: the room that they lose, and the chance of a hit."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import Vector, dot, norm, plus
from dronerl_core.perception.movers.prediction import box_distance, place_sigma
from dronerl_core.vehicle.model import VehicleModel

MOMENTS = np.concatenate([np.arange(0.1, 3.0, 0.25), np.arange(3.1, 6.2, 0.5), [8.0, 11.0]])  # s from now
# In m/s of departure from the desired velocity: for each metre of room given up, and for a graze.
ROOM_COST, GRAZE_COST = 6.0, 28.0
LINGERING_COST = 0.3  # a share of those for each second that they last
NOTICES = 2.5  # times the notice that a mover needs, beyond which it does not count


class Encounter(NamedTuple):
    start: Vector
    velocity: Vector
    desired: Vector
    model: VehicleModel
    response: float  # s; the one time constant that stands for the airframe's lag and limits
    brisk_speed: float  # at which it can get out of the way
    radius: float
    room: float
    foresight: float  # s until the flight will have ended
    movers: np.ndarray


@jit
def crowding(encounter: Encounter, command: Vector, held: float, run: float, enough: float) -> float:
    """Of flying a command for `held` seconds but at most `run` metres, and then the desired velocity again.

    It gives up once the cost passes `enough`.
    """
    places, total = _places(encounter, command, held, run), 0.0
    for index in range(len(encounter.movers)):
        total += _cost_of_passing(places, encounter, index)
        if total > enough:
            break
    return total


@jit
def _places(encounter: Encounter, command: Vector, held: float, run: float) -> np.ndarray:
    """Where the aircraft is at each of the `MOMENTS`."""
    velocity, model, speed = encounter.velocity, encounter.model, max(norm(command), 1e-6)
    left = run - encounter.response * dot(velocity, command) / speed  # once it has coasted
    moving = min(held, max(left, 0.0) / speed)
    swerve, back = plus(command, -1.0, velocity), plus(encounter.desired, -1.0, command)
    places = np.empty((len(MOMENTS), 3))
    for moment, later in enumerate(MOMENTS):
        resumed = _flown(later - held, norm(back), model)
        place = plus(plus(encounter.start, later, velocity), _flown(later, norm(swerve), model), swerve)
        place = plus(place, resumed - _flown(later - moving, norm(back), model), command)
        places[moment] = plus(place, resumed, back)
    return places


@jit
def _flown(time: float, step: float, model: VehicleModel) -> float:
    """The way gained by a step in the command, for each m/s of that. A large step is met at the airframe's limit."""
    time -= model.acceleration / model.jerk / 2
    if time <= 0:
        return 0.0
    rate = model.acceleration / max(step, 1e-6)
    limited = min(max(1 / rate - model.lag, 0.0), time)
    left = time - limited
    return rate * limited**2 / 2 + left - (1 - rate * limited) * model.lag * (1 - math.exp(-left / model.lag))


@jit
def _cost_of_passing(places: np.ndarray, encounter: Encounter, index: int) -> float:
    """What is far off in time counts for little, since there will be other chances to avoid it."""
    movers, room, radius = encounter.movers, encounter.room, encounter.radius
    x, y, _, vx, vy, _, length, width = movers[index, :8]
    breadth, worst, lingering = width + radius, 0.0, 0.0
    notice = 0.9 * (encounter.response + (breadth + room) / encounter.brisk_speed)  # s to get out of its way
    if norm(encounter.desired) == 0.0:  # Or backing away before a walker would seem as good as stepping aside.
        notice *= 2
    for moment in range(len(MOMENTS) - 1):
        begins, span = MOMENTS[moment], MOMENTS[moment + 1] - MOMENTS[moment]
        if begins > min(NOTICES * notice, encounter.foresight):
            break
        here = places[moment, 0], places[moment, 1], places[moment, 2]
        step = places[moment + 1, 0] - here[0], places[moment + 1, 1] - here[1], places[moment + 1, 2] - here[2]
        # The closest approach within the step: a fast mover would pass between two moments.
        dx, dy = here[0] - x - begins * vx, here[1] - y - begins * vy
        ux, uy = step[0] - span * vx, step[1] - span * vy
        share = min(max(-(dx * ux + dy * uy) / max(ux * ux + uy * uy, 1e-9), 0.0), 1.0)
        later = begins + share * span
        sigma = place_sigma(movers, index, later)
        if (dx + share * ux) ** 2 + (dy + share * uy) ** 2 > (length + breadth + max(room + sigma, 4 * sigma)) ** 2:
            continue
        clearance = box_distance(movers, index, plus(here, share, step), later) - radius
        lost = max(room + sigma / 2 - clearance, 0.0)
        # It goes on growing inside the mover, so that there is still a best way out when none is clear.
        graze = math.exp(-clearance / sigma) if clearance > 0 else 1 - clearance / sigma
        graze *= 0.7 + 0.15 * norm(step) / span  # If it cannot miss, it is to hit slowly.
        cost = ROOM_COST * lost * (1 + lost / room) + GRAZE_COST * graze
        cost *= breadth / (breadth + sigma / 2) / (1 + (later / notice) ** 3)  # A doubtful place is less often hit.
        worst, lingering = max(worst, cost), lingering + LINGERING_COST * cost * span
    return worst + lingering
