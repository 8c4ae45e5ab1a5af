"""A rosbag2 in MCAP storage that can be read up to its last sync, whenever the power goes."""

from __future__ import annotations

import glob
import itertools
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from mcap.writer import Writer

METADATA_VERSION = 5  # Humble's. Later releases read it; Humble cannot read theirs.
_FOR_EVER = {"sec": 9223372036, "nsec": 854775807}


@dataclass(frozen=True)
class BagTopic:
    name: str
    type: str  # such as nav_msgs/msg/Odometry
    definition: str  # the .msg text, followed by that of every type that it uses
    latched: bool = False


def new_bag_directory(wanted: str) -> Path:
    """Where a bag can go without overwriting anything."""
    path = Path(wanted or time.strftime("~/dronerl/bags/%Y-%m-%d_%H-%M-%S")).expanduser().absolute()
    numbered = (path.with_name(f"{path.name}_{number}") for number in itertools.count(2))
    return next(free for free in itertools.chain([path], numbered) if not glob.glob(f"{glob.escape(str(free))}/*"))


class BagWriter:
    """Every call may block on the disk or raise OSError."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)
        self._name = f"{directory.name}_0.mcap"
        self._file = open(directory / self._name, "xb")  # noqa: SIM115 - closed by close()
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2")
        self._channels: dict[BagTopic, int] = {}
        self._counts: dict[BagTopic, int] = {}
        self._first = self._last = 0
        self._write_metadata()

    @property
    def size(self) -> int:
        return self._file.tell()

    def write(self, topic: BagTopic, nanoseconds: int, data: bytes) -> None:
        self._first = min(self._first, nanoseconds) if self._counts else nanoseconds
        self._last = max(self._last, nanoseconds)
        if topic not in self._channels:
            schema = self._mcap.register_schema(topic.type, "ros2msg", topic.definition.encode())
            qos = {"offered_qos_profiles": _qos(topic)}
            self._channels[topic] = self._mcap.register_channel(topic.name, "cdr", schema, qos)
            self._counts[topic] = 0
        self._counts[topic] += 1
        self._mcap.add_message(self._channels[topic], log_time=nanoseconds, data=data, publish_time=nanoseconds)

    def sync(self) -> None:
        """Put everything written so far on the disk itself."""
        self._mcap.flush()
        os.fdatasync(self._file.fileno())
        self._write_metadata()

    def close(self) -> None:
        with self._file:
            self._mcap.finish()
            self._file.flush()
            os.fdatasync(self._file.fileno())
        self._write_metadata()

    def _write_metadata(self) -> None:
        extent = {
            "starting_time": {"nanoseconds_since_epoch": self._first},
            "duration": {"nanoseconds": self._last - self._first},
            "message_count": sum(self._counts.values()),
        }
        topics = [
            {
                "topic_metadata": {
                    "name": topic.name,
                    "type": topic.type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": _qos(topic),
                },
                "message_count": count,
            }
            for topic, count in self._counts.items()
        ]
        information = {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **extent,
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._name],
            "files": [{"path": self._name, **extent}],
        }
        # Replaced in one step, so that a power cut leaves the old file or the new one and never half of either.
        draft = self.directory / "metadata.yaml.new"
        with draft.open("w", encoding="utf-8") as file:
            file.write(_as_yaml({"rosbag2_bagfile_information": information}))
            file.flush()
            os.fdatasync(file.fileno())
        draft.replace(self.directory / "metadata.yaml")
        folder = os.open(self.directory, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _qos(topic: BagTopic) -> str:
    """Reliable suits every subscriber. The numbers are rmw's, as version 5 stores them."""
    profile = {
        "history": 1,
        "depth": 10,
        "reliability": 1,
        "durability": 1 if topic.latched else 2,
        "deadline": _FOR_EVER,
        "lifespan": _FOR_EVER,
        "liveliness": 1,
        "liveliness_lease_duration": _FOR_EVER,
        "avoid_ros_namespace_conventions": False,
    }
    return json.dumps([profile])


def _as_yaml(tree: object) -> str:
    """JSON is YAML, and Python writes it a hundred times faster, which matters twice a second."""
    return json.dumps(tree, indent=2, ensure_ascii=False) + "\n"
