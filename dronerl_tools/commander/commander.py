"""The operator's commands as the methods of one object."""

from __future__ import annotations

import atexit
import math
import numbers
from pathlib import Path
from typing import Any, Callable

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import wrap
from dronerl_core.planning.status_line import status_line
from dronerl_nodes.operator.client import GRAPHS, Goal, Return, Unanswered
from dronerl_nodes.operator.presence import Presence
from dronerl_nodes.ros import convert, topics
from dronerl_tools.commander.connection import Connection
from dronerl_tools.commander.task import Task
from dronerl_tools.commands.goto import FRAMES, waypoint_at
from dronerl_tools.flying.piloting import Refused
from dronerl_tools.missions import placing
from dronerl_tools.missions.formats import read_mission
from dronerl_tools.missions.itinerary import itinerary_of
from dronerl_tools.missions.options import Options
from dronerl_tools.missions.runner import MissionRun

INTRODUCTION = 0.15  # s in which the supervisor learns of this operator, before the flight depends on it


class Commander:
    """Connects to the aircraft or the simulation that is running, takes commands, and gives a `Task` for each flight.

    While it commands, the program is the flight's operator: if it dies, the aircraft stops and is released. `close`,
    the end of a `with` block and the program's end all leave control with whoever had it before.
    """

    def __init__(self, on: str | None = None) -> None:
        if on not in (None, *GRAPHS):
            raise InputError(f"on must be {' or '.join(map(repr, GRAPHS))}, not {on!r}")
        self._tasks: list[Task] = []
        self._presence: Presence | None = None
        self._velocities: Any = None
        self._engaged = self._attending = 0  # the engagement that it asked for, and the one whose operator it is
        self._connection = Connection(on, self._tick)
        self._client = self._connection.client
        atexit.register(self.close)

    def __enter__(self) -> Commander:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def state(self) -> str:
        """idle, engaging, active, hold or released"""
        return str(self._client.status.state.name.lower())

    @property
    def summary(self) -> str:
        """The status line."""
        status, report = self._client.status, self._client.mission
        return status_line(status, report.progress, report.warning, report.localization) if report else status.summary

    @property
    def position(self) -> np.ndarray:
        """East, north and up in the map."""
        report = self._connection.call(self._client.wait_for_mission)
        return report.localization.to_map(report.body.position)

    @property
    def yaw(self) -> float:
        """Counter-clockwise from east."""
        report = self._connection.call(self._client.wait_for_mission)
        return wrap(report.body.yaw + report.localization.yaw)

    @property
    def battery(self) -> float:
        """The share left, or NaN."""
        return self._connection.call(self._client.aircraft).telemetry.battery

    def now(self) -> float:
        """Seconds on the flight's clock, which a simulation runs at its own pace."""
        return self._connection.call(self._client.now)

    def sleep(self, seconds: float) -> None:
        """On the flight's clock."""
        self._connection.wait(lambda: False, *_finite(seconds=seconds))

    def wait_until_ready(self, seconds: float = 30.0) -> None:
        """Until nothing stands against engaging; after so long, `Refused` says what does."""
        client = self._client
        self._connection.wait(lambda: client.status.engagement or not client.status.refusals, seconds)
        if (status := client.status).refusals and not status.engagement:
            raise Refused("; ".join(status.refusals))

    def engage(self) -> None:
        """Returns once the computer has control, and a goal can be given."""
        self._connection.call(self._engage)

    def release(self) -> None:
        """Stops, and returns once the aircraft confirms that the pilot has control."""
        self._connection.call(self._release)

    def go_to(self, x: float, y: float, z: float, frame: str = "body", speed: float | None = None) -> Task:
        """Metres forward, left and up from the aircraft, unless `frame` is enu, map or odom."""
        point = np.array(_finite(x=x, y=y, z=z))
        if frame not in FRAMES:
            raise InputError(f"frame must be one of {', '.join(FRAMES)}, not {frame!r}")
        if speed is not None and _finite(speed=speed)[0] <= 0:
            raise InputError("speed must be more than 0")
        return self._start(lambda: self._client.fly_to([waypoint_at(self._client, point, frame, float(speed or 0))]))

    def fly_mission(self, file: str | Path, height: float | None = None, **options: Any) -> Task:
        """`height` and `options` are those of `dronerl mission`. What it skips is in the task's `skipped`."""
        chosen, client = Options(**options), self._client
        itinerary = itinerary_of(read_mission(Path(file), chosen), chosen)
        site = self._connection.call(lambda: placing.site_of(client, height))
        route = placing.checked_route(itinerary, site)  # Here, since it can take longer than an operator may be silent.
        task = self._start(lambda: MissionRun(client, route))
        task.skipped = list(itinerary.skipped)
        return task

    def go_home(self) -> Task:
        """To a hover over the point where this flight was first engaged."""
        return self._start(self._client.return_home)

    def land(self) -> Task:
        """As `dronerl land`. It ends as arrived once the aircraft is on the ground, or as blocked with the reason."""
        return self._start(self._client.land)

    def drive(self, forward: float = 0.0, left: float = 0.0, up: float = 0.0, yaw_rate: float = 0.0) -> None:
        """One message on `cmd_vel`, in m/s and rad/s. It counts for 0.3 s."""
        velocity = _finite(forward=forward, left=left, up=up, yaw_rate=yaw_rate)
        self._connection.call(lambda: self._drive(velocity))

    def close(self) -> None:
        atexit.unregister(self.close)
        if not self._connection.is_open:
            return
        try:
            if self._connection.call(lambda: self._engaged and self._engaged == self._client.status.engagement):
                self.release()
            for task in self._tasks:
                task.cancel()
            self._connection.call(self._leave)  # Only an orderly end says goodbye.
        finally:
            self._connection.close()

    def _engage(self) -> None:
        client = self._client
        if not client.status.engagement:
            try:
                refusals = client.engage()
            except Unanswered:
                client.release()  # The request may yet be granted.
                raise
            if refusals:
                raise Refused("; ".join(refusals))
            self._engaged = client.status.engagement
        self._attend()

    def _release(self) -> None:
        if not self._client.release():
            raise Unanswered(f"the {self._client.graph} has NOT confirmed the release: take over with the mode switch")
        self._client.wait_for(lambda: not self._client.status.engagement, "the supervisor")
        self._tick()

    def _attend(self) -> None:
        client = self._client
        if not client.status.engagement:
            raise Refused(f"the pilot has control: engage first. {client.status.summary}")
        if self._attending != client.status.engagement:
            self._attending, introduced = client.status.engagement, client.now() + INTRODUCTION
            self._presence = self._presence or Presence(client, connected=lambda: True)
            self._presence.rejoin()
            heard = topics.OPERATOR_INPUT.name
            client.wait_for(lambda: client.count_subscribers(heard) and client.now() > introduced, "the supervisor")
            client.wait_for_mission()

    def _leave(self) -> None:
        if self._presence and self._attending:
            self._presence.leave_and_wait()
        if self._velocities:  # so that another program can be the topic's one publisher
            self._client.destroy_publisher(self._velocities)
        self._attending, self._velocities = 0, None

    def _start(self, begin: Callable[[], Goal | Return | MissionRun]) -> Task:
        def start() -> Task:
            self._attend()
            task = Task(self._connection, begin())
            self._tasks = [*self._tasks, task]
            self._client.wait_for(lambda: task.update() or task.feedback.waypoints, "the mission node")
            if task.outcome == "refused":
                raise Refused(task.reason)
            return task

        return self._connection.call(start)

    def _drive(self, velocity: list[float]) -> None:
        client = self._client
        self._attend()
        if any(not task.feedback.paused for task in self._tasks):
            raise Refused("a goal is being flown: pause or cancel it first")
        if self._velocities is None:
            self._velocities = client.publisher(topics.CMD_VEL)
        if client.count_publishers(self._velocities.topic_name) > 1:
            raise Refused("another program publishes cmd_vel")
        client.wait_for(self._velocities.get_subscription_count, "the pipeline")
        twist = convert.ros_type(topics.CMD_VEL.type)()
        twist.linear.x, twist.linear.y, twist.linear.z, twist.angular.z = velocity
        self._velocities.publish(twist)

    def _tick(self) -> None:
        self._tasks = [task for task in self._tasks if not task.update()]
        if self._attending and self._attending != self._client.status.engagement:
            self._leave()


def _finite(**named: Any) -> list[float]:
    for name, value in named.items():
        if not (isinstance(value, numbers.Real) and math.isfinite(value)):
            raise InputError(f"{name} must be a finite number, not {value!r:.40}")
    return [float(value) for value in named.values()]
