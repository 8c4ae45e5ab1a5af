"""The guard's arithmetic: where a command would leave the airframe, and the nearest command that is safe."""

from __future__ import annotations

import math
from typing import NamedTuple, Tuple

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.perception.free_space import FREE, SOLID, in_a_sphere, look_up, to_nearest_sphere

Vector = Tuple[float, float, float]

CLEAR, OBSTACLE, UNSEEN, FENCE = range(4)

# What a metre of trespass costs, in m/s of departure from the wish. Safety always wins over the wish, and
# a known obstacle over any precaution.
OBSTACLE_COST, FENCE_COST, UNSEEN_COST = 200.0, 30.0, 15.0
# Turning a wish aside costs more than slowing it, so the guard slides along a surface only at a glancing angle.
SIDEWAYS_COST = 1.1
# When flying where the camera is not looking: extra room in m, a top speed in m/s, and the cost of each m/s over it.
BLIND_MARGIN, BLIND_SPEED, HASTE_COST = 0.25, 1.0, 6.0
PROBE_SPACING = 0.2  # m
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
    lag: float
    acceleration: float
    speed: float
    vertical_speed: float
    commitment: float  # how long a command may stay in force before braking can begin
    sight: float


class Surroundings(NamedTuple):
    obstacles: np.ndarray
    depths: np.ndarray
    poses: np.ndarray
    intrinsics: np.ndarray
    spheres: np.ndarray
    fence: np.ndarray
    gaze: Vector  # level
    watch_unseen: bool


@jit
def _plus(a: Vector, scale: float, b: Vector) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@jit
def _times(scale: float, a: Vector) -> Vector:
    return scale * a[0], scale * a[1], scale * a[2]


@jit
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit
def _size(a: Vector) -> float:
    return math.sqrt(_dot(a, a))


@jit
def _axes(along: Vector) -> tuple[Vector, Vector, Vector]:
    """Unit vectors along a direction, level to its left, and above it."""
    size, level = _size(along), math.hypot(along[0], along[1])
    ahead = _times(1 / size, along) if size > 1e-6 else (1.0, 0.0, 0.0)
    left = (-along[1] / level, along[0] / level, 0.0) if level > 1e-6 else (0.0, 1.0, 0.0)
    return ahead, left, (-ahead[2] * left[1], ahead[2] * left[0], ahead[0] * left[1] - ahead[1] * left[0])


@jit
def track(
    position: Vector, velocity: Vector, target: Vector, lag: float, limit: float, dt: float
) -> tuple[Vector, Vector]:
    """One step of a first-order velocity loop under an acceleration limit."""
    error = _plus(target, -1.0, velocity)
    share = min(1.0 - math.exp(-dt / lag), limit * dt / max(_size(error), 1e-9))
    after = _plus(velocity, share, error)
    return _plus(position, dt / 2, _plus(velocity, 1.0, after)), after


@jit
def follow(
    position: Vector,
    velocity: Vector,
    wind: Vector,
    sent: np.ndarray,
    start: float,
    end: float,
    lag: float,
    limit: float,
) -> tuple[Vector, Vector]:
    """The motion under the commands sent from `start` to `end`. Rows of `sent` are time, x, y, z, oldest first."""
    for i in range(len(sent)):
        since = start if i == 0 else max(start, sent[i, 0])
        until = end if i == len(sent) - 1 else min(end, sent[i + 1, 0])
        if until > since:
            target = _plus(wind, 1.0, (sent[i, 1], sent[i, 2], sent[i, 3]))
            position, velocity = track(position, velocity, target, lag, limit, until - since)
    return position, velocity


@jit
def braking_distance(speed: float, lag: float, limit: float) -> float:
    """Under a plain zero command, which is all that is left if the supervisor dies."""
    knee = min(speed, limit * lag)
    return (speed * speed - knee * knee) / (2 * limit) + knee * lag


@jit
def _pass_by(near: np.ndarray, start: Vector, end: Vector, radius: float) -> tuple[float, float]:
    """The least distance from a segment to the points, and how much of it lies past the first touch."""
    leg = _plus(end, -1.0, start)
    span = np.float32(_size(leg))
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
def _unseen_length(start: Vector, end: Vector, blind: float, limits: Limits, around: Surroundings) -> float:
    """How much of a segment lies past the first place where the airframe's leading half leaves known space.

    Unless it is flying blind, it may overhang a little into space that no view covers; never into the back of
    something that was seen.
    """
    depths, poses, intrinsics, spheres = around.depths, around.poses, around.intrinsics, around.spheres
    leg = _plus(end, -1.0, start)
    span = _size(leg)
    ahead, left, up = _axes(leg)
    level = max(limits.radius - OVERHANG_LEVEL, 0.0) + blind * (OVERHANG_LEVEL + limits.margin)
    vertical = max(limits.radius - OVERHANG_VERTICAL, 0.0)
    steps = int(span / PROBE_SPACING) + 1
    for step in range(1, steps + 1):
        centre = _plus(start, step / steps, leg)
        for probe in range(len(_PROBES) if step == steps else 5):
            towards = _plus(_plus(_times(_PROBES[probe, 0], ahead), _PROBES[probe, 1], left), _PROBES[probe, 2], up)
            tall = level if probe == 0 else vertical
            edge = centre[0] + level * towards[0], centre[1] + level * towards[1], centre[2] + tall * towards[2]
            # Any known place near enough will do: one lost patch of one old view should not bar the way.
            for slide in (0.0, PROBE_SLIDE, -PROBE_SLIDE):
                x, y, z = _plus(edge, slide * (1 - _PROBES[probe, 0]), ahead)
                known = look_up(x, y, z, depths, poses, intrinsics, limits.sight) == FREE or in_a_sphere(
                    x, y, z, spheres
                )
                if known:
                    break
            x, y, z = _plus(centre, limits.radius + limits.margin / 2, towards)
            solid = look_up(x, y, z, depths, poses, intrinsics, limits.sight) == SOLID and not in_a_sphere(
                x, y, z, spheres
            )
            if solid or not known:
                return span * (steps - step + 1) / steps
    return 0.0


@jit
def _blindness(travel: Vector, gaze: Vector) -> float:
    """0 up to 50 degrees from where the camera looks, and 1 from 70."""
    return min(max((0.65 - _dot(travel, gaze) / max(_size(travel), 1e-6)) / 0.3, 0.0), 1.0)


@jit
def _violation_cost(
    command: Vector,
    state: tuple[Vector, Vector, Vector],
    near: np.ndarray,
    limits: Limits,
    around: Surroundings,
    enough: float,
) -> tuple[float, int]:
    """The cost of sending a command and then braking, and its main cause. Gives up once it passes `enough`."""
    start, velocity, wind = state
    target = _plus(command, 1.0, wind)
    turn, velocity = track(start, velocity, target, limits.lag, limits.acceleration, limits.commitment)
    speed = _size(velocity)
    stop = _plus(turn, braking_distance(speed, limits.lag, limits.acceleration) / max(speed, 1e-6), velocity)
    braking = _size(_plus(stop, -1.0, turn))

    outside = 0.0
    for plane in around.fence:
        normal = (plane[0], plane[1], plane[2])
        outside += max(0.0, _dot(normal, stop) - plane[3]) + max(0.0, _dot(normal, turn) - plane[3])
    fence = FENCE_COST * outside

    first, past_first = _pass_by(near, start, turn, limits.radius)
    second, past_second = _pass_by(near, turn, stop, limits.radius)
    at_rest, _ = _pass_by(near, stop, stop, limits.radius)
    clearance = limits.radius + limits.margin
    obstacle = max(0.0, clearance - min(first, second)) + max(0.0, clearance - at_rest) + past_first + past_second
    obstacle *= OBSTACLE_COST

    # What the aircraft flies toward without looking was last seen from afar, and is not quite where it is remembered.
    # Its present motion counts too, or swerving toward the nose would seem safer than braking.
    blind = _blindness(_plus(stop, -1.0, start), around.gaze)
    blind = max(blind, _blindness(state[1], around.gaze) * min(max(_size(state[1]) - 0.5, 0.0) * 2, 1.0))
    if blind > 0.0:
        kept_off = limits.radius + blind * (limits.margin + BLIND_MARGIN)
        obstacle += UNSEEN_COST * (_pass_by(near, start, turn, kept_off)[1] + _pass_by(near, turn, stop, kept_off)[1])

    unseen = 0.0
    if around.watch_unseen and fence + obstacle < enough:
        beyond = _unseen_length(start, turn, blind, limits, around)
        if beyond > 0.0:
            # Already at the edge, as after a gust: the way back is toward where the airframe has been.
            unseen = UNSEEN_COST * to_nearest_sphere(
                stop[0], stop[1], stop[2], around.spheres, limits.radius - OVERHANG_LEVEL
            )
        elif braking > 0.0:
            unseen = UNSEEN_COST * _unseen_length(turn, stop, blind, limits, around)
        unseen += HASTE_COST * blind * max(0.0, speed - BLIND_SPEED)

    worst = max(fence, obstacle, unseen)
    cause = CLEAR if worst == 0.0 else OBSTACLE if worst == obstacle else FENCE if worst == fence else UNSEEN
    return fence + obstacle + unseen, cause


@jit
def _within_reach(obstacles: np.ndarray, centre: Vector, reach: float) -> np.ndarray:
    """The points that could matter, one coordinate a row so that the distance loops vectorise."""
    chosen = np.empty(len(obstacles) + 1, np.int32)
    count = 0
    for i in range(len(obstacles)):
        away = (
            (obstacles[i, 0] - centre[0]) ** 2 + (obstacles[i, 1] - centre[1]) ** 2 + (obstacles[i, 2] - centre[2]) ** 2
        )
        chosen[count] = i
        count += away < reach * reach
    near = np.empty((3, count), np.float32)
    for axis in range(3):
        for i in range(count):
            near[axis, i] = obstacles[chosen[i], axis]
    return near


@jit
def _capped(command: Vector, limits: Limits) -> Vector:
    return _times(
        min(1.0, limits.speed / max(_size(command), 1e-9), limits.vertical_speed / max(abs(command[2]), 1e-9)), command
    )


@jit
def nearest_safe(
    desired: Vector, last: Vector, state: tuple[Vector, Vector, Vector], limits: Limits, around: Surroundings
) -> tuple[Vector, int]:
    """The safe command nearest the wish or, if none is safe, the least harmful; and what stood in the wish's way.

    `state` is the position, velocity and wind at the moment when the command will start to act.
    """
    start, velocity, wind = state
    fastest = max(
        _size(velocity), min(_size(velocity) + limits.acceleration * limits.commitment, limits.speed + _size(wind))
    )
    travel = fastest * limits.commitment + braking_distance(fastest, limits.lag, limits.acceleration)
    near = _within_reach(around.obstacles, start, travel + limits.radius + limits.margin)
    best = desired
    best_cost, cause = _violation_cost(desired, state, near, limits, around, 1e9)
    if cause == CLEAR:
        return desired, cause

    ahead, left, up = _axes(desired)
    asked, still = _size(desired), _times(-1.0, wind)
    seeds = [last, still, _plus(still, -0.5, velocity), _plus(still, -2.0, velocity)]
    for share in (0.8, 0.6, 0.4, 0.2, 0.0):
        seeds.append(_times(share, desired))
    for aside in (-0.4, -0.2, 0.2, 0.4):
        seeds.append(_plus(_times(1 - abs(aside) / 2, desired), aside * asked, left))

    step = 0.1 + 0.1 * max(asked, _size(velocity))
    for _ in range(10):
        improved = False
        for seed in seeds:
            command = _capped(seed, limits)
            change = _plus(command, -1.0, desired)
            cost = abs(_dot(change, ahead)) + SIDEWAYS_COST * math.hypot(_dot(change, left), _dot(change, up))
            if cost < best_cost - 1e-4:
                cost += _violation_cost(command, state, near, limits, around, best_cost - cost)[0]
                if cost < best_cost - 1e-4:
                    best, best_cost, improved = command, cost, True
        if not improved:
            step /= 2
            if step < 0.02:
                break
        seeds = [_plus(best, side * step, axis) for axis in (ahead, left, up) for side in (1.0, -1.0)]
    return best, cause
