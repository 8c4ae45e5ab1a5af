"""A mission from above and from the side."""

from __future__ import annotations

import numpy as np
from matplotlib.figure import Figure

from dronerl_core.safety.messages import FenceShape
from dronerl_tools.common.drawing import BLUE, GREEN, ORANGE, draw_zones, tidy
from dronerl_tools.missions.route import Axes, PlacedRoute

MOST_NUMBERED = 60


def draw_mission(route: PlacedRoute, axes: Axes, fence: FenceShape) -> Figure:
    figure = Figure(figsize=(9, 9), layout="constrained")
    above, side = figure.subplots(2, height_ratios=(4, 1))
    corners = route.corners
    along = np.append(0.0, np.cumsum(np.hypot(*route.legs[:, :2].T)))
    for view, (x, y) in ((above, corners[:, :2].T), (side, (along, corners[:, 2]))):
        labelled = view is above
        view.plot(x, y, ".-", color=BLUE, label="route" * labelled)
        view.plot(x[0], y[0], "o", color=ORANGE, label="start" * labelled)
        view.plot(x[-1], y[-1], "*", color=GREEN, markersize=13, label="end" * labelled)
    for number, corner in enumerate(corners[1 : MOST_NUMBERED + 1], 1):
        above.annotate(str(number), corner[:2], xytext=(5, 5), textcoords="offset points")
    draw_zones(above, (*route.zones, *fence.zones))
    for zone in route.zones:
        above.update_datalim(np.vstack([zone.vertices - zone.radius, zone.vertices + zone.radius]))
    across, up = ("forward", "left") if axes is Axes.BODY else ("east", "north")
    tidy(above, f"{across}, m", f"{up}, m", to_scale=True)
    tidy(side, "along the route, m", "above take-off, m" if axes is Axes.GLOBE else "up, m")
    return figure
