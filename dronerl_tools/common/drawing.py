"""What mission checks and reports both draw."""

from __future__ import annotations

from typing import Sequence

from matplotlib.axes import Axes
from matplotlib.patches import Circle, Patch, Polygon

from dronerl_core.safety.messages import Zone

BLUE, ORANGE, GREEN, RED, GREY = "#0b6bcb", "#e08600", "#1a8a4a", "#c62828", "#6b7280"
PURPLE = "#8e3bbf"


def draw_zones(axes: Axes, zones: Sequence[Zone]) -> None:
    """Without widening the view, which a fence far from the flight would."""
    labels = {False: "fence", True: "keep out"}
    for zone in zones:
        patch: Patch = (
            Circle(tuple(zone.vertices[0]), zone.radius) if len(zone.vertices) == 1 else Polygon(zone.vertices)
        )
        patch.set(
            edgecolor=RED, facecolor=(RED, 0.15 * zone.keep_out), linestyle="--", label=labels.pop(zone.keep_out, None)
        )
        axes.add_artist(patch)


def tidy(axes: Axes, across: str, up: str, to_scale: bool = False) -> None:
    axes.set(xlabel=across, ylabel=up)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if to_scale:
        axes.set_aspect("equal", adjustable="datalim")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=8 if axes.bbox.width > 600 else 3,
            frameon=False,
            columnspacing=1.2,
            handletextpad=0.4,
            borderaxespad=0,
        )
