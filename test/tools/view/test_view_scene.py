"""From a flight's messages to a page's parts, on the recorded flights."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest

from dronerl_core.pipeline import DepthStage
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main
from dronerl_tools.view.recorded import Recording
from dronerl_tools.view.scene import Scene

RECORDED = Path(__file__).parents[2] / "recorded"


@pytest.fixture(scope="module")
def flight():
    with open_flight(RECORDED / "bag") as opened:
        yield opened


@pytest.mark.parametrize("bag", ["bag", "0.1.0/bag"])
def test_the_slider_shows_the_flight_as_it_was_then(bag):
    with open_flight(RECORDED / bag) as flight:
        recording = Recording(flight)
        assert set(recording.parts("", 1.0)[0]) == {"session"}
        recording.read()
        for report in flight.mission_statuses[:5:-7]:
            urgent, bulk = recording.parts("", report.time - flight.start + 0.05)
            assert json.loads(urgent["aircraft"])["position"] == pytest.approx(report.body.position, abs=0.35)
            assert any(name.startswith("map/") for name in bulk) and max(json.loads(urgent["ages"]).values()) < 1
        assert recording.parts("", -5.0) and recording.parts("", 1e9) and recording.parts("", np.nan)


def test_an_autopilot_that_the_bridge_only_repeats_is_not_heard(flight):
    scene, state = Scene(flight.settings), flight.aircraft[-1]
    scene.take(state, 1.0)
    scene.take(dataclasses.replace(state, telemetry=dataclasses.replace(state.telemetry, age=2.0)), 3.0)
    assert scene.heard == {"autopilot": 1.0}


def test_the_path_is_whole_and_goes_with_the_map_when_odometry_is_reset(flight):
    scene, seen = Scene(flight.settings, map_period=1000.0), list(flight.perceptions(DepthStage(flight.settings)))[-1]
    for x in range(120):
        scene.take(dataclasses.replace(seen, body=dataclasses.replace(seen.body, position=np.array([x, 0.0, 0.0]))), x)
    pieces = [np.array(json.loads(piece))[:, 0] for piece in (*scene.path_parts.values(), scene.parts()["trail"])]
    assert [(piece[0], piece[-1]) for piece in pieces] == [(0, 49), (49, 98), (98, 119)] and scene.map_parts
    reset = dataclasses.replace(seen.body, resets=seen.body.resets + 1)
    scene.take(dataclasses.replace(seen, body=reset, obstacles=seen.obstacles[:0]), 121.0)
    assert not scene.path_parts and not scene.map_parts and len(json.loads(scene.parts()["trail"])) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--port", "70000"], "--port must be"),
        (["nowhere", "--port", "0"], "nowhere"),
        (["x", "--on", "aircraft"], "--on"),
    ],
)
def test_bad_input_is_named(words, message, capsys, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)  # which could not be undone
    assert main(["view", *words]) == 2 and message in capsys.readouterr().err
