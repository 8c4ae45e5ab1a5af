"""Goals in, from the FlyTo action or RViz's goal tool, and a horizon out for each Perception."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from dronerl.action import FlyTo
from rclpy.action import ActionServer, CancelResponse
from std_srvs.srv import Trigger

from dronerl_core.common.frames import rotation_of, yaw_of
from dronerl_core.common.localization import MAP, NOT_LOCALIZED
from dronerl_core.common.messages import Horizon, Perception, Phase, Waypoint
from dronerl_core.common.records import MissionStatus
from dronerl_core.pipeline import Pipeline
from dronerl_core.planning.goals import click_refusal, goal_refusal, home_refusal
from dronerl_core.planning.homing import ON_LOST_TERMINAL, ON_REQUEST
from dronerl_core.planning.mission_event import MissionEvent
from dronerl_core.planning.status_line import RETURNING, outcome_of_release
from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import State, Status
from dronerl_nodes.ros import convert, runtime, topics

REPORT_PERIOD = 0.2
Result = FlyTo.Result


class MissionNode(runtime.CompanionNode):
    """Takes goals and each perception, keeps the goal being flown, and gives the horizon and the progress."""

    def __init__(self, host: runtime.FlightNode, pipeline: Pipeline) -> None:
        super().__init__("mission", host)
        self._pipeline, self._mission = pipeline, pipeline.mission
        self._status: Status | None = None
        self._engaged_at = 0.0
        self._report: MissionStatus | None = None
        self._perception: Perception | None = None
        self._horizon: Horizon | None = None
        self._goal: Any = None  # the action's handle, while one is being flown
        self._results: dict[bytes, Any] = {}

        self._horizons = self.publisher(topics.HORIZON)
        self._events = self.publisher(topics.MISSION_EVENT)
        self._reports = self.publisher(topics.MISSION_STATUS)
        self._triggers = self.publisher(topics.CAMERA_TRIGGER)
        self._release = self.create_client(Trigger, topics.RELEASE)
        self.subscribe(topics.GOAL_POSE, self._on_click)
        self.create_service(Trigger, topics.PAUSE, lambda _, reply: self._answer("pause", reply))
        self.create_service(Trigger, topics.RESUME, lambda _, reply: self._answer("resume", reply))
        self.create_service(Trigger, topics.CANCEL, lambda _, reply: self._answer("cancel", reply))
        self.create_service(Trigger, topics.HOME, self._on_home)
        self._server = ActionServer(
            self,
            FlyTo,
            topics.FLY_TO,
            execute_callback=self._conclude,
            handle_accepted_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self.every(0.2, self.honour_cancellation)  # for when no depth comes
        self.diagnose("progress", self._diagnosis)

    def on_status(self, status: Status) -> None:
        before, self._status = self._status, status
        if before is None or status.engagement != before.engagement:
            self._engaged_at = status.time
            self._finish(*outcome_of_release(status))
        if status.engagement and (before is None or _fence_of(before) != _fence_of(status)):
            self._call("fence", fence=status.map_fence)
        lost = Event.OPERATOR_LOST.name in status.events
        if lost and self.settings.home.on_lost_terminal and not self._mission.homeward:
            self._return_home(ON_LOST_TERMINAL)

    def honour_cancellation(self) -> None:
        if self._goal and self._goal.is_cancel_requested:
            self._call("cancel")
            self._finish(Result.CANCELLED, "hovering")

    def report(self, perception: Perception, horizon: Horizon) -> None:
        """What only listeners need, sent after the command is on its way."""
        self._perception, self._horizon = perception, horizon
        if self._mission.trigger:
            self._triggers.publish(convert.to_message(self._mission.trigger))
        self._horizons.publish(convert.to_message(horizon))
        last, report = self._report, self._mission.status(perception, horizon.time)
        progress, news = report.progress, last is None or _headline(last) != _headline(report)
        if progress.returning:
            self._finish(Result.REPLACED, f"returning home {progress.returning}")
        if news and progress.phase is Phase.BLOCKED:
            self.get_logger().warning(f"Blocked: {progress.reason}")
        elif news and progress.returning and progress.doing == RETURNING:
            self.get_logger().info(f"Returning home {progress.returning}: {progress.distance_left:.0f} m")
        elif report.warning and not progress.returning:
            self.get_logger().warning(report.warning, throttle_duration_sec=10.0)
        if news or (last and abs(report.time - last.time) >= REPORT_PERIOD - 1e-6):
            self._report, message = report, convert.to_message(report)
            self._reports.publish(message)
            if self._goal:
                self._goal.publish_feedback(FlyTo.Feedback(status=message))
        if progress.phase is Phase.ARRIVED:
            self._finish(Result.ARRIVED, "hovering at the goal")
        self._mission.catch_up()

    def close(self) -> None:
        self._server.destroy()

    def _on_goal(self, goal: Any) -> None:
        waypoints = [convert.from_message(waypoint) for waypoint in goal.request.waypoints]
        refusal = self._start(waypoints, goal.request.engagement)
        if refusal:
            self._end(goal, Result.REFUSED, refusal)
        else:
            self._goal = goal

    def _on_click(self, message: Any) -> None:
        stamp, point = convert.seconds_from(message.header.stamp), message.pose.position
        refusal = click_refusal(message.header.frame_id, stamp, self._engaged_at, self.now())
        if refusal:
            self.get_logger().warning(f"Goal refused: {refusal}")
            return
        frame, seen = message.header.frame_id, self._perception
        here = seen.body.position if seen else np.zeros(3)
        here = (seen.localization if seen else NOT_LOCALIZED).to_map(here) if frame == MAP else here
        # RViz's tool always gives a z of 0, and a click with no drag leaves the orientation as an empty message has it.
        turn, position = message.pose.orientation, np.array([point.x, point.y, point.z or here[2]])
        yaw = yaw_of(rotation_of(np.array([turn.x, turn.y, turn.z, turn.w]))) if turn.z else 0.0
        self._start([Waypoint(position, frame=frame, has_yaw=bool(turn.z), yaw=yaw)], 0)

    def _on_home(self, _: Any, reply: Any) -> Any:
        reply.message = self._return_home(ON_REQUEST)
        reply.success = not reply.message
        return reply

    def _return_home(self, reason: str) -> str:
        """Returns why not."""
        refusal = home_refusal(self._status.engagement if self._status else 0, self._perception)
        if not refusal:
            self._call("home", reason=reason)
        return refusal

    def _start(self, waypoints: Sequence[Waypoint], engagement: int) -> str:
        """Returns why not."""
        refusal = goal_refusal(waypoints, engagement, self._status, self._perception)
        if refusal:
            self.get_logger().warning(f"Goal refused: {refusal}")
            return refusal
        self._finish(Result.REPLACED, "another goal was given")
        self._call("start", waypoints)
        x, y, z = waypoints[-1].position
        self.get_logger().info(f"Flying {len(waypoints)} waypoint(s), ending at ({x:.1f}, {y:.1f}, {z:.1f})")
        return ""

    def _answer(self, kind: str, reply: Any) -> Any:
        phase = self._mission.progress.phase
        reply.success = phase not in (Phase.IDLE, Phase.ARRIVED)
        if reply.success:
            self._call(kind)
            if kind == "cancel":
                self._finish(Result.CANCELLED, "hovering")
        else:
            reply.message = f"there is no goal to {kind}"
        return reply

    def _call(self, kind: str, waypoints: Sequence[Waypoint] = (), **details: Any) -> None:
        engagement = self._status.engagement if self._status else 0
        next_horizon = self._horizon.sequence + 1 if self._horizon else 1
        event = MissionEvent(self.now(), kind, engagement, tuple(waypoints), next_horizon, **details)
        self._pipeline.on_mission_event(event)
        self._events.publish(convert.to_message(event))
        # Near the ground no frame may come, and so no command that would call the landing off.
        if kind not in ("fence", "resume") and self._status and self._status.state is State.LANDING:
            self._release.call_async(Trigger.Request())

    def _finish(self, outcome: str, reason: str) -> None:
        goal, self._goal = self._goal, None
        if goal:
            self._end(goal, outcome, reason)

    def _end(self, goal: Any, outcome: str, reason: str) -> None:
        # The flight is driven by Perceptions, so the action is executed only once its result is known.
        self._results[bytes(goal.goal_id.uuid)] = Result(outcome=outcome, reason=reason)
        goal.execute()

    def _conclude(self, goal: Any) -> Any:
        result = self._results.pop(bytes(goal.goal_id.uuid))
        if result.outcome == Result.ARRIVED:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return result

    def _diagnosis(self) -> runtime.Diagnosis:
        progress = self._mission.progress
        values = {"waypoint": f"{progress.waypoint + 1} of {progress.waypoints}", "metres left": progress.distance_left}
        if progress.phase is Phase.BLOCKED:
            return runtime.WARN, f"blocked, and hovering: {progress.reason}", values
        if self._mission.warning:
            return runtime.WARN, self._mission.warning, values
        return runtime.OK, progress.phase.name.lower(), values if progress.waypoints else {}


def _fence_of(status: Status) -> tuple[int, int]:
    return status.engagement, status.fence_revision


def _headline(report: MissionStatus) -> tuple[object, ...]:
    return report.engagement, report.progress.phase, report.progress.returning, report.progress.doing
