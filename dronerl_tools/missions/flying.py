"""Flies a route as one goal for each stretch between holds, and tells afterwards what was reached."""

from __future__ import annotations

import contextlib
import math
from typing import TYPE_CHECKING, Sequence

import numpy as np

from dronerl_core.common.messages import Phase
from dronerl_core.common.records import MissionStatus
from dronerl_core.parameters.settings import Settings
from dronerl_tools.flying import piloting
from dronerl_tools.missions.route import Route, RoutePoint

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client

UNDER_WAY = (Phase.FLYING, Phase.PAUSED, Phase.BLOCKED)
LEEWAY = 1.0  # m beyond where the mission turns for the next waypoint, past which one counts as missed
MOST_NAMED = 10


class Tally:
    """Takes where the aircraft is and which point it is flying to, and gives an account of the items' own points."""

    def __init__(self, route: Route, settings: Settings) -> None:
        self._points = route.points
        self._nearest = [math.inf] * len(route.points)
        self._position = route.start
        self._passed = 0
        turning = settings.flight.speed * (settings.airframe.delay + settings.airframe.lag) / 2
        self._tolerance = max(settings.flight.arrival_radius, turning) + LEEWAY

    def update(self, position: np.ndarray, passed: int) -> None:
        step = position - self._position
        for index in range(max(self._passed - 1, 0), min(passed + 1, len(self._points))):
            offset = self._points[index].position - self._position
            along = np.clip(offset @ step / max(step @ step, 1e-12), 0, 1)
            self._nearest[index] = min(self._nearest[index], math.dist(offset, along * step))
        self._position, self._passed = position, max(passed, self._passed)

    def missed(self) -> dict[int, float]:
        """Metres, by the item's number."""
        passed = zip(self._points[: self._passed], self._nearest)
        return {point.number: by for point, by in passed if by > self._tolerance and not point.added_for}

    def account(self) -> list[str]:
        own = [index for index, point in enumerate(self._points) if not point.added_for]
        passed = [index for index in own if index < self._passed]
        missed = [index for index in passed if self._nearest[index] > self._tolerance]
        lines = [f"Reached {len(passed) - len(missed)} of {len(own)} waypoint{'s' * (len(own) != 1)}."]
        if missed:
            named = [f"item {self._points[index].number} by {self._nearest[index]:.1f} m" for index in missed]
            lines.append(f"Missed {', '.join(named[:MOST_NAMED])}{' and more' * (len(named) > MOST_NAMED)}.")
        if 0 < len(passed) < len(own):  # From the last one passed, so that the broken leg is flown whole.
            lines.append(f"To go on, use --from {self._points[passed[-1]].number}.")
        return lines


def fly(client: Client, route: Route, settings: Settings, unattended: bool) -> int:
    """Returns 0 if it came to the end."""
    from dronerl_nodes.ros import convert, topics

    tally, engagement = Tally(route, settings), client.status.engagement
    done = 0
    stretch: Sequence[RoutePoint] = ()

    def place_of(report: MissionStatus) -> np.ndarray:
        return report.localization.to_map(report.body.position, route.datum)

    def on_report(message: object) -> None:
        report = convert.from_message(message)
        progress = report.progress
        ours = report.engagement == engagement and progress.waypoints == len(stretch) and not progress.returning
        if ours and progress.phase in UNDER_WAY:
            tally.update(place_of(report), done + progress.waypoint)

    client.subscribe(topics.MISSION_STATUS, on_report, complete=True)
    status = 1
    for stretch in route.stretches():
        if client.status.engagement != engagement or piloting.fly(client, route.waypoints(stretch), unattended):
            break
        done, end, stretch = done + len(stretch), stretch[-1], ()
        tally.update(place_of(client.mission), done)
        if end.hold and not _hold(client, end, engagement, unattended):
            break
    else:
        status = 0
    piloting.say(*tally.account())
    return status


def _hold(client: Client, point: RoutePoint, engagement: int, unattended: bool) -> bool:
    """Waits while the onboard mission hovers at the goal it has reached. Returns whether to go on."""
    from dronerl_nodes.ros import spinning

    keys: list[str] = []
    piloting.say(f"Holding for {point.hold:g} s at item {point.number}.")
    began = client.now()
    with contextlib.nullcontext() if unattended else piloting.present(client, keys.append) as presence:
        while True:
            status = client.status
            heard = client.linger(lambda: client.status is not status, piloting.SILENCE)  # noqa: B023 (called at once)
            if "r" in keys or spinning.interrupted(piloting.RELEASE_SIGNALS):
                piloting.release(client)
            elif not heard:
                piloting.say(f"{piloting.BELL}The supervisor has fallen silent: take over with the mode switch.")
            elif client.status.engagement != engagement:
                piloting.say(piloting.BELL + client.status.summary)
            elif "c" in keys or (presence and presence.hung_up):
                piloting.say("Cancelled: hovering.")
            elif "h" in keys or client.mission.progress.returning:
                break
            elif client.mission.time > began + 0.5 and client.mission.progress.phase is not Phase.ARRIVED:
                piloting.say("Replaced: another goal was given.")
            elif client.now() >= began + point.hold and keys.count(" ") % 2 == 0:
                return True
            else:
                continue
            return False
    piloting.return_home(client, unattended, begun="h" not in keys)
    return False
