"""From a plan's axes to the map."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass, field

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.geodesy import degrees_at, east_north
from dronerl_core.common.localization import NO_DATUM, Localization
from dronerl_core.common.messages import BodyState
from dronerl_tools.missions.items import Axes
from dronerl_tools.missions.itinerary import Itinerary

NEAR_HOME = 50.0  # m within which the ground is taken to be as high as at the plan's home


@dataclass(frozen=True)
class Anchor:
    """Where the aircraft is at one moment, in the map and on the Earth."""

    position: np.ndarray
    yaw: float
    heading: float  # clockwise from north
    latitude: float = math.nan
    longitude: float = math.nan
    height: float = math.nan  # above the take-off point
    datum: np.ndarray = field(default_factory=NO_DATUM.copy)  # where the map's origin was taken to be
    map_began: float = math.nan  # which tells one map from another

    @classmethod
    def of(cls, body: BodyState, localization: Localization, height: float) -> Anchor:
        position, yaw = localization.to_map(body.position), body.yaw + localization.yaw
        anchor = cls(position, yaw, math.pi / 2 - yaw, height=height, map_began=localization.since)
        if not localization.on_earth:
            return anchor
        datum = localization.origin[:2]
        latitude, longitude = degrees_at(position[0], position[1], datum.tolist())
        return dataclasses.replace(anchor, latitude=latitude, longitude=longitude, datum=datum)

    def raised(self, metres: float) -> Anchor:
        return dataclasses.replace(self, position=self.position + (0.0, 0.0, metres), height=self.height + metres)

    def in_the_map_of(self, other: Anchor) -> Anchor:
        """This one may be from before a restart. Both flights are taken to have started from ground equally high."""
        offset = east_north(np.array([[self.latitude, self.longitude]]), (other.latitude, other.longitude))[0]
        position = other.position + (*offset, self.height - other.height)
        if np.isfinite(position).all():
            return dataclasses.replace(self, position=position, map_began=other.map_began)
        if self.map_began == other.map_began:
            return self
        raise InputError(
            "--resume: dronerl has been restarted, and without GPS and a height it cannot tell where the mission was "
            "laid out. Hover where it began, facing the same way, and use --from N"
        )


class Frame:
    """Takes the aircraft's anchor, and the `origin` that a mission in metres is measured from, and places points."""

    def __init__(self, itinerary: Itinerary, anchor: Anchor, origin: Anchor) -> None:
        axes, home = itinerary.plan.axes, itinerary.plan.home
        self.anchor, self.on_globe = anchor, axes is Axes.GLOBE
        self.origin = origin = anchor if self.on_globe else origin
        # East lies a quarter turn clockwise of north, and north lies `heading` counter-clockwise of the nose.
        self._north = origin.yaw + origin.heading
        angle = origin.yaw if axes is Axes.BODY else self._north - math.pi / 2
        self._turn = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        self.zero_height = origin.position[2] - (origin.height if self.on_globe else 0.0)
        if self.on_globe and not math.isfinite(anchor.latitude + anchor.longitude):
            raise InputError("the autopilot has no GPS fix, which a mission in latitude and longitude needs")
        if not math.isfinite(self.zero_height):
            raise InputError(
                "the height above the take-off point is unknown, since dronerl was started in the air; "
                "give the aircraft's present height with --height"
            )
        away = math.dist(self.places(np.array([home]))[0], anchor.position[:2]) if home else 0.0
        if itinerary.needs_home and away > NEAR_HOME:
            raise InputError(
                f"the aircraft is {away:.0f} m from the plan's home, so it may have taken off higher or lower: "
                "give the take-off point's elevation with --home-elevation M"
            )

    def places(self, written: np.ndarray) -> np.ndarray:
        origin = self.origin
        metres = east_north(written, (origin.latitude, origin.longitude)) if self.on_globe else written
        return metres @ self._turn + origin.position[:2]

    def yaw_of(self, heading: float) -> float:
        """From degrees on the compass."""
        return self._north - math.radians(heading)
