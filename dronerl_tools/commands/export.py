"""`dronerl export`"""

from __future__ import annotations

import argparse
import contextlib
import os
import sqlite3
from pathlib import Path
from typing import Iterator

from dronerl_core.common.errors import InputError
from dronerl_core.perception.obstacles import SIGHT
from dronerl_tools.bags.reader import open_bag
from dronerl_tools.bags.recording import Recording
from dronerl_tools.common.outputs import writing
from dronerl_tools.export.earth import Utm
from dronerl_tools.export.map_files import MAP_WRITERS
from dronerl_tools.export.survey import Survey, surveyed
from dronerl_tools.export.track_files import TRACK_WRITERS

RANGE = 8.0  # m, at which a ZED's depth is good to a quarter of a metre


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", help="a flight that dronerl recorded: a rosbag2 folder, or a .mcap or .db3 file")
    for option, writers in (("track", TRACK_WRITERS), ("map", MAP_WRITERS)):
        words = f"write the {option} as {', '.join(writers)}; may be repeated"
        parser.add_argument(f"--{option}", type=Path, action="append", default=[], metavar="FILE", help=words)
    parser.add_argument(
        "--range", type=float, default=RANGE, metavar="M", help=f"map what came this near (default: {RANGE:g})"
    )


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.track or arguments.map):
        raise InputError("say what to write: --track flight.gpx, --map flight.laz, or both")
    for option, writers in (("track", TRACK_WRITERS), ("map", MAP_WRITERS)):
        for path in getattr(arguments, option):
            if path.suffix.lower() not in writers:
                raise InputError(f"--{option} must end in {' or '.join(writers)}, and {path} does not")
    if not 1 <= arguments.range <= SIGHT:
        raise InputError(f"--range must be from 1 to {SIGHT:g} m, not {arguments.range:g}")
    try:
        with open_bag(arguments.bag) as bag, surveyed(Recording(bag), arguments.map and arguments.range) as survey:
            for note in bag.notes:
                print(f"Note: {note}.")
            _refuse_what_it_lacks(survey, arguments)
            _write(survey, arguments)
    except sqlite3.OperationalError as error:
        raise InputError(f"the map does not fit in the temporary folder ({error}): set TMPDIR to another") from None
    return 0


def _refuse_what_it_lacks(survey: Survey, arguments: argparse.Namespace) -> None:
    for path in arguments.track:
        if not survey.on_earth and path.suffix.lower() != ".csv":
            raise InputError(f"the flight had no GPS, and {path} can hold only latitude and longitude: ask for a .csv")
    if survey.cloud and not survey.cloud.count:
        raise InputError(f"the camera measured nothing within {arguments.range:g} m, so there is no map: see --range")


def _write(survey: Survey, arguments: argparse.Namespace) -> None:
    track, utm = survey.track, Utm(survey.origin) if survey.on_earth else None
    if utm:
        print(f"Placed by GPS, to within {track.worst_uncertainty:.1f} m by the aircraft's own estimate.")
    elif survey.has_north:
        print("There was no GPS: x, y and z are metres east, north and up in the flight's map.")
    else:
        print("There was no GPS and no compass: x, y and z are metres in the odometry frame.")
    count = sum(1 for _ in survey.triggers())
    triggers = f", and {count:,} camera trigger{'s' * (count != 1)}" if count else ""
    for path in arguments.track:
        with _replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            TRACK_WRITERS[path.suffix.lower()](file, survey)
        print(f"Wrote {path}: {track.count:,} points along {track.length:,.0f} m{triggers}.")
    for path in arguments.map:
        assert survey.cloud
        with _replacing(path) as draft:
            MAP_WRITERS[path.suffix.lower()](draft, survey, utm)
        system = f" in {utm.crs.name} ({utm.crs.to_string()})" if utm else ""
        print(f"Wrote {path}: {survey.cloud.count:,} points{system}.")


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A file that was cut short would still open, and show less than was flown."""
    draft = path.with_name(f".{os.getpid()}{path.suffix}")
    with writing(path):
        try:
            yield draft
            draft.replace(path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        finally:
            draft.unlink(missing_ok=True)
