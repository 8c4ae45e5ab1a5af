"""What became of a mission's waypoints, and where to go on from."""

from __future__ import annotations

import numpy as np

from dronerl_core.common.messages import MissedWaypoint, Progress
from dronerl_tools.missions.bookmark import Bookmark
from dronerl_tools.missions.itinerary import numbered
from dronerl_tools.missions.points import ARC, CIRCLE, REJOINING
from dronerl_tools.missions.route import Route

MOST_NAMED = 10
OVERLAP = 3.0  # m of a broken leg that are flown again, since positions differ between flights
ALL_DONE, UNFINISHED, SOME_MISSED, SOME_SKIPPED = 0, 1, 3, 4  # exit codes; 2 is for bad input


class Tally:
    """Takes the onboard mission's progress along a route, keeps what was missed, and gives an account and a bookmark.

    `earlier` is the bookmark that this flight goes on from.
    """

    def __init__(self, route: Route, earlier: Bookmark | None = None) -> None:
        self._route, self._earlier = route, earlier
        self._own = [index for index, point in enumerate(route.points) if not point.added_for]
        if earlier:  # The take-off's climb is flown again, and has been counted.
            self._own = [index for index in self._own if route.points[index].step >= earlier.step]
        self._corners = route.corners
        self._missed: dict[int, MissedWaypoint] = {}
        self.passed = 0  # of the route's points
        self._along = 0.0  # m of the leg after those

    def update(self, progress: Progress, position: np.ndarray, first: int = 0) -> None:
        """`first` is the point with which the goal began, and `position` is in the route's frame."""
        self._missed.update({first + missed.waypoint: missed for missed in progress.missed})
        if first + progress.waypoint > self.passed:
            self.pass_up_to(first + progress.waypoint)
        if self.passed < len(self._route.points):
            start, end = self._corners[self.passed : self.passed + 2]
            span = float(np.linalg.norm(end - start))
            self._along = min(max(float((position - start) @ (end - start)) / max(span, 1e-6), 0.0), span)

    def pass_up_to(self, points: int) -> None:
        self.passed, self._along = points, 0.0

    @property
    def finished(self) -> bool:
        return self.passed == len(self._route.points)

    @property
    def reached(self) -> int:
        now = sum(index < self.passed and index not in self._missed for index in self._own)
        return now + (self._earlier.reached if self._earlier else 0)

    def missed(self) -> list[tuple[int, float]]:
        """Each item's number, and by how many metres."""
        now = [(self._route.points[index].number, self._missed[index].distance) for index in self._missed_now()]
        return [*(self._earlier.missed if self._earlier else ()), *now]

    def account(self) -> list[str]:
        points, missed = self._route.points, self.missed()
        left = [points[index].number for index in self._own if index >= self.passed]
        count = self.reached + len(missed) + len(left)
        reasons = [""] * (len(missed) - len(self._missed_now())) + [self._missed[i].reason for i in self._missed_now()]
        lines = [f"Reached {self.reached} of {count} waypoint{'s' * (count != 1)}."]
        lines += [
            f"Missed item {number} by {by:.1f} m: {reason or 'in an earlier flight'}."
            for (number, by), reason in list(zip(missed, reasons))[:MOST_NAMED]
        ]
        if len(missed) > MOST_NAMED:
            lines.append(f"Missed {len(missed) - MOST_NAMED} more.")
        return [*lines, f"Not flown: {numbered(left)}."] if left else lines

    def bookmark(self, next_flight: int | None = None) -> Bookmark | None:
        """None if nothing is left but to come home or land. `next_flight` is the step after this route, if any."""
        route, earlier, counts = self._route, self._earlier, (self.reached, tuple(self.missed()))
        assert route.origin
        if self.finished or route.points[self.passed].home:
            return None if next_flight is None else Bookmark(next_flight, route.origin, (), *counts)
        point, ahead = route.points[self.passed], route.points[self.passed :]
        if earlier and (point.step < earlier.step or any(each.added_for == REJOINING for each in ahead)):
            return earlier
        # Only a leg of the plan's own can be joined, and a circle or an arc is flown again whole.
        on_a_leg = any(index < self.passed for index in self._own) or bool(earlier and earlier.offset)
        if (
            not on_a_leg
            or point.land
            or any(each.added_for == CIRCLE and each.step == point.step for each in route.points)
        ):
            return Bookmark(point.step, route.origin, (), *counts)
        start, end = self._corners[self.passed : self.passed + 2]
        place = start + (end - start) * max(self._along - OVERLAP, 0.0) / max(float(np.linalg.norm(end - start)), 1e-6)
        if arc := [
            index for index, each in enumerate(route.points) if (each.added_for, each.step) == (ARC, point.step)
        ]:
            place = self._corners[arc[0]]
        return Bookmark(point.step, route.origin, tuple((place - route.origin.position).tolist()), *counts)

    def _missed_now(self) -> list[int]:
        return [index for index in self._own if index < self.passed and index in self._missed]


def exit_code(finished: bool, missed: bool, skipped: bool) -> int:
    return UNFINISHED if not finished else SOME_MISSED if missed else SOME_SKIPPED if skipped else ALL_DONE
