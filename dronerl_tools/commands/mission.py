"""`dronerl mission`"""

from __future__ import annotations

import argparse
import math
import sys
from pathlib import Path

from dronerl_core.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence import shape_about
from dronerl_tools import piloting
from dronerl_tools.missions import check
from dronerl_tools.missions.files import read_mission
from dronerl_tools.missions.route import Anchor, Route, assumed_anchor, place
from dronerl_tools.outputs import writing
from dronerl_tools.overrides import add_override_arguments, overrides


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a QGroundControl .plan, or a CSV file of waypoints")
    parser.add_argument(
        "--height", type=float, metavar="M", help="the aircraft's present height above take-off, if it cannot tell"
    )
    piloting.add_flight_arguments(parser)
    checking = parser.add_argument_group("checking, with no aircraft and no ROS")
    checking.add_argument("--check", action="store_true", help="validate and draw the mission, without flying it")
    checking.add_argument("--out", type=Path, metavar="FILE", help="the drawing (default: NAME.png in this folder)")
    add_override_arguments(checking, "the launch's parameters")
    parser.epilog = "In flight, space pauses and resumes, c cancels and hovers, and r or Ctrl-C releases."


def run(arguments: argparse.Namespace) -> int:
    if arguments.height is not None and not math.isfinite(arguments.height):
        raise InputError("--height must be a number")
    if not arguments.check and (arguments.out or arguments.set or arguments.params_file):
        raise InputError(
            "--out, --set and --params-file go with --check; a flight takes its parameters from the launch"
        )
    route = read_mission(arguments.file)
    print(f"{arguments.file.name} is in {route.axes.value}.")
    return _check(route, arguments) if arguments.check else _fly(route, arguments)


def _check(route: Route, arguments: argparse.Namespace) -> int:
    from dronerl_tools.missions.picture import draw_mission  # An aircraft need not have Matplotlib.

    settings = Settings.from_values(overrides(arguments))
    placed = place(route, assumed_anchor(route, arguments.height))
    fence = shape_about([*placed.start, math.pi / 2], settings.fence)
    print(*check.summary(placed, settings.flight.speed), *check.steep_legs(placed, settings), sep="\n")
    with writing(arguments.out or Path(f"{arguments.file.stem}.png")) as picture:
        if picture.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"--out must end in .png, .svg or .pdf, not {picture.name}")
        draw_mission(placed, route.axes, fence).savefig(picture)
    print(f"Drawn in {picture}.", flush=True)
    check.refuse_outside(placed, fence)
    print("The mission can be flown.")
    return 0


def _fly(route: Route, arguments: argparse.Namespace) -> int:
    from dronerl_nodes.client import connect  # A check needs no ROS.

    with connect(arguments.on) as client:
        if not (client.status.engagement or arguments.engage):
            print("The pilot has control: run `dronerl engage` first, or add --engage.", file=sys.stderr)
            return 1
        settings = client.settings()
        body, telemetry = client.wait_for_mission().body, client.aircraft().telemetry
        height = telemetry.height if arguments.height is None else arguments.height
        anchor = Anchor(body.position, body.yaw, telemetry.heading, telemetry.latitude, telemetry.longitude, height)
        placed = place(route, anchor)
        # Everything is checked before asking for control, so a refusal leaves the pilot flying.
        fence = client.status.fence
        if not fence.zones:
            fence = shape_about([*body.position, body.yaw + telemetry.heading], settings.fence)
        check.refuse_outside(placed, fence)
        print(*check.summary(placed, settings.flight.speed), *check.steep_legs(placed, settings), sep="\n", flush=True)
        if arguments.engage and not piloting.engage(client):
            return 1
        client.wait_for(lambda: client.status.fence.zones, "the supervisor")
        refusals = client.narrow_fence(placed.zones) if placed.zones else []
        if refusals:
            print(f"Refused: {'; '.join(refusals)}.", file=sys.stderr)
            return 1
        return piloting.fly(client, placed.waypoints, arguments.unattended)
