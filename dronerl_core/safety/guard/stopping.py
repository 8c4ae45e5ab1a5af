"""The guard's rules: where a command and then braking would take the airframe, and what is wrong with it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.common.vectors import Vector, dot, norm, plus, times
from dronerl_core.perception.free_space import FREE, SOLID, KnownSpace, in_a_sphere, is_free, look_up, to_nearest_sphere
from dronerl_core.perception.movers.prediction import gap
from dronerl_core.vehicle.model import Motion, VehicleModel, brake, carried_on, pushing_on, respond, with_lag

CLEAR, OBSTACLE, UNSEEN, FENCE, MOVER = range(5)

# What a metre of violation costs, in m/s of departure from the desired velocity. Safety always wins over that, and
# closing on a known obstacle over any precaution. Regaining a margin already lost is not worth leaving known space.
OBSTACLE_COST, FENCE_COST, UNSEEN_COST, RETREAT_COST = 200.0, 30.0, 15.0, 10.0
MOVER_COST = 10.0  # Nor is getting out of a mover's way.
# For each m/s commanded along the motion, where a rule is broken anyway; and a share of what touching already costs.
PRESSING_ON_COST, PRESSING_ON_SHARE = 2.0, 0.15
# When flying where the camera is not looking: extra margin in m, a top speed in m/s, and the cost of each m/s over it.
BLIND_MARGIN, BLIND_SPEED, HASTE_COST = 0.25, 1.0, 6.0
OBLIQUE_MARGIN, GUST_ROOM = 0.2, 0.12  # m; the first is at most BLIND_MARGIN, which the search allows for
# Shares of the margin that are lost where slowing begins, and where only this many m/s are left.
SLOWING_FROM, SLOWEST_AT, SLOWEST = 0.1, 0.5, 0.7
FENCE_LEAD = 0.2  # s of the speed towards a line, since odometry may put that speed some per cent too low
NOTABLE_SWERVE = 0.05  # m
PROBE_SPACING = 0.2  # m
STOPPING_MOMENTS = 10  # at which movers are checked
# Together these keep the airframe within 0.3 m of known space. The camera's view is wide but not tall.
OVERHANG_LEVEL, OVERHANG_VERTICAL, PROBE_SLIDE = 0.1, 0.25, 0.16  # m

# Directions to the airframe's edge: ahead, left and up. The first five are tried all along a path, the rest at its end.
_PROBES = np.array(
    [(1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    + [(0.7, 0.7 * side, 0) for side in (1, -1)]
    + [(0.7, 0, 0.7 * side) for side in (1, -1)]
    + [(0.3, 0.67 * side, 0.67 * height) for side in (1, -1) for height in (1, -1)]
)


class Limits(NamedTuple):
    radius: float
    margin: float
    model: VehicleModel  # the most sluggish that the aircraft may be
    brisk: VehicleModel  # and the briskest
    wind: Vector
    speed: float
    vertical_speed: float
    commitment: float  # how long a command may stay in force before braking can begin


class Surroundings(NamedTuple):
    obstacles: np.ndarray
    known: KnownSpace
    fence: np.ndarray
    gazes: np.ndarray  # rows of x and y: the level directions in which a sensor looks
    ground: float
    watch_unseen: bool
    movers: np.ndarray  # as `predicted` gives them, for the moment when the command will start to act


@jit
def axes_along(along: Vector) -> tuple[Vector, Vector, Vector]:
    """Unit vectors along a direction, level to its left, and above it."""
    size, level = norm(along), math.hypot(along[0], along[1])
    ahead = times(1 / size, along) if size > 1e-6 else (1.0, 0.0, 0.0)
    left = (-along[1] / level, along[0] / level, 0.0) if level > 1e-6 else (0.0, 1.0, 0.0)
    return ahead, left, (-ahead[2] * left[1], ahead[2] * left[0], ahead[0] * left[1] - ahead[1] * left[0])


@jit
def pass_by(near: np.ndarray, start: Vector, end: Vector, radius: float) -> tuple[float, float]:
    """The least distance from a segment to the points, and how much of it lies past the first touch."""
    leg = plus(end, -1.0, start)
    span = np.float32(norm(leg))
    scale = 1 / max(float(span), 1e-6)
    ux, uy, uz = np.float32(leg[0] * scale), np.float32(leg[1] * scale), np.float32(leg[2] * scale)
    x, y, z, body = np.float32(start[0]), np.float32(start[1]), np.float32(start[2]), np.float32(radius * radius)
    # The least of whole numbers vectorises, and the least of floats does not: count in small units.
    units, zero = np.float32(1e5), np.float32(0)
    least, touch = np.int32(2e9), np.int32(span * units)
    whole = touch
    for i in range(near.shape[1]):
        dx, dy, dz = near[0, i] - x, near[1, i] - y, near[2, i] - z
        along = dx * ux + dy * uy + dz * uz
        aside = dx * dx + dy * dy + dz * dz - along * along
        beyond = along - min(max(along, zero), span)
        least = min(least, np.int32(min(aside + beyond * beyond, np.float32(1e3)) * units))
        entry = along - np.sqrt(np.abs(body - aside))
        entry = entry if (aside < body) & (along > zero) else span
        touch = min(touch, np.int32(entry * units))
    return math.sqrt(max(int(least), 0) / 1e5), (int(whole) - max(int(touch), 0)) / 1e5


@jit
def unseen_length(start: Vector, end: Vector, blind: float, limits: Limits, around: Surroundings) -> float:
    """How much of a segment lies past the first place where the airframe's leading half leaves known space.

    Unless it is flying blind, it may overhang a little into space that no view covers; never into the back of
    something that was seen, nor below the ground that it took off from.
    """
    known = around.known
    leg = plus(end, -1.0, start)
    span = norm(leg)
    ahead, left, up = axes_along(leg)
    level = max(limits.radius - OVERHANG_LEVEL, 0.0) + blind * (OVERHANG_LEVEL + limits.margin)
    vertical = max(limits.radius - OVERHANG_VERTICAL, 0.0)
    steps = int(span / PROBE_SPACING) + 1
    for step in range(1, steps + 1):
        centre = plus(start, step / steps, leg)
        for probe in range(len(_PROBES) if step == steps else 5):
            towards = plus(plus(times(_PROBES[probe, 0], ahead), _PROBES[probe, 1], left), _PROBES[probe, 2], up)
            tall = level if probe == 0 else vertical
            edge = centre[0] + level * towards[0], centre[1] + level * towards[1], centre[2] + tall * towards[2]
            # Any known place near enough will do: one lost patch of one old view should not bar the way.
            for slide in (0.0, PROBE_SLIDE, -PROBE_SLIDE):
                x, y, z = plus(edge, slide * (1 - _PROBES[probe, 0]), ahead)
                free = is_free(x, y, z, known)
                if free:
                    break
            x, y, z = plus(centre, limits.radius + limits.margin / 2, towards)
            seen = look_up(x, y, z, known.depths, known.poses, known.lenses)
            solid = seen == SOLID or (seen != FREE and z < around.ground and ahead[2] < 0.0)
            if not free or (solid and not in_a_sphere(x, y, z, known.spheres)):
                return span * (steps - step + 1) / steps
    return 0.0


@jit
def _along_a_gaze(travel: Vector, around: Surroundings) -> float:
    most = -1e9
    for gaze in around.gazes:
        most = max(most, travel[0] * gaze[0] + travel[1] * gaze[1])
    return most


@jit
def blindness(travel: Vector, around: Surroundings) -> float:
    """0 up to 45 degrees from where a sensor looks, and 1 from 60."""
    return min(max((0.7 - _along_a_gaze(travel, around) / max(norm(travel), 1e-6)) / 0.2, 0.0), 1.0)


@jit
def _obliqueness(travel: Vector, around: Surroundings) -> float:
    """0 up to 20 degrees from where a sensor looks, on the level, and 1 from 40."""
    level = max(math.hypot(travel[0], travel[1]), 1e-6)
    return min(max((0.94 - _along_a_gaze(travel, around) / level) / 0.17, 0.0), 1.0)


@jit
def _margin_lost_to_movers(
    start: Vector, turn: Vector, stop: Vector, speed: float, limits: Limits, movers: np.ndarray
) -> float:
    """The most, at any moment until the aircraft has all but stopped. It brakes from `speed` at `turn`."""
    fading = max(norm(plus(stop, -1.0, turn)) / max(speed, 0.1), limits.model.lag)  # as a time constant
    least = 1e3
    for step in range(STOPPING_MOMENTS + 2 if len(movers) else 0):
        if step < 2:
            later, place = limits.commitment * (step + 1) / 2, plus(start, (step + 1) / 2, plus(turn, -1.0, start))
        else:
            braking = 2.0 * (step - 1) / STOPPING_MOMENTS
            later = limits.commitment + braking * fading
            place = plus(turn, 1 - math.exp(-1.3 * braking), plus(stop, -1.0, turn))
        for index in range(len(movers)):
            least = min(least, gap(movers, index, place, later))
    return max(limits.radius + limits.margin - least, 0.0)


@jit
def _speed_within_margin(distance: float, limits: Limits) -> float:
    """A lost margin shows that the aircraft is not going where it is sent. An error of heading grows with speed."""
    lost = 1.0 - (distance - limits.radius) / limits.margin
    if lost <= SLOWING_FROM:
        return 1e3
    return SLOWEST + max(limits.speed - SLOWEST, 0.0) * max(SLOWEST_AT - lost, 0.0) / (SLOWEST_AT - SLOWING_FROM)


@jit
def violation_cost(
    command: Vector, motion: Motion, near: np.ndarray, limits: Limits, around: Surroundings, enough: float
) -> tuple[float, int]:
    """The cost of sending a command and then braking, and its main cause. Gives up once it passes `enough`.

    `near` holds the obstacle points within reach, one coordinate a row.
    """
    target = plus(command, 1.0, limits.wind)
    slowly = respond(motion, target, limits.model, limits.commitment)
    slowly = pushing_on(slowly, respond(motion, target, with_lag(limits.model, limits.brisk.lag), limits.commitment))
    briskly = respond(motion, target, limits.brisk, limits.commitment)
    committed = carried_on(slowly, briskly, limits.model)
    cost, cause = _cost_of_stop(command, motion, committed, near, limits, around, enough)
    # A brisk aircraft would also swerve or dive, where a sluggish one carries on. Either may be the one that hits.
    gained = plus(plus(briskly[0], -1.0, committed[0]), limits.model.lag, plus(briskly[1], -1.0, committed[1]))
    if cost < enough and committed != slowly and norm(gained) > NOTABLE_SWERVE:
        swerving = _cost_of_stop(command, motion, (briskly[0], briskly[1], slowly[2]), near, limits, around, enough)
        if swerving[0] > cost:
            return swerving
    return cost, cause


@jit
def _cost_of_stop(
    command: Vector,
    motion: Motion,
    committed: Motion,
    near: np.ndarray,
    limits: Limits,
    around: Surroundings,
    enough: float,
) -> tuple[float, int]:
    """`committed` is the motion when braking begins."""
    start, velocity, _ = motion
    turn, speed = committed[0], norm(committed[1])
    corner, stop = brake(committed, limits.model)
    # Most stops are straight enough for one segment.
    chord, bulge = plus(stop, -1.0, turn), plus(corner, -1.0, turn)
    if norm(plus(bulge, -min(max(dot(bulge, chord) / max(dot(chord, chord), 1e-9), 0.0), 1.0), chord)) < 0.04:
        corner = stop
    path = (start, turn, corner, stop)
    segments = 2 if corner == stop else 3

    fence = 0.0
    for plane in around.fence:
        normal = (plane[0], plane[1], plane[2])
        on_the_way = max(dot(normal, turn), dot(normal, corner) if segments == 3 else -1e9)
        limit = plane[3] - FENCE_LEAD * max(dot(normal, velocity), 0.0)
        # The fence itself moves when the position is corrected, which must not drive the aircraft into the unseen.
        line = max(limit, dot(normal, start))
        fence += FENCE_COST * (max(0.0, dot(normal, stop) - line) + max(0.0, on_the_way - line))
        fence += RETREAT_COST * max(0.0, min(dot(normal, stop), line) - limit)

    # What the aircraft flies toward without looking was last seen from afar, and is not quite where it is remembered.
    # Its present motion counts too, or swerving toward the nose would seem safer than braking.
    blind = blindness(plus(stop, -1.0, start), around)
    blind = max(blind, blindness(velocity, around) * min(max(norm(velocity) - 0.5, 0.0) * 2, 1.0))
    blind_radius = limits.radius + blind * (limits.margin + BLIND_MARGIN)
    least, obstacle = 1e9, 0.0
    for i in range(segments):
        distance, past_touch = pass_by(near, path[i], path[i + 1], limits.radius)
        if least < limits.radius:  # Going on after a touch all counts, or the far side of a wall would seem safe.
            past_touch = max(dot(plus(path[i + 1], -1.0, path[i]), velocity), 0.0) / max(norm(velocity), 0.1)
        least, obstacle = min(least, distance), obstacle + OBSTACLE_COST * past_touch
        if blind > 0.0:
            obstacle += UNSEEN_COST * pass_by(near, path[i], path[i + 1], blind_radius)[1]
    # Flying at a slant, the aircraft passes the side of a trunk that the edge of the view has hidden.
    slant = _obliqueness(plus(stop, -1.0, start), around) * min(max(max(speed, norm(velocity)) - 0.7, 0.0), 1.0)
    wanted = limits.radius + limits.margin + OBLIQUE_MARGIN * slant
    if least < wanted:
        at_start, at_rest = pass_by(near, start, start, 0.0)[0], pass_by(near, stop, stop, 0.0)[0]
        kept = min(wanted, at_start)
        at_rest = least if least < limits.radius else at_rest
        obstacle += OBSTACLE_COST * (max(0.0, kept - least) + max(0.0, kept - at_rest))
        obstacle += RETREAT_COST * max(0.0, wanted - at_rest)
        obstacle += FENCE_COST * max(
            0.0, limits.radius + GUST_ROOM - at_rest
        )  # So close, the unseen is the lesser risk.
        obstacle += HASTE_COST * max(0.0, speed - _speed_within_margin(at_start, limits))

    mover = MOVER_COST * _margin_lost_to_movers(start, turn, stop, speed, limits, around.movers)

    unseen = 0.0
    if around.watch_unseen and fence + obstacle + mover < enough:
        if unseen_length(start, turn, blind, limits, around) > 0.0:
            # Already at the edge, as after a gust: the way back is toward where the airframe has been.
            unseen = to_nearest_sphere(stop[0], stop[1], stop[2], around.known.spheres, limits.radius - OVERHANG_LEVEL)
        else:
            for i in range(1, segments):
                beyond = unseen_length(path[i], path[i + 1], blind, limits, around) if unseen == 0.0 else 1e9
                unseen += min(beyond, norm(plus(path[i + 1], -1.0, path[i])))
        unseen = UNSEEN_COST * unseen + HASTE_COST * blind * max(0.0, speed - BLIND_SPEED)

    worst = max(fence, obstacle, unseen)
    if worst > 1.0:  # Commands that saturate the model all end alike, but the real aircraft may brake harder for more.
        pressing_on = max(0.0, dot(command, velocity)) / max(norm(velocity), 1.0)
        unseen += pressing_on * (PRESSING_ON_COST + PRESSING_ON_SHARE * obstacle * (least < limits.radius))
    cause = CLEAR if worst == 0.0 else OBSTACLE if worst == obstacle else FENCE if worst == fence else UNSEEN
    return fence + obstacle + unseen + mover, MOVER if mover > worst else cause
