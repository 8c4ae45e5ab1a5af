"""Real launches for tests: each in a ROS domain of its own, on loopback, and gone afterwards.

    with launched(tmp_path, "sim.launch.py", world="thesis", pace=0, **{"fence.radius": 20}) as graph:
        graph.engage()
        goal = graph.client.fly_to([Waypoint(graph.truth[-1].goal)])
        graph.until(lambda: goal.outcome)

In lockstep, time moves only while the test is inside `until`, `wait` or one of the client's calls.
"""

import contextlib
import json
import subprocess

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2: use ./run test")

from ament_index_python.packages import get_package_prefix

from dronerl_nodes.operator.client import Client
from dronerl_nodes.ros import convert, lockstep, spinning, topics
from dronerl_tools.flying.launched import Launched, private_domain

START_TIME = 240.0  # the first launch on a machine compiles the kernels


@contextlib.contextmanager
def ros():
    """A domain and a context. Processes started inside join that domain."""
    with private_domain(), spinning.ros_context([]):
        yield


@contextlib.contextmanager
def launched(folder, file="sim.launch.py", **arguments):
    with ros(), Graph(folder, file, arguments) as graph:
        yield graph


def executable(name):
    return f"{get_package_prefix('dronerl')}/lib/dronerl/{name}"


@contextlib.contextmanager
def started(command, **options):
    """One process, stopped afterwards."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


class Graph:
    """For use inside `ros()`. Nothing is recorded unless `record=True`."""

    def __init__(self, folder, file, arguments):
        simulated = file == "sim.launch.py"
        self.in_lockstep = simulated and arguments.get("clock", "lockstep") == "lockstep"
        namespace = {"sim.launch.py": topics.SIMULATION, "replay.launch.py": topics.REPLAY}.get(file, topics.AIRCRAFT)
        self.client = Client(namespace, simulated_time=self.in_lockstep)
        self.client.patience = 60.0
        if self.in_lockstep:
            lockstep.join(self.client, "pilot")
        self.truth = self.listen(topics.TRUTH) if simulated else []
        self._publishers = {}
        defaults = {} if file == "replay.launch.py" else {"record": False}
        self.launch = Launched(file, {**defaults, **arguments}, folder / f"{file}.log")
        self.client.alive = lambda: self.launch.running

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.client.close()
        self.launch.close()
        if kind is not None:
            print(self.launch.output())

    def listen(self, topic, read=convert.from_message):
        """A list that gains every message of the topic."""
        heard = []
        self.client.subscribe(topic, lambda message: heard.append(read(message)), complete=True)
        return heard

    def publish(self, topic, message):
        if topic not in self._publishers:
            self._publishers[topic] = publisher = self.client.publisher(topic)
            self.until(publisher.get_subscription_count)
            self.wait(0.3)  # for the subscriber to discover us too
        self._publishers[topic].publish(message)

    def change(self, topic, **fields):
        """For the `CHANGE` topics of the simulated camera and aircraft."""
        self.publish(topic, convert.ros_type(topic.type)(data=json.dumps(fields)))

    def until(self, condition, seconds=60.0):
        """Spins until the condition holds, and returns its value. Fails after `seconds` of real time."""
        self.client.linger(lambda: condition() or not self.launch.running or spinning.interrupted(), seconds)
        if spinning.interrupted():
            raise KeyboardInterrupt
        value = condition()
        why = f"not within {seconds:g} s" if self.launch.running else "the launch ended"
        assert value, f"{why}; last status: {self.client.status and self.client.status.summary}"
        return value

    def wait(self, seconds):
        """On the graph's clock."""
        end = self.until(self.client.now, START_TIME) + seconds
        self.until(lambda: self.client.now() >= end, 60.0 + 10 * seconds)

    def ready(self):
        self.until(lambda: self.client.status and not self.client.status.refusals, START_TIME)

    def engage(self):
        """Asks again if refused, since in real time a busy machine can make an input late for a moment."""
        for _ in range(10):
            self.ready()
            refusals = self.client.engage()
            if not refusals:
                return self.client.wait_for_mission()
            self.wait(0.5)
        pytest.fail(f"never engaged: {refusals}")

    def command(self, *words, **options):
        """Starts `dronerl WORDS`; `finish` gives its exit code and output."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(["dronerl", *map(str, words)], **{**streams, **options})

    def finish(self, process, seconds=60.0):
        try:
            self.until(lambda: process.poll() is not None, seconds)
        finally:
            process.kill()
        output, _ = process.communicate()
        return process.returncode, output
