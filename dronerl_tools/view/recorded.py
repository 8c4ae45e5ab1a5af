"""A recorded flight for a page with a time slider. It needs no ROS, and takes no command."""

from __future__ import annotations

import bisect
import heapq
import math
from pathlib import Path
from typing import Any, Iterator, NamedTuple

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import Perception
from dronerl_core.pipeline import DepthStage
from dronerl_core.planning.mission_event import MissionEvent
from dronerl_tools.bags.flight import RecordedFlight
from dronerl_tools.view.encoding import Parts, encoded
from dronerl_tools.view.scene import MAP_PERIOD, Scene
from dronerl_tools.view.server import Request

STEP = 0.1  # s between the moments that the slider can show
MOST_MOMENTS, MOST_MAPS = 18_000, 3600  # a long flight is shown more coarsely, to bound the memory


class Moment(NamedTuple):
    parts: Parts
    map_parts: Parts
    path_parts: Parts
    heard: dict[str, float]


class Recording:
    """Takes a flight, and gives the parts at any time of it that `read` has reached."""

    def __init__(self, flight: RecordedFlight) -> None:
        lacks = flight.lacks("depth", "info", "odometry")
        if lacks:
            raise InputError(f"{flight.bag.path} opens, but the view also needs {'; '.join(lacks)}")
        self._flight = flight
        lasts = [each[-1].time for each in (flight.frame_times, flight.statuses) if each]
        end = max([flight.start, *lasts, *(last.stamp for last in flight.odometry[-1:])])
        self._length = round(end - flight.start, 2)  # as a page is told it, or its slider could fall short of the end
        self._moments: list[Moment] = []
        self._times: list[float] = []
        self._read_to = 0.0

    def read(self) -> None:
        """Pages may look meanwhile."""
        flight, step = self._flight, max(STEP, self._length / MOST_MOMENTS)
        scene = Scene(flight.settings, max(MAP_PERIOD, self._length / MOST_MAPS))
        newest: dict[type, Any] = {}
        due = 0.0
        for message in self._messages():
            at = message.time - flight.start
            if at > due:
                self._keep(scene, newest, due)
                due = step * math.ceil(at / step)
            if isinstance(message, MissionEvent):
                scene.take(message, at)
            else:
                newest[type(message)] = message
        self._keep(scene, newest, min(due, self._length))  # The slider's end shows how the flight ended.
        self._read_to = self._length

    def parts(self, page: str, at: float) -> tuple[Parts, Parts]:
        name = str(Path(*self._flight.bag.path.parts[-2:]))
        session = encoded({"mode": "replay", "name": name, "length": self._length, "read": self._read_to})
        if not self._times:
            return {"session": session}, {}
        moment = self._moments[max(bisect.bisect_right(self._times, at) - 1, 0)]
        ages = encoded({source: at - heard for source, heard in moment.heard.items()}, 0)
        return {**moment.parts, "session": session, "ages": ages}, {**moment.path_parts, **moment.map_parts}

    def on_request(self, request: Request) -> None:
        """There is nothing to command."""

    def _messages(self) -> Iterator[Any]:
        flight = self._flight
        perceptions: Iterator[Perception] = flight.perceptions(DepthStage(flight.settings))
        streams = flight.statuses, flight.aircraft, flight.mission_events, flight.mission_statuses
        return heapq.merge(perceptions, *streams, key=lambda message: message.time)

    def _keep(self, scene: Scene, newest: dict[type, Any], at: float) -> None:
        for message in newest.values():
            scene.take(message, message.time - self._flight.start)
        newest.clear()
        self._moments.append(Moment(scene.parts(), scene.map_parts, scene.path_parts, dict(scene.heard)))
        self._times.append(at)  # last, since another thread looks here first
        self._read_to = min(at, self._length)
