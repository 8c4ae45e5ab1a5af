"""The bridge: safe commands in, setpoints out, and the aircraft's state back."""

from __future__ import annotations

from typing import Any

from dronerl_core.safety.bridge import Bridge
from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import AircraftState
from dronerl_nodes.autopilots.link import open_link
from dronerl_nodes.ros import convert, runtime, topics

SETPOINT_PERIOD = 0.02
STATE_PERIOD = 0.05
LAST_RELEASE_WAIT = 2.0
OLDEST_TRIGGER = 1.0  # s; a bridge that starts late is given the old ones too


class BridgeNode(runtime.FlightNode):
    """Steps a `Bridge` on each safe command and at 50 Hz, and holds the link to the autopilot."""

    def __init__(self) -> None:
        super().__init__("bridge")
        self._bridge = Bridge(self.settings, self.sender)
        self._link = open_link(self, self.settings, reads_telemetry=True)
        self._states = self.publisher(topics.AIRCRAFT_STATE)
        self._state: AircraftState = self._bridge.state(self.now())
        self._news = self._bridge.news
        self._just_stepped = False
        self.subscribe(topics.SAFE_COMMAND, self._on_command)
        self.subscribe(topics.CAMERA_TRIGGER, self._on_trigger, complete=True)
        self.every(SETPOINT_PERIOD, self._repeat)
        self.every(STATE_PERIOD, self._publish_state)
        self.diagnose("autopilot link", self._diagnosis)

    def close(self) -> None:
        try:
            self._bridge.shut_down()
            self._step()
            if not self.linger(lambda: not self._bridge.has_authority, LAST_RELEASE_WAIT):
                self.get_logger().error("The aircraft did not confirm the release: take over with the mode switch")
        finally:
            self._link.close()

    def _on_command(self, message: Any) -> None:
        self._bridge.on_command(convert.from_message(message), self.now())
        self._step()
        self._just_stepped = True

    def _on_trigger(self, message: Any) -> None:
        if self._bridge.has_authority and abs(self.now() - message.stamp) < OLDEST_TRIGGER:
            self._link.trigger_camera()

    def _repeat(self) -> None:
        """A step made for a command takes this one's place: DJI accepts at most 50 setpoints a second."""
        if not self._just_stepped:
            self._step()
        self._just_stepped = False

    def _step(self) -> None:
        self._bridge.on_telemetry(self._link.telemetry(), self.now())
        self._bridge.step(self.now(), self.steady()).apply(self._link)
        if self._bridge.news != self._news:
            self._news = self._bridge.news
            self._publish_state()

    def _publish_state(self) -> None:
        self._bridge.on_telemetry(self._link.telemetry(), self.now())
        before, self._state = self._state, self._bridge.state(self.now())
        self._states.publish(convert.to_message(self._state))
        if self._state.ended_engagement != before.ended_engagement:
            self.get_logger().warning(f"Released: {Event[self._state.ended_by].words}")

    def _diagnosis(self) -> runtime.Diagnosis:
        telemetry = self._state.telemetry
        values = {"autopilot": self.settings.hardware.autopilot, "telemetry age": telemetry.age}
        if telemetry.age > self.settings.safety.input_timeout:
            return runtime.ERROR, "; ".join((Event.TELEMETRY_SILENT.words, *telemetry.refusals)), values
        if telemetry.refusals:
            return runtime.WARN, "; ".join(telemetry.refusals), values
        return runtime.OK, "the computer has control" if telemetry.in_control else "the pilot has control", values


def main() -> int:
    return runtime.run(BridgeNode)
