"""A plan from the ground to the ground on the live graph, broken off and resumed, and then its bag."""

import json
import math
import subprocess

import numpy as np
import plans
import pyogrio
import pytest
from harness import launched

from dronerl_core.common.geodesy import east_north
from dronerl_core.safety.messages import State
from dronerl_nodes.ros import topics
from dronerl_nodes.simulation import simulated_camera
from dronerl_sim.sensors.gps import ORIGIN
from dronerl_tools.cli import main

pytestmark = [pytest.mark.graph, pytest.mark.exhaustive]

HOME = ORIGIN[:2]
PLAN = [
    plans.item(22, [0, 0, 0, None, 0, 0, 2]),
    plans.item(206, [2, 0, 0, 0, 0, 0, 0], frame=2),
    plans.waypoint(14, 0, 2, HOME),
    plans.item(20, [0] * 7, frame=2),
]


def test_a_mission_takes_off_when_confirmed_lands_when_told_resumes_and_its_triggers_export(tmp_path, capsys):
    (tmp_path / "world.csv").write_text("x,y,radius\n9,6,0.3\n20,-5,0.3\n")
    (mission := tmp_path / "line.plan").write_text(json.dumps(plans.plan(PLAN, origin=HOME)))
    site = {"world": tmp_path / "world.csv", "start": [0, 0, 3], "goal": [14, 0, 3], "heading": [90], "on_ground": True}
    with launched(tmp_path, pace=0, speed=2, record=True, **site, **{"recording.directory": tmp_path / "bag"}) as graph:
        client, triggers = graph.client, graph.listen(topics.CAMERA_TRIGGER)

        def answering(answer, *words):
            (tmp_path / "answer").write_text(answer)
            with (tmp_path / "answer").open() as typed:
                return graph.command("mission", mission, *words, stdin=typed)

        graph.until(lambda: client.status and len(client.status.refusals) == 1, 240)
        assert "not been confirmed" in client.take_off(confirmed=False)[0]
        code, output = graph.finish(answering("\n", "--take-off"))
        assert code == 1 and "motors stay off" in output and graph.truth[-1].position[2] < 0.4, output

        command = answering("yes\n", "--take-off")
        graph.until(lambda: graph.truth[-1].position[0] > 8 or command.poll() is not None, 120)
        assert client.cancel()
        code, output = graph.finish(command)
        assert code == 1 and "Not flown: items 3, 4" in output and "--resume" in output, output
        code, output = graph.finish(graph.command("land", stdin=subprocess.DEVNULL), 180)
        assert code == 0 and "on the ground" in output and client.status.state is State.RELEASED, output

        code, output = graph.finish(answering("yes\n", "--take-off", "--resume"), 240)
        assert code == 0 and "Reached 3 of 3 waypoints" in output, output
        assert graph.truth[-1].position[2] < 0.4 and not graph.truth[-1].collided
        assert "no flight of this mission" in graph.finish(answering("", "--resume"))[1]
        times, true = zip(*((truth.time, truth.position) for truth in graph.truth))
    taken_at = np.array([true[np.searchsorted(times, trigger.stamp)] for trigger in triggers])
    assert np.diff(np.sort(np.append(taken_at[:, 0], 14))).max() < 2.3 and taken_at[:, 0].min() < 1

    assert main(["replay", str(tmp_path / "bag")]) == 0
    assert main(["report", str(tmp_path / "bag"), "--out", str(tmp_path / "report.html")]) == 0
    report = (tmp_path / "report.html").read_text()
    assert "Landed after" in report and "overlapped" not in report
    options = {
        "gpx": {"layer": "waypoints"},
        "csv": {"X_POSSIBLE_NAMES": "longitude", "Y_POSSIBLE_NAMES": "latitude", "where": "trigger <> ''"},
        "geojson": {"where": "trigger > 0"},
        "kml": {"where": "Name LIKE 'trigger%'"},
    }
    assert main(["export", str(tmp_path / "bag"), *(f"--track={tmp_path}/out.{kind}" for kind in options)]) == 0
    for kind, chosen in options.items():
        _, bounds = pyogrio.read_bounds(tmp_path / f"out.{kind}", **chosen) if kind != "csv" else _csv(tmp_path, chosen)
        errors = [math.dist(*pair) for pair in zip(east_north(bounds[1::-1].T, HOME), taken_at[:, :2])]
        print(kind, len(errors), max(errors))
        assert len(errors) == len(triggers) and max(errors) < 0.5


def test_a_cancel_stops_a_landing_in_which_the_camera_is_blind(tmp_path):
    with launched(tmp_path, pace=0, world="forest-50", on_ground=True) as graph:
        client = graph.client
        graph.until(lambda: client.status and len(client.status.refusals) == 1, 240)
        graph.change(simulated_camera.CHANGE, depth_muted=False)  # so that the topic is connected in good time
        assert client.take_off(confirmed=True) == []
        graph.until(lambda: client.status.engagement)
        client.land()
        graph.until(lambda: client.status.state is State.LANDING)
        graph.change(simulated_camera.CHANGE, depth_muted=True)
        graph.wait(0.3)
        assert client.cancel()
        graph.wait(3.0)
        assert client.status.state is State.RELEASED and graph.truth[-1].position[2] > 0.8


def _csv(folder, options):
    points = pyogrio.raw.read(folder / "out.csv", **options)[2]
    return None, np.array([np.frombuffer(point[5:21]) for point in points]).T
