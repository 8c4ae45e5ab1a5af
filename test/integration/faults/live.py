"""A launched graph in steady flight, and the faults to put into it. Only the aircraft's account is believed."""

import contextlib
import dataclasses
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
from harness import launched

from dronerl_core.common.messages import Waypoint
from dronerl_core.safety.messages import State, Zone
from dronerl_nodes.autopilots.sim import REPORT
from dronerl_nodes.ros import convert, topics
from dronerl_nodes.simulation import simulated_aircraft, simulated_camera
from dronerl_sim.sensors.faults import CameraFaults
from dronerl_sim.vehicle.dji import Circumstances

RIGGED_NODE = Path(__file__).with_name("rigged_node.py")
SPEED = 1.0
# Northward over open ground: this world's one trunk stands to the east.
OPEN_FIELD = {
    "world": "thesis",
    "start": (0, 0, 4),
    "goal": (20, 0, 4),
    "heading": (0,),
    "airframe": "small",
    "model": "straight",
    "speed": SPEED,
    "fence.radius": 2000,
}


@contextlib.contextmanager
def flying_field(folder, **arguments):
    with launched(folder, **{**OPEN_FIELD, **arguments}) as graph, contextlib.closing(Live(graph)) as live:
        yield live


class Live:
    def __init__(self, graph):
        self.graph, self.client = graph, graph.client
        self.received = graph.listen(simulated_aircraft.RECEIVED, read=lambda message: message)
        self._reports = graph.listen(REPORT, read=lambda report: report.authority)
        self.each_frame = lambda command: None
        self.client.subscribe(topics.COMMAND, lambda message: self.each_frame(convert.from_message(message)))
        self.onset, self.origin = 0.0, None
        self._offset = np.zeros(3)
        self._started, self._recipes, self._frozen = {}, {}, []
        graph.ready()
        self.recover()

    def close(self):
        self._thaw()
        for process in sum(self._started.values(), []):
            process.kill()
            process.wait()

    @property
    def authority(self):
        return self._reports[-1]

    @property
    def position(self):
        return self.graph.truth[-1].position

    @property
    def speed(self):
        return float(np.linalg.norm(self.graph.truth[-1].velocity))

    def aircraft(self, **changes):
        self.graph.change(simulated_aircraft.CHANGE, **changes)

    def camera(self, **changes):
        self.graph.change(simulated_camera.CHANGE, **changes)

    def shift_odometry(self, by):
        self._offset += by
        self.camera(odometry_offset=self._offset.tolist())

    def recover(self):
        """Takes every fault away. Odometry stays wherever it was shifted to."""
        self.each_frame = lambda command: None
        self._thaw()
        self.aircraft(**dataclasses.asdict(Circumstances()))
        self.camera(**{**dataclasses.asdict(CameraFaults()), "odometry_offset": self._offset.tolist()})

    def hover(self):
        self.recover()
        if self.client.status.engagement:
            self.client.release()
        self.graph.wait(0.3)
        self.graph.engage()

    def cruise(self):
        """Tries again if a busy machine's stall ends the flight before it is under way."""
        for _ in range(5):
            self.hover()
            body = self.client.mission.body
            goal = self.client.fly_to(
                [Waypoint(body.position + 100 * np.array([math.cos(body.yaw), math.sin(body.yaw), 0]))]
            )
            self.graph.until(lambda goal=goal: goal.outcome or self.under_way())
            if not goal.outcome:
                return self.mark()
        raise AssertionError(f"never under way: {goal.reason}")

    def under_way(self):
        last = self.received[-1]
        return self.client.status.state is State.ACTIVE and self.speed > 0.7 * SPEED and moves(last, 0.8)

    def mark(self):
        self.onset, self.origin = self.client.now(), self.position
        return self

    def since(self, kind):
        return [entry for entry in self.received if entry.time >= self.onset and entry.kind == kind]

    def reaction(self, kind):
        """How long after the onset the aircraft was told to `stop`, or to `release`, or heard its `last` setpoint."""
        if kind == "last":
            self.graph.wait(1.0)
            return max([self.onset] + [entry.time for entry in self.since("joystick")]) - self.onset

        def told():
            return (
                self.since(kind)
                if kind == "release"
                else [entry for entry in self.since("joystick") if not moves(entry)]
            )

        return self.graph.until(told, 20.0)[0].time - self.onset

    def assert_stops_within(self, metres):
        self.graph.until(lambda: self.speed < 0.3 * SPEED, 20.0)
        assert math.dist(self.position, self.origin) < metres

    def assert_stays_released(self):
        self.graph.until(lambda: not self.authority, 20.0)
        self.recover()
        self.graph.wait(0.3)
        self.mark().graph.wait(0.7)
        assert not self.authority and self.since("joystick") == self.since("obtain") == []

    def assert_always_bounded(self):
        assert all(math.hypot(*entry.joystick[:3]) <= SPEED + 1e-9 for entry in self.received)

    def _process(self, node):
        """The newest that is running."""
        alive = [process for process in self._started.get(node, []) if process.poll() is None]
        return psutil.Process(alive[-1].pid) if alive else self.graph.launch.node(node)

    def is_running(self, node):
        with contextlib.suppress(LookupError):
            return bool(self._process(node))
        return False

    def is_rigged(self, node):
        return str(RIGGED_NODE) in self._process(node).cmdline()

    def executable(self, node):
        arguments, _ = self._recipe(node)
        return arguments[: arguments.index("--ros-args")]

    def signal(self, node, number):
        self._recipe(node)
        pid = self._process(node).pid
        self.mark()
        os.kill(pid, number)
        if number == signal.SIGSTOP:
            self._frozen.append(pid)

    def start(self, command, node="", **options):
        self._started.setdefault(node, []).append(subprocess.Popen(command, **options))
        return self._started[node][-1]

    def start_another(self, node, rigged=False):
        """With the launch's own arguments. A `rigged` one takes the signals that rigged_node.py lists."""
        arguments, environment = self._recipe(node)
        if rigged:
            arguments = [sys.executable, RIGGED_NODE, node, *arguments[arguments.index("--ros-args") :]]
        with self.graph.launch.log.with_name(f"{node}.log").open("ab") as log:
            return self.start(arguments, node, env=environment, stdout=log, stderr=log)

    def restart(self, node, rigged=False):
        """Returns once the new process has been heard."""
        self.graph.until(lambda: not self.is_running(node))
        heard = self.client.aircraft if node == "bridge" else lambda: self.client.status
        before = self.client.now()
        self.start_another(node, rigged)
        self.graph.until(lambda: heard().time > before + 0.1)

    def _recipe(self, node):
        if node not in self._recipes:
            process = self.graph.launch.node(node)
            self._recipes[node] = process.cmdline(), process.environ()
        return self._recipes[node]

    def _thaw(self):
        while self._frozen:
            os.kill(self._frozen.pop(), signal.SIGCONT)

    def overrule_policy(self, **changes):
        """Follows each command with an altered one, which bears the policy's name and its next sequence number."""

        def follow(command):
            if command.horizon_sequence:  # ours have none
                forged = dataclasses.replace(
                    command, **{"sequence": command.sequence + 1, "horizon_sequence": 0, **changes}
                )
                publisher.publish(convert.to_message(forged))

        publisher = self.extra_publisher(topics.COMMAND)
        self.each_frame = follow

    def extra_publisher(self, topic):
        publisher = self.client.publisher(topic)
        self.graph.until(lambda: publisher.get_subscription_count() >= 2)
        self.graph.wait(0.3)
        self.mark()
        return publisher

    def narrow_fence(self, radius):
        kind = convert.ros_type("dronerl/srv/NarrowFence")
        service = self.client.create_client(kind, topics.NARROW_FENCE)
        self.graph.until(service.service_is_ready)
        self.graph.wait(0.3)
        zone = Zone(False, self.client.mission.body.position[None, :2], radius)
        self.mark()
        assert self.client.call(service, kind.Request(zones=[convert.to_message(zone)])).accepted


def moves(entry, share=0.2):
    return math.hypot(*entry.joystick[:3]) > share * SPEED


def aircraft(**changes):
    return lambda live: live.aircraft(**changes)


def camera(**changes):
    return lambda live: live.camera(**changes)


def signalled(node, number):
    return lambda live: live.signal(node, number)


def ramp(live):
    live.each_frame = lambda command: live.shift_odometry((0, 0, 0.06))


def jump(live):
    live.shift_odometry((0, 0.7, 0))


# For each fault: how it is injected, what the aircraft must hear, and the deadline under the shipped limits.
ON_TOPICS = {
    "mode switch": (aircraft(mode_switch=1), "last", 0.1),
    "pause button": (aircraft(authority=False), "last", 0.1),
    "radio lost": (aircraft(radio_connected=False), "last", 0.1),
    "going home": (aircraft(going_home=True), "last", 0.1),
    "stick": (aircraft(sticks=(0.2, 0, 0, 0)), "release", 0.1),
    "low battery": (aircraft(battery=0.1), "stop, then release", 0.1),
    "no position hold": (aircraft(gps_health=1, vision_positioning=False), "stop, then release", 0.1),
    "compass steps": (aircraft(compass_error=25), "stop, then release", 2.0),
    "telemetry muted": (aircraft(telemetry_muted=True), "release", 0.3),
    "axes flipped": (aircraft(axis_gains=(-1, -1, 1, 1)), "release", 2.1),  # half a second to reverse, then 1.6
    "odometry jumps": (jump, "stop, then release", 0.1),
    "odometry ramp": (ramp, "stop, then release", 0.6),
    "second policy": (lambda live: live.overrule_policy(sender=7), "release", 0.05),
    "depth muted": (camera(depth_muted=True), "stop", 0.3),
    "depth late": (camera(depth_delay=0.3), "stop", 0.3),
    "depth from the future": (camera(depth_delay=-5.0), "stop", 0.3),
    "depth stuck": (camera(depth_stuck=True), "stop", 0.5),
    "depth blind": (camera(depth_blind=True), "stop", 0.15),
    "odometry muted": (camera(odometry_muted=True), "stop", 0.3),
    "tracking lost": (camera(tracking_lost=True), "stop", 0.3),
    "policy NaN": (lambda live: live.overrule_policy(yaw_rate=math.nan), "stop", 0.05),
    "commands stale": (lambda live: live.overrule_policy(capture_stamp=1.0), "stop", 0.3),
}
FREEZES = {
    "supervisor frozen": (signalled("supervisor", signal.SIGSTOP), "release", 0.25),
    "bridge frozen": (signalled("bridge", signal.SIGSTOP), "release", 0.25),
    "policy and perception frozen": (signalled("pipeline", signal.SIGSTOP), "stop", 0.3),
}
ENDINGS = {
    "supervisor killed": ("supervisor", signal.SIGKILL, 0.25),
    "bridge killed": ("bridge", signal.SIGKILL, 0.25),
    "supervisor terminated": ("supervisor", signal.SIGTERM, 0.2),
    "bridge terminated": ("bridge", signal.SIGTERM, 0.2),
}
