"""An operator's day on the live graph: RViz, a mission, the recorder, and playing a bag back."""

import json
import math
import sys

import numpy as np
import plans
import pytest
import yaml
from bags import copied
from harness import START_TIME, launched
from rclpy.qos import DurabilityPolicy, QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible
from rclpy.time import Time
from tf2_ros import Buffer, TransformListener

from dronerl_core.common.frames import turned
from dronerl_core.common.messages import Phase
from dronerl_core.common.resources import share_path
from dronerl_core.safety.messages import State
from dronerl_nodes.ros import convert, topics
from dronerl_nodes.simulation import simulated_aircraft
from dronerl_sim.sensors.gps import ORIGIN
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main

pytestmark = pytest.mark.graph

VIEW = yaml.safe_load((share_path("rviz") / "flight.rviz").read_text())["Visualization Manager"]
FIXED_FRAME = VIEW["Global Options"]["Fixed Frame"]
RVIZ_TYPES = {
    "Image": "sensor_msgs/msg/Image",
    "PointCloud2": "sensor_msgs/msg/PointCloud2",
    "Path": "nav_msgs/msg/Path",
    "MarkerArray": "visualization_msgs/msg/MarkerArray",
    "SetGoal": "geometry_msgs/msg/PoseStamped",
}
HOME = ORIGIN[:2]


def as_rviz_would(entry):
    """The type, topic and quality of service that RViz uses for a display or a tool."""
    topic = entry["Topic"]
    qos = QoSProfile(
        depth=topic["Depth"],
        reliability=ReliabilityPolicy[topic["Reliability Policy"].upper().replace(" ", "_")],
        durability=DurabilityPolicy[topic["Durability Policy"].upper().replace(" ", "_")],
    )
    return RVIZ_TYPES[entry["Class"].split("/")[1]], topic["Value"], qos


def visualizer_inputs(graph):
    return graph.client.get_subscriber_names_and_types_by_node("visualizer", graph.client.get_namespace())


def write_plan(path, corners, **parts):
    path.write_text(json.dumps(plans.plan([plans.waypoint(*corner, HOME) for corner in corners], origin=HOME, **parts)))
    return path


@pytest.fixture(scope="class")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("day")


@pytest.fixture(scope="class")
def graph(folder):
    (folder / "world.csv").write_text("x,y,radius\n4,4,0.3\n-4,3,0.3\n0,-6,0.3\n7,-4,0.3\n")
    route = {"world": folder / "world.csv", "start": "0,0,3", "goal": "10,0,3", "heading": 70}
    recording = {"record": True, "recording.directory": folder / "bag", "recording.full_depth": True}
    with launched(folder, airframe="small", speed=3, pace=0, **route, **recording) as graph:
        graph.ready()
        yield graph


class TestOneDay:
    """These share one flight, in order."""

    def test_every_rviz_display_is_fed_and_a_click_is_flown(self, graph):
        client = graph.client
        graph.until(lambda: "visualizer" in client.get_node_names())
        assert visualizer_inputs(graph) == []
        transforms = Buffer()
        listener = TransformListener(transforms, client)
        displays = {display["Name"]: as_rviz_would(display) for display in VIEW["Displays"] if "Topic" in display}
        assert len(displays) == len(VIEW["Displays"]) - 1  # the grid
        shown, subscriptions = {}, []
        for name, (kind, topic, qos) in displays.items():
            (offer,) = graph.until(
                lambda topic=topic: client.get_publishers_info_by_topic(client.resolve_topic_name(topic))
            )
            assert offer.topic_type == kind
            assert qos_check_compatible(offer.qos_profile, qos)[0] != QoSCompatibility.ERROR
            keep = lambda message, name=name: shown.update({name: message})  # noqa: E731
            subscriptions.append(client.create_subscription(convert.ros_type(kind), topic, keep, qos))

        kind, topic, qos = as_rviz_would(next(tool for tool in VIEW["Tools"] if "Topic" in tool))
        clicks = client.create_publisher(convert.ros_type(kind), topic, qos)
        body = graph.engage().body
        graph.until(lambda: clicks.get_subscription_count() and len(shown) == len(displays))
        goal = body.position + turned(np.array([4.0, 0.0, 0.0]), body.yaw)
        click = clicks.msg_type(header=convert.header_message(client.now(), FIXED_FRAME))
        click.pose.position.x, click.pose.position.y = goal[:2].tolist()
        clicks.publish(click)

        def marked(display):
            return {marker.ns: marker for marker in shown[display].markers}

        graph.until(lambda: {"policy", "guarded"} <= marked("Policy and guarded velocity").keys())
        graph.until(lambda: client.mission.progress.phase is Phase.ARRIVED and "goal" in marked("Goal and horizon"))
        (drawn,) = marked("Goal and horizon")["goal"].points
        assert [drawn.x, drawn.y, drawn.z] == pytest.approx(goal, abs=0.3)
        graph.until(lambda: len(shown["Path"].poses) > 4 and "zone 0" in marked("Fence"))
        assert marked("Supervisor")["status"].text.startswith("Flying")
        assert marked("Airframe")["sphere"].scale.x == 0.6
        assert shown["Remembered obstacles"].width > 100
        masked = np.frombuffer(shown["Masked depth"].data, np.float32).reshape(shown["Masked depth"].height, -1)
        assert np.isnan(masked[0, 0]) and np.isfinite(masked[-1]).any()

        parts = [part for message in shown.values() for part in getattr(message, "markers", [message])]
        for frame in {part.header.frame_id for part in parts} | {VIEW["Views"]["Current"]["Target Frame"]}:
            graph.until(lambda frame=frame: transforms.can_transform(FIXED_FRAME, frame, Time()))
        listener.unregister()
        for subscription in subscriptions:
            client.destroy_subscription(subscription)
        graph.until(lambda: not visualizer_inputs(graph))
        assert client.release()

    def test_a_plan_outside_the_fence_is_refused_before_control_is_asked_for(self, graph, folder):
        asked = graph.listen(topics.STATUS)
        since = graph.client.now()
        code, output = graph.finish(graph.command("mission", write_plan(folder / "far.plan", [(80, 0, 3)]), "--engage"))
        assert code == 2 and "fence.radius:=" in output
        assert {status.state for status in asked if status.time > since} in ({State.IDLE}, {State.RELEASED})

    def test_a_plan_is_flown_where_gps_says_with_its_speeds_its_fence_and_a_pause(self, graph, folder):
        client, corners = graph.client, [(10, 0, 3), (14, 3, 3.5)]
        file = write_plan(folder / "a.plan", corners, circles=[plans.circle(10, 8, 2, False, HOME)], hoverSpeed=1.5)
        command = graph.command("mission", file, "--engage")

        def under_way():
            assert command.poll() is None, command.communicate()[0]
            return client.mission.progress.phase is Phase.FLYING and client.mission.progress.distance_left < 9

        graph.until(under_way)
        assert [zone.keep_out for zone in client.status.fence.zones] == [False, True]
        assert client.pause()
        graph.until(lambda: np.linalg.norm(graph.truth[-1].velocity) < 0.3)
        assert client.resume()
        resumed = len(graph.truth)
        code, output = graph.finish(command)
        assert code == 0 and "Arrived" in output, output

        flown = graph.truth[resumed:]
        nearest = min(flown, key=lambda truth: math.dist(truth.position, corners[0]))
        assert math.dist(nearest.position, corners[0]) < 1.5 and np.linalg.norm(nearest.velocity) > 0.7
        assert math.dist(flown[-1].position, corners[1]) < 1.5
        assert max(np.linalg.norm(truth.velocity) for truth in flown) < 2.3

    @pytest.mark.exhaustive
    def test_a_hold_is_kept_and_a_release_during_one_ends_the_mission(self, graph, folder):
        client, since = graph.client, len(graph.truth)
        (folder / "holds.csv").write_text("east,north,up,hold\n4,0,0,3\n4,5,0,3600\n9,5,0,0\n")
        start = graph.truth[-1].position
        command = graph.command("mission", folder / "holds.csv")

        def holding_at_the_second():
            assert command.poll() is None, command.communicate()[0]
            there = math.dist(graph.truth[-1].position, start + (4, 5, 0)) < 1.5
            return there and client.mission.progress.doing.startswith("holding")

        graph.until(holding_at_the_second)
        graph.wait(1.0)
        assert client.release()
        code, output = graph.finish(command)
        assert code == 1 and "Reached 1 of 3 waypoints" in output and "--resume" in output, output
        at_the_first = [truth.time for truth in graph.truth[since:] if math.dist(truth.position, start + (4, 0, 0)) < 1]
        assert at_the_first[-1] - at_the_first[0] > 3
        graph.engage()

    def test_a_killed_recorder_disturbs_nothing_and_its_bag_replays_and_reports(self, graph, folder, capsys):
        graph.change(simulated_aircraft.CHANGE, sticks=[0.5, 0, 0, 0])
        graph.until(lambda: graph.client.status.state is State.RELEASED)
        graph.change(simulated_aircraft.CHANGE, sticks=[0, 0, 0, 0])
        graph.engage()
        engaged_at = graph.client.now()
        metadata = folder / "bag" / "metadata.yaml"

        def synced_until():
            written = json.loads(metadata.read_text())["rosbag2_bagfile_information"]
            return (written["starting_time"]["nanoseconds_since_epoch"] + written["duration"]["nanoseconds"]) / 1e9

        graph.until(lambda: synced_until() > engaged_at)
        graph.launch.node("recorder").kill()
        graph.wait(2.0)
        assert graph.client.status.state is State.ACTIVE

        assert main(["replay", str(folder / "bag")]) == 0
        told = capsys.readouterr().out
        assert "cut short" in told and told.count(" 0 of ") == 3 and "gap" not in told.lower(), told
        assert main(["report", str(folder / "bag"), "--out", str(folder / "report.html")]) == 0
        page = (folder / "report.html").read_text()
        assert "Paused on the way to waypoint 1 of 2" in page and "stick" in page
        with open_flight(folder / "bag") as flight:
            assert flight.safe_commands[-1].time >= engaged_at - 0.1
            assert max(state.telemetry.sticks[0] for state in flight.aircraft) == 0.5
            assert flight.settings.flight.speed == 3 and len(flight.model.sha256) == 64
            assert flight.topics["depth"] == "/dronerl_replay/camera/depth"
            assert not [topic for topic in flight.bag.topics if topic.startswith(("/dronerl/", "/dronerl_sim/"))]


def test_the_live_nodes_fly_our_recorded_flight_as_it_was_flown(tmp_path):
    # As when the recorder finds the odometry only after the goal was given.
    bag = copied(tmp_path / "bag", keep=lambda topic, seconds: seconds > 0.6 or "odometry" not in topic)
    with open_flight(bag) as flight:
        tracked_from = flight.odometry[0].stamp
        assert flight.mission_events[0].time < tracked_from
        recorded = {
            each.capture_stamp: each for each in flight.commands if not each.hover and each.capture_stamp > tracked_from
        }
    with launched(tmp_path, "replay.launch.py", bag=bag, pace=0, stay=True) as graph:
        commands, reports = graph.listen(topics.COMMAND), graph.listen(topics.MISSION_STATUS)
        graph.until(lambda: "The bag has ended" in graph.launch.output(), START_TIME)
        graph.until(lambda: any(report.progress.phase is Phase.ARRIVED for report in reports))
        assert not {"supervisor", "bridge"} & set(graph.client.get_node_names())
    pairs = [(recorded[live.capture_stamp], live) for live in commands if live.capture_stamp in recorded]
    assert len(pairs) > 0.9 * len(recorded)
    assert np.percentile([math.dist(was.velocity, live.velocity) for was, live in pairs], 90) < 0.1


@pytest.mark.exhaustive
@pytest.mark.timeout(1800)
def test_a_one_kilometre_plan_through_a_forest(tmp_path):
    corners = [(100 * leg, 6 * (-1) ** leg, 3) for leg in (1, 2, 3, 4, 5, 4, 3, 2, 1)] + [(0, 0, 3)]
    field = plans.polygon([(-15, -25), (-15, 25), (530, 25), (530, -25)], True, HOME)
    file = write_plan(tmp_path / "long.plan", corners, polygons=[field])
    flight = {"world": "forest-50", "start": "0,0,3", "goal": "500,0,3", "fence.radius": 530}
    with launched(tmp_path, airframe="small", speed=5, pace=0, **flight) as graph:
        graph.ready()
        code, output = graph.finish(graph.command("mission", file, "--engage"), 1700)
        print(output, graph.truth[-1], file=sys.stderr)
        assert code == 0 and "Arrived" in output
        assert np.linalg.norm(np.diff([truth.position for truth in graph.truth], axis=0), axis=1).sum() > 1000
        assert not graph.truth[-1].collided
