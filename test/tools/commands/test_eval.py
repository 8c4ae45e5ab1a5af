import csv
import json
import subprocess
import sys

import pytest

from dronerl_tools.cli import main


def dronerl(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "dronerl_tools.cli", *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows(path):
    with open(path) as file:
        return list(csv.DictReader(file))


def test_it_flies_each_route_in_order_and_writes_the_true_paths(tmp_path):
    (tmp_path / "world.csv").write_text("\ufeffX;Y;Radius\r\n5;0;0,4\r\n", encoding="utf-8")
    (tmp_path / "routes.csv").write_text(
        "start_x,start_y,start_z,goal_x,goal_y,goal_z\n0,0,3,10,0,3\n0,5,3,10,5,2\n10,0,2,0,0,2\n"
    )
    files = ("--world", tmp_path / "world.csv", "--routes", tmp_path / "routes.csv", "--out", tmp_path)
    assert "1 arrived, 2 collided" in dronerl(
        "eval", *files, "--model", "straight", "--no-guard", "--speed", 2, "--conditions", "clean"
    )
    assert [row["outcome"] for row in rows(tmp_path / "flights.csv")] == ["collided", "arrived", "collided"]
    last = [row for row in rows(tmp_path / "paths.csv") if row["flight"] == "1"][-1]
    assert [float(last[axis]) for axis in "xyz"] == pytest.approx([10, 5, 2], abs=0.75)
    assert (tmp_path / "flights.png").stat().st_size > 10_000


@pytest.mark.exhaustive
def test_the_navigator_crosses_a_measured_forest(test_data):
    world = test_data / "worlds" / "scbi_hardwood.csv"
    assert "6 arrived, 0 collided" in dronerl(
        "eval", "--world", world, "--airframe", "small", "--speed", 2, "--flights", 6
    )


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("eval --world jungle", "neither a file nor one of"),
        ("eval --world thesis --speed 30", "between 0.1 and 12"),
        ("eval --world thesis --flights 0", "from 1 to"),
        ("eval --world thesis --seed -1", "negative"),
        ("bench rival --data /nowhere", "peers/navrl.npz"),
        ("train navigator --out model.pt", ".onnx"),
    ],
)
def test_bad_input_is_named(arguments, cause, capsys):
    assert main(arguments.split()) == 2
    assert cause in capsys.readouterr().err


def bench(tmp_path, *arguments):
    dronerl("bench", *arguments, "--json", tmp_path / "figures.json")
    return json.loads((tmp_path / "figures.json").read_text())


@pytest.mark.exhaustive
def test_the_navigation_benchmark_names_what_a_poor_model_misses(tmp_path):
    row = bench(tmp_path, "navigation", "--model", "straight", "--rows", 2, "--flights", 5)["rows"]["2"]
    assert row["straight"]["outcomes"]["collided"] == 1
    assert "policy alone" in row["missed"]


@pytest.mark.exhaustive
def test_our_depth_agrees_with_mujocos_to_a_millimetre(tmp_path):
    assert bench(tmp_path, "simulator", "--quick")["worst_difference_m"] < 1e-3


@pytest.mark.exhaustive
def test_the_navigator_flies_in_rotorpy_and_mujoco(tmp_path):
    assert [score["arrived"] for score in bench(tmp_path, "foreign", "--flights", 1).values()] == [1] * 5


@pytest.mark.exhaustive
def test_navrl_flies_through_our_adapter(tmp_path, test_data):
    results = bench(tmp_path, "rival", "--rows", 6, 7, 8, "--flights", 1, "--data", test_data)
    assert sum(world["NavRL"]["arrived"] for world in results.values()) >= 2
