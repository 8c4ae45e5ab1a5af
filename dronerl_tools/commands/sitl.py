"""`dronerl sitl`: a rehearsal on the user's own software-in-the-loop build of ArduCopter or PX4."""

from __future__ import annotations

import argparse
import dataclasses
import json
import math
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.overrides import add_override_arguments, overrides
from dronerl_tools.sitl.builds import build_of
from dronerl_tools.sitl.isolation import leave_the_network

if TYPE_CHECKING:
    from dronerl_tools.sitl.rehearsal import Plan, Rehearsal

SPEED = 2.0
FAULTS = ("switch", "stick", "radio", "gps", "tracking", "reset", "pipeline", "supervisor", "bridge", "link")
SLOWEST_PACE = 0.95


def add_arguments(parser: argparse.ArgumentParser) -> None:
    point: dict[str, Any] = {"type": float, "nargs": 3, "metavar": ("X", "Y", "Z")}
    parser.add_argument("binary", type=Path, help="build/sitl/bin/arducopter, or build/px4_sitl_default/bin/px4")
    parser.add_argument("--world", default="forest-25", help="as for `dronerl demo` (forest-25)")
    parser.add_argument("--start", **point, help="in the world; it takes off from the ground below (drawn)")
    parser.add_argument("--goal", **point, help="goes with --start (drawn)")
    parser.add_argument("--heading", type=float, metavar="DEGREES", help="by compass, after take-off (drawn)")
    parser.add_argument("--speed", type=float, help=f"m/s ({SPEED:g})")
    parser.add_argument("--conditions", default="field", help="of the camera; wind and GPS are the firmware's (field)")
    parser.add_argument("--pose-noise", type=float, metavar="M", help="white noise on odometry (the conditions')")
    parser.add_argument("--seed", type=int, default=0, help="as for `dronerl eval` (0)")
    parser.add_argument("--flight", type=int, default=0, help="which of that seed's flights (0)")
    parser.add_argument("--param", action="append", default=[], metavar="NAME=VALUE", help="one of the firmware's")
    parser.add_argument("--no-gps", action="store_true", help="the firmware takes its position from our odometry")
    parser.add_argument("--joystick", action="store_true", help="the pilot has a ground station's joystick, no radio")
    instead = parser.add_argument_group("instead of flying to the goal").add_mutually_exclusive_group()
    instead.add_argument("--fault", choices=FAULTS, nargs="+", help="each at speed; the last four kill that process")
    instead.add_argument(
        "--run",
        action="append",
        metavar="COMMAND",
        help="such as 'dronerl doctor', or bash; if repeated, a landed aircraft gets a new battery in between",
    )
    parser.add_argument("--on-ground", action="store_true", help="the pilot does not take off; goes with --run")
    parser.add_argument("--out", type=Path, default=Path("out/sitl"), metavar="DIR", help="(out/sitl)")
    add_override_arguments(parser, "dronerl's parameters")


def run(arguments: argparse.Namespace) -> int:
    build = build_of(arguments.binary)
    leave_the_network()
    from dronerl_tools.sitl.rehearsal import ready

    plan = _plan(arguments, build)
    print(f"Starting {build.firmware.name}, which takes up to a minute to find its position.", flush=True)
    with ready(plan) as rehearsal:
        print("The aircraft stands ready." if plan.on_ground else "The pilot has taken off.", flush=True)
        result: dict[str, Any] = {}
        try:
            good = _rehearse(rehearsal, arguments, result)
        finally:
            _save(rehearsal, result, plan.out)
    return int(not good or rehearsal.least_clearance <= 0)


def _plan(arguments: argparse.Namespace, build: Any) -> Plan:
    from dronerl_core.safety.geofence.geofence import values_around
    from dronerl_sim.scenarios import draw_scenario
    from dronerl_tools.sitl.rehearsal import Plan

    if bool(arguments.start) != bool(arguments.goal):
        raise InputError("--start and --goal go together")
    if not math.isfinite(arguments.heading or 0.0) or arguments.flight < 0:
        raise InputError("--heading must be finite, and --flight not negative")
    if arguments.on_ground and not arguments.run:
        raise InputError("--on-ground goes with --run, such as --run 'dronerl mission survey.plan --take-off'")
    if arguments.no_gps and "gps" in (arguments.fault or ()):
        raise InputError("with --no-gps there is no GPS to lose")
    given = {"flight.speed": SPEED, "airframe.name": build.airframe, **overrides(arguments)}
    Settings.from_values(given)  # the aircraft's own file can be rehearsed, and a mistake in it should show now
    values = {name: value for name, value in given.items() if not name.startswith("hardware.")}
    if arguments.speed is not None:
        values["flight.speed"] = arguments.speed
    if arguments.no_gps or given.get("hardware.external_vision"):
        values["hardware.external_vision"] = True
    route = (arguments.start, arguments.goal) if arguments.start else None
    airframe = Settings.from_values({**values, "hardware.autopilot": "mavlink"}).airframe
    scenario = draw_scenario(arguments.world, airframe, arguments.conditions, arguments.seed, arguments.flight, route)
    if (noise := arguments.pose_noise) is not None:
        if not 0 <= noise <= 0.1:
            raise InputError("--pose-noise must be from 0 to 0.1 m")
        scenario = dataclasses.replace(scenario, conditions=scenario.conditions._replace(position_noise=(noise, noise)))
    with writing(arguments.out / "firmware.log") as log:
        log.touch()
    out = arguments.out.resolve()
    return Plan(
        binary=arguments.binary.resolve(),
        build=build,
        scenario=scenario,
        values={
            **values_around(scenario.start.tolist(), [scenario.goal.tolist()]),
            "recording.enabled": False,
            **values,
        },
        parameters=dict(map(_parameter, arguments.param)),
        heading=None if arguments.heading is None else math.radians(90.0 - arguments.heading),
        gps=not arguments.no_gps,
        joystick=arguments.joystick,
        out=out,
        on_ground=arguments.on_ground,
    )


def _parameter(text: str) -> tuple[str, float]:
    match = re.fullmatch(r"(\w{1,16})=(-?\d{1,9}(?:\.\d*)?)", text, re.ASCII)
    if not match:
        raise InputError(f"--param takes NAME=NUMBER, such as WPNAV_ACCEL=500, not {text!r}")
    return match[1].upper(), float(match[2])


def _rehearse(rehearsal: Rehearsal, arguments: argparse.Namespace, result: dict[str, Any]) -> bool:
    """Fills `result` as it goes, and says whether all went well."""
    if arguments.run:
        for count, command in enumerate(arguments.run):
            if count and rehearsal.change_battery():
                print("The battery has been changed, and dronerl launched again.", flush=True)
            result["status"] = rehearsal.run(["sh", "-c", command])
        return not result["status"]
    if not arguments.fault:
        result.update(rehearsal.fly())
        reason = f": {result['reason']}" if result["reason"] else ""
        print(f"{result['outcome'].replace('_', ' ').capitalize()} after {result['time']:.1f} s{reason}.")
        return bool(result["outcome"] == "arrived" and result["released"])
    reports = result["faults"] = []
    for fault in arguments.fault:
        if reports:
            rehearsal.recover(reports[-1]["fault"])
        reports.append(rehearsal.suffer(fault))
        print(_told(reports[-1]), flush=True)
    return all(report["modes"] for report in reports)


def _told(report: dict[str, Any]) -> str:
    from dronerl_core.safety.events import Event

    cause = Event[report["cause"]].words if report["cause"] else "no cause was reported"
    modes = " then ".join(report["modes"])
    ending = f"{modes} after {report['handed_back_after']:.1f} s" if modes else "NOT handed back"
    alarm = ", with the alarm" if report["alarm"] else ""
    beginning = f"{report['fault']} at {report['speed']:.1f} m/s"
    return f"{beginning}: {cause}. {ending}{alarm}; it went {report['travelled']:.1f} m."


def _save(rehearsal: Rehearsal, result: dict[str, Any], out: Path) -> None:
    rehearsal.settle()
    clearance, pace = rehearsal.least_clearance, rehearsal.pace
    if clearance < math.inf:
        print(
            f"Never closer than {clearance:.2f} m to anything." if clearance > 0 else "The aircraft touched something."
        )
    if pace < SLOWEST_PACE:
        print(f"The firmware ran at {pace:.0%} of real time: this computer was too busy for a fair rehearsal.")
    with writing(out / "result.json") as file:
        file.write_text(json.dumps({**result, "least_clearance": clearance, "pace": pace}, indent=2) + "\n")
        rows = (",".join(f"{value:.3f}" for value in row) for row in rehearsal.path)
        (out / "remarks.log").write_text("".join(f"{remark}\n" for remark in rehearsal.remarks))
        (out / "path.csv").write_text("\n".join(("t,x,y,z,speed,least_clearance", *rows, "")))
    print(f"Result, true path and logs: {out}")
