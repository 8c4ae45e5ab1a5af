"""A mission from above and from the side."""

from __future__ import annotations

import math

import numpy as np
from matplotlib.figure import Figure

from dronerl_core.safety.messages import FenceShape
from dronerl_tools.common.drawing import BLUE, GREEN, GREY, ORANGE, draw_zones, tidy
from dronerl_tools.missions.items import Axes
from dronerl_tools.missions.route import Route

MOST_NUMBERED = 40


def draw_mission(route: Route, axes: Axes, fence: FenceShape) -> Figure:
    figure = Figure(figsize=(9, 9))
    margins = {"left": 0.09, "right": 0.97, "bottom": 0.06, "top": 0.95, "hspace": 0.16}
    above, side = figure.subplots(2, height_ratios=(4, 1), gridspec_kw=margins)
    if route.points[-1].home and len(route.points) > 1:
        above.plot(*route.corners[-2:, :2].T, ":", color=BLUE, label="return, by the way it came")
        route = route.outward
    corners = route.corners
    added = np.array([False, *(bool(point.added_for) for point in route.points)])
    along = np.append(0.0, np.cumsum(np.hypot(*route.legs[:, :2].T)))
    for view, (x, y) in ((above, corners[:, :2].T), (side, (along, corners[:, 2]))):
        labelled = view is above
        view.plot(x, y, ".-", color=BLUE, markevery=(~added).tolist(), label="route" * labelled)
        if added.any():
            view.plot(x[added], y[added], "x", color=GREY, markersize=5, label="added" * labelled)
        view.plot(x[0], y[0], "o", color=ORANGE, label="start" * labelled)
        view.plot(x[-1], y[-1], "*", color=GREEN, markersize=13, label="end" * labelled)
    own = [point for point in route.points if not point.added_for]
    numbers: dict[tuple[float, float], dict[str, None]] = {}  # Items in one place share a label.
    for point in own[:: len(own) // MOST_NUMBERED + 1]:
        numbers.setdefault((round(point.position[0], 1), round(point.position[1], 1)), {})[str(point.number)] = None
    for place, here in numbers.items():
        above.annotate(", ".join(here), place, xytext=(5, 5), textcoords="offset points")
    if faced := [point for point in route.points if math.isfinite(point.yaw)]:
        x, y, yaws = np.array([(*point.position[:2], point.yaw) for point in faced]).T
        above.quiver(x, y, np.cos(yaws), np.sin(yaws), color=ORANGE, width=0.004, scale=25, zorder=3)
    draw_zones(above, (*route.zones, *fence.zones))
    for zone in route.zones:
        above.update_datalim(np.vstack([zone.vertices - zone.radius, zone.vertices + zone.radius]))
    across, up = ("forward", "left") if axes is Axes.BODY else ("east", "north")
    tidy(above, f"{across}, m", f"{up}, m", to_scale=True)
    tidy(side, "along the route, m", "above take-off, m" if axes is Axes.GLOBE else "up, m")
    return figure
