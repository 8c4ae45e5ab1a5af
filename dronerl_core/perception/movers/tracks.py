"""A constant-velocity Kalman filter for every upright thing in view, still or not, and which segments are whose."""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_core.perception.movers.segments import Record, clear, pool, range_sigma, spread_of

MOST_TRACKS, MOST_SENSORS = 320, 7
NO_TRACK = -1
LARGEST = 4.5  # m of half length; anything longer is a wall or a thicket
LEAST_CELLS = 3  # to begin a track
GATE = 13.0  # squared sigmas
NO_MATCH = 1e6
FIRST_SPEED = 2.5  # m/s; the sigma of a new track's velocity
STEADY, TURNING = 0.012, 1.5  # m²/s³ of process noise: as a rule, and while measurements keep falling to one side
AGILITY_MEMORY = 3.0  # s; what has just turned is likely to turn again
SIZE_GAIN, HEIGHT_GAIN = 0.2, 0.4

TRACK = np.dtype(
    [
        ("id", "i8"),  # 0 in an empty slot
        ("state", "f8", 4),  # x, y and their rates
        ("covariance", "f8", (4, 4)),
        ("bias", "f8", 2),  # the recent mean of the innovations, in sigmas
        ("spread", "f8", 3),  # xx, xy and yy of its surface
        ("foresight", "f8"),  # s for which it can be foretold without being seen
        ("area", "f8", MOST_SENSORS),  # that each sensor last saw of it
        ("sensor", "i8"),  # the last to see it
        ("agility", "f8"),  # m²/s³ of process noise that it has lately needed
        ("strain", "f8"),  # the recent mean change in that, as a share; a real thing keeps its shape
        ("anchor", "f8", 2),  # where it last seemed still
        *[(name, "f8") for name in ("time", "born", "seen", "top", "height", "climb")],
        *[(name, "f8") for name in ("evidence", "missing")],  # s for which it was shown to move; and to be gone
        *[(name, "?") for name in ("open_top", "open_bottom", "moving")],
    ],
    align=True,
)


@jit
def predict(track: Record, time: float) -> None:
    """Never backward: a slower sensor's measurement is compared with where the track was then."""
    dt = max(time - track.time, 0.0)
    state, covariance = track.state, track.covariance
    turning = TURNING * min(max(track.bias[0] ** 2 + track.bias[1] ** 2 - 1.0, 0.0), 2.0)
    track.agility += (2.0 * turning - track.agility) * min(dt / AGILITY_MEMORY, 1.0) * (time - track.seen < 0.3)
    noise = STEADY + turning + track.agility
    noise += 0.1 * (time - track.seen > 0.3)  # Out of sight, it may have turned.
    for axis in range(2):
        state[axis] += dt * state[axis + 2]
        for other in range(4):
            covariance[axis, other] += dt * covariance[axis + 2, other]
    for axis in range(2):
        for other in range(4):
            covariance[other, axis] += dt * covariance[other, axis + 2]
        covariance[axis, axis] += noise * dt**3 / 3
        covariance[axis, axis + 2] += noise * dt * dt / 2
        covariance[axis + 2, axis] += noise * dt * dt / 2
        covariance[axis + 2, axis + 2] += noise * dt
    track.top += dt * track.climb
    track.time += dt


@jit
def half_extent(spread: np.ndarray | tuple[float, float, float], x: float, y: float) -> float:
    """Along a level unit direction."""
    return math.sqrt(3 * max(x * x * spread[0] + 2 * x * y * spread[1] + y * y * spread[2], 0.0))


@jit
def _size(spread: np.ndarray | tuple[float, float, float]) -> float:
    return math.sqrt(3 * max(spread[0] + spread[2], 0.0))


@jit
def _measure(
    segment: Record, origin: np.ndarray, focal: float, growth: float
) -> tuple[float, float, tuple[float, float, float], tuple[float, float, float]]:
    """Its centre's x and y, the covariance of that, and its spread."""
    n = segment.cells
    x, y, depth, spread = segment.x / n, segment.y / n, segment.depth / n, spread_of(segment, focal, growth)
    away = max(math.hypot(x, y), 1e-6)
    ux, uy = x / away, y / away
    behind = away + 0.7 * min(half_extent(spread, -uy, ux), 0.3)  # Only its near side is seen.
    along = 0.03**2 + (0.62 * range_sigma(depth, growth) * away / depth) ** 2 / max(n / 8, 1.0)
    across = 0.02**2 + (0.25 * depth / focal) ** 2
    # As something slides out from behind a nearer thing, the middle of what is seen of it moves at half its speed.
    hidden = (3.0 * segment.cut / max(segment.sides, 1.0)) ** 2 * (0.04 + _size(spread) ** 2)
    along, across = along + 0.3 * hidden, across + hidden
    noise = ux * ux * along + uy * uy * across, ux * uy * (along - across), uy * uy * along + ux * ux * across
    return origin[0] + ux * behind, origin[1] + uy * behind, noise, spread


@jit
def _innovation(
    track: Record, x: float, y: float, noise: tuple[float, float, float], stamp: float
) -> tuple[float, float, float, float, float]:
    """The measurement less the prediction, and the covariance xx, xy, yy of that."""
    lag, state, c = stamp - track.time, track.state, track.covariance
    return (
        x - state[0] - lag * state[2],
        y - state[1] - lag * state[3],
        c[0, 0] + 2 * lag * c[0, 2] + lag * lag * c[2, 2] + noise[0],
        c[0, 1] + lag * (c[0, 3] + c[1, 2]) + lag * lag * c[2, 3] + noise[1],
        c[1, 1] + 2 * lag * c[1, 3] + lag * lag * c[3, 3] + noise[2],
    )


@jit
def associate(
    tracks: np.ndarray,
    segments: np.ndarray,
    pooled: np.ndarray,
    origin: np.ndarray,
    focal: float,
    growth: float,
    stamp: float,
    sensor: int,
    last_id: int,
) -> tuple[np.ndarray, int]:
    """Gives each segment to its likeliest track, or to a new one, and updates the tracks with what they got.

    Fills `pooled`, by the tracks' slots. Gives each segment's slot, and the last id now in use.
    """
    live, count = np.empty(len(tracks), np.int64), 0
    for slot in range(len(tracks)):
        clear(pooled[slot])
        if tracks[slot].id:
            predict(tracks[slot], stamp)
            live[count], count = slot, count + 1
    slots, costs, empty = np.full(len(segments), NO_TRACK, np.int16), np.full(len(segments), NO_MATCH), 0
    for index in range(len(segments)):
        slots[index], costs[index] = _likeliest(tracks, live[:count], segments[index], origin, focal, growth, stamp)
    first_new = count
    for index in np.argsort(costs):
        segment, slot = segments[index], int(slots[index])
        if costs[index] > NO_MATCH:
            break
        if slot == NO_TRACK:  # It may be another part of a thing that has just appeared.
            slot = _likeliest(tracks, live[first_new:count], segment, origin, focal, growth, stamp)[0]
        if slot != NO_TRACK and pooled[slot].cells and not _adjoins(pooled[slot], segment, focal, growth):
            slot = NO_TRACK
        if slot == NO_TRACK and segment.cells >= LEAST_CELLS and count < len(tracks):
            while tracks[empty].id:
                empty += 1
            slot, last_id = empty, last_id + 1
            live[count], count = slot, count + 1
            _begin(tracks[slot], last_id, segment, origin, focal, growth, stamp)
        slots[index] = slot
        if slot != NO_TRACK:
            pool(pooled[slot], segment)
    for slot in live[:count]:
        if pooled[slot].cells and tracks[slot].born != stamp:
            _update(tracks[slot], pooled[slot], origin, focal, growth, stamp, sensor)
        if pooled[slot].cells:
            tracks[slot].sensor = sensor
    return slots, last_id


@jit
def _is_ground(segment: Record, focal: float) -> bool:
    """Far off, noise makes patches of it seem upright. They are two cells high, and nothing is seen under them."""
    return segment.open_bottom and segment.top - segment.bottom < 1.45 * segment.depth / segment.cells / focal


@jit
def _adjoins(whole: Record, part: Record, focal: float, growth: float) -> bool:
    dx, dy = whole.x / whole.cells - part.x / part.cells, whole.y / whole.cells - part.y / part.cells
    apart, depth = max(math.hypot(dx, dy), 1e-6), part.depth / part.cells
    radial = abs(dx * part.x + dy * part.y) / apart / max(math.hypot(part.x, part.y), 1e-6)
    gap = apart - half_extent(spread_of(whole, focal, growth), dx / apart, dy / apart)
    gap -= half_extent(spread_of(part, focal, growth), dx / apart, dy / apart)
    return gap < 0.15 + 0.5 * depth / focal + 2 * radial * range_sigma(depth, growth)


@jit
def _likeliest(
    tracks: np.ndarray,
    live: np.ndarray,
    segment: Record,
    origin: np.ndarray,
    focal: float,
    growth: float,
    stamp: float,
) -> tuple[int, float]:
    """The slot and its cost, which is over `NO_MATCH` for a segment that is not to be tracked at all."""
    x, y, noise, spread = _measure(segment, origin, focal, growth)
    best, least, size = NO_TRACK, NO_MATCH, _size(spread)
    if size > 0.7:  # Noise is shared across a wide face, and there are no look-alikes close by as among trunks.
        noise = 2 * noise[0], 2 * noise[1], 2 * noise[2]
    if size > LARGEST or _is_ground(segment, focal):
        return best, 2 * NO_MATCH
    for slot in live:
        track = tracks[slot]
        if abs(track.state[0] - x) > 5.0 or abs(track.state[1] - y) > 5.0:
            continue
        dx, dy, xx, xy, yy = _innovation(track, x, y, noise, stamp)
        # A part of a thing may lie anywhere on it.
        spread = track.spread
        xx, xy, yy = xx + 0.4 * spread[0] + 0.01, xy + 0.4 * spread[1], yy + 0.4 * spread[2] + 0.01
        determinant = xx * yy - xy * xy
        sigmas = (dx * dx * yy - 2 * dx * dy * xy + dy * dy * xx) / determinant
        slack = 0.4 + 0.06 * segment.depth / segment.cells
        is_level = (track.open_top or segment.bottom < track.top + slack) and (
            track.open_bottom or segment.top > track.top - track.height - slack
        )
        if sigmas < GATE and is_level:
            cost = sigmas + math.log(determinant) + (max(size - _size(spread), 0.0) / 0.4) ** 2 - 2.0 * track.moving
            if cost < least:
                best, least = slot, cost
    return best, least


@jit
def _begin(
    track: Record, identity: int, segment: Record, origin: np.ndarray, focal: float, growth: float, stamp: float
) -> None:
    x, y, noise, spread = _measure(segment, origin, focal, growth)
    track.id, track.moving, track.evidence, track.missing = identity, False, 0.0, 0.0
    track.area[:] = 0.0
    track.strain = track.foresight = track.agility = 0.0
    track.time = track.born = track.seen = stamp
    track.state[:], track.covariance[:], track.bias[:] = 0.0, 0.0, 0.0
    track.state[0], track.state[1], track.anchor[0], track.anchor[1] = x, y, x, y
    track.spread[0], track.spread[1], track.spread[2] = spread
    covariance = track.covariance
    covariance[0, 0], covariance[0, 1], covariance[1, 0], covariance[1, 1] = noise[0], noise[1], noise[1], noise[2]
    covariance[2, 2] = covariance[3, 3] = FIRST_SPEED**2
    track.top, track.height, track.climb = segment.top, segment.top - segment.bottom, 0.0
    track.open_top, track.open_bottom = segment.open_top, segment.open_bottom


@jit
def _update(
    track: Record, segment: Record, origin: np.ndarray, focal: float, growth: float, stamp: float, sensor: int
) -> None:
    x, y, noise, spread = _measure(segment, origin, focal, growth)
    # When more or less of it shows, or it runs into something else in the picture, its middle shifts by as much.
    changed = 2.0 * max(abs(_size(spread) - _size(track.spread)) - 0.4 * segment.depth / segment.cells / focal, 0.0)
    noise = noise[0] + changed**2, noise[1], noise[2] + changed**2
    dx, dy, xx, xy, yy = _innovation(track, x, y, noise, stamp)
    determinant, lag = xx * yy - xy * xy, stamp - track.time
    state, covariance, before = track.state, track.covariance, track.covariance.copy()
    for i in range(4):
        a, b = before[i, 0] + lag * before[i, 2], before[i, 1] + lag * before[i, 3]
        gain_x, gain_y = (a * yy - b * xy) / determinant, (b * xx - a * xy) / determinant
        state[i] += gain_x * dx + gain_y * dy
        for j in range(4):
            covariance[i, j] -= gain_x * (before[0, j] + lag * before[2, j]) + gain_y * (
                before[1, j] + lag * before[3, j]
            )
    for axis, sigmas in enumerate((dx / math.sqrt(xx), dy / math.sqrt(yy))):
        track.bias[axis] += 0.2 * (min(max(sigmas, -3.0), 3.0) - track.bias[axis])

    gain = max(SIZE_GAIN, 0.05 / (stamp - track.born + 0.05)) if stamp > track.born else SIZE_GAIN
    is_leaving_view = track.moving and segment.cut > 0.1 * segment.sides and _size(spread) < _size(track.spread)
    for i in range(0 if is_leaving_view else 3):
        track.spread[i] += gain * (spread[i] - track.spread[i])
    _update_height(track, segment, focal, stamp)
    area, last = segment.cells * (segment.depth / segment.cells / focal) ** 2, track.area[sensor]
    track.strain += gain * (abs(area - last) / max(area, last) - track.strain) * (last > 0)
    track.area[sensor] = area
    track.seen, track.missing = max(track.seen, stamp), 0.0


@jit
def _update_height(track: Record, segment: Record, focal: float, stamp: float) -> None:
    """Only what is seen to float can climb. A top is lowered only slowly, since part of it is often lost."""
    floats = not (segment.open_top or segment.open_bottom)
    higher = segment.top - track.top
    if floats and not track.open_bottom:
        rise = higher - (segment.top - segment.bottom - track.height) / 2
        track.climb += 0.05 * rise / max(stamp - track.seen, 0.05)
    else:
        track.climb *= 0.7
    track.top += higher * (HEIGHT_GAIN if higher > 0 or floats else 0.1 * (not segment.open_top))
    track.height += HEIGHT_GAIN * (segment.top - segment.bottom - track.height)
    track.open_top, track.open_bottom = segment.open_top, segment.open_bottom
