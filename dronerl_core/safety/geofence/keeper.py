"""Keeps the fence in the same place on the ground for a whole flight."""

from __future__ import annotations

import math
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import wrap
from dronerl_core.common.messages import BodyState
from dronerl_core.parameters.safety import Fence
from dronerl_core.safety.geofence.geofence import Geofence, shape_about, zones_refusal
from dronerl_core.safety.limits import turned
from dronerl_core.safety.messages import Zone

NO_ANCHOR = np.full(4, math.nan)


class FenceKeeper:
    """Takes the first engagement point and any added zones, and keeps the fence in force across releases and resets."""

    def __init__(self, limits: Fence) -> None:
        self._limits = limits
        self.anchor = NO_ANCHOR
        self.fence: Geofence | None = None
        shape = shape_about((0.0, 0.0, 0.0, 0.0), limits)
        refusal = zones_refusal(shape.zones[1:])  # The radius is no corner.
        if not refusal and Geofence(shape).clearance((0.0, 0.0, 0.0)) <= 0:
            refusal = "they must leave the engagement point, at 0 east and 0 north, inside"
        if refusal:
            raise InputError(f"fence.polygon and fence.keep_out: {refusal}")

    def place(self, anchor: Sequence[float]) -> None:
        self.anchor = np.array(anchor, dtype=float)
        self.fence = Geofence(shape_about(anchor, self._limits))

    def forget(self) -> None:
        """After landing: the next engagement begins a new flight."""
        self.anchor, self.fence = NO_ANCHOR, None

    def carry_over(self, before: BodyState, after: BodyState, turn: float) -> None:
        """Odometry jumped between two samples, and its frame turned by `turn`; the aircraft did neither."""
        if self.fence:
            x, y, z = self.anchor[:3] - before.position
            self.place([*(after.position + turned((x, y, z), turn)), wrap(self.anchor[3] + turn)])

    def narrow(self, zones: Sequence[Zone], position: Sequence[float]) -> str:
        """Add these to the configured fence, in place of any added before. Returns why not, or ""."""
        refusal = zones_refusal(zones)
        if refusal:
            return refusal
        fence = Geofence(shape_about(self.anchor.tolist(), self._limits, zones))
        if fence.clearance(position) <= 0:
            return "the aircraft is outside the new fence"
        self.fence = fence
        return ""

    def widen(self) -> None:
        """Back to the configured fence."""
        if self.fence:
            self.place(self.anchor.tolist())
