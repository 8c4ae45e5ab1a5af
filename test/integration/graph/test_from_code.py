"""docs/code.md on the live graph: the Commander, cmd_vel, and a policy of the user's own."""

import hashlib
import math
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from harness import launched
from manual import example, examples

from dronerl_core.common.frames import length, turned
from dronerl_core.common.messages import Phase, Waypoint
from dronerl_core.safety.messages import State
from dronerl_nodes.ros import convert, topics
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main

pytestmark = pytest.mark.graph

FLYING_EXAMPLES, POLICY_EXAMPLES = ("go_to", "fly_mission", "drone.drive"), ("PPO(", "Homing")
WALL = 4.0  # m west of the start, which faces west
OPENING = "from dronerl_tools.commander import *\ndrone = Commander()\n"


@pytest.fixture(scope="class")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("code")


@pytest.fixture(scope="class")
def running(folder):
    (folder / "wall.csv").write_text("x,y,radius\n" + "".join(f"{-WALL},{y / 2},0.3\n" for y in range(-8, 9)))
    route = {"world": folder / "wall.csv", "start": (0, 0, 3), "goal": (9, 0, 3), "heading": 270}
    # A program is not in the lockstep, so time must not run far ahead of it.
    others = {"record": True, "recording.directory": folder / "bag", "safety.operator_timeout": 5, "pace": 6}
    with launched(folder, conditions="clean", airframe="small", speed=3, **route, **others) as graph:
        yield graph


@pytest.fixture
def graph(running):
    if not running.client.status or not running.client.status.engagement:
        running.engage()
    running.until(lambda: speed(running) < 0.05)
    return running


@pytest.fixture
def pilot_flying(running):
    running.until(lambda: running.client.status)
    assert running.client.release()
    running.ready()
    return running


def speed(graph):
    return length(graph.truth[-1].velocity)


def started(folder, program):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-u", "-c", program], cwd=folder, **streams)


def output_of(graph, folder, program):
    code, output = graph.finish(started(folder, program), 180)
    assert code == 0, output
    return output


class Stick:
    """A publisher on cmd_vel, which waits until it is the only one and is heard."""

    def __init__(self, graph, kind=Twist):
        self._graph, self._kind, client = graph, kind, graph.client
        graph.until(lambda: not client.count_publishers(topics.CMD_VEL.name))
        self._publisher = client.publisher(topics.CMD_VEL._replace(type=kind))
        graph.until(self._publisher.get_subscription_count)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._graph.client.destroy_publisher(self._publisher)

    def send(self, forward=0.0, yaw_rate=0.0, frame="", age=0.0):
        twist = Twist()
        twist.linear.x, twist.angular.z = forward, yaw_rate
        header = convert.header_message(self._graph.client.now() - age, frame)
        self._publisher.publish(twist if self._kind is Twist else TwistStamped(header=header, twist=twist))

    def hold(self, until, **command):
        """For a number of seconds, or until a condition holds."""
        end = self._graph.client.now() + (60 if callable(until) else until)
        while self._graph.client.now() < end and not (callable(until) and until()):
            self.send(**command)
            self._graph.wait(0.1)
        assert not callable(until) or until()


def logged(graph, words):
    return lambda: words in graph.launch.output()


class TestOneLaunch:
    def test_cmd_vel_is_stopped_by_the_guard_and_by_its_own_silence(self, graph):
        with Stick(graph) as stick:
            stick.hold(lambda: speed(graph) > 1, forward=9.0)
            stick.hold(4.0, forward=9.0)
            assert graph.client.status.limit and -WALL < graph.truth[-1].position[0] < -1.5
            assert graph.truth[-1].least_clearance > 0.1 and max(length(t.velocity) for t in graph.truth) < 3.1
            stick.hold(lambda: math.cos(graph.truth[-1].yaw) > 0.9, yaw_rate=1.5)
            stick.hold(lambda: speed(graph) > 0.9, forward=1.0)
            commands, silent_since = graph.listen(topics.SAFE_COMMAND), graph.client.now()
            graph.wait(7.0)  # past the time after which a terminal counts as lost
        later = [command for command in commands if command.time > silent_since + 0.45]
        assert later[0].wish[0] < 0.5 and all(command.state is State.ACTIVE for command in later)
        assert speed(graph) < 0.05

    def test_a_stamped_twist_must_be_fresh_in_the_bodys_frame_and_alone(self, graph):
        with Stick(graph, TwistStamped) as stick:
            before = graph.truth[-1].position
            stick.hold(logged(graph, "cmd_vel is ignored: it is stamped"), forward=1.0, age=2.0)
            stick.hold(logged(graph, "it is in the frame 'map'"), forward=1.0, frame="map")
            second = graph.client.publisher(topics.CMD_VEL._replace(type=TwistStamped))
            graph.until(logged(graph, "cmd_vel has 2 publishers"))
            stick.hold(1.0, forward=1.0)
            assert math.dist(graph.truth[-1].position, before) < 0.1
            graph.client.destroy_publisher(second)
            stick.hold(lambda: speed(graph) > 0.5, forward=1.0, frame="teleop_twist_joy")

    @pytest.mark.exhaustive
    def test_a_pause_does_not_hand_the_aircraft_to_a_stick_that_was_already_held(self, graph):
        body = graph.client.mission.body
        goal = graph.client.fly_to([Waypoint(body.position + turned(np.array([20.0, 0, 0]), body.yaw), 0.5)])
        graph.until(lambda: goal.phase is Phase.FLYING)
        with Stick(graph) as stick:
            stick.hold(logged(graph, "only while the aircraft is engaged and hovering"), forward=1.0)
            graph.client.pause()
            stick.hold(logged(graph, "send zero first"), forward=1.0)
            stick.hold(lambda: speed(graph) < 0.05, forward=1.0)
            stick.hold(0.2)
            stick.hold(lambda: speed(graph) > 0.7, forward=1.0)
        goal.cancel()

    def test_the_first_example_arrives_with_feedback_and_hands_back(self, pilot_flying, folder):
        before = pilot_flying.truth[-1]
        output = output_of(pilot_flying, folder, example("code.md", "go_to"))
        assert "m to go. Flying" in output and "arrived: hovering at the goal" in output
        assert turned(pilot_flying.truth[-1].position - before.position, -before.yaw) == pytest.approx((8, 3, 0), abs=1)
        assert pilot_flying.client.status.released_by == "OPERATOR_RELEASED"

    @pytest.mark.exhaustive
    def test_the_mission_example_holds_at_its_corner_and_goes_home(self, pilot_flying, folder):
        first, start = len(pilot_flying.truth), pilot_flying.truth[-1].position
        output = output_of(pilot_flying, folder, example("code.md", "fly_mission"))
        assert "arrived having missed {}" in output and "arrived home" in output
        path = np.array([truth.position for truth in pilot_flying.truth[first:]])
        assert np.count_nonzero(np.linalg.norm(path - start - (5, 0, 0), axis=1) < 0.8) >= 2 * 20
        assert np.linalg.norm(path - start - (5, 5, 0), axis=1).min() < 0.8 and math.dist(path[-1], (0, 0, 3)) < 1.2

    @pytest.mark.exhaustive
    def test_the_velocity_example_moves_and_stops(self, pilot_flying, folder):
        turning_away = "drone.engage()\n    drone.go_to(3, 0, 0, 'enu').wait()\n"  # from the wall
        program = example("code.md", "drone.drive").replace("drone.engage()\n", turning_away)
        distance = re.search(r"([\d.]+) m from the start. Flying", output_of(pilot_flying, folder, program))
        assert 3 <= float(distance[1]) < 6

    def test_a_program_is_told_of_refusals_and_may_dawdle_pause_and_cancel(self, pilot_flying, folder):
        program = f"""{OPENING}
import time
from dronerl_core.common.errors import InputError
def attempt(action, *arguments):
    try:
        action(*arguments)
    except InputError as error:
        print(type(error).__name__, error)
attempt(drone.go_to, 5, 0, 0)
attempt(Commander)
drone.engage()
attempt(drone.go_to, 900, 0, 0)
attempt(drone.go_to, "5", 0, 0)
task = drone.go_to(20, 0, 0, "enu", speed=0.3)
attempt(drone.drive, 1)
until = drone.now() + 6
while time.sleep(2) or drone.now() < until:
    pass
task.pause()
while not task.feedback.paused:
    drone.sleep(0.1)
print("after dawdling", drone.state, repr(task.outcome))
task.resume()
other = drone.go_to(5, 0, 0)
other.cancel()
print(task.wait(), other.outcome)
"""
        output = output_of(pilot_flying, folder, program)
        for words in (
            "Refused the pilot has control",
            "InputError this process has already started ROS",
            "beyond the fence",
            "InputError x must be a finite number",
            "Refused a goal is being flown",
            "after dawdling active ''",
            "replaced cancelled",
        ):
            assert words in output
        assert pilot_flying.client.status.released_by == "OPERATOR_RELEASED"  # though it never called release

    @pytest.mark.exhaustive
    @pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
    def test_a_program_that_is_stopped_stops_the_aircraft(self, graph, folder, number):
        process = started(folder, f"{OPENING}drone.go_to(0, 30, 0, 'enu', speed=0.5).wait()")
        graph.until(lambda: graph.client.mission.progress.phase is Phase.FLYING and speed(graph) > 0.3)
        process.send_signal(number)
        graph.finish(process)
        if number == signal.SIGKILL:
            graph.until(lambda: "OPERATOR_LOST" in graph.client.status.events)
        else:  # It did not engage, so it leaves the computer in control.
            graph.wait(6.0)
            assert graph.client.status.state is State.ACTIVE and graph.client.mission.progress.phase is Phase.IDLE
        graph.until(lambda: speed(graph) < 0.05)

    def test_all_of_that_replays_exactly(self, running, folder):
        running.launch.close()
        with open_flight(folder / "bag") as flight:
            assert any(command.operator_sequence and command.wish[0] > 8 for command in flight.safe_commands)
        assert main(["replay", str(folder / "bag")]) == 0


def test_every_example_is_run():
    assert {example("code.md", mark) for mark in FLYING_EXAMPLES + POLICY_EXAMPLES} == set(examples("code.md"))


def flown_by_ppo(folder, program, until):
    """The goal, once `until(goal, commands)` holds of the commands that the model has given."""
    exec(program, {})
    model = folder / "out" / "ppo.onnx"
    with launched(folder, model=model, world="thesis", airframe="small", speed=1.5, pace=0) as graph:
        models, commands = graph.listen(topics.MODEL), graph.listen(topics.COMMAND)
        graph.engage()
        goal = graph.client.fly_to([Waypoint(graph.truth[-1].goal)])
        graph.until(lambda: until(goal, [command for command in commands if not command.hover]), 240)
        assert models[0].sha256 == hashlib.sha256(model.read_bytes()).hexdigest()
        assert any(not command.hover and command.velocity.any() for command in commands)
        assert not graph.truth[-1].collided
        return goal


@pytest.mark.exhaustive
def test_the_manuals_ppo_commands_the_graph_after_a_short_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program, cuts = re.subn(r"total_timesteps=[\d_]+", "total_timesteps=512", example("code.md", "PPO("))
    assert cuts == 1
    # So soon it has learned nothing, and only shows that the lines run and that the graph takes the model's commands.
    assert not flown_by_ppo(tmp_path, program, lambda _, commands: len(commands) >= 20).outcome


@pytest.mark.exhaustive
@pytest.mark.timeout(3600)
def test_the_manuals_ppo_arrives_through_the_graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    goal = flown_by_ppo(
        tmp_path, example("code.md", "PPO("), lambda goal, _: goal.outcome or goal.phase is Phase.BLOCKED
    )
    assert goal.outcome == "arrived"
