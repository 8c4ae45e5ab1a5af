"""Goals and the live commands, against one launch of sim.launch.py in an empty field."""

import math
import os
import signal

import numpy as np
import pytest
import tf2_ros
from harness import launched
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.time import Time

from dronerl_core.common.frames import length, rotation_of, turned
from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.estimation.mount import mount_of
from dronerl_core.safety.messages import State
from dronerl_nodes.ros import convert, topics
from dronerl_nodes.simulation.simulated_aircraft import CHANGE

pytestmark = pytest.mark.graph

HEADING = 60.0


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flight")
    (folder / "field.csv").write_text("x,y,radius\n400,400,0.2\n")
    (folder / "limits.yaml").write_text("flight:\n  speed: 1\nfence:\n  radius: 300\n  keep_out: [-290, 0, 5]\n")
    # The commands are not in the lockstep, so time must not run far ahead of them.
    arguments = {"world": folder / "field.csv", "start": (0, 0, 3), "goal": (9, 0, 3), "heading": HEADING, "pace": 4}
    arguments.update(
        conditions="clean", model="straight", airframe="small", speed=3, params_file=folder / "limits.yaml"
    )
    with launched(folder, **arguments, **{"safety.operator_timeout": 5}) as graph:
        graph.ready()
        yield graph


@pytest.fixture
def pilot_flying(running):
    assert running.client.release()
    running.until(lambda: not running.client.status.engagement and not running.client.mission.engagement)
    return running


@pytest.fixture
def graph(running):
    if not running.client.status.engagement:
        running.engage()
    running.until(lambda: speed(running) < 0.05)
    return running


def speed(graph):
    return length(graph.truth[-1].velocity)


def ahead(graph, metres):
    body = graph.client.wait_for_mission().body
    return body.position + turned(np.array([metres, 0.0, 0.0]), body.yaw)


def fly(graph, *points):
    return graph.client.fly_to([Waypoint(np.array(point, float)) for point in points])


def outcome(graph, goal):
    return graph.until(lambda: goal.outcome)


def test_arguments_win_over_the_parameter_file_and_nothing_can_be_changed_afterwards(running):
    settings = running.client.settings()
    assert (settings.flight.speed, settings.fence.radius, settings.fence.keep_out) == (3.0, 300.0, (-290.0, 0.0, 5.0))
    assert settings.airframe.radius == 0.3

    setter = running.client.create_client(SetParameters, "supervisor/set_parameters")
    running.wait(1.0)
    faster = Parameter("flight.speed", value=9.0).to_parameter_msg()
    assert not running.client.call(setter, SetParameters.Request(parameters=[faster])).results[0].successful


def test_tf_places_the_optical_frame_where_the_camera_is(graph):
    buffer = tf2_ros.Buffer()
    listener = tf2_ros.TransformListener(buffer, graph.client)
    frames = topics.ODOMETRY_FRAME, topics.OPTICAL_FRAME, Time()
    graph.until(lambda: buffer.can_transform(*frames))
    transform, body = buffer.lookup_transform(*frames).transform, graph.client.mission.body
    listener.unregister()

    at, turn = transform.translation, transform.rotation
    camera = body.position + body.rotation @ mount_of(graph.client.settings().camera).position
    assert [at.x, at.y, at.z] == pytest.approx(camera, abs=0.05)
    right, down, forward = rotation_of(np.array([turn.x, turn.y, turn.z, turn.w])).T
    assert pytest.approx(body.rotation, abs=0.05) == np.array([forward, -right, -down]).T


def test_every_flight_node_reports_on_diagnostics(graph):
    arrays = graph.listen(
        topics.Topic("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", topics.EVENT), lambda m: m
    )

    def healthy():
        return {status.name.partition(":")[0] for array in arrays for status in array.status if status.level == b"\0"}

    assert graph.until(lambda: healthy() >= {"depth", "mission", "policy", "supervisor", "bridge"})


def test_goto_says_what_it_understood_and_flies_relative_to_the_aircraft(graph):
    before = graph.truth[-1]
    code, output = graph.finish(graph.command("goto", 3, -4, 1))
    bearing = round(90 - math.degrees(before.yaw) + 53.13) % 360
    assert code == 0 and "Arrived" in output, output
    assert any(
        f"Going 5.0 m on bearing {bearing + off:03d}° (53° right), ending 1.0 m higher." in output for off in (-1, 0, 1)
    )
    graph.wait(2.0)
    assert graph.truth[-1].position - before.position == pytest.approx(
        turned(np.array([3, -4, 1.0]), before.yaw), abs=0.3
    )
    assert graph.client.status.state is State.ACTIVE and speed(graph) < 0.2


def test_goto_can_engage_and_fly_by_the_compass(pilot_flying):
    graph = pilot_flying
    code, output = graph.finish(graph.command("goto", 0, 4, -1, "--frame", "enu"))
    assert code == 1 and "dronerl engage" in output

    before = graph.truth[-1].position
    code, output = graph.finish(graph.command("goto", 0, 4, -1, "--frame", "enu", "--engage"))
    assert code == 0, output
    graph.wait(2.0)
    assert graph.truth[-1].position - before == pytest.approx([0, 4, -1], abs=0.3)


def test_engage_and_release(pilot_flying):
    graph = pilot_flying
    assert outcome(graph, goal := fly(graph, ahead(graph, 5))) == "refused" and "engage first" in goal.reason
    graph.ready()
    assert graph.finish(graph.command("engage")) == (0, "The computer has control of the simulation.\n")
    assert graph.client.aircraft().telemetry.in_control
    assert graph.finish(graph.command("release")) == (0, "The pilot has control of the simulation.\n")
    assert not graph.client.aircraft().telemetry.in_control


def test_a_goal_that_cannot_be_flown_is_refused_and_leaves_the_last_one_flying(graph):
    good = fly(graph, ahead(graph, 6))
    stale = graph.client.send_goal([Waypoint(ahead(graph, 1))], graph.client.status.engagement + 1)
    for goal, reason in (
        (fly(graph, ahead(graph, 700)), "beyond the fence's 300 m radius"),
        (fly(graph, ahead(graph, 2), (math.nan, 0, 3)), "waypoint 2 needs a finite position"),
        (fly(graph), "1 to 2,000 waypoints"),
        (stale, "earlier engagement"),
    ):
        assert outcome(graph, goal) == "refused" and reason in goal.reason
    assert outcome(graph, good) == "arrived"


def test_a_goal_can_be_paused_resumed_replaced_and_cancelled(graph):
    events = graph.listen(topics.MISSION_EVENT)
    first = fly(graph, ahead(graph, -30))
    graph.until(lambda: speed(graph) > 1.0)
    assert graph.client.pause()
    graph.until(lambda: speed(graph) < 0.1 and graph.client.mission.progress.phase is Phase.PAUSED)
    assert not first.outcome and graph.client.resume()
    graph.until(lambda: speed(graph) > 1.0)

    second = fly(graph, ahead(graph, 25))
    assert outcome(graph, first) == "replaced"
    second.cancel()
    assert outcome(graph, second) == "cancelled"
    graph.until(lambda: speed(graph) < 0.1)
    assert not graph.client.pause()
    assert [event.kind for event in events[-5:]] == ["start", "pause", "resume", "start", "cancel"]


def test_a_release_ends_the_goal_for_good(graph):
    goal = fly(graph, ahead(graph, -20))
    graph.until(lambda: speed(graph) > 1.0)
    assert graph.client.release()
    assert outcome(graph, goal) == "released" and "operator" in goal.reason
    graph.until(lambda: speed(graph) < 0.1)
    graph.engage()
    graph.wait(2.0)
    assert speed(graph) < 0.2 and graph.client.mission.progress.phase is Phase.IDLE


def test_a_click_in_rviz_keeps_the_height_and_only_a_fresh_one_in_the_right_frame_counts(graph):
    def click(frame, age):
        message = convert.ros_type(topics.GOAL_POSE.type)(
            header=convert.header_message(graph.client.now() - age, frame)
        )
        message.pose.position.x, message.pose.position.y = target[:2]
        graph.publish(topics.GOAL_POSE, message)
        graph.wait(0.5)

    target = ahead(graph, 4.0)
    for frame, age in (("base_link", 0.0), (topics.ODOMETRY_FRAME, 30.0)):
        click(frame, age)
        assert graph.client.mission.progress.phase is not Phase.FLYING
    click(topics.ODOMETRY_FRAME, 0.0)
    assert graph.client.mission.progress.phase is Phase.FLYING
    graph.until(lambda: graph.client.mission.progress.phase is Phase.ARRIVED)
    assert target[2] > 2 and graph.client.mission.body.position[2] == pytest.approx(target[2], abs=0.2)


@pytest.mark.parametrize(
    ("ending", "options", "cause"),
    [
        (signal.SIGINT, [], "operator released"),
        (signal.SIGTERM, ["--unattended"], "operator released"),
        (signal.SIGHUP, [], "terminal"),
        (signal.SIGKILL, [], "terminal"),
    ],
)
def test_the_aircraft_stops_when_goto_ends(graph, ending, options, cause):
    start = graph.truth[-1].position
    goto = graph.command("goto", -40, 0, 0, "--speed", 1.5, *options)
    graph.until(lambda: speed(graph) > 1.0)
    os.kill(goto.pid, ending)
    code, output = graph.finish(goto)
    assert code != 0 and (ending == signal.SIGKILL or "It ended on the way to the goal, with" in output)
    graph.until(lambda: graph.client.status.state is State.RELEASED and speed(graph) < 0.1)
    assert length(graph.truth[-1].position - start) < 20 and cause in graph.client.status.summary


def test_an_unattended_goto_flies_on_without_its_terminal(graph):
    goto = graph.command("goto", -22, 0, 0, "--unattended")
    graph.until(lambda: speed(graph) > 1.0)
    goto.send_signal(signal.SIGHUP)
    graph.wait(0.5)
    goto.kill()
    graph.finish(goto)
    graph.until(lambda: graph.client.mission.progress.phase is not Phase.FLYING)
    assert (graph.client.mission.progress.phase, graph.client.status.state) == (Phase.ARRIVED, State.ACTIVE)


def test_goto_rings_when_the_pilot_takes_over(graph):
    goto = graph.command("goto", -20, 0, 0)
    graph.until(lambda: speed(graph) > 1.0)
    graph.change(CHANGE, sticks=[0, 0.6, 0, 0])
    code, output = graph.finish(goto)
    graph.change(CHANGE, sticks=[0, 0, 0, 0])
    assert code == 1 and "\aReleased" in output and "stick" in output


def test_a_new_goto_shows_only_its_own_progress(graph):
    fly(graph, ahead(graph, 100), ahead(graph, 200))
    graph.until(lambda: graph.client.mission.progress.waypoints == 2)
    code, output = graph.finish(graph.command("goto", 3, 0, 0))
    assert code == 0 and "waypoint" not in output


def test_goto_says_goodbye_often_enough_that_one_may_be_lost(graph):
    reports = graph.listen(topics.OPERATOR_INPUT)
    code, _ = graph.finish(graph.command("goto", 1, 0, 0))
    graph.wait(5.5)
    goodbyes = [report.time for report in reports if report.leaving]
    assert code == 0 and goodbyes[-1] - goodbyes[0] > 0.09 and graph.client.status.state is State.ACTIVE


@pytest.mark.parametrize("engaged", [True, False])
def test_a_refused_goto_leaves_control_as_it_was(graph, engaged):
    if not engaged:
        assert graph.client.release()
        graph.ready()
    code, output = graph.finish(graph.command("goto", 0, 0, 50, "--engage"))
    assert code == 1 and "Refused: the goal is" in output and "beyond the fence's ceiling" in output
    graph.wait(0.5)
    assert graph.client.aircraft().telemetry.in_control == engaged, graph.client.status.summary
