"""The real flight graph on the real firmwares, in real time, through `dronerl sitl`."""

import csv
import json
import math
import os
import subprocess

import numpy as np
import pytest

pytestmark = [pytest.mark.firmware, pytest.mark.timeout(900)]

OPEN_GROUND = ("--start", "0", "0", "3", "--goal", "40", "0", "3", "--heading", "90")
POSITION_MODES = {"LOITER", "POSCTL"}


@pytest.fixture(params=["DRONERL_ARDUCOPTER", "DRONERL_PX4"])
def rehearse(request, tmp_path):
    """Call it with trunks, as x, y and radius, and the command's options. It returns the result and the output."""
    binary = os.environ.get(request.param)
    if not binary:
        pytest.skip(f"{request.param} does not name that firmware's software-in-the-loop binary")

    def run(trunks, *options, status=0):
        world = tmp_path / "world.csv"
        world.write_text("\n".join(("x,y,radius", *(",".join(map(str, trunk)) for trunk in trunks))))
        command = ["dronerl", "sitl", binary, "--world", world, "--pose-noise", "0.003", "--out", tmp_path, *options]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        print(done.stdout, done.stderr)
        assert done.returncode == status
        result = json.loads((tmp_path / "result.json").read_text())
        assert result["least_clearance"] > 0 and result["pace"] > 0.95
        with (tmp_path / "path.csv").open() as file:
            result["path"] = np.array([[float(row[axis]) for axis in "xyz"] for row in csv.DictReader(file)])
        return result, " ".join(done.stdout.split())

    return run


def test_doctor_reads_the_firmware_and_gotos_on_three_headings_end_where_they_should(rehearse):
    legs = ((6, 0), (-3, 6), (-6, -3))
    gotos = " && ".join(f"dronerl goto --engage --frame enu -- {east} {north} 0" for east, north in legs)
    result, printed = rehearse([(20, 30, 0.3)], *OPEN_GROUND, "--run", f"dronerl doctor; {gotos}; dronerl release")
    assert all(f"ok {check}" in printed for check in ("link rate", "autopilot limits", "position source", "tilt"))
    assert "vertical speed 1.5 m/s (used)" in printed and printed.count("Arrived") == len(legs)
    for corner in np.cumsum(legs, axis=0):
        assert min(math.dist(point[:2], corner) for point in result["path"]) < 1.5


def test_each_takeover_loss_and_death_is_handed_back_under_its_own_name(rehearse):
    causes = {
        "switch": "SWITCH_MOVED",
        "stick": "STICK_MOVED",
        "radio": "RADIO_LOST",
        "link": "TELEMETRY_SILENT",
        "supervisor": "SUPERVISOR_SILENT",
        "bridge": "BRIDGE_SILENT",
        "pipeline": "HELD_TOO_LONG",
        "gps": "NO_POSITION_HOLD",
    }
    result, _ = rehearse([(20, 30, 0.3)], *OPEN_GROUND, "--fault", *causes)
    reports = {report["fault"]: report for report in result["faults"]}
    assert {fault: report["cause"] for fault, report in reports.items()} == causes
    assert reports["radio"]["modes"][0] in ("RTL", "LOITER"), "the failsafe's own; PX4's Hold is also named LOITER"
    assert reports["gps"]["modes"][0] in POSITION_MODES and reports["gps"]["modes"][-1] in ("LAND", "ALTCTL")
    for fault in ("stick", "link", "supervisor", "bridge", "pipeline"):
        assert reports[fault]["modes"][-1] in POSITION_MODES


def test_a_joystick_pilot_flies_round_a_trunk_without_gps(rehearse):
    route = ("--start", "0", "0", "3", "--goal", "16", "0", "3")
    result, _ = rehearse([(8, 0, 0.4)], *route, "--no-gps", "--joystick")
    assert result["outcome"] == "arrived" and result["goal_distance"] < 1.5


def test_a_goal_inside_a_trunk_is_reported_in_the_missions_words(rehearse):
    result, _ = rehearse([(8, 0, 0.4)], "--start", "0", "0", "3", "--goal", "8", "0", "3", status=1)
    assert result["outcome"] == "stopped" and "the goal is occupied" in result["reason"]


def test_without_gps_a_reset_does_not_move_the_aircraft_and_lost_tracking_reaches_the_failsafe(rehearse):
    result, _ = rehearse([(20, 30, 0.3)], *OPEN_GROUND, "--no-gps", "--fault", "reset", "tracking")
    reset, tracking = result["faults"]
    assert reset["cause"] == "ODOMETRY_JUMPED" and reset["modes"][-1] in POSITION_MODES and reset["travelled"] < 4
    assert tracking["cause"] == "NO_POSITION_HOLD" and tracking["modes"][-1] in ("LAND", "ALTCTL")


def test_a_policy_that_flies_straight_at_a_wall_is_stopped_from_every_speed(rehearse):
    wall = [(25, across / 2, 0.4) for across in range(-60, 61)]
    goto, run_ups = "dronerl goto --engage --frame enu", {4: 15, 3: 11, 2: 7, 1: 4}
    runs = [f"{goto} -- -{back} 0 0; {goto} --speed {speed} {back + 8} 0 0" for speed, back in run_ups.items()]
    script = "; ".join((f"{goto} 33 0 0", *runs, "dronerl release"))
    result, _ = rehearse(wall, *OPEN_GROUND, "--speed", "5", "--set", "flight.model=straight", "--run", script)
    at_the_wall = result["path"][:, 0] > 22
    assert np.count_nonzero(at_the_wall[1:] & ~at_the_wall[:-1]) == 1 + len(run_ups)


def test_it_takes_off_is_stopped_in_a_landing_and_then_lands_where_it_took_off(rehearse, tmp_path):
    (tmp_path / "hop.csv").write_text("east,north,up\n8,0,0\n0,0,0\n")
    landing = f"until grep -q 'supervisor.: Landing' {tmp_path}/launch.log; do sleep 0.1; done"
    script = (
        f"echo yes | dronerl mission {tmp_path}/hop.csv --take-off && {{ dronerl land & {landing}; kill $!; wait; }}"
    )
    result, printed = rehearse(
        [(20, 30, 0.3)], *OPEN_GROUND, "--on-ground", "--run", f"{script}; sleep 4; dronerl land --engage"
    )
    assert "Reached 2 of 2" in printed and "The pilot has control of" in printed and "on the ground" in printed
    assert result["status"] == 0 and math.dist(result["path"][-1], result["path"][0]) < 1.2
