"""Plays a bag into the live depth, mission and policy nodes. replay.launch.py runs it.

It stands for the camera, the autopilot, the supervisor and the operator. Time waits for the nodes as it does in a
simulation, so a busy computer drops no frame.
"""

from __future__ import annotations

import argparse
import bisect
import heapq
import sys
import time
from typing import Any, Callable, Iterator

import numpy as np

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import FIRST_CAMERA, LIDAR, Intrinsics, Measurement, SmallDepth
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.lidar import points_of
from dronerl_core.planning.mission_event import MissionEvent
from dronerl_nodes.operator.client import Client
from dronerl_nodes.recording.contents import metres_of
from dronerl_nodes.ros import convert, lockstep, spinning, topics
from dronerl_tools.bags import foreign
from dronerl_tools.bags.flight import RecordedFlight, open_flight

START_TIME = 240.0  # s; a first start compiles the code
SETTLING_TIME = 1.0  # s for the nodes and any viewer to discover us in turn


class Player:
    def __init__(self, flight: RecordedFlight, client: Client, pace: float) -> None:
        self._flight, self._client, self._pace = flight, client, pace
        played = (
            topics.CLOCK,
            topics.ODOMETRY,
            topics.STATUS,
            topics.SAFE_COMMAND,
            topics.AIRCRAFT_STATE,
        )
        self._publishers = {topic: client.publisher(topic) for topic in played}
        self._sensors = {
            name: [
                client.publisher(topic)
                for topic in ((topics.POINTS,) if name == LIDAR else topics.of_camera(name, Settings()))
            ]
            for name in flight.settings.sensors
        }
        self._tokens = client.publisher(lockstep.token("depth"))
        self._sent = self._returned = 0
        client.subscribe(lockstep.token("supervisor"), lambda token: setattr(self, "_returned", token.data))

    def play(self) -> None:
        client, flight = self._client, self._flight
        client.linger(lambda: self._tokens.get_subscription_count() or spinning.interrupted(), START_TIME)
        client.linger(spinning.interrupted, SETTLING_TIME)
        began = time.monotonic()
        for now, act, subject in self._cues():
            if self._pace:
                time.sleep(min(max(0.0, began + (now - flight.start) / self._pace - time.monotonic()), 1.0))
            if spinning.interrupted():
                return
            act(now, subject)
        print("The bag has ended.", flush=True)

    def _cues(self) -> Iterator[tuple[float, Callable[[float, Any], None], Any]]:
        """In the order of time; at one time, in the order given here."""
        flight = self._flight
        used = [frame.odometry_stamp for frame in flight.frame_times]

        def arrival(stamp: float) -> float:
            """Odometry was late on the day: no frame may see a newer sample than it saw then."""
            index = bisect.bisect_left(used, stamp)
            return flight.frame_times[index].time if index < len(used) else stamp

        # The recorder may have found the odometry late, and the mission takes no goal before it has placed a frame.
        tracked_from = flight.odometry[0].stamp if flight.odometry else 0.0
        placed_at = next((frame.time for frame in flight.frame_times if frame.stamp > tracked_from), 0.0)
        return heapq.merge(
            ((arrival(odometry.stamp), self._move, odometry) for odometry in flight.odometry),
            ((state.time, self._repeat(topics.AIRCRAFT_STATE), state) for state in flight.aircraft),
            ((image[0], self._see, image[1:]) for image in images_of(flight)),
            ((each.time, self._measure, each) for frame in flight.frames() for each in frame.measurements),
            ((safe.time, self._repeat(topics.SAFE_COMMAND), safe) for safe in flight.safe_commands),
            ((status.time, self._repeat(topics.STATUS), status) for status in flight.statuses),
            ((max(event.time, placed_at), self._ask, event) for event in flight.mission_events),
            key=lambda cue: cue[0],
        )

    def _move(self, _: float, odometry: Any) -> None:
        self._publishers[topics.ODOMETRY].publish(convert.odometry_message(odometry))

    def _see(self, now: float, image: tuple[float, np.ndarray, Intrinsics], camera: str = FIRST_CAMERA) -> None:
        (stamp, metres, intrinsics), (depth, info) = image, self._sensors[camera]
        self._tick(now)
        info.publish(convert.camera_info_message(intrinsics, stamp))
        depth.publish(convert.depth_message(metres, stamp))
        self._wait_for_the_nodes()

    def _measure(self, now: float, measurement: Measurement) -> None:
        first = measurement.views[0]
        if measurement.sensor != LIDAR:
            self._see(now, _enlarged(first), measurement.sensor)
            return
        self._tick(now)
        points = convert.cloud_message(points_of(measurement.views), first.stamp, topics.frame_of(LIDAR))
        self._sensors[LIDAR][0].publish(points)
        self._wait_for_the_nodes()

    def _tick(self, now: float) -> None:
        clock = self._publishers[topics.CLOCK]
        clock.publish(clock.msg_type(clock=convert.stamp_message(now)))

    def _repeat(self, topic: topics.Topic) -> Callable[[float, Any], None]:
        return lambda _, record: self._publishers[topic].publish(convert.to_message(record))

    def _ask(self, _: float, event: MissionEvent) -> None:
        client = self._client
        self._wait_for_the_nodes()
        if event.kind == "start":
            client.send_goal(event.waypoints, event.engagement)
        elif event.kind != "fence":  # That comes with the status.
            client.trigger(event.kind)

    def _wait_for_the_nodes(self) -> None:
        self._sent += 1
        for _ in range(int(START_TIME)):
            self._tokens.publish(self._tokens.msg_type(data=self._sent))
            if self._client.linger(lambda: self._returned == self._sent or spinning.interrupted(), 1.0):
                return
        raise InputError("the depth node has stopped answering")


def images_of(flight: RecordedFlight) -> Iterator[tuple[float, float, np.ndarray, Intrinsics]]:
    """When to play it, its stamp, metres and calibration. None if the frames hold several sensors' measurements."""
    if flight.settings.further_sensors:
        return
    if "depth" in flight.topics and "info" in flight.topics:
        used_at = {frame.stamp: frame.time for frame in flight.frame_times}
        for stamp, metres, intrinsics in foreign.depth_images(
            flight.bag, flight.topics["depth"], flight.topics["info"]
        ):
            if stamp in used_at or not used_at:
                yield used_at.get(stamp, stamp), stamp, metres, intrinsics
        return
    for frame in flight.frames():
        yield (frame.time, *_enlarged(frame.depth))


def _enlarged(depth: SmallDepth) -> tuple[float, np.ndarray, Intrinsics]:
    """Four pixels to a cell, since the depth node takes a lone near pixel for a false return."""
    metres = metres_of(depth).repeat(2, axis=0).repeat(2, axis=1)
    return depth.stamp, metres, depth.intrinsics.resized(*metres.shape[::-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bag")
    parser.add_argument("--pace", type=float, default=1.0)
    foreign.add_topic_arguments(parser)
    arguments = parser.parse_args()
    try:
        with spinning.ros_context([]), open_flight(arguments.bag, vars(arguments)) as flight:
            client = Client(topics.REPLAY)
            Player(flight, client, arguments.pace).play()
            client.close()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
