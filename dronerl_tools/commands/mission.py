"""`dronerl mission`"""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_core.vehicle.link import TAKE_OFF_HEIGHT
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.overrides import add_override_arguments, overrides
from dronerl_tools.flying import piloting
from dronerl_tools.flying.taking_off import take_off
from dronerl_tools.missions import check, placing
from dronerl_tools.missions.arguments import add_meaning_arguments, announced_itinerary, metres, options_of
from dronerl_tools.missions.bookmark import BookmarkFile
from dronerl_tools.missions.flying import AttendedMission
from dronerl_tools.missions.formats import read_mission
from dronerl_tools.missions.items import MissionPlan
from dronerl_tools.missions.itinerary import Itinerary
from dronerl_tools.missions.options import Options
from dronerl_tools.missions.route import Route, assumed_anchor, route_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a .plan, .waypoints, KML, KMZ, GPX, GeoJSON or CSV file")
    parser.add_argument("--take-off", action="store_true", help="start the motors and take off, after a confirmation")
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--resume", action="store_true", help="go on from where its last flight stopped")
    start.add_argument("--from", dest="first", type=int, metavar="N", help="start at item N")
    parser.add_argument(
        "--height", type=metres, metavar="M", help="the aircraft's present height above take-off, if it cannot tell"
    )
    piloting.add_flight_arguments(parser)
    add_meaning_arguments(parser)
    checking = parser.add_argument_group("checking, with no aircraft and no ROS")
    checking.add_argument("--check", action="store_true", help="validate and draw the mission, without flying it")
    checking.add_argument("--out", type=Path, metavar="FILE", help="the drawing (default: NAME.png in this folder)")
    add_override_arguments(checking, "the launch's parameters")


def run(arguments: argparse.Namespace) -> int:
    if not arguments.check and (arguments.out or arguments.set or arguments.params_file):
        raise InputError(
            "--out, --set and --params-file go with --check; a flight takes its parameters from the launch"
        )
    if arguments.check and (arguments.resume or arguments.take_off):
        raise InputError("--resume and --take-off go with a flight, and not with --check")
    if arguments.take_off and arguments.height is not None:
        raise InputError("--height is for a mission that starts in the air")
    options = options_of(arguments)
    plan = read_mission(arguments.file, options)
    if arguments.check:
        return _check(announced_itinerary(arguments.file, plan, options), arguments)
    return _fly(plan, options, arguments)


def _check(itinerary: Itinerary, arguments: argparse.Namespace) -> int:
    from dronerl_tools.missions.picture import draw_mission  # An aircraft need not have Matplotlib.

    settings = Settings.from_values(overrides(arguments))
    check.refuse_unlaunchable(settings)
    anchor = assumed_anchor(itinerary, arguments.height)
    fence = shape_about([*anchor.position, math.pi / 2], settings.fence)
    route = route_of(itinerary, anchor, fence, settings)
    if arguments.height is None and math.isfinite(anchor.height):
        print(f"Checked from a hover at {anchor.height:.4g} m; --height M checks it from another.")
    print(*check.summary(route, settings.flight.speed), check.drift_without_gps(route), sep="\n")
    with writing(arguments.out or Path(f"{arguments.file.stem}.png")) as picture:
        if picture.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"--out must end in .png, .svg or .pdf, not {picture.name}")
        draw_mission(route, itinerary.plan.axes, fence).savefig(picture)
    print(f"Drawn in {picture}.", flush=True)
    check.refuse_unflyable(route, fence, settings)
    print("The mission can be flown.")
    return 0


def _fly(plan: MissionPlan, options: Options, arguments: argparse.Namespace) -> int:
    from dronerl_nodes.operator.client import connect  # A check needs no ROS.

    itinerary = None if arguments.resume else announced_itinerary(arguments.file, plan, options)
    with connect(arguments.on) as client:
        file = BookmarkFile(plan, options, client.graph)
        earlier = file.read() if arguments.resume else None
        itinerary = itinerary or announced_itinerary(arguments.file, plan, options, earlier.step if earlier else None)
        if arguments.take_off and client.aircraft().telemetry.in_air:
            raise InputError("--take-off: the aircraft is already in the air; use --engage")

        def placed(rise: float) -> tuple[Route, Settings]:
            site = placing.site_of(client, arguments.height, rise)
            return placing.checked_route(itinerary, site, earlier), site.settings

        # Everything is checked before asking for control, so a refusal leaves the pilot flying or the motors off.
        route, settings = placed(TAKE_OFF_HEIGHT if arguments.take_off else 0.0)
        print(*check.summary(route, settings.flight.speed), sep="\n", flush=True)

        def flight() -> int:
            from_the_hover = placed(0.0)[0] if arguments.take_off else route
            return AttendedMission(client, itinerary, from_the_hover, file, earlier).fly(arguments.unattended)

        if arguments.take_off:
            return piloting.with_control(client, True, flight, take_off)
        return piloting.with_control(client, arguments.engage, flight)
