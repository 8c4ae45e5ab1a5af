"""The supervisor: every input in, one safe command out, and its own link for releasing without the bridge."""

from __future__ import annotations

import math
from typing import Any

from dronerl.srv import Engage, NarrowFence, TakeOff
from std_srvs.srv import Trigger

from dronerl_core.safety.events import ORDERLY
from dronerl_core.safety.journal import Call, JournalWriter
from dronerl_core.safety.messages import State, Status
from dronerl_core.safety.monitors.aircraft import is_usable
from dronerl_core.safety.supervisor import Supervisor
from dronerl_nodes.autopilots.link import open_link
from dronerl_nodes.ros import convert, runtime, topics

TICK = 0.055  # just longer than a frame, so that the timer only acts when a command is late
STATUS_PERIOD = 0.2
COUNT_PERIOD = 0.5
LOG_PERIOD = 2.0  # within one state; a change of state is always logged
LAST_RELEASE_WAIT = 2.0


class SupervisorNode(runtime.FlightNode):
    """Steps a `Supervisor` on each command, or by a timer when that is late, and journals every call for replay."""

    def __init__(self) -> None:
        super().__init__("supervisor")
        self._supervisor = Supervisor(self.settings, self.sender)
        self._supervisor.warm_up()
        self._journal = JournalWriter(self._supervisor, self.sender)
        self._link = open_link(self, self.settings, reads_telemetry=False)
        self._commands = self.publisher(topics.SAFE_COMMAND)
        self._statuses = self.publisher(topics.STATUS)
        self._journals = self.publisher(topics.JOURNAL)
        self._status = self._logged = self._supervisor.status(self.now())
        self._status_at = -math.inf

        odometry = topics.ODOMETRY.named(self.settings.hardware.odometry_topic)
        self._unsigned = [self.subscribe(odometry, self._on_odometry), self._hear(topics.PERCEPTION, Call.PERCEPTION)]
        self._hear(topics.AIRCRAFT_STATE, Call.AIRCRAFT)
        self._hear(topics.OPERATOR_INPUT, Call.OPERATOR)
        self._hear(topics.COMMAND, Call.COMMAND)
        self.create_service(Engage, topics.ENGAGE, self._on_engage)
        self.create_service(TakeOff, topics.TAKE_OFF, self._on_take_off)
        self.create_service(Trigger, topics.RELEASE, self._on_release)
        self.create_service(NarrowFence, topics.NARROW_FENCE, self._on_narrow_fence)
        self._timer = self.every(TICK, self._step)
        self.every(COUNT_PERIOD, self._count_publishers)
        self.diagnose("safety", self._diagnosis)

    def close(self) -> None:
        try:
            self._journal.call(Call.SHUT_DOWN, self.now())
            self._step()
            self.linger(lambda: not self._supervisor.handing_back, LAST_RELEASE_WAIT)
        finally:
            self._link.close()

    def _hear(self, topic: topics.Topic, kind: Call) -> Any:
        def receive(message: Any) -> None:
            self._journal.call(kind, self.now(), message.sequence, convert.from_message(message))
            if kind is Call.COMMAND:
                self._step()

        return self.subscribe(topic, receive)

    def _on_odometry(self, message: Any) -> None:
        odometry = convert.odometry_from(message)
        self._journal.call(Call.ODOMETRY, self.now(), odometry.stamp, odometry)

    def _count_publishers(self) -> None:
        most = max(self.count_publishers(subscription.topic_name) for subscription in self._unsigned)
        self._journal.call(Call.PUBLISHERS, self.now(), most > 1)

    def _on_engage(self, request: Any, response: Any) -> Any:
        return self._answer("engage", self._journal.call(Call.ENGAGE, self.now(), request.stamp), response)

    def _on_take_off(self, request: Any, response: Any) -> Any:
        if not request.confirmed:
            return self._answer("take off", ["it has not been confirmed that the motors may start"], response)
        return self._answer("take off", self._journal.call(Call.TAKE_OFF, self.now(), request.stamp), response)

    def _answer(self, asked: str, refusals: list[str], response: Any) -> Any:
        response.refusals, response.accepted = refusals, not refusals
        if refusals:
            self.get_logger().info(f"Refused to {asked}: {'; '.join(refusals)}")
        self._step()
        return response

    def _on_release(self, _: Any, response: Any) -> Any:
        self._journal.call(Call.RELEASE, self.now())
        self._step()
        response.success, response.message = True, self._status.summary
        return response

    def _on_narrow_fence(self, request: Any, response: Any) -> Any:
        if any(len(zone.vertices) % 2 for zone in request.zones):
            response.refusals = ["each corner of a zone needs an x and a y"]
            return response
        zones = [convert.from_message(zone) for zone in request.zones]
        response.refusals = self._journal.call(Call.NARROW_FENCE, self.now(), len(zones), zones)
        response.accepted = not response.refusals
        self._publish_status()
        return response

    def _step(self) -> None:
        self._timer.reset()
        telemetry = self._link.telemetry() if self._supervisor.handing_back else None
        if telemetry and is_usable(telemetry, self.settings.safety) and not telemetry.in_control:
            self._journal.call(Call.HANDED_BACK, self.now())
        command = self._journal.call(Call.STEP, self.now(), self.steady())
        self._supervisor.direct.apply(self._link)
        self._commands.publish(convert.to_message(command))
        self.give_way()
        self._journals.publish(convert.to_message(self._journal.take(command.sequence)))
        if command.state is not self._status.state or self.steady() - self._status_at >= STATUS_PERIOD:
            self._publish_status()

    def _publish_status(self) -> None:
        self._status, self._status_at = self._supervisor.status(self.now()), self.steady()
        self._statuses.publish(convert.to_message(self._status))
        self._log(self._status)

    def _log(self, status: Status) -> None:
        last = self._logged
        urgent = (status.state, status.alarm) != (last.state, last.alarm)
        if not urgent and (status.summary == last.summary or abs(status.time - last.time) < LOG_PERIOD):
            return
        self._logged = status
        if status.alarm:
            self.get_logger().error(status.summary)
        elif _is_trouble(status):
            self.get_logger().warning(status.summary)
        else:
            self.get_logger().info(status.summary)

    def _diagnosis(self) -> runtime.Diagnosis:
        status = self._status
        unready = status.state is State.IDLE and status.refusals
        level = runtime.ERROR if status.alarm else runtime.WARN if unready or _is_trouble(status) else runtime.OK
        values = {
            "state": status.state.name,
            "events": " ".join(status.events),
            "hold allowance": status.hold_allowance,
            "depth rate": status.depth_rate,
            "depth age": status.depth_age,
        }
        return level, status.summary, values


def _is_trouble(status: Status) -> bool:
    return status.state is State.HOLD or status.released_by not in ("", "SHUTDOWN", *ORDERLY)


def main() -> int:
    return runtime.run(SupervisorNode)
