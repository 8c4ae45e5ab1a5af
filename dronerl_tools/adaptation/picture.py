"""Both policies' commands drawn over the footage, as in the monocular paper's figure 3."""

from __future__ import annotations

from typing import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from dronerl_sim.tasks.monocular.expert import CHOICES

PER_ROW = 4
COLOURS = ("#ff9d2e", "#35d0ff")


def commands_over(stills: Sequence[np.ndarray], sideways: Mapping[str, np.ndarray]) -> Figure:
    """`sideways` has, for each policy by name, its speed to the left at each still."""
    rows = -(-len(stills) // PER_ROW)
    figure = Figure(figsize=(12, 1.75 * rows + 0.4), layout="constrained")
    outline = [withStroke(linewidth=3, foreground="black")]
    for index, axes in enumerate(figure.subplots(rows, PER_ROW).flat):
        axes.axis("off")
        if index >= len(stills):
            continue
        axes.imshow(stills[index], extent=(1.2 * CHOICES[-1], 1.2 * CHOICES[0], 0, 1), aspect="auto")
        for height, colour, (name, speeds) in zip((0.3, 0.12), COLOURS, sideways.items()):
            speed, label = float(speeds[index]), name if index == 0 else None
            axes.plot([0, speed], [height] * 2, color=colour, linewidth=5, solid_capstyle="butt", label=label)
            axes.plot(speed, height, "o" if abs(speed) < 0.05 else "<" if speed > 0 else ">", color=colour, ms=12)
            axes.text(0, height + 0.045, f"{abs(speed):.1f} m/s", color=colour, ha="center", path_effects=outline)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure
