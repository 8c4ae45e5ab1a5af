"""Keeps the fence in the same place on the ground for a whole flight."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import wrap
from dronerl_core.common.localization import MAP, NOT_LOCALIZED, Localization
from dronerl_core.parameters.safety import Fence
from dronerl_core.safety.events import Event
from dronerl_core.safety.geofence.geofence import Corridor, Geofence, shape_about, zones_refusal
from dronerl_core.safety.geofence.placement import in_odometry
from dronerl_core.safety.messages import NO_FENCE, Zone

NO_ANCHOR = np.full(4, math.nan)
NUDGE = 0.25  # m by which the position's uncertainty may push an aircraft that has just been engaged


class FenceKeeper:
    """Takes the first engagement point, any added zones and each localization, and keeps the fence in the map.

    It gives that as `shape`, and as the `fence` in the odometry frame, which moves as the drift is corrected.
    """

    def __init__(self, limits: Fence) -> None:
        self._limits = limits
        self._localization, self._position = NOT_LOCALIZED, np.zeros(3)
        self.revision = 0  # of `shape`
        self.shape = NO_FENCE
        self.fence: Geofence | None = None
        self.corridor: Corridor | None = None  # of the leg being flown
        shape = shape_about((0.0, 0.0, 0.0, 0.0), limits)
        refusal = zones_refusal(shape.zones[1:])  # The radius is no corner.
        if not refusal and Geofence(shape).clearance((0.0, 0.0, 0.0)) <= 0:
            refusal = "they must leave the engagement point, at 0 east and 0 north, inside"
        if refusal:
            raise InputError(f"fence.polygon and fence.keep_out: {refusal}")

    @property
    def anchor(self) -> np.ndarray:
        """The first engagement point and the yaw of north, in the odometry frame."""
        if self.fence is None:
            return NO_ANCHOR
        place, north = self._localization.to_odometry(self._anchor[:3]), self._anchor.item(3)
        return np.array([*place.tolist(), wrap(north - self._localization.yaw)])

    def on_localization(self, localization: Localization, position: np.ndarray) -> None:
        """`position` is the aircraft's, in the odometry frame."""
        before = self._localization
        if not localization.started:
            return
        if self.fence and localization.since != before.since:  # A new map: only odometry joins the two.
            anchor, added = self.anchor, [_carried(zone, before, localization) for zone in self._added]
            self._localization = localization
            self.place(anchor.tolist())
            self._build(added)
        self._localization, self._position = localization, position
        if self.fence:
            self.fence = Geofence(in_odometry(self.shape, localization, position))

    def place(self, anchor: Sequence[float]) -> None:
        """In the odometry frame, as `anchor` is."""
        localization = self._localization
        north = math.pi / 2 if localization.started else anchor[3]
        self._anchor = np.append(localization.to_map(np.array(anchor[:3], dtype=float)), north)
        self._build(())

    def forget(self) -> None:
        """After landing: the next engagement begins a new flight."""
        self.shape, self.fence = NO_FENCE, None

    def narrow(self, zones: Sequence[Zone], position: Sequence[float]) -> str:
        """Add these to the configured fence, in place of any added before. Returns why not, or ""."""
        localization, before = self._localization, self._added
        refusals = [zones_refusal(zones), *(localization.refusal(zone.frame, zone.datum) for zone in zones)]
        if any(refusals):
            return next(filter(None, refusals))
        self._build([_carried(zone, localization, localization) for zone in zones])
        assert self.fence
        clearance, room = self.fence.clearance(position), self.fence.room(position)
        # What is drawn in odometry is drawn about the aircraft, which is then surely on the side that it seems.
        if (room if any(zone.frame == MAP for zone in zones) else clearance) > 0:
            return ""
        self._build(before)
        if clearance <= 0:
            return "the aircraft is outside the new fence"
        return f"the new fence is {clearance:.1f} m away, and the position may be {clearance - room:.1f} m off"

    def widen(self) -> None:
        """Back to the configured fence."""
        if self.fence:
            self._build(())

    def events(self, position: Sequence[float], engaged: bool) -> list[Event]:
        if self.fence is None:
            return []
        clearance = self.fence.clearance(position)
        if clearance < 0 or (self.corridor and self.corridor.clearance(position[0], position[1]) < 0):
            return [Event.FENCE_BREACHED]
        if not engaged and self.fence.room(position) < min(clearance, self._limits.margin) - NUDGE:
            return [Event.FENCE_UNCERTAIN]
        return []

    def _build(self, added: Sequence[Zone]) -> None:
        self._added, self.revision = added, self.revision + 1
        self.shape = shape_about(self._anchor.tolist(), self._limits, added, MAP)
        self.fence = Geofence(in_odometry(self.shape, self._localization, self._position))


def _carried(zone: Zone, before: Localization, after: Localization) -> Zone:
    """In the map of `after`. One that is tied to the Earth needs no carrying."""
    if len(zone.datum):
        return zone
    vertices = after.to_map(before.to_odometry(zone.vertices, zone.frame))
    return dataclasses.replace(zone, vertices=vertices, frame=MAP)
