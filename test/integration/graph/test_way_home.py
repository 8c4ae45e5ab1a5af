"""The map frame and the way home, on the live graph."""

import math
from pathlib import Path

import numpy as np
import pytest
from harness import launched
from rclpy.time import Time
from tf2_ros import Buffer, TransformListener

from dronerl_core.common.geodesy import east_north
from dronerl_core.common.messages import Phase
from dronerl_core.safety.messages import State
from dronerl_nodes.ros import topics
from dronerl_nodes.simulation import simulated_aircraft
from dronerl_sim.sensors.gps import ORIGIN
from dronerl_tools.cli import main
from dronerl_tools.missions.formats import read_mission
from dronerl_tools.missions.itinerary import itinerary_of
from dronerl_tools.missions.options import Options

pytestmark = pytest.mark.graph


@pytest.mark.exhaustive
def test_home_by_command_by_a_lost_terminal_and_by_the_battery_and_all_of_it_replays(tmp_path, capsys):
    launch = {"world": "thesis", "conditions": "outdoor", "pace": 0, "airframe": "small", "speed": 3, "record": True}
    with launched(
        tmp_path, **launch, **{"home.on_lost_terminal": True, "recording.directory": tmp_path / "bag"}
    ) as graph:
        client, buffer = graph.client, Buffer()
        listener, poses = TransformListener(buffer, client), graph.listen(topics.POSE, lambda message: message)
        graph.ready()
        assert graph.finish(graph.command("home"))[0] == 1
        graph.engage()
        home = graph.truth[-1].position

        def away():
            return math.dist(graph.truth[-1].position, home)

        assert graph.finish(graph.command("goto", 0, 7, 0, "--frame", "enu"))[0] == 0
        placed = buffer.lookup_transform("map", "base_link", Time()).transform.translation
        assert (placed.x, placed.y) - client.mission.localization.home[:2] == pytest.approx((0, 7), abs=1)
        assert graph.truth[-1].position - home == pytest.approx((0, 7, 0), abs=1.5)
        assert poses[-1].header.frame_id == "map" and 0 < poses[-1].pose.covariance[0] < 1
        listener.unregister()
        code, output = graph.finish(graph.command("home"))
        assert code == 0 and "over home, to within" in output and away() < 1.5, output

        command = graph.command("goto", 0, 30, 0, "--frame", "enu")
        graph.until(lambda: away() > 5)
        command.kill()
        command.communicate()
        graph.until(lambda: client.mission.progress.phase is Phase.ARRIVED and away() < 2)
        assert "terminal" in client.mission.progress.returning and client.status.state is State.ACTIVE

        command = graph.command("goto", 0, 30, 0, "--frame", "enu")
        graph.until(lambda: away() > 5)
        graph.change(simulated_aircraft.CHANGE, battery=0.26)
        code, output = graph.finish(command)
        assert code == 1 and "returning home while the battery allows" in output and "over home" in output, output
        assert away() < 2 and client.release()
    assert main(["replay", str(tmp_path / "bag")]) == 0, capsys.readouterr().out
    assert main(["report", str(tmp_path / "bag"), "--out", str(tmp_path / "report.html")]) == 0
    page = (tmp_path / "report.html").read_text()
    assert "Returned home while the battery allows" in page and "fused path" in page


@pytest.mark.exhaustive
@pytest.mark.timeout(1800)
def test_a_survey_keeps_out_of_its_circle_and_on_its_lanes(tmp_path, test_data):
    inputs = Path(test_data).parent / "inputs"
    file = inputs / "missions/survey_flyable.plan"
    plan = read_mission(file, Options())
    corners = east_north(np.array([move.position.place for move in itinerary_of(plan, Options()).moves[1:]]), ORIGIN)
    centre, radius = east_north(plan.zones[0].vertices, ORIGIN)[0], plan.zones[0].radius
    launch = {"world": inputs / "worlds/plot.csv", "start": [0, 0, 3], "goal": [0, 5, 3], "pace": 0, "speed": 2}
    # That seed draws open sky. Under trees, GPS itself is more than 2 m off.
    launch.update({"conditions": "outdoor", "seed": 1, "record": True, "recording.directory": tmp_path / "bag"})
    with launched(tmp_path, **launch, **{"fence.radius": 120}) as graph:
        graph.ready()
        code, output = graph.finish(graph.command("mission", file, "--engage"), 1500)
    path = np.array([truth.position[:2] for truth in graph.truth])
    trunks = np.loadtxt(launch["world"], delimiter=",", skiprows=1)
    clearance, whole, errors = np.linalg.norm(path - centre, axis=1).min() - radius, [], []
    for start, end in zip(corners[::2], corners[1::2]):
        size, direction = math.dist(start, end), (end - start) @ [1, 1j] / math.dist(start, end)
        path = path[np.argmax(np.linalg.norm(path - start, axis=1) < 4) :]  # from when it first came to this lane
        flown, things = ((points - start) @ [1, 1j] / direction for points in (path, [*trunks[:, :2], centre]))
        lane = flown[np.argmax(flown.real > 2) : np.argmax(flown.real > size - 2)]
        # A detour is whatever lies within 5 m of something that the airframe would hit on the line.
        radii = np.append(trunks[:, 2], radius + 4)
        in_the_way = abs(things.imag) < radii + 1.0
        detour = (abs(lane.real[:, None] - things.real[in_the_way]) < radii[in_the_way] + 5).any(axis=1)
        for figures, points in ((whole, lane), (errors, lane[~detour])):
            figures.append(round(math.sqrt(np.mean(points.imag**2)), 2))
    print(output, f"{clearance:.1f} m from the circle; lanes {errors} m RMS, and {whole} with their detours")
    assert code == 3 and "Reached 14 of 15 waypoints" in output  # One lies at a trunk.
    assert clearance > 0 and np.max(errors) < 2 and not graph.truth[-1].collided
