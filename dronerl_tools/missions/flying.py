"""A mission at the terminal: flies it, keeps its bookmark, and tells afterwards what was reached."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from dronerl_tools.flying import piloting
from dronerl_tools.missions.bookmark import Bookmark, BookmarkFile
from dronerl_tools.missions.itinerary import Itinerary
from dronerl_tools.missions.route import Route
from dronerl_tools.missions.runner import MissionRun
from dronerl_tools.missions.tally import Tally, exit_code

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client

SAVE_PERIOD = 2.0  # s


class AttendedMission:
    """Takes a route and any bookmark that it goes on from, keeps the file up to date, and gives the exit code."""

    def __init__(
        self, client: Client, itinerary: Itinerary, route: Route, file: BookmarkFile, earlier: Bookmark | None
    ) -> None:
        self._client, self._itinerary, self._route, self._file = client, itinerary, route, file
        self._tally = Tally(route, earlier)
        self._saved_at, self._trouble = -math.inf, ""
        self._triggers = 0

    def fly(self, unattended: bool) -> int:
        from dronerl_nodes.ros import topics

        self._began = self._client.now()
        self._client.subscribe(topics.CAMERA_TRIGGER, self._on_trigger, complete=True)
        piloting.attend(self._client, self._begin, unattended, self._poll)
        bookmark, tally, skipped = self._save(), self._tally, self._itinerary.skipped
        piloting.say(*tally.account(), *(f"Skipped: {each}." for each in skipped))
        if self._triggers:
            piloting.say(f"The camera was triggered {self._triggers} time{'s' * (self._triggers != 1)}.")
        if bookmark:
            last = self._route.points[max(tally.passed - 1, 0)].number  # so that the broken leg is flown whole
            last = last if self._itinerary.next_flight is None or not tally.finished else last + 1
            piloting.say(
                f"{self._trouble}. To go on, use --from {last}."
                if self._trouble
                else f"To go on, use --resume, or --from {last}."
            )
        return exit_code(tally.finished and not bookmark, bool(tally.missed()), bool(skipped))

    def _begin(self) -> MissionRun:
        self._run = MissionRun(self._client, self._route, self._tally)
        return self._run

    def _poll(self) -> None:
        passed = self._tally.passed
        self._run.poll()
        due = self._tally.passed != passed or abs(self._client.now() - self._saved_at) >= SAVE_PERIOD
        if due and self._run.progress:
            self._save()

    def _save(self) -> Bookmark | None:
        """A full disk must not end a flight."""
        bookmark, self._saved_at = self._tally.bookmark(self._itinerary.next_flight), self._client.now()
        try:
            self._file.write(bookmark)
            self._trouble = ""
        except OSError as error:
            self._trouble = f"The progress could not be kept in {self._file.path} ({error.strerror})"
        return bookmark

    def _on_trigger(self, message: Any) -> None:
        self._triggers += message.stamp > self._began
