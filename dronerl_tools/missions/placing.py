"""An itinerary laid out about the aircraft as it is now. Nothing here asks for control."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_core.safety.messages import FenceShape
from dronerl_tools.missions import check
from dronerl_tools.missions.bookmark import Bookmark
from dronerl_tools.missions.frame import Anchor
from dronerl_tools.missions.itinerary import Itinerary
from dronerl_tools.missions.route import Route, route_of

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client

STEADY_TURN, STEADY_SPEED = 0.05, 1.0  # rad/s and m/s


class Site(NamedTuple):
    anchor: Anchor
    fence: FenceShape  # in the map; before the first engagement, the one that engaging here would place
    settings: Settings


def site_of(client: Client, height: float | None = None, rise: float = 0.0) -> Site:
    """`height` is the aircraft's above take-off, if it cannot tell. `rise` is that of a take-off still to come."""
    settings, anchor, fence = client.settings(), _anchor(client, height).raised(rise), client.status.map_fence
    if not fence.zones:
        fence = shape_about([*anchor.position, anchor.yaw + anchor.heading], settings.fence)
    return Site(anchor, fence, settings)


def checked_route(itinerary: Itinerary, site: Site, bookmark: Bookmark | None = None) -> Route:
    """It needs no client, and may take seconds."""
    route = route_of(itinerary, *site, bookmark)
    check.refuse_unflyable(route, site.fence, site.settings)
    return route


def _anchor(client: Client, height: float | None) -> Anchor:
    """A mission in the aircraft's own axes would swing with every turn, so it is placed from a hover."""

    def steady() -> bool:
        body = client.mission.body
        return abs(body.yaw_rate) < STEADY_TURN and length(body.velocity) < STEADY_SPEED

    client.wait_for_mission()
    client.aircraft()
    if not client.linger(steady, client.patience):
        raise InputError("the aircraft is moving or turning: a mission is placed from a hover")
    telemetry = client.aircraft().telemetry
    if not (telemetry.age < 1.0 and client.linger(lambda: client.mission.localization.started, client.patience)):
        raise InputError("the autopilot is silent, so the mission cannot be placed")
    height = telemetry.height if height is None else height
    return Anchor.of(client.mission.body, client.mission.localization, height)
