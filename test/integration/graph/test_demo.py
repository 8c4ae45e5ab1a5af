"""`dronerl demo` from end to end, and the graph against batch evaluation."""

import csv
import os
import subprocess

import numpy as np
import psutil
import pytest
from scipy.spatial import cKDTree

from dronerl_core.parameters.settings import Settings
from dronerl_sim.evaluation.flight import fly
from dronerl_sim.scenarios import draw_scenario
from dronerl_tools.cli import main

pytestmark = pytest.mark.graph

STAND = "worlds/scbi_hardwood.csv"
UNRECORDED = ("--set", "recording.enabled=false")
BLOCKED_ROUTE = ("--start", 20, 50, 3, "--goal", 80, 50, 3)


def demo(out, *words):
    """The exit code, the row of flights.csv, and the path."""
    marker = f"{os.getpid()}-{out}"
    command = ["dronerl", "demo", "--out", *map(str, (out, *words))]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "DRONERL_TEST_RUN": marker})
    print(done.stdout, done.stderr)
    assert "Traceback" not in done.stderr + (out / "launch.log").read_text()
    assert "The pilot has control" in done.stdout
    left = [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get("DRONERL_TEST_RUN") == marker]
    assert not left
    with (out / "flights.csv").open() as file:
        (flight,) = csv.DictReader(file)
    return done.returncode, flight, np.loadtxt(out / "paths.csv", delimiter=",", skiprows=1)[:, 1:]


def in_batch(world, airframe, flight=0):
    settings = Settings.from_values({"airframe.name": airframe, "flight.speed": 2.0})
    return fly(draw_scenario(world, settings.airframe, "field", 0, flight), settings)


def gap(path, other):
    """The farthest that either path strays from the other."""
    return max(cKDTree(a[:, 1:]).query(b[:, 1:])[0].max() for a, b in ((path, other), (other, path)))


def test_the_demo_crosses_a_forest_as_the_batch_does_and_leaves_its_files(tmp_path):
    code, flight, path = demo(tmp_path)
    assert (code, flight["outcome"]) == (0, "arrived")
    assert np.diff(path[:, 0]).max() <= 0.1 and np.linalg.norm(path[-1, 1:] - path[0, 1:]) > 35
    for name in ("flight.png", "report.html", "bag/metadata.yaml"):
        assert (tmp_path / name).stat().st_size > 500
    batch = in_batch("forest-25", "m300")
    assert batch.outcome == "arrived" and float(flight["time"]) == pytest.approx(batch.time, rel=0.3)


@pytest.mark.exhaustive
def test_a_collision_fails_the_demo(tmp_path):
    code, flight, _ = demo(tmp_path, "--world", "thesis", "--model", "straight", "--no-guard", *UNRECORDED)
    assert (code, flight["outcome"]) == (1, "collided")


@pytest.mark.exhaustive
def test_the_demo_crosses_a_real_stand_from_a_start_that_faces_away(tmp_path, test_data):
    assert demo(tmp_path, "--world", test_data / STAND, *BLOCKED_ROUTE, "--heading", 270, *UNRECORDED)[0] == 0


def test_someone_s_bag_is_never_replaced(tmp_path, capsys):
    (tmp_path / "bag").mkdir()
    assert main(["demo", "--out", str(tmp_path)]) == 2
    assert "left alone" in capsys.readouterr().err and (tmp_path / "bag").exists()


@pytest.mark.exhaustive
def test_straight_collides_on_that_route(tmp_path, test_data):
    _, flight, _ = demo(tmp_path, "--world", test_data / STAND, *BLOCKED_ROUTE, "--model", "straight", "--no-guard")
    assert flight["outcome"] == "collided"


@pytest.mark.exhaustive
def test_a_goal_300_m_away(tmp_path):
    assert demo(tmp_path, "--start", 0, 0, 3, "--goal", 300, 0, 3)[0] == 0


@pytest.mark.exhaustive
@pytest.mark.parametrize("number", range(20))
def test_the_graph_agrees_with_the_batch(tmp_path, test_data, number):
    words = "--world", test_data / STAND, "--airframe", "small", "--flight", number, *UNRECORDED
    _, flight, path = demo(tmp_path, *words)
    batch = in_batch(test_data / STAND, "small", number)
    print(f"flight {number}: gap {gap(path, batch.path):.2f} m, {flight['time']} s against {batch.time:.2f} s")
    assert flight["outcome"] == batch.outcome
    assert gap(path, batch.path) < 3.0  # a trunk may be passed on its other side
