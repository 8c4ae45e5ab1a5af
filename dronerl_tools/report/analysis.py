"""The numbers behind a report. Each function gives None when the bag lacks what it needs."""

from __future__ import annotations

import bisect
import itertools
from array import array
from collections import defaultdict
from dataclasses import dataclass
from typing import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from dronerl_core.common.frames import rotation_of
from dronerl_core.common.geodesy import east_north
from dronerl_core.common.messages import Perception, Phase, Progress
from dronerl_core.common.vectors import vector_of
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.estimation.mount import mount_of
from dronerl_core.perception.movers.prediction import box_distance, predicted
from dronerl_core.pipeline import DepthStage
from dronerl_core.safety.messages import State
from dronerl_core.safety.state_machine import MANOEUVRING
from dronerl_tools.bags.flight import RecordedFlight
from dronerl_tools.report.response import Stretch

VOXEL = 0.25  # m; obstacles are drawn no finer
NEAR = 7.0  # m; stereo smears what is farther along its rays, so that is not drawn
GPS_PERIOD = 1.0  # s over which fixes are averaged
FIRST_HEADINGS = 5.0  # s over which north is found
LONGEST_SILENCE = 0.5  # s between samples within one stretch


@dataclass(frozen=True)
class Track:
    """The airframe's centre, by odometry."""

    times: np.ndarray
    positions: np.ndarray
    velocities: np.ndarray
    yaws: np.ndarray  # unwrapped
    steps: np.ndarray
    resets: np.ndarray
    unfiltered: np.ndarray  # the positions as they were reported

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(times, self.times, axis) for axis in self.positions.T])

    def yaw_at(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self.times, self.yaws)


@dataclass(frozen=True)
class Sent:
    """The velocities that went to the aircraft during one engagement, in the odometry frame."""

    times: np.ndarray
    velocities: np.ndarray

    def followed_perfectly(self, start: np.ndarray) -> np.ndarray:
        moves = self.velocities[:-1] * np.diff(self.times)[:, None]
        return start + np.vstack([np.zeros(3), np.cumsum(moves, axis=0)])


@dataclass(frozen=True)
class Surroundings:
    obstacles: np.ndarray  # every point that the memory held near the aircraft
    times: np.ndarray
    clearances: np.ndarray  # from the airframe's sphere to the nearest point remembered then; NaN with none, or landed
    rooms: np.ndarray  # the same to the nearest mover
    movers: list[np.ndarray]  # the places of each, while it was in sight


@dataclass(frozen=True)
class GpsComparison:
    """The paths in metres east and north, from a common start."""

    times: np.ndarray
    gps: np.ndarray
    odometry: np.ndarray
    fused: np.ndarray | None = None  # with the uncertainty as a third column, if the bag has a map

    @property
    def errors(self) -> np.ndarray:
        return np.linalg.norm(self.gps - self.odometry, axis=1)

    @property
    def scale(self) -> float:
        """Of odometry against GPS. NaN unless the flight is so much larger than GPS's wander as to give it to 5 %."""
        gps, odometry = ((path - path.mean(axis=0)) @ [1, 1j] for path in (self.gps, self.odometry))
        if np.std(gps) < 5.0:
            return np.nan
        fitted = np.vdot(gps, odometry) / np.vdot(gps, gps)
        return float(abs(fitted)) if np.std(odometry - fitted * gps) < 0.05 * np.std(odometry) else np.nan


@dataclass(frozen=True)
class HeadingComparison:
    """Degrees clockwise from north. The camera knows no north, so it is set by the compass at the start."""

    times: np.ndarray
    autopilot: np.ndarray
    camera: np.ndarray


def path_length(positions: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(positions, axis=0), axis=1).sum())


def turned(vectors: np.ndarray, angles: np.ndarray | float) -> np.ndarray:
    """About z, counter-clockwise."""
    level = (vectors[:, 0] + 1j * vectors[:, 1]) * np.exp(1j * angles)
    return np.column_stack([level.real, level.imag, vectors[:, 2:]])


def track_of(flight: RecordedFlight) -> Track | None:
    estimator, mount = Estimator(flight.settings.camera), mount_of(flight.settings.camera)
    lever, numbers = mount.rotation.T @ mount.position, array("d")
    for odometry in flight.odometry:
        estimator.on_localization(flight.localization_at(odometry.stamp))
        if (body := estimator.update(odometry)) and body.tracking:
            unfiltered = odometry.position - rotation_of(odometry.orientation) @ lever
            numbers.extend((body.stamp, body.yaw, body.step, body.resets, *body.position, *body.velocity, *unfiltered))
    rows = np.frombuffer(numbers).reshape(-1, 13)
    if len(rows) < 2:
        return None
    times, yaws, steps, resets = rows[:, :4].T
    return Track(times, rows[:, 4:7], rows[:, 7:10], np.unwrap(yaws), steps, resets, rows[:, 10:])


def turn_to_north(flight: RecordedFlight, track: Track) -> float | None:
    """From odometry's x and y to east and north, by the compass at the start."""
    headings = _during(flight.headings, track)
    if not len(headings):
        return None
    times, compass = headings[headings[:, 0] <= headings[0, 0] + FIRST_HEADINGS].T
    return float(np.angle(np.exp(1j * (np.pi / 2 - compass - track.yaw_at(times))).sum()))


def planned_routes(flight: RecordedFlight, track: Track) -> list[np.ndarray]:
    """Each from where it was given. A waypoint of the map is where odometry had it when it was last flown to."""
    starts, routes = [event for event in flight.mission_events if event.waypoints], []
    times = flight.mission_statuses.column("time")
    for event, end in zip(starts, [*(later.time for later in starts[1:]), np.inf]):
        reports = (flight.mission_statuses[row] for row in range(*times.searchsorted([event.time, end], "right")))
        placed = {each.progress.waypoint: each.localization for each in reports if _under_way(each.progress)}
        localization, points = flight.localization_at(event.time), []
        for index, waypoint in enumerate(event.waypoints):
            localization = placed.get(index, localization)
            points.append(waypoint.in_odometry(localization))
        routes.append(np.vstack([track.at(np.array([event.time])), *points]))
    return routes


def _under_way(progress: Progress) -> bool:
    return progress.phase is Phase.FLYING and not progress.returning


def sent_velocities(flight: RecordedFlight, track: Track) -> list[Sent]:
    engagements: dict[int, array] = defaultdict(lambda: array("d"))
    for command in () if flight.settings.safety.shadow else flight.safe_commands:
        if command.state in (State.ACTIVE, State.HOLD):
            engagements[command.engagement].extend((command.time, *command.velocity))
    tables = (np.frombuffer(numbers).reshape(-1, 4) for numbers in engagements.values())
    return [Sent(rows[:, 0], turned(rows[:, 1:], track.yaw_at(rows[:, 0]))) for rows in tables if len(rows) > 1]


def stretches_of(track: Track, sent: Sequence[Sent], acceleration: float) -> list[Stretch]:
    """Broken wherever odometry paused, or stepped by more than its noise and the airframe's acceleration explain."""
    pauses = np.diff(track.times, prepend=track.times[0])
    broken = (pauses > LONGEST_SILENCE) | (track.steps > 1.5 * acceleration * pauses**2 + 6 * np.median(track.steps))
    stretches = []
    for each in sent:
        (during,) = np.nonzero((track.times >= each.times[0]) & (track.times <= each.times[-1]))
        for part in np.split(during, np.flatnonzero(broken[during])):
            if len(part) > 1:
                stretches.append(Stretch(each.times, each.velocities, track.times[part], track.unfiltered[part]))
    return stretches


def surroundings_of(flight: RecordedFlight) -> Surroundings | None:
    points = np.zeros((0, 3), np.float32)
    fresh, last_kept, status_times = [], -np.inf, flight.statuses.column("time")
    times, clearances, rooms = array("d"), array("d"), array("d")
    movers: dict[tuple[int, int], list[np.ndarray]] = defaultdict(list)
    for perception in flight.perceptions(DepthStage(flight.settings)):
        rooms.append(_room(perception) - flight.settings.airframe.radius)
        for mover in perception.movers:
            movers[perception.body.resets, mover.id] += [] if mover.unseen > 0.3 else [mover.position]
        squares = cdist(perception.body.position[None], perception.obstacles, "sqeuclidean")[0]
        times.append(perception.body.stamp)
        clearance = np.sqrt(squares.min(initial=np.inf)) - flight.settings.airframe.radius
        told = bisect.bisect(status_times, perception.time)
        meets_the_ground = perception.autopilot.on_ground or (told and flight.statuses[told - 1].state in MANOEUVRING)
        clearances.append(clearance if len(squares) and not meets_the_ground else np.nan)
        if perception.time - last_kept >= 0.5:
            last_kept = perception.time
            fresh.append(perception.obstacles[squares < NEAR**2])
        if len(fresh) == 50:
            points, fresh = _thinned([points, *fresh]), []
    if not times:
        return None
    paths = [np.array(places) for places in movers.values() if places]
    return Surroundings(_thinned([points, *fresh]), np.array(times), np.array(clearances), np.array(rooms), paths)


def _room(perception: Perception) -> float:
    """From the airframe's centre to the nearest mover's box."""
    movers, centre = predicted(perception.movers, perception.body.stamp), vector_of(perception.body.position)
    return min((box_distance(movers, index, centre, 0.0) for index in range(len(movers))), default=np.nan)


def _thinned(clouds: list[np.ndarray]) -> np.ndarray:
    points = np.concatenate(clouds)
    cells = np.floor(points / VOXEL).astype(np.int64) % 2**20
    return points[np.unique(cells @ [2**40, 2**20, 1], return_index=True)[1]]


def compare_gps(flight: RecordedFlight, track: Track) -> GpsComparison | None:
    fixes = _during(flight.fixes, track)
    if not len(fixes):
        return None
    seconds = np.unique((fixes[:, 0] - fixes[0, 0]) // GPS_PERIOD, return_inverse=True)[1]
    if seconds.max() < 2:
        return None

    def each_second(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(seconds, column) / np.bincount(seconds) for column in values.T])

    gps = each_second(east_north(fixes[:, 1:], fixes[0, 1:].tolist()))
    odometry = each_second(track.at(fixes[:, 0])[:, :2])
    gps, odometry = gps - gps[0], odometry - odometry[0]
    angle = turn_to_north(flight, track)
    if angle is None:
        angle = float(np.angle(np.vdot(odometry @ [1, 1j], gps @ [1, 1j])))
    times = fixes[0, 0] + each_second(fixes[:, :1] - fixes[0, 0])[:, 0]
    if not flight.localization_at(times[-1]).started:
        return GpsComparison(times, gps, turned(odometry, angle))
    first = next(each for each in map(flight.localization_at, times) if each.started)
    localizations = (each if each.started else first for each in map(flight.localization_at, times))
    fused = np.array([(*each.to_map(at)[:2], each.uncertainty) for each, at in zip(localizations, track.at(times))])
    return GpsComparison(times, gps, turned(odometry, angle), fused - (*fused[0, :2], 0.0))


def compare_headings(flight: RecordedFlight, track: Track) -> HeadingComparison | None:
    headings = _during(flight.headings, track)
    if len(headings) < 2:
        return None
    autopilot = np.unwrap(headings[:, 1] % (2 * np.pi))
    camera = -track.yaw_at(headings[:, 0])
    camera += np.mean((autopilot - camera)[headings[:, 0] <= headings[0, 0] + FIRST_HEADINGS])
    return HeadingComparison(headings[:, 0], np.degrees(autopilot), np.degrees(camera))


def _during(rows: np.ndarray, track: Track) -> np.ndarray:
    """The rows, each led by its time, that are whole and that the track covers."""
    return rows[np.isfinite(rows).all(axis=1) & (rows[:, 0] >= track.times[0]) & (rows[:, 0] <= track.times[-1])]


def latencies_of(flight: RecordedFlight) -> dict[str, np.ndarray]:
    """For each stage, rows of a time and the age of the depth frame when that stage first acted on it."""
    stages = {
        "depth stage": ((frame.time, frame.stamp) for frame in flight.frame_times),
        "policy": ((command.time, command.capture_stamp) for command in flight.commands),
        "supervisor": ((safe.time, safe.capture_stamp) for safe in flight.safe_commands if safe.capture_stamp),
    }
    latencies = {}
    for stage, pairs in stages.items():
        times, stamps = np.fromiter(itertools.chain.from_iterable(pairs), float).reshape(-1, 2).T
        if len(times):
            first = np.unique(stamps, return_index=True)[1]
            latencies[stage] = np.column_stack([times[first], times[first] - stamps[first]])
    return latencies
