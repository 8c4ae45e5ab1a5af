"""The benchmarks that take minutes, cut down to show that they run and keep their JSON's names."""

import json

import pytest

from dronerl_tools.benchmarks import transfer
from dronerl_tools.cli import main


def figures(tmp_path, *words):
    assert main(["bench", *words, "--json", str(tmp_path / "figures.json")]) == 0
    return json.loads((tmp_path / "figures.json").read_text())


@pytest.mark.usefixtures("pretrained_model")
def test_transfer_flies_every_policy_in_both_forests(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "QUICK", transfer.Effort(seeds=1, metres=5, rounds=1, steps=2))
    monkeypatch.setattr(transfer, "RECIPE", transfer.Recipe(samples=32, batches=1))
    monkeypatch.setattr(transfer, "FOOTAGE", 64)
    season = figures(tmp_path, "transfer", "--quick", "--rows", "season")["shifts"]["season"]
    for forest in (season, season["dense"]):
        for policy in ("source_only", "adapted"):
            (flown,) = forest[f"{policy}_seeds"]
            assert flown["metres"] >= 5 and forest[f"{policy}_m"] == flown["metres"] / max(flown["crashes"], 1)


def test_thesis_scores_a_model_of_one_s_own_at_both_speeds(tmp_path):
    cells = figures(tmp_path, "thesis", "--model", "thesis-3ms", "--flights", "2")["cells"]
    assert [(cell["speed"], cell["reached"]) for cell in cells] == [(1.0, 1.0), (3.0, 1.0)]


def test_movers_scores_the_flights_and_the_tracker(tmp_path):
    scored = figures(tmp_path, "movers", "--rows", "27", "--flights", "2")
    assert scored["rows"]["27"]["arrived"] == 1 and 0.5 < scored["rows"]["27"]["room"] < 4
    tracker = scored["tracker"]
    assert 0.01 < tracker["velocity_error"] < 0.2 and tracker["found"] > 0.7 and tracker["milliseconds"] > 0


@pytest.mark.exhaustive  # It flies on the wall clock, with the flight's own timeouts.
def test_latency_times_nearly_every_frame_of_each_pipeline(tmp_path):
    timed = figures(tmp_path, "latency", "--seconds", "3")
    assert 0 < timed["p50_ms"] <= timed["p99_ms"] and 0 < timed["baseline_p50_ms"] <= timed["baseline_p99_ms"]
    assert min(timed["timed"], timed["topics"]["timed"], timed["baseline_timed"]) > 75
    assert timed["view"]["timed"] > 75 and timed["view"]["updates_s"] > 5 and timed["view"]["peak_mbit_s"] < 2
