"""Which goals the mission takes. Each check returns the reason for refusing, or ""."""

from __future__ import annotations

import math
from typing import Sequence

from dronerl_core.common.localization import MAP, NO_DATUM, ODOM
from dronerl_core.common.messages import Perception, Waypoint
from dronerl_core.planning.terrain import HIGHEST_FOLLOWED, LOWEST_FOLLOWED
from dronerl_core.safety.geofence.geofence import Geofence
from dronerl_core.safety.messages import Status

MOST_WAYPOINTS = 2000  # they are checked between two depth frames
OLDEST_CLICK = 2.0  # s
NOT_ENGAGED = "the pilot has control: engage first"


def goal_refusal(
    waypoints: Sequence[Waypoint], engagement: int, status: Status | None, perception: Perception | None
) -> str:
    """`engagement` is the one that the goal was made for, or 0 for any."""
    if status is None or not status.engagement or perception is None:
        return NOT_ENGAGED
    if engagement not in (0, status.engagement):
        return "the goal was made for an earlier engagement"
    if not 0 < len(waypoints) <= MOST_WAYPOINTS:
        return f"a goal has 1 to {MOST_WAYPOINTS:,} waypoints, not {len(waypoints):,}"
    if refusal := waypoints_refusal(waypoints):
        return refusal
    localization = perception.localization
    positions: list[list[float]] = []
    for number, waypoint in enumerate(waypoints, 1):
        if refusal := localization.refusal(waypoint.frame, waypoint.datum):
            return f"waypoint {number} cannot be placed: {refusal}"
        if waypoint.home and (refusal := home_refusal(status.engagement, perception)):
            return f"waypoint {number} is home, and {refusal}"
        x, y, z = waypoint.in_odometry(localization).tolist()
        before = positions[-1] if positions else perception.body.position.tolist()
        # Neither the way home nor the ground's height is known yet. The fence holds for them in flight.
        positions.append(before if waypoint.home else [x, y, before[2] if waypoint.above_terrain else z])
    if not status.fence.zones:
        return "the fence has not been placed yet: ask again"
    return Geofence(status.fence).route_refusal(perception.body.position.tolist(), positions)


def waypoints_refusal(waypoints: Sequence[Waypoint]) -> str:
    """What is wrong with them wherever the aircraft is."""
    for number, waypoint in enumerate(waypoints, 1):
        if not math.isfinite(sum(waypoint.position.tolist())) or not 0 <= waypoint.speed < math.inf:
            return f"waypoint {number} needs a finite position and a speed of 0 or more"
        amounts = waypoint.hold, waypoint.radius, waypoint.picture_spacing, waypoint.picture_period
        if not (math.isfinite(waypoint.yaw + sum(amounts)) and min(amounts) >= 0):
            return f"waypoint {number} needs a finite yaw, and a hold, radius and picture intervals of 0 or more"
        if waypoint.above_terrain and not LOWEST_FOLLOWED <= waypoint.position[2] <= HIGHEST_FOLLOWED:
            return f"waypoint {number} must be {LOWEST_FOLLOWED:g} to {HIGHEST_FOLLOWED:g} m above the terrain"
        if waypoint.land and number < len(waypoints):
            return f"waypoint {number} lands, which only the last may"
    return ""


def home_refusal(engagement: int, perception: Perception | None) -> str:
    if not engagement or perception is None:
        return NOT_ENGAGED
    return perception.localization.refusal(MAP, NO_DATUM)


def click_refusal(frame: str, stamp: float, engaged_at: float, now: float) -> str:
    """For a bare pose, which names no engagement. A stamp of 0 means now, as elsewhere in ROS."""
    if frame not in (ODOM, MAP):
        return f"it is in the frame {frame!r}; set RViz's fixed frame to {ODOM!r} or {MAP!r}"
    if stamp and not abs(now - stamp) <= OLDEST_CLICK:
        return f"it is stamped {now - stamp:.1f} s ago: send it again, and check that both clocks agree"
    if 0 < stamp < engaged_at:
        return "it was given before this engagement"
    return ""
