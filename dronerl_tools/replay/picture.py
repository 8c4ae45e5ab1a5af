"""Recorded and replayed outputs, one above the other."""

from __future__ import annotations

from typing import Sequence

import numpy as np
from matplotlib.figure import Figure

from dronerl_tools.common.drawing import BLUE, GREY, tidy
from dronerl_tools.replay.comparison import Comparison

ROWS = 4


def draw_comparisons(stages: Sequence[Comparison], start: float) -> Figure:
    figure = Figure(figsize=(5 * len(stages), 8), layout="constrained")
    for stage, column in zip(stages, figure.subplots(ROWS, len(stages), sharex=True, squeeze=False).T):
        times = np.array(stage.times) - start
        column[0].set_title(stage.stage, loc="right", fontweight="bold")
        for row, axes in enumerate(column):
            for label, rows, colour, width in (
                ("recorded", stage.recorded, GREY, 2.5),
                ("replayed", stage.replayed, BLUE, 1),
            ):
                axes.plot(times, rows[:, row], color=colour, linewidth=width, label=None if row else label)
            tidy(axes, "time, s" if row == ROWS - 1 else "", stage.columns[row])
    return figure
