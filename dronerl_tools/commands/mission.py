"""`dronerl mission`"""

from __future__ import annotations

import argparse
import atexit
import contextlib
import dataclasses
import gc
import math
from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.geofence.geofence import shape_about
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.overrides import add_override_arguments, overrides
from dronerl_tools.flying import piloting
from dronerl_tools.missions import check, flying, placing
from dronerl_tools.missions.formats import read_mission
from dronerl_tools.missions.itinerary import Itinerary, itinerary_of
from dronerl_tools.missions.options import Options
from dronerl_tools.missions.route import assumed_anchor, route_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a .plan, .waypoints, KML, KMZ, GPX, GeoJSON or CSV file")
    parser.add_argument("--from", dest="first", type=int, metavar="N", help="start at item N")
    parser.add_argument(
        "--height", type=_metres, metavar="M", help="the aircraft's present height above take-off, if it cannot tell"
    )
    piloting.add_flight_arguments(parser)
    doubts = parser.add_argument_group("where the file could mean two things")
    doubts.add_argument("--route", type=int, metavar="N", help="which of its lines or waylines to fly")
    doubts.add_argument("--xy", choices=("metres", "degrees"), help="what a table's x and y are in")
    altitudes = doubts.add_mutually_exclusive_group()
    altitudes.add_argument("--altitude", type=_metres, metavar="M", help="fly all of it this high above take-off")
    altitudes.add_argument("--above-home", action="store_true", help="its altitudes are above the take-off point")
    altitudes.add_argument(
        "--home-elevation",
        type=_metres,
        metavar="M",
        help="they are above sea level, and the take-off point is at this",
    )
    checking = parser.add_argument_group("checking, with no aircraft and no ROS")
    checking.add_argument("--check", action="store_true", help="validate and draw the mission, without flying it")
    checking.add_argument("--out", type=Path, metavar="FILE", help="the drawing (default: NAME.png in this folder)")
    add_override_arguments(checking, "the launch's parameters")


def _metres(text: str) -> float:
    with contextlib.suppress(ValueError):
        if abs(float(text)) <= 10_000:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of metres, up to 10,000")


def run(arguments: argparse.Namespace) -> int:
    if not arguments.check and (arguments.out or arguments.set or arguments.params_file):
        raise InputError(
            "--out, --set and --params-file go with --check; a flight takes its parameters from the launch"
        )
    options = Options(**{field.name: getattr(arguments, field.name) for field in dataclasses.fields(Options)})
    plan = read_mission(arguments.file, options)
    try:
        itinerary = itinerary_of(plan, options)
    except InputError as error:
        raise InputError(f"{arguments.file}, {error}") from None
    skipped = [f"Skipped: {each}." for each in itinerary.skipped]
    print(f"{arguments.file.name} is in {plan.axes.value}.", *itinerary.notes, *skipped, sep="\n", flush=True)
    return _check(itinerary, arguments) if arguments.check else _fly(itinerary, arguments)


def _check(itinerary: Itinerary, arguments: argparse.Namespace) -> int:
    from dronerl_tools.missions.picture import draw_mission  # An aircraft need not have Matplotlib.

    atexit.register(gc.freeze)  # Collecting Numba's and Matplotlib's objects at exit would take a sixth of the time.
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


def _fly(itinerary: Itinerary, arguments: argparse.Namespace) -> int:
    from dronerl_nodes.operator.client import connect  # A check needs no ROS.

    with connect(arguments.on) as client:
        # Everything is checked before asking for control, so a refusal leaves the pilot flying.
        site = placing.site_of(client, arguments.height)
        route, settings = placing.checked_route(itinerary, site), site.settings
        print(*check.summary(route, settings.flight.speed), sep="\n", flush=True)

        def flight() -> int:
            client.wait_for(lambda: client.status.fence.zones, "the supervisor")
            refusals = client.narrow_fence(route.zones) if route.zones else []
            if refusals:
                raise piloting.Refused("; ".join(refusals))
            return flying.fly(client, route, settings, arguments.unattended)

        return piloting.with_control(client, arguments.engage, flight)
