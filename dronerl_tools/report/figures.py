"""The report's plots. Times are seconds from the start of the recording."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dronerl_sim.world import drawing
from dronerl_sim.world.interface import World
from dronerl_tools.bags.flight import RecordedFlight
from dronerl_tools.common.drawing import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, draw_zones, tidy
from dronerl_tools.report.analysis import (
    GpsComparison,
    HeadingComparison,
    Sent,
    Surroundings,
    Track,
    planned_routes,
    turned,
)
from dronerl_tools.report.response import Fit, Stretch
from dronerl_tools.report.timeline import Entry, Kind

WIDTH = 10.0  # inches
BAND = 1.0  # m above and below the airframe, within which an obstacle is at its height
MARGIN = 5.0  # m of map round the flight
MOST_NUMBERS = 60  # of waypoints, on one route
SHOWN_FIT = 15.0  # s
KIND_COLOURS = {Kind.GUARD: ORANGE, Kind.HOLD: RED, Kind.ODOMETRY: GREY, Kind.GAP: "black"}


class View(NamedTuple):
    """A map of the flight about its start, with north up if the bag says where north is."""

    origin: np.ndarray
    turn: float | None

    def flat(self, points: np.ndarray) -> np.ndarray:
        return turned(points - self.origin[: points.shape[1]], self.turn or 0.0)[:, :2]

    @property
    def names(self) -> tuple[str, str]:
        return ("odometry x", "odometry y") if self.turn is None else ("east", "north")

    def finish(self, axes: Axes) -> None:
        across, up = self.names
        tidy(axes, f"{across}, m", f"{up}, m", to_scale=True)
        if self.turn is not None:
            axes.annotate(
                "N",
                (0.97, 0.98),
                (0, -36),
                xycoords="axes fraction",
                textcoords="offset points",
                ha="center",
                fontweight="bold",
                arrowprops={"arrowstyle": "-|>", "color": "black"},
            )


def path_among_obstacles(
    flight: RecordedFlight,
    track: Track,
    view: View,
    sent: Sequence[Sent],
    around: Surroundings | None,
    entries: Sequence[Entry],
) -> Figure:
    flat, origin = view.flat, view.origin
    routes = [flat(route) for route in planned_routes(flight, track)]
    shown = np.vstack([flat(track.positions), *routes])
    height = _map_height(shown)
    figure, (above, side) = _figure(height + 2, 2, 1, height_ratios=(height, 1.2))
    if around and len(around.obstacles):
        level = at_flight_height(around.obstacles, track, flight.settings.airframe.radius + BAND)
        for chosen, colour in ((~level, "#dde3ea"), (level, "#4a3423")):
            x, y = flat(around.obstacles[chosen]).T
            above.scatter(x, y, s=4, color=colour, linewidths=0, rasterized=True)
        above.plot([], [], ".", color="#4a3423", label="obstacle")
    for number, places in enumerate(around.movers if around else ()):
        above.plot(*flat(places).T, color=PURPLE, linewidth=1.2, label=None if number else "mover")
        above.plot(*flat(places[-1:]).T, "o", color=PURPLE, markersize=4)
    path = flat(track.positions)
    above.plot(*path.T, color=GREY, label="piloted" if sent else "path")
    side.plot(track.times - flight.start, track.positions[:, 2] - origin[2], color=GREY)
    for number, each in enumerate(sent):
        during = (track.times >= each.times[0]) & (track.times <= each.times[-1])
        above.plot(*path[during].T, color=BLUE, linewidth=2, label=None if number else "dronerl")
        side.plot(track.times[during] - flight.start, track.positions[during, 2] - origin[2], color=BLUE, linewidth=2)
    for kind, label in ((Kind.GUARD, "limited"), (Kind.HOLD, "held")):
        during = np.zeros(len(path), bool)
        for entry in (entry for entry in entries if entry.kind is kind):
            during[np.searchsorted(track.times, entry.start) : np.searchsorted(track.times, entry.end) + 1] = True
        if during.any():
            above.plot(*path[during].T, ".", color=KIND_COLOURS[kind], markersize=4, label=label)
    for number, route in enumerate(routes):
        _draw_route(above, route, labelled=not number)
    above.plot(*path[0], "o", color="gold", markeredgecolor="black", label="start")
    above.plot(*path[-1], "s", color="white", markeredgecolor="black", label="end")
    fence = max((status.fence.zones for status in flight.statuses), key=len, default=())
    draw_zones(above, [type(zone)(zone.keep_out, flat(zone.vertices), zone.radius) for zone in fence])
    # The view is set by the flight, however far the camera saw.
    above.ignore_existing_data_limits = True
    above.update_datalim(np.vstack([shown - MARGIN, shown + MARGIN]))
    above.autoscale_view()
    view.finish(above)
    tidy(side, "time, s", "height, m")
    return figure


def _map_height(points: np.ndarray) -> float:
    """In inches, to suit the shape of the flight."""
    across, up = np.ptp(points, axis=0) + 2 * MARGIN
    return float(np.clip(WIDTH * up / across, 3.5, 7.0))


def _draw_route(axes: Axes, route: np.ndarray, labelled: bool) -> None:
    """Its first point is where the aircraft was when it was given."""
    axes.plot(*route.T, "--", color=GREEN, linewidth=1.2, label="planned" if labelled else None)
    count = len(route) - 1
    numbers = {*range(1, count, -(-count // MOST_NUMBERS)), count}
    ring = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": GREEN}
    axes.plot(*route[1:].T, "o", color=GREEN, markersize=5)
    for number in numbers:
        axes.annotate(
            str(number), route[number], (7, 7), textcoords="offset points", color=GREEN, fontsize=8, bbox=ring
        )


def path_in_world(world: World, path: np.ndarray, radius: float) -> Figure:
    """`path` is the true one, in the simulator's frame, whose axes are east, north and up."""
    shown = path[:, :2] - path[0, :2]
    figure, (axes,) = _figure(_map_height(shown) + 0.8, 1, 1)
    # Wider than the flight, since the axes grow to keep one scale.
    (x, y), half = (shown.min(axis=0) + shown.max(axis=0)) / 2, np.ptp(shown, axis=0) / 2 + MARGIN
    aspect = WIDTH / _map_height(shown)
    across = 1.1 * max(half[0], half[1] * aspect)
    box = (x - across, x + across, y - across / aspect, y + across / aspect)
    drawing.draw_world(
        axes, world, drawing.View(path[0, :2], np.eye(2), box), np.column_stack([shown, path[:, 2]]), radius
    )
    axes.plot(*shown.T, color=BLUE, linewidth=2, label="true path")
    axes.plot(0, 0, "o", color="gold", markeredgecolor="black", label="start")
    axes.ignore_existing_data_limits = True
    axes.update_datalim(np.vstack([shown - MARGIN, shown + MARGIN]))
    axes.autoscale_view()
    View(path[0], 0.0).finish(axes)
    return figure


def at_flight_height(points: np.ndarray, track: Track, reach: float) -> np.ndarray:
    """Whether each is near the height of the nearest part of the path, which leaves out the ground."""
    from scipy.spatial import KDTree

    path = track.positions[:: max(1, len(track.positions) // 1000)]
    return np.abs(points[:, 2] - path[KDTree(path[:, :2]).query(points[:, :2])[1], 2]) < reach


def commanded_and_flown(track: Track, view: View, sent: Sequence[Sent], start: float) -> Figure:
    figure = Figure(figsize=(WIDTH, 7.5), layout="constrained")
    paths, *rows = figure.subplots(4, height_ratios=(3, 1, 1, 1))
    angle = view.turn or 0.0
    velocities = turned(track.velocities, angle)
    for axis, axes in enumerate(rows):
        axes.plot(track.times - start, velocities[:, axis], color=BLUE, linewidth=1)
        for each in sent:
            axes.plot(each.times - start, turned(each.velocities, angle)[:, axis], color=ORANGE, linewidth=1)
        tidy(axes, "time, s" * (axis == 2), f"{(*view.names, 'up')[axis]}, m/s")
    for number, each in enumerate(sent):
        flown = track.at(each.times)
        for points, colour, label in ((each.followed_perfectly(flown[0]), ORANGE, "commanded"), (flown, BLUE, "flown")):
            paths.plot(*view.flat(points).T, color=colour, label=None if number else label)
    view.finish(paths)
    return figure


def fitted_response(stretch: Stretch, fit: Fit, start: float) -> Figure:
    """Of the axis and the seconds in which the commands varied most."""
    figure, (axes,) = _figure(3.0, 1, 1)
    change = np.cumsum(np.abs(np.diff(stretch.velocities, axis=0, prepend=stretch.velocities[:1])), axis=0)
    times = (stretch.times[1:] + stretch.times[:-1]) / 2
    ends = np.searchsorted(times, times + SHOWN_FIT).clip(max=len(times) - 1)
    first, axis = np.unravel_index((change[ends] - change).argmax(), change.shape)
    shown = slice(first, ends[first] + 1)
    asked = (stretch.command_times >= times[shown][0]) & (stretch.command_times <= times[shown][-1])
    modelled = stretch.modelled(list(fit.values.values()))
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
    paths.plot(0, 0, "o", color="gold", markeredgecolor="black", zorder=3)
    paths.plot(*comparison.odometry.T, color=BLUE, label="odometry")
    times, fused = comparison.times - start, comparison.fused
    errors.plot(times, comparison.errors, color=BLUE, label="odometry")
    if fused is not None:
        paths.plot(*fused[:, :2].T, color=GREEN, label="fused")
        errors.plot(times, np.linalg.norm(fused[:, :2] - comparison.gps, axis=1), color=GREEN, label="fused")
        errors.plot(times, fused[:, 2], ":", color=GREEN, label="stated uncertainty")
    errors.set_ylim(bottom=0)
    tidy(paths, "east, m", "north, m", to_scale=True)
    tidy(errors, "time, s", "from GPS, m")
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


def room(around: Surroundings, wanted: float, start: float) -> Figure:
    figure, (axes,) = _figure(2.8, 1, 1)
    axes.plot(around.times - start, around.rooms, color=PURPLE, label="nearest mover")
    axes.axhline(wanted, color=GREY, linestyle="--", label="flight.mover_clearance")
    axes.set_ylim(min(0.0, np.nanmin(around.rooms)), 4 * wanted)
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
