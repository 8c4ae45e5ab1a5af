"""Gazebo's server, stepped on request. This runs as a script on Gazebo's own Python, so it imports nothing of ours.

It is started with an SDF file, the descriptor of a connection, and its sensors' topics. Each request is a velocity
in the world's axes, a yaw rate and a number of control periods. The first reply comes unasked, once the sensors work.
"""

from __future__ import annotations

import array
import os
import sys
import threading
from multiprocessing.connection import Connection
from typing import Any, Callable, Sequence

MODEL = "dronerl_aircraft"
COMMAND, ODOMETRY, DEPTH, CONTACTS = (f"/{MODEL}/{name}" for name in ("command", "odometry", "depth", "contacts"))
LIDAR = f"/{MODEL}/lidar"  # A further camera's topic is likewise its name.
PHYSICS_STEP, CONTROL_PERIOD, FRAME_PERIOD = 0.005, 0.01, 0.05  # s
PERIODS_A_FRAME = round(FRAME_PERIOD / CONTROL_PERIOD)
PATIENCE = 120.0  # real seconds; without a graphics card the first frame compiles its shaders for many
NO_BINDINGS, NO_ANSWER = 3, 4  # exit statuses


class Server:
    """Takes a world, keeps the newest message of each of the aircraft's topics, and moves time only in `fly`."""

    def __init__(self, world: str, sensors: Sequence[str]) -> None:
        from gz import sim, transport
        from gz.msgs import contacts_pb2, image_pb2, laserscan_pb2, odometry_pb2, twist_pb2

        self._arrived = threading.Condition()
        self._newest: dict[str, Any] = {}
        self._periods, self._sensors = 0, sensors
        config = sim.ServerConfig()
        config.set_sdf_file(world)
        self._server = sim.Server(config)
        if not self._server.has_entity(MODEL, 0):
            raise TimeoutError("the world did not load")
        self._node, self._twist = transport.Node(), twist_pb2.Twist
        self._commands = self._node.advertise(COMMAND, self._twist)
        kinds = {COMMAND: self._twist, ODOMETRY: odometry_pb2.Odometry, CONTACTS: contacts_pb2.Contacts}
        kinds.update({topic: laserscan_pb2.LaserScan if topic == LIDAR else image_pb2.Image for topic in sensors})
        for topic, kind in kinds.items():
            self._node.subscribe(kind, topic, lambda message, topic=topic: self._keep(topic, message))

    def start(self) -> dict[str, Any]:
        """Hovers until the renderer, which loads beside the physics, has given a frame."""
        for _ in range(round(PATIENCE)):
            self._hold((0.0, 0.0, 0.0), 0.0, PERIODS_A_FRAME)
            with self._arrived:
                if self._arrived.wait_for(lambda: all(topic in self._newest for topic in self._sensors), 1.0):
                    return self.fly((0.0, 0.0, 0.0), 0.0, PERIODS_A_FRAME)
        raise TimeoutError("a sensor gave no frame")

    def fly(self, velocity: Sequence[float], yaw_rate: float, periods: int) -> dict[str, Any]:
        self._hold(velocity, yaw_rate, periods)
        due = () if self._periods % PERIODS_A_FRAME else self._sensors
        frames = {topic: self._await(topic, self._is_current) for topic in due}
        pose, touches = self._newest[ODOMETRY].pose, self._newest.get(CONTACTS)
        touched = touches and (touches.contact[0].collision1.name, touches.contact[0].collision2.name)
        return {
            "position": _vector(pose.position),
            "attitude": (pose.orientation.w, *_vector(pose.orientation)),
            "velocity": self._velocity,
            "ranges": {
                topic: array.array("f", frame.ranges).tobytes() if topic == LIDAR else frame.data
                for topic, frame in frames.items()
            },
            "touched": next((name for name in touched or () if not name.startswith(MODEL)), ""),
        }

    def _hold(self, velocity: Sequence[float], yaw_rate: float, periods: int) -> None:
        """The controller takes a velocity in the tilting body's axes, so it is told again every period."""
        for _ in range(periods):
            command, before = self._twist(), self._newest.get(ODOMETRY)
            command.header.stamp.sec, command.angular.z = self._periods, yaw_rate
            if before:
                command.linear.x, command.linear.y, command.linear.z = _in_body(velocity, before.pose.orientation)
            self._commands.publish(command)
            self._await(COMMAND, command.__eq__)  # Another thread delivers it, and physics must not outrun that.
            self._server.run(True, round(CONTROL_PERIOD / PHYSICS_STEP), False)
            self._periods += 1
            after = self._await(ODOMETRY, self._is_current)
            ends = zip(_vector((before or after).pose.position), _vector(after.pose.position))
            self._velocity = [(second - first) / CONTROL_PERIOD for first, second in ends]

    def _is_current(self, message: Any) -> bool:
        stamp = message.header.stamp
        return bool(abs(stamp.sec + stamp.nsec / 1e9 - self._periods * CONTROL_PERIOD) < PHYSICS_STEP / 2)

    def _keep(self, topic: str, message: Any) -> None:
        with self._arrived:
            self._newest[topic] = message
            self._arrived.notify()

    def _await(self, topic: str, wanted: Callable[[Any], bool]) -> Any:
        with self._arrived:
            if not self._arrived.wait_for(lambda: topic in self._newest and wanted(self._newest[topic]), PATIENCE):
                raise TimeoutError(f"nothing came on {topic}")
            return self._newest[topic]


def _vector(message: Any) -> tuple[float, float, float]:
    return message.x, message.y, message.z


def _in_body(vector: Sequence[float], attitude: Any) -> list[float]:
    def cross(a: Sequence[float], b: Sequence[float]) -> list[float]:
        return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]

    once = cross(vector, _vector(attitude))
    return [v + 2 * (attitude.w * a + b) for v, a, b in zip(vector, once, cross(once, _vector(attitude)))]


def serve(world: str, connection: Connection, sensors: Sequence[str]) -> int:
    try:
        server = Server(world, sensors)
        connection.send(server.start())
        while True:
            connection.send(server.fly(*connection.recv()))
    except (EOFError, ConnectionError):
        return 0
    except (ImportError, TimeoutError) as error:
        print(error, file=sys.stderr, flush=True)
        return NO_BINDINGS if isinstance(error, ImportError) else NO_ANSWER


if __name__ == "__main__":
    # Without Python's own clean-up, in which Gazebo's threads wait for each other.
    os._exit(serve(sys.argv[1], Connection(int(sys.argv[2])), sys.argv[3:]))
