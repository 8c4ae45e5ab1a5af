"""What users stored with each release still opens whole. A folder of test/recorded holds one release's files."""

import re
from pathlib import Path

import pytest
import torch
from scenes import observed, scenario_in, settings_for, stand

from dronerl_core import __version__
from dronerl_core.policy.model import Model
from dronerl_learn.navigator.trainer import FINE_TUNING
from dronerl_learn.session import Request
from dronerl_sim.evaluation.flight import fly
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.cli import main

RELEASES = sorted((Path(__file__).parent / "recorded").glob("*.*.*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@each_release
def test_every_message_of_its_bag_is_read(release):
    with open_flight(release / "bag") as flight:
        streams = {
            "Frame": list(flight.frames()),
            "Horizon": flight.horizons,
            "Command": flight.commands,
            "MissionEvent": flight.mission_events,
            "MissionStatus": flight.mission_statuses,
            "SafeCommand": flight.safe_commands,
            "Journal": flight.journals,
            "Status": flight.statuses,
            "AircraftState": flight.aircraft,
            "Odometry": flight.odometry,
        }
        stored = {topic.type.rpartition("/")[2]: topic.count for topic in flight.bag.topics.values()}
        assert {name: len(stream) for name, stream in streams.items()} == {name: stored[name] for name in streams}
        assert flight.settings.flight.speed == 2.0 and not flight.gaps


@each_release
def test_its_bag_replays_to_the_end_and_gives_a_report(release, tmp_path, capsys):
    code = main(["replay", str(release / "bag"), "--model", str(release / "navigator.onnx")])
    text = capsys.readouterr().out
    assert f"release 0.1 or 0.2 flew this bag, and this is {__version__}" in text and "SHA-256" not in text
    differing, compared = zip(*[map(int, pair) for pair in re.findall(r"(\d+) of (\d+) outputs differ", text)])
    with open_flight(release / "bag") as flight:
        assert compared == (len(flight.horizons), len(flight.commands), len(flight.safe_commands))
    assert code == (1 if any(differing) else 0)
    assert main(["report", str(release / "bag"), "--out", str(tmp_path / "report.html")]) == 0


@each_release
def test_its_model_flies(release):
    settings = settings_for(speed=2.0, model=str(release / "navigator.onnx"))
    assert fly(scenario_in(stand((10, 0.1, 0.3)), settings), settings).outcome == "arrived"


@each_release
def test_fine_tuning_starts_from_what_its_model_knew(release):
    path = release / "navigator.onnx"
    network = FINE_TUNING.start(Request(1, 1.0, 0, "cpu", path, None, FINE_TUNING), 0).network.requires_grad_(False)
    rays, state = observed([(2.5, 0.2, z / 4) for z in range(-8, 9)], velocity=(2.0, 0.0, 0.0))
    was = Model(path).run({"rays": rays, "state": state})[0]
    assert was[1] < -0.5  # It swerves, as an untrained network does not.
    assert network(torch.from_numpy(rays), torch.from_numpy(state))[0, :3].tolist() == pytest.approx(was[:3], abs=0.01)
