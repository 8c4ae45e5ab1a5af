"""`dronerl mission`"""

from __future__ import annotations

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.overrides import add_override_arguments, overrides
from dronerl_tools.flying import piloting
from dronerl_tools.missions import check
from dronerl_tools.missions.files import read_mission
from dronerl_tools.missions.route import Anchor, Route, assumed_anchor, place

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client

STEADY_TURN, STEADY_SPEED = 0.05, 1.0  # rad/s and m/s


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
    from dronerl_nodes.operator.client import connect  # A check needs no ROS.

    with connect(arguments.on) as client:
        if not (client.status.engagement or arguments.engage):
            print("The pilot has control: run `dronerl engage` first, or add --engage.", file=sys.stderr)
            return 1
        settings = client.settings()
        anchor = _anchor(client, arguments.height)
        placed = place(route, anchor)
        # Everything is checked before asking for control, so a refusal leaves the pilot flying.
        fence = client.status.fence
        if not fence.zones:
            fence = shape_about([*anchor.position, anchor.yaw + anchor.heading], settings.fence)
        check.refuse_outside(placed, fence)
        print(*check.summary(placed, settings.flight.speed), *check.steep_legs(placed, settings), sep="\n", flush=True)

        def flight() -> int:
            client.wait_for(lambda: client.status.fence.zones, "the supervisor")
            refusals = client.narrow_fence(placed.zones) if placed.zones else []
            if refusals:
                raise piloting.Refused("; ".join(refusals))
            return piloting.fly(client, placed.waypoints, arguments.unattended)

        return piloting.with_control(client, arguments.engage, flight)


def _anchor(client: Client, height: float | None) -> Anchor:
    """Odometry and telemetry are a moment apart, which in a turn would swing the whole mission about the aircraft."""

    def steady() -> bool:
        body = client.mission.body
        return abs(body.yaw_rate) < STEADY_TURN and length(body.velocity) < STEADY_SPEED

    client.wait_for_mission()
    client.aircraft()
    if not client.linger(steady, client.patience):
        raise InputError("the aircraft is moving or turning: a mission is placed from a hover")
    body, telemetry = client.mission.body, client.aircraft().telemetry
    if not telemetry.age < 1.0:
        raise InputError("the autopilot is silent, so the mission cannot be placed")
    height = telemetry.height if height is None else height
    return Anchor(body.position, body.yaw, telemetry.heading, telemetry.latitude, telemetry.longitude, height)
