"""The thesis and monocular models in the whole graph."""

import numpy as np
import pytest
from harness import launched
from integration.graph.test_demo import UNRECORDED, demo

from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main

pytestmark = pytest.mark.graph

PAST_A_TRUNK = ("--world", "thesis", "--start", 0, 0, 3, "--goal", 10, 0, 3, "--heading", 90)


@pytest.mark.parametrize("model, speed", [("thesis-1ms", 1), ("thesis-3ms", 3)])
@pytest.mark.exhaustive
def test_a_thesis_model_arrives(tmp_path, model, speed):
    assert demo(tmp_path, *PAST_A_TRUNK, "--model", model, "--speed", speed, *UNRECORDED)[0] == 0


@pytest.mark.parametrize(
    "pretrained, depth", [(True, "false"), pytest.param(False, "true", marks=pytest.mark.exhaustive)]
)
def test_a_monocular_model_arrives_and_its_flight_replays(request, tmp_path, pretrained, depth):
    model, shape = (request.getfixturevalue("pretrained_model"), (48, 128)) if pretrained else ("monocular", (36, 64))
    words = "--model", model, "--speed", 1.5, "--set", f"camera.depth={depth}"
    assert demo(tmp_path, *PAST_A_TRUNK, *words)[0] == 0
    with open_flight(tmp_path / "bag") as flight:
        frame = next(flight.frames())
    assert frame.colour.shape == (*shape, 3) and np.any(frame.depth.millimetres) == (depth == "true")
    assert main(["replay", str(tmp_path / "bag")]) == 0


@pytest.mark.exhaustive
def test_by_colour_alone_doctor_checks_the_colour_and_asks_for_no_depth(tmp_path):
    with launched(tmp_path, "sim.launch.py", model="monocular", clock="real", **{"camera.depth": False}) as graph:
        graph.ready()
        _, output = graph.finish(graph.command("doctor", "--seconds", 1))
    assert "Hz on /dronerl_sim/camera/colour" in output and "camera/depth" not in output
