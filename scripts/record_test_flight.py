"""Makes test/recorded/bag again, after a change that is meant to alter the commands:

./run python scripts/record_test_flight.py
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from rosbags.highlevel import AnyReader

from dronerl_nodes.recording import contents
from dronerl_nodes.recording.bag_writer import BagTopic, BagWriter
from dronerl_nodes.ros import topics

FLIGHT = "--world thesis --start 0 0 3 --goal 9 0 3 --heading 90 --seed 1"
TARGET = Path(__file__).resolve().parents[1] / "test" / "recorded" / "bag"


def copy_without_paths(source: Path, target: Path) -> None:
    """The log, the diagnostics, the parameters and the model's record name folders of the computer that flew."""
    bag = BagWriter(target)
    with AnyReader([source]) as reader:
        own = [connection for connection in reader.connections if connection.topic.startswith(topics.REPLAY)]
        for connection, nanoseconds, data in reader.messages(own):
            message = reader.deserialize(data, connection.msgtype)
            if connection.topic == contents.stored_name(topics.MODEL):
                message.path = Path(message.path).name
            elif connection.topic == contents.stored_name(contents.HEADER):
                header = json.loads(message.data)
                header["parameters"]["recording.directory"] = ""
                message.data = json.dumps(header)
            topic = BagTopic(connection.topic, connection.msgtype, connection.msgdef.data)
            bag.write(topic, nanoseconds, bytes(reader.typestore.serialize_cdr(message, connection.msgtype)))
    bag.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["dronerl", "demo", *FLIGHT.split(), "--out", scratch], check=True)
        shutil.rmtree(TARGET, ignore_errors=True)
        copy_without_paths(Path(scratch, "bag"), TARGET)
    subprocess.run(["dronerl", "replay", str(TARGET)], check=True)
