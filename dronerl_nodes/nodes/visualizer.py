"""Draws the flight for RViz. While no one watches it subscribes to nothing."""

from __future__ import annotations

import os
from collections import deque
from typing import Any, Callable

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from dronerl_core.common.messages import Perception, Phase
from dronerl_nodes.operator import markers
from dronerl_nodes.recording.contents import metres_of
from dronerl_nodes.ros import convert, runtime, topics

DRAW_PERIOD = 0.1
SLOW_EVERY = 5  # the path, the goals and the fence change slowly, and cost the most
PATH_POSES, PATH_SPACING = 1000, 0.25
NICENESS = 10

VIEWS = {
    "depth": topics.DEPTH.type,
    "obstacles": PointCloud2,
    "path": Path,
    **dict.fromkeys(("airframe", "goal", "velocity", "movers", "fence", "status"), MarkerArray),
}
INPUTS = (topics.PERCEPTION, topics.HORIZON, topics.COMMAND, topics.SAFE_COMMAND, topics.STATUS)


class VisualizerNode(runtime.FlightNode):
    def __init__(self) -> None:
        super().__init__("visualizer", start_parameter_services=False)
        self._views = {name: self.publisher(topics.Topic(f"view/{name}", kind)) for name, kind in VIEWS.items()}
        self._inputs: list[Any] = []
        self._newest: dict[topics.Topic, Any] = {}
        self._path: deque[np.ndarray] = deque(maxlen=PATH_POSES)
        self._draws, self._sensors = 0, self.settings.sensors
        self._timer = self.every_real(DRAW_PERIOD, self._draw)
        self._timer.cancel()
        self.every_real(0.5, self._follow_the_audience)

    def _follow_the_audience(self) -> None:
        watched = any(view.get_subscription_count() for view in self._views.values())
        if watched and not self._inputs:
            # These two keep their history, so that a late viewer sees the goal and the recent path.
            self._inputs = [
                self.subscribe(topics.MISSION_EVENT, self._on_event, complete=True),
                self.subscribe(topics.MISSION_STATUS, self._on_progress, complete=True),
                *(self.subscribe(topic, self._keeper(topic)) for topic in INPUTS),
            ]
            self._timer.reset()
        elif self._inputs and not watched:
            while self._inputs:
                self.destroy_subscription(self._inputs.pop())
            self._timer.cancel()
            self._newest.clear()
            self._path.clear()

    def _keeper(self, topic: topics.Topic) -> Callable[[Any], None]:
        return lambda message: self._newest.update({topic: message})

    def _on_event(self, message: Any) -> None:
        if message.kind in ("start", "home"):
            self._newest[topics.MISSION_EVENT] = message

    def _on_progress(self, message: Any) -> None:
        self._newest[topics.MISSION_STATUS] = message
        position = np.array(message.body.position)
        if not self._path or np.linalg.norm(position - self._path[-1]) >= PATH_SPACING:
            self._path.append(position)

    def _read(self, topic: topics.Topic) -> Any:
        return convert.from_message(self._newest[topic]) if topic in self._newest else None

    def _draw(self) -> None:
        seen, status = self._read(topics.PERCEPTION), self._read(topics.STATUS)
        if seen is None:
            return
        body, radius = seen.body, self.settings.airframe.radius
        self._show("depth", lambda: convert.depth_message(metres_of(seen.depth), seen.depth.stamp))
        self._show("obstacles", lambda: convert.cloud_message(seen.obstacles, body.stamp, topics.ODOMETRY_FRAME))
        self._mark("airframe", lambda: markers.airframe(body, radius) + markers.sensors(seen, self._sensors, radius))
        self._mark("movers", lambda: markers.movers(seen.movers))
        self._mark("velocity", lambda: self._arrows(seen))
        self._mark("status", lambda: markers.status_text(status, body, radius) if status else [])
        if self._draws % SLOW_EVERY == 0:
            self._show("path", lambda: self._path_to(seen))
            self._mark("goal", lambda: self._goals(seen))
            self._mark("fence", lambda: markers.fence(status.fence) if status else [])
        self._draws += 1

    def _show(self, view: str, make: Callable[[], Any]) -> None:
        if self._views[view].get_subscription_count():
            self._views[view].publish(make())

    def _mark(self, view: str, make: Callable[[], list]) -> None:
        self._show(view, lambda: MarkerArray(markers=markers.replacing(make())))

    def _arrows(self, seen: Perception) -> list:
        wished, allowed = self._read(topics.COMMAND), self._read(topics.SAFE_COMMAND)
        policy = markers.arrow("policy", markers.ORANGE, 0.05, seen.body, wished.velocity) if wished else []
        return policy + (markers.arrow("guarded", markers.BLUE, 0.09, seen.body, allowed.velocity) if allowed else [])

    def _goals(self, seen: Perception) -> list:
        event, report, horizon = map(self._read, (topics.MISSION_EVENT, topics.MISSION_STATUS, topics.HORIZON))
        under_way = event and report and report.progress.phase is not Phase.IDLE
        ahead, localization = [], seen.localization
        if under_way and report.progress.returning:
            ahead = [localization.to_odometry(localization.home)] * localization.has_home
        elif under_way:
            ahead = [waypoint.in_odometry(localization) for waypoint in event.waypoints[report.progress.waypoint :]]
        return markers.goals(horizon.leg_start if horizon else seen.body.position, ahead, horizon)

    def _path_to(self, seen: Perception) -> Path:
        header = convert.header_message(seen.body.stamp, topics.ODOMETRY_FRAME)
        positions = (*self._path, seen.body.position)
        return Path(header=header, poses=[PoseStamped(header=header, pose=markers.pose(each)) for each in positions])


def main() -> int:
    os.nice(NICENESS)
    return runtime.run(VisualizerNode)
