"""The fault benchmark covers what it says, and its checks tell a wrong result from a right one."""

import dataclasses
import json

import pytest

from dronerl_core.parameters.presets import PRESETS
from dronerl_sim.evaluation import fault_checks as checks
from dronerl_sim.evaluation.fault_cases import FAULT_ROWS, FaultRow
from dronerl_sim.evaluation.fault_trial import Trial
from dronerl_sim.faults import FAULTS
from dronerl_sim.sensors.conditions import CONDITIONS
from dronerl_tools.cli import main


def healthy(row, number=0, **values):
    """That flight of the benchmark without its fault."""
    trial = FaultRow(row).trial(number)
    scenario = dataclasses.replace(trial.scenario, conditions=CONDITIONS["field"])
    return Trial(scenario, trial.settings.updated(values), trial.rate)


def test_every_named_fault_is_flown():
    assert {case.fault for cases in FAULT_ROWS.values() for case in cases} == set(FAULTS)


@pytest.mark.parametrize("name", ["depth-units", "occupied-goal", "sideways"])
def test_each_case_meets_all_four_airframes(name):
    row, count = FaultRow(name), 4 * len(FAULT_ROWS[name])
    flown = {(row.case(number).name, row.settings(number).airframe.name) for number in range(count)}
    assert flown == {(case.name, airframe) for case in FAULT_ROWS[name] for airframe in PRESETS}


def test_a_healthy_flight_arrives_and_so_fails_a_check_that_wants_it_stopped():
    checks.hovers_then_arrives(healthy("lens", **{"flight.speed": 4.0}))
    for row, wrong in (("upside-down", "engaged"), ("depth-units", "did not hold")):
        with pytest.raises(checks.Wrong, match=wrong):
            FaultRow(row).case(0).check(healthy(row, **{"flight.speed": 4.0}))


def test_without_the_guard_a_key_flies_into_the_ground():
    trial = healthy("blind-start", **{"flight.guard": False})
    checks.survives_key(trial)
    assert trial.outcome == "collided"


def test_the_table_gives_each_outcome_and_reason(tmp_path, capsys):
    out = tmp_path / "figures.json"
    assert main(["bench", "faults", "--rows", "lost-gps", "--flights", "1", "--seed", "3", "--json", str(out)]) == 0
    (flight,) = json.loads(out.read_text())["rows"]["lost-gps"]
    table = capsys.readouterr().out
    assert "GPS" in flight["reason"] and flight["reason"] in table and f"| 1 {flight['outcome']} |" in table


@pytest.mark.parametrize(
    "words, message",
    [
        ("bench faults --rows leaves", "no row 'leaves'; the rows are lens, "),
        ("bench navigation --rows 99", "no row '99'; the rows are 1, 2, "),
        ("eval --world thesis --fault leaves", "no fault 'leaves'; the faults are leaf, "),
        ("eval --world thesis --fault wall-behind", "brings its own world"),
        ("eval --fault leaf", "--world is needed"),
    ],
)
def test_a_wrong_name_is_refused(words, message, capsys):
    assert main(words.split()) != 0
    assert message in capsys.readouterr().err


def test_eval_injects_a_fault_and_says_why_flights_ended(capsys):
    assert main(["eval", "--world", "slalom", "--fault", "Lost-GPS", "--speed", "3", "--flights", "1"]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("0 arrived") and "1 ended with: " in printed and "GPS" in printed
