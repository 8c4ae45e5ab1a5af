"""`dronerl report`"""

from __future__ import annotations

import argparse
from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_tools.bags.flight import open_flight
from dronerl_tools.bags.foreign import add_topic_arguments
from dronerl_tools.common.overrides import add_override_arguments, overrides
from dronerl_tools.report.animation import write_animation
from dronerl_tools.report.page import Report, airframe_parameters, fitted_values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", help="a rosbag2 folder, or a .mcap, .db3 or .bag file")
    parser.add_argument("--out", type=Path, metavar="FILE", help="the page (default: NAME.html in this folder)")
    parser.add_argument("--animation", type=Path, metavar="FILE", help="also write the flight as a GIF")
    add_override_arguments(parser, "for a bag from another stack: its airframe, camera and odometry axes")
    add_topic_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    # A slip of the keyboard must not write over a recording.
    for path, suffixes in ((arguments.out, (".html", ".htm")), (arguments.animation, (".gif",))):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"{path} must end in {suffixes[0]}")
    with open_flight(arguments.bag, vars(arguments), overrides(arguments)) as flight:
        report = Report(flight)
        if report.outcome:
            print(report.outcome.text)
        for line in report.attention():
            print(f"Note: {line}.")
        print("; ".join(f"{name.lower()} {value}" for name, value in report.headline().items()).capitalize() + ".")
        if report.response:
            for axes, fit in (("level", report.response.level), ("vertical", report.response.vertical)):
                if fit:
                    print(f"Fitted, {axes}:", "; ".join(f"{name} {text}" for name, text in fitted_values(fit).items()))
            print("For a parameter file:")
            print(airframe_parameters(report.response, flight.settings.airframe))
        out = arguments.out or Path(f"{flight.bag.path.absolute().stem}.html")
        report.save(out)
        print(f"Wrote {out}.")
        if arguments.animation:
            write_animation(flight, report.track, arguments.animation)
            print(f"Wrote {arguments.animation}.")
    return 0
