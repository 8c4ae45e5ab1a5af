"""Writes the flight to a rosbag2. It only listens, in a process of its own, so nothing waits for it."""

from __future__ import annotations

import bisect
import re
import struct
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

from ament_index_python.packages import get_package_share_directory
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import serialize_message

from dronerl_core.parameters.declare import Section, parameter
from dronerl_nodes.recording import contents
from dronerl_nodes.recording.bag_writer import BagTopic, new_bag_directory
from dronerl_nodes.recording.spool import Spool
from dronerl_nodes.ros import convert, runtime, topics

POLL_PERIOD = 0.1
QUEUE = 400  # messages a topic, between polls
IMAGE_QUEUE = 15
HEADER_PERIOD = 5.0  # s; repeated, so that damage to the start of a bag does not lose its parameters
LAST_WORDS = 0.5  # s of listening after Ctrl-C, while the supervisor releases the aircraft


@dataclass(frozen=True)
class RecorderOptions(Section):
    simulated_time: bool = parameter(False, "Date each message by /clock")


class _Input:
    def __init__(self, node: runtime.GraphNode, topic: topics.Topic, source: str) -> None:
        kind = convert.ros_type(topic.type)
        self.stored = bag_topic(topic)
        self.missed = 0
        self._numbered = topic.qos.durable and next(iter(kind.get_fields_and_field_types())) == "sequence"
        self._sequence = 0
        qos = QoSProfile(
            depth=IMAGE_QUEUE if topic.type in (topics.DEPTH.type, topics.POINTS.type) else QUEUE,
            # Best effort matches any publisher, another vendor's driver too.
            reliability=ReliabilityPolicy.RELIABLE if topic.qos.durable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.qos.durable else DurabilityPolicy.VOLATILE,
        )
        self._subscription = node.create_subscription(kind, source, lambda _: None, qos, callback_group=runtime.POLLED)

    def take(self, raw: bool = True) -> Iterator[tuple[int, Any]]:
        """What has arrived, each with the wall time at which it was published."""
        handle, kind = self._subscription.handle, self._subscription.msg_type
        with handle:
            for data, info in iter(lambda: handle.take_message(kind, raw), None):
                if self._numbered:
                    (sequence,) = struct.unpack_from("<Q", data, 4)  # behind the CDR header
                    self.missed += max(0, sequence - self._sequence - 1) if self._sequence else 0
                    self._sequence = sequence
                yield info["source_timestamp"] or time.time_ns(), data


class _SimulatedClock:
    """What /clock read at a given wall time."""

    def __init__(self, node: runtime.GraphNode) -> None:
        self._input = _Input(node, topics.CLOCK, topics.CLOCK.name)
        self._walls: list[int] = []
        self._readings: list[int] = []

    def catch_up(self) -> bool:
        """Whether it has ever ticked."""
        del self._walls[:-QUEUE], self._readings[:-QUEUE]
        for wall, message in self._input.take(raw=False):
            self._walls.append(wall)
            self._readings.append(message.clock.sec * 10**9 + message.clock.nanosec)
        return bool(self._walls)

    def at(self, wall: int) -> int:
        return self._readings[max(0, bisect.bisect(self._walls, wall) - 1)]


class RecorderNode(runtime.FlightNode):
    """Takes the flight's messages as they were serialised, and spools them to a bag."""

    def __init__(self) -> None:
        super().__init__("recorder", RecorderOptions(), start_parameter_services=False)
        recording = self.settings.recording
        self._spool = Spool(new_bag_directory(recording.directory), recording.keep_free * 1e6)
        self._inputs = [
            _Input(self, topic, source) for topic, source in contents.recorded_topics(self.settings).items()
        ]
        self._simulated_clock = _SimulatedClock(self) if self.own.simulated_time else None
        header = convert.ros_type(contents.HEADER.type)(
            data=contents.header_text(self.settings, self.own.simulated_time)
        )
        self._header = bag_topic(contents.HEADER), serialize_message(header)
        self._arrived = [(time.time_ns(), *self._header)]
        self._reported = (0, "")
        self.every_real(POLL_PERIOD, self._poll)
        self.every_real(HEADER_PERIOD, self._repeat_header)
        self.every_real(1.0, self._report_loss)
        self.diagnose("bag", self._diagnosis)
        self.get_logger().info(f"Recording to {self._spool.directory}")

    def close(self) -> None:
        self.linger(lambda: False, LAST_WORDS)
        self._repeat_header()
        self._poll()
        if not self._spool.close():
            self.get_logger().warning("The disk did not finish in time: the bag's last moments are missing")
        self._report_loss()
        self.get_logger().info(f"Recorded {self._spool.size / 1e6:.1f} MB in {self._spool.directory}")

    @property
    def _lost(self) -> int:
        return self._spool.dropped + sum(source.missed for source in self._inputs)

    def _repeat_header(self) -> None:
        self._arrived.append((time.time_ns(), *self._header))

    def _poll(self) -> None:
        self._arrived += [(wall, source.stored, data) for source in self._inputs for wall, data in source.take()]
        clock = self._simulated_clock
        if clock and not clock.catch_up():
            return
        for wall, topic, data in sorted(self._arrived, key=lambda entry: entry[0]):
            self._spool.put(topic, clock.at(wall) if clock else wall, data)
        self._arrived = []

    def _report_loss(self) -> None:
        lost, problem = self._lost, self._spool.problem
        news = problem != self._reported[1] or (lost > self._reported[0] and not problem)
        if news and (lost or problem):
            self.get_logger().warning(f"Gap in the bag, {lost} messages so far" + (f": {problem}" if problem else ""))
        self._reported = (lost, problem)

    def _diagnosis(self) -> runtime.Diagnosis:
        values = {"bag": self._spool.directory, "megabytes": self._spool.size / 1e6, "messages lost": self._lost}
        if self._spool.problem:
            return runtime.ERROR, self._spool.problem, values
        return (runtime.WARN, "recording, after a gap", values) if self._lost else (runtime.OK, "recording", values)


def bag_topic(topic: topics.Topic) -> BagTopic:
    """Its definition is the form that rosbag2 stores: the type's own file, then that of each type that it uses."""
    names = [topic.type.replace("/msg/", "/")]
    texts = []
    for name in names:
        package, kind = name.split("/")
        texts.append(Path(get_package_share_directory(package), "msg", f"{kind}.msg").read_text(encoding="utf-8"))
        fields = " ".join(convert.ros_type(f"{package}/msg/{kind}").get_fields_and_field_types().values())
        names += [used for used in dict.fromkeys(re.findall(r"\w+/\w+", fields)) if used not in names]
    definition = texts[0] + "".join(f"\n{'=' * 80}\nMSG: {name}\n{text}" for name, text in zip(names[1:], texts[1:]))
    return BagTopic(contents.stored_name(topic), topic.type, definition, latched=topic.qos == topics.LATCHED)


def main() -> int:
    return runtime.run(RecorderNode)
