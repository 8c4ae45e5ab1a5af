"""What an operator should know about a mission before flying it."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.localization import SIGMAS_95
from dronerl_core.estimation.fusion import dead_reckoning_sigma
from dronerl_core.parameters.safety import Fence
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.geofence.keeper import FenceKeeper
from dronerl_core.safety.messages import FenceShape
from dronerl_tools.missions.itinerary import numbered
from dronerl_tools.missions.legs import Switchbacks
from dronerl_tools.missions.points import ARC, CIRCLE, CURVE, DETOUR, REJOINING, SWITCHBACK
from dronerl_tools.missions.route import Route

ADDITIONS = {
    DETOUR: "lead round the fence on the way to",
    SWITCHBACK: "make switchbacks, so that the camera sees where it climbs or descends, on the way to",
    CURVE: "make a smooth curve, which may differ from the planner's, on the way to",
    ARC: "make the arc to",
    CIRCLE: "make the circles of",
    REJOINING: "join the route where it was left, on the way to",
}


def refuse_unlaunchable(settings: Settings) -> None:
    """What would stop a launch with these parameters on any computer."""
    from dronerl_core.policy.policy import suitable_model  # slow to load

    FenceKeeper(settings.fence)
    suitable_model(settings.updated({"flight.provider": "cpu"}))


def least_duration(route: Route, speed_cap: float) -> float:
    speeds = [min(point.speed or speed_cap, speed_cap) for point in route.points]
    return float(np.sum(np.linalg.norm(route.legs, axis=1) / speeds)) + sum(point.hold for point in route.points)


def summary(route: Route, speed_cap: float) -> list[str]:
    wanted, held = np.array([point.speed for point in route.points]), sum(point.hold for point in route.points)
    minutes, seconds = divmod(round(least_duration(route, speed_cap)), 60)
    offsets = np.round(route.corners[1:] - route.start, 1) + 0.0  # no -0.0
    count = sum(not point.added_for for point in route.points)
    lines = [
        f"{count} waypoint{'s' * (count != 1)}, {route.length:.0f} m, at least {minutes} min {seconds} s.",
        f"Up to {np.hypot(*offsets[:, :2].T).max():.0f} m from the start, and from "
        f"{offsets[:, 2].min():+.1f} to {offsets[:, 2].max():+.1f} m in height.",
    ]
    if held:
        lines.append(f"It holds for {held:g} s in all, at {numbered(p.number for p in route.points if p.hold)}.")
    if faced := [point.number for point in route.points if math.isfinite(point.yaw)]:
        lines.append(f"It takes up a heading at {numbered(faced)}, and otherwise faces the way that it flies.")
    if pictured := [p.number for p in route.points if p.camera.picture or p.camera.metres or p.camera.seconds]:
        lines.append(f"It triggers the camera at or on the way to {numbered(pictured)}.")
    if route.zones:
        outside = sum(zone.keep_out for zone in route.zones)
        lines.append(f"Its fence adds {len(route.zones) - outside} zone(s) to stay in and {outside} to stay out of.")
    for purpose, what in ADDITIONS.items():
        numbers = [point.number for point in route.points if point.added_for == purpose]
        if numbers:
            lines.append(f"{len(numbers)} added point(s) {what} {numbered(numbers)}.")
    last = route.points[-1]
    if last.home:
        way = f"the way it came, less any loops: up to {route.outward.length:.0f} m"
        lines.append(f"Item {last.number} returns {way}. Only the straight distance is counted above.")
    if last.land:
        lines.append(f"It LANDS at item {last.number}, if that is where it took off or it sees level, clear ground.")
    if wanted.max() > speed_cap:
        lines.append(f"It asks for up to {wanted.max():g} m/s, and is held to the launch's cap of {speed_cap:g} m/s.")
    return lines


def drift_without_gps(route: Route) -> str:
    reaches = np.hypot(*(route.corners[1:] - route.start)[:, :2].T)
    errors = SIGMAS_95 * np.vectorize(dead_reckoning_sigma)(np.cumsum(np.linalg.norm(route.legs, axis=1)), reaches)
    worst = f", and be {errors.max():.0f} m off on the way" if errors.max() > errors[-1] + 1 else ""
    return f"Without GPS it may end {errors[-1]:.0f} m off{worst}, unless it recognises places where it has been."


def refuse_unflyable(route: Route, fence: FenceShape, settings: Settings) -> None:
    """Against the mission's own zones, then the launch's, then the launch's limits, which advice can widen."""
    route, (radius, *zones) = route.outward, fence.zones
    for whose, some in (("its own", route.zones), ("the launch's", tuple(zones))):
        refusal = _refusal(route, FenceShape(-math.inf, math.inf, fence.margin, some)) if some else ""
        if refusal:
            raise InputError(f"the mission does not keep to {whose} fence: {refusal}")
    refusal = _refusal(route, dataclasses.replace(fence, zones=(radius,)))
    if refusal:
        raise InputError(f"{refusal}. {_advice(route, fence, settings.fence)}")
    switchbacks = Switchbacks(Geofence(fence), settings.camera)
    for point, leg in zip(route.points, route.legs):
        if settings.guarded and switchbacks.too_steep(leg):
            raise InputError(
                f"the leg to item {point.number} {'climbs' if leg[2] > 0 else 'descends'} {abs(leg[2]):.1f} m in "
                f"{math.hypot(*leg[:2]):.1f} m, out of the camera's view, and the fence is too tight for a switchback"
            )


def _refusal(route: Route, shape: FenceShape) -> str:
    fence, corners = Geofence(shape), route.corners.tolist()
    if fence.clearance(corners[0]) < 0:
        return "the start is outside the fence"
    # An item's own fault explains that of the points added on the way to it.
    legs = sorted(zip(route.points, corners, corners[1:]), key=lambda leg: bool(leg[0].added_for))
    for point, start, end in legs:
        refusal = fence.route_refusal(start, [end])
        if refusal:
            name = f"the {point.added_for} to item {point.number}" if point.added_for else f"item {point.number}"
            return refusal.replace("the goal", name)
    return ""


def _advice(route: Route, fence: FenceShape, limits: Fence) -> str:
    """Names only the limits that are too small. They are measured from the flight's first engagement point."""
    offsets = route.corners - (*fence.zones[0].vertices[0], fence.floor + limits.floor)
    reach = {"radius": np.hypot(*offsets[:, :2].T).max(), "floor": -offsets[:, 2].min(), "ceiling": offsets[:, 2].max()}
    needs = {
        name: math.ceil(metres + 2 * limits.margin)
        for name, metres in reach.items()
        if metres + limits.margin > getattr(limits, name) - 1e-6
    }
    try:
        limits.updated(needs)
    except InputError as error:
        return f"No launch allows that: fence.{error}"
    return "From this start it needs a launch with at least " + " ".join(f"fence.{n}:={m}" for n, m in needs.items())
