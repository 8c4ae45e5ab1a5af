"""Makes test/recorded/bag again, after a change that is meant to alter the commands:

./run python scripts/record_test_flight.py
"""

import json
import math
import shutil
import subprocess
import tempfile
from pathlib import Path

from rosbags.highlevel import AnyReader

from dronerl_core.common.messages import Waypoint
from dronerl_nodes.operator.presence import Presence
from dronerl_nodes.recording import contents
from dronerl_nodes.recording.bag_writer import BagTopic, BagWriter
from dronerl_nodes.ros import topics
from dronerl_tools.flying import piloting
from dronerl_tools.flying.graph_flight import SimulatedGraph, simulated_graph

TARGET = Path(__file__).resolve().parents[1] / "test" / "recorded" / "bag"
# One trunk beside the way to the goal, and a row of them beyond it.
WORLD = "x,y,radius\n3.5,-1,0.3\n" + "".join(f"9.5,{y / 2},0.3\n" for y in range(-8, 9))
LAUNCH = {
    "start": [0.0, 0.0, 3.0],
    "goal": [6.0, 0.0, 3.0],
    "heading": [90.0],
    "seed": 1,
    "pace": 0.0,
    "flight.speed": 2.0,
    "fence.polygon": [-20.0, -20.0, 20.0, -20.0, 20.0, 3.0, -20.0, 3.0],
}
LONGEST_PUSH = 6.0  # s


def fly(graph: SimulatedGraph) -> None:
    """The navigator flies to a goal. Then keys, which avoid nothing, push at the trunks and at the fence."""
    client = graph.client
    if not piloting.engage(client):
        raise SystemExit(1)
    goal = client.fly_to([Waypoint(graph.truth[-1].goal)])
    deadline = client.now() + 20
    client.wait_for(lambda: goal.outcome or client.now() > deadline, "the mission")
    if goal.outcome != "arrived":
        raise SystemExit(f"The navigator did not arrive: {goal.reason or client.status.summary}")

    def push_until_limited(yaw: float, cause: str) -> None:
        def keys() -> tuple[float, ...]:
            turn = yaw - graph.truth[-1].yaw
            return 1.5 * (abs(turn) < 0.4), 0.0, 0.0, 2 * turn

        presence, latest = Presence(client, steering=keys), client.now() + LONGEST_PUSH
        client.wait_for(lambda: cause in client.status.limit or client.now() > latest, "the supervisor")
        if cause not in client.status.limit:
            raise SystemExit(f"The guard did not act for the {cause}: {client.status.summary}")
        until = client.now() + 0.7
        client.wait_for(lambda: client.now() > until, "the simulator")
        presence.leave()

    push_until_limited(0.0, "obstacle")
    push_until_limited(math.pi / 2, "fence")
    piloting.release(client)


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
            if connection.topic == contents.stored_name(topics.FRAME) and message.sequence % 40 == 0:
                bag.sync()  # ends a chunk, as the recorder does
            bag.write(topic, nanoseconds, bytes(reader.typestore.serialize_cdr(message, connection.msgtype)))
    bag.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "world.csv").write_text(WORLD)
        launch = {**LAUNCH, "world": f"{scratch}/world.csv", "recording.directory": f"{scratch}/bag"}
        with simulated_graph(launch, Path(scratch, "launch.log")) as running:
            fly(running)
        shutil.rmtree(TARGET, ignore_errors=True)
        copy_without_paths(Path(scratch, "bag"), TARGET)
    subprocess.run(["dronerl", "replay", str(TARGET)], check=True)
