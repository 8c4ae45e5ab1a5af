"""Real cameras' frames through the real pipeline process. The test stands in for the camera and the supervisor."""

import array
import contextlib
import dataclasses

import numpy as np
import pytest
from harness import START_TIME, executable, ros, started
from PIL import Image

from dronerl_core.common.frames import length
from dronerl_core.common.messages import FAR_MM, UNKNOWN_MM, BodyState, Intrinsics, Odometry, Pose, Waypoint
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import Perceiver
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_core.safety.messages import State
from dronerl_core.safety.monitors.depth import DepthMonitor
from dronerl_core.safety.supervisor import Supervisor
from dronerl_nodes.operator.client import Client
from dronerl_nodes.ros import convert, topics

pytestmark = pytest.mark.graph

SPEED = 2.0
TREE_FOCAL_LENGTH = 160.0  # pixels; the recordings do not give it


class Bench:
    def __init__(self, client, pipeline):
        self.client = client
        client.alive, client.patience = lambda: pipeline.poll() is None, START_TIME
        self._publishers = {
            t: client.publisher(t) for t in (topics.STATUS, topics.ODOMETRY, topics.CAMERA_INFO, topics.DEPTH)
        }
        self._frames, self._commands = {}, []
        client.subscribe(topics.FRAME, lambda frame: self._frames.update({frame.sequence: frame}), complete=True)
        client.subscribe(topics.COMMAND, self._commands.append, complete=True)
        self._engagement = 0
        self._idle = Supervisor(Settings()).status(0.0)

    def show(self, pixels, encoding, intrinsics, padding=0):
        """Hovers in front of the picture with a goal straight ahead. Returns the small depth and the command."""
        self._engagement += 1
        # Each picture is seen from a place of its own, out of reach of the memory of the last.
        place = np.array([0.0, 100.0 * self._engagement, 3.0])
        fence = shape_about([*place, 0.0], Settings().fence)
        status = dataclasses.replace(self._idle, state=State.ACTIVE, engagement=self._engagement, fence=fence)
        rows = np.pad(pixels.view(np.uint8), ((0, 0), (0, padding)), constant_values=1)
        image = convert.depth_message(np.zeros(pixels.shape), 0.0)
        image.encoding, image.step, image.data = encoding, rows.shape[1], array.array("B", rows.tobytes())

        def publish():
            now = self.client.now()
            image.header.stamp = convert.stamp_message(now)
            odometry = convert.odometry_message(Odometry(now, place, np.array([0.0, 0.0, 0.0, 1.0])))
            messages = convert.to_message(status), odometry, convert.camera_info_message(intrinsics, now), image
            for publisher, message in zip(self._publishers.values(), messages):
                publisher.publish(message)

        def flown():
            return [c for c in self._commands if c.engagement == self._engagement and not c.hover]

        def settled():
            mission = self.client.mission
            return mission and mission.engagement == self._engagement and length(mission.body.position - place) < 1

        timer = self.client.every(0.05, publish)
        self.client.wait_for(settled, "the pipeline")
        self.client.send_goal([Waypoint(place + (15.0, 0.0, 0.0))], self._engagement)
        self.client.wait_for(lambda: len(flown()) > 4 and flown()[3].perception_sequence in self._frames, "the policy")
        self.client.destroy_timer(timer)
        command = convert.from_message(flown()[3])
        assert np.isfinite(command.yaw_rate) and length(command.velocity) <= SPEED * 1.001
        self.depth = convert.from_message(self._frames[command.perception_sequence]).depth
        return self.depth.millimetres, command


@pytest.fixture(scope="module")
def bench():
    command = [executable("pipeline"), "--ros-args", "-r", f"__ns:={topics.SIMULATION}"]
    command += ["-p", "hardware.autopilot:=sim", "-p", f"flight.speed:={SPEED}"]
    with ros(), started(command) as pipeline, contextlib.closing(Client(topics.SIMULATION)) as client:
        yield Bench(client, pipeline)


def centred(pixels, focal_length):
    height, width = pixels.shape
    return Intrinsics(width, height, focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)


def tree(test_data, name):
    return np.loadtxt(test_data / "tree_depth" / name, delimiter=",", dtype=np.float32)[:, 2].reshape(180, 240).copy()


def assert_no_alarm(small):
    """Over two seconds of hovering before it."""
    perceiver, monitor, still = Perceiver(Settings()), DepthMonitor(Settings()), Pose(np.zeros(3), np.eye(3))
    for stamp in np.arange(40) / 20:
        body = BodyState(stamp, still.position, still.rotation, np.zeros(3), 0.0, 0.0)
        monitor.on_perception(perceiver.remember(dataclasses.replace(small, stamp=stamp), still, body, 1, stamp), 1.5)
        assert monitor.events() == []


def assert_kept(small, millimetres):
    """The lower half, which no propeller mask touches."""
    cells, pixels = small[len(small) // 2 :], millimetres[len(millimetres) // 2 :]
    measured = cells[(cells != UNKNOWN_MM) & (cells != FAR_MM)]
    assert measured.size > 50 and np.median(measured) == pytest.approx(np.median(pixels[pixels > 0]), rel=0.2)


def assert_slowed_or_turned(command):
    """By 30 %, or 17 degrees."""
    assert length(command.velocity - (SPEED, 0.0, 0.0)) > 0.3 * SPEED


@pytest.mark.parametrize(("name", "padding"), [("0", 0), ("3", 6)])
def test_stereo_frames_in_millimetres(test_data, bench, name, padding):
    pixels = np.array(Image.open(test_data / "stereo_depth" / f"{name}_raw_depth.png"), np.uint16)
    k = np.loadtxt(test_data / "stereo_depth" / f"{name}_intrinsics.txt")
    small, _ = bench.show(pixels, "16UC1", Intrinsics(640, 480, k[0, 0], k[1, 1], k[0, 2], k[1, 2]), padding)
    assert_kept(small, pixels)
    assert_no_alarm(bench.depth)


def test_a_realsense_frame(test_data, bench):
    from rosbags.highlevel import AnyReader

    with AnyReader([test_data / "realsense_bag" / "single_depth_color_640x480.bag"]) as bag:
        depth = [connection for connection in bag.connections if "Depth_0" in connection.topic]
        wanted = [connection for connection in depth if connection.msgtype.endswith(("/Image", "/CameraInfo"))]
        found = {c.msgtype: bag.deserialize(raw, c.msgtype) for c, _, raw in bag.messages(wanted)}
    image, info = found[topics.DEPTH.type], found[topics.CAMERA_INFO.type]
    pixels = np.frombuffer(image.data.tobytes(), np.uint16).reshape(image.height, image.width)
    small, _ = bench.show(pixels, image.encoding, centred(pixels, info.K[0]))
    assert_kept(small, pixels)
    assert_no_alarm(bench.depth)


def test_thin_stems(test_data, bench):
    metres = tree(test_data, "Capture_Sample_6_1448")
    small, command = bench.show(metres, "32FC1", centred(metres, TREE_FOCAL_LENGTH))
    assert_kept(small, metres * 1000)
    assert_no_alarm(bench.depth)
    assert_slowed_or_turned(command)


def test_a_trunk_one_metre_ahead_slows_or_turns_the_command(test_data, bench):
    recorded = np.ascontiguousarray(np.rot90(tree(test_data, "Capture_Sample_21_10"), -1))
    intrinsics = centred(recorded, TREE_FOCAL_LENGTH)
    _, free = bench.show(np.full_like(recorded, np.inf), "32FC1", intrinsics)
    assert length(free.velocity - (SPEED, 0.0, 0.0)) < 0.15 * SPEED
    trunk = float(np.median(recorded[60:120, 65:100]))
    for distance in (trunk, 1.0):
        _, command = bench.show(recorded * np.float32(distance / trunk), "32FC1", intrinsics)
        print(f"free {free.velocity.round(2)}; trunk at {distance:.2f} m: {command.velocity.round(2)}")
        assert_slowed_or_turned(command)
