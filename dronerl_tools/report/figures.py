"""The report's plots. Times are seconds from the start of the recording."""

from __future__ import annotations

from typing import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dronerl_tools.bags.flight import RecordedFlight
from dronerl_tools.common.drawing import BLUE, GREEN, GREY, ORANGE, RED, draw_zones, tidy
from dronerl_tools.report.analysis import GpsComparison, HeadingComparison, Sent, Surroundings, Track, turned
from dronerl_tools.report.response import Response, Stretch
from dronerl_tools.report.timeline import Entry, Kind

WIDTH = 10.0  # inches
BAND = 1.0  # m above and below the airframe, within which an obstacle is at its height
SHOWN_FIT = 15.0  # s
KIND_COLOURS = {Kind.GUARD: ORANGE, Kind.HOLD: RED, Kind.ODOMETRY: GREY, Kind.GAP: "black"}


def path_among_obstacles(
    flight: RecordedFlight, track: Track, sent: Sequence[Sent], around: Surroundings | None, entries: Sequence[Entry]
) -> Figure:
    """Turned so that the flight's longest reach runs from left to right."""
    figure, (above, side) = _figure(6.5, 2, 1, height_ratios=(4, 1))
    origin, angle = view_of(track)

    def flat(points: np.ndarray) -> np.ndarray:
        return turned(points - origin[: points.shape[1]], angle)[:, :2]

    if around and len(around.obstacles):
        level = at_flight_height(around.obstacles, track, flight.settings.airframe.radius + BAND)
        for chosen, colour in ((~level, "#dde3ea"), (level, "#4a3423")):
            x, y = flat(around.obstacles[chosen]).T
            above.scatter(x, y, s=4, color=colour, linewidths=0, rasterized=True)
        above.plot([], [], ".", color="#4a3423", label="seen at flight height")
    path = flat(track.positions)
    above.plot(*path.T, color=GREY, label="piloted" if sent else "path")
    side.plot(track.times - flight.start, track.positions[:, 2] - origin[2], color=GREY)
    for number, each in enumerate(sent):
        during = (track.times >= each.times[0]) & (track.times <= each.times[-1])
        above.plot(*path[during].T, color=BLUE, linewidth=2, label=None if number else "flown by dronerl")
        side.plot(track.times[during] - flight.start, track.positions[during, 2] - origin[2], color=BLUE, linewidth=2)
    for kind, label in ((Kind.GUARD, "limited"), (Kind.HOLD, "held")):
        during = np.zeros(len(path), bool)
        for entry in (entry for entry in entries if entry.kind is kind):
            during[np.searchsorted(track.times, entry.start) : np.searchsorted(track.times, entry.end) + 1] = True
        if during.any():
            above.plot(*path[during].T, ".", color=KIND_COLOURS[kind], markersize=4, label=label)
    goals = np.array([point.position for event in flight.mission_events for point in event.waypoints]).reshape(-1, 3)
    above.plot(*path[0], "o", color="gold", markeredgecolor="black", label="start")
    if len(goals):
        above.plot(*flat(goals).T, "*", color=GREEN, markersize=13, label="goal")
    fence = max((status.fence.zones for status in flight.statuses), key=len, default=())
    draw_zones(above, [type(zone)(zone.keep_out, flat(zone.vertices), zone.radius) for zone in fence])
    # The view is set by the flight, however far the camera saw.
    above.ignore_existing_data_limits = True
    above.update_datalim(np.vstack([path - 5, path + 5, flat(goals)]))
    above.autoscale_view()
    tidy(above, "along the flight, m", "to its left, m", to_scale=True)
    tidy(side, "time, s", "height, m")
    return figure


def view_of(track: Track) -> tuple[np.ndarray, float]:
    """The origin and the turn of a map of this flight."""
    offsets = track.positions - track.positions[0]
    x, y, _ = offsets[np.hypot(offsets[:, 0], offsets[:, 1]).argmax()]
    return track.positions[0], -float(np.arctan2(y, x))


def at_flight_height(points: np.ndarray, track: Track, reach: float) -> np.ndarray:
    """Whether each is near the height of the nearest part of the path, which leaves out the ground."""
    from scipy.spatial import KDTree

    path = track.positions[:: max(1, len(track.positions) // 1000)]
    return np.abs(points[:, 2] - path[KDTree(path[:, :2]).query(points[:, :2])[1], 2]) < reach


def commanded_and_flown(track: Track, sent: Sequence[Sent], start: float) -> Figure:
    figure = Figure(figsize=(WIDTH, 7.5), layout="constrained")
    paths, *rows = figure.subplots(4, height_ratios=(3, 1, 1, 1))
    origin, angle = view_of(track)
    velocities = turned(track.velocities, angle)
    for axis, axes in enumerate(rows):
        axes.plot(track.times - start, velocities[:, axis], color=BLUE, linewidth=1)
        for each in sent:
            axes.plot(each.times - start, turned(each.velocities, angle)[:, axis], color=ORANGE, linewidth=1)
        tidy(axes, "time, s" * (axis == 2), f"{('along', 'left', 'up')[axis]}, m/s")
    for number, each in enumerate(sent):
        flown = track.at(each.times)
        for points, colour, label in ((each.followed_perfectly(flown[0]), ORANGE, "commanded"), (flown, BLUE, "flown")):
            paths.plot(*turned(points - origin, angle)[:, :2].T, color=colour, label=None if number else label)
    tidy(paths, "along the flight, m", "to its left, m", to_scale=True)
    return figure


def fitted_response(stretch: Stretch, response: Response, acceleration: float, start: float) -> Figure:
    """Of the axis and the seconds in which the commands varied most."""
    figure, (axes,) = _figure(3.0, 1, 1)
    change = np.cumsum(np.abs(np.diff(stretch.velocities, axis=0, prepend=stretch.velocities[:1])), axis=0)
    times = (stretch.times[1:] + stretch.times[:-1]) / 2
    ends = np.searchsorted(times, times + SHOWN_FIT).clip(max=len(times) - 1)
    first, axis = np.unravel_index((change[ends] - change).argmax(), change.shape)
    shown = slice(first, ends[first] + 1)
    asked = (stretch.command_times >= times[shown][0]) & (stretch.command_times <= times[shown][-1])
    modelled = stretch.modelled(response.delay, response.lag, acceleration)
    axes.step(
        stretch.command_times[asked] - start,
        stretch.commands[asked, axis],
        where="post",
        color=ORANGE,
        label="commanded",
    )
    axes.plot(times[shown] - start, stretch.velocities[shown, axis], color=BLUE, label="flown")
    axes.plot(times[shown] - start, modelled[shown, axis], "--", color="black", label="the fit, in still air")
    tidy(axes, "time, s", f"odometry {'xy'[axis]}, m/s")
    return figure


def odometry_and_gps(comparison: GpsComparison, start: float) -> Figure:
    figure, (paths, errors) = _figure(4.0, 1, 2)
    paths.plot(*comparison.gps.T, color=ORANGE, label="GPS")
    paths.plot(*comparison.odometry.T, color=BLUE, label="odometry")
    errors.plot(comparison.times - start, comparison.errors, color=GREY)
    errors.set_ylim(bottom=0)
    tidy(paths, "east, m", "north, m", to_scale=True)
    tidy(errors, "time, s", "apart, m")
    return figure


def headings(comparison: HeadingComparison, start: float) -> Figure:
    figure, (both, apart) = _figure(4.0, 2, 1, sharex=True, height_ratios=(2, 1))
    times = comparison.times - start
    both.plot(times, comparison.autopilot, color=ORANGE, linewidth=2.5, label="autopilot")
    both.plot(times, comparison.camera, color=BLUE, linewidth=1, label="camera")
    apart.plot(times, comparison.camera - comparison.autopilot, color=GREY)
    both.yaxis.set_major_formatter(lambda degrees, _: f"{degrees % 360:g}")
    widest = max(1.0, *np.abs(apart.get_ylim()))
    apart.set_ylim(-widest, widest)
    tidy(both, "", "heading, degrees")
    tidy(apart, "time, s", "apart, degrees")
    return figure


def clearance(around: Surroundings, wanted: float, start: float) -> Figure:
    figure, (axes,) = _figure(2.8, 1, 1)
    axes.plot(around.times - start, around.clearances, color=BLUE, label="clearance")
    axes.axhline(wanted, color=GREY, linestyle="--", label="flight.clearance")
    axes.set_ylim(min(0.0, np.nanmin(around.clearances)), min(5.0, 1.1 * max(wanted, np.nanmax(around.clearances))))
    tidy(axes, "time, s", "m")
    return figure


def latency(latencies: Mapping[str, np.ndarray], start: float) -> Figure:
    figure, (axes,) = _figure(2.8, 1, 1)
    for (stage, rows), colour, width in zip(latencies.items(), (GREY, ORANGE, BLUE), (3, 2, 1)):
        axes.plot(rows[:, 0] - start, np.round(1000 * rows[:, 1], 3), color=colour, linewidth=width, label=stage)
    axes.set_ylim(0, 1.15 * max(1.0, axes.get_ylim()[1]))
    tidy(axes, "time, s", "age of the frame, ms")
    return figure


def timeline(entries: Sequence[Entry], sent: Sequence[Sent], start: float, end: float) -> Figure:
    figure, (axes,) = _figure(1.8, 1, 1)
    rows = [("in control", BLUE, [(each.times[0], each.times[-1]) for each in sent])]
    for kind, colour in KIND_COLOURS.items():
        rows.append((kind.value, colour, [(entry.start, entry.end) for entry in entries if entry.kind is kind]))
    for row, (_, colour, spans) in enumerate(rows):
        bars = [(begin - start, max(finish - begin, (end - start) / 500)) for begin, finish in spans]
        axes.broken_barh(bars, (row - 0.35, 0.7), color=colour, linewidth=0)
    axes.set_yticks(range(len(rows)), [name for name, _, _ in rows])
    axes.set(xlim=(0, max(end - start, 0.1)), ylim=(len(rows) - 0.5, -0.5))
    tidy(axes, "time, s", "")
    return figure


def _figure(height: float, rows: int, columns: int, **options: object) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    figure.subplots(rows, columns, **options)  # type: ignore[call-overload]
    return figure, figure.axes
