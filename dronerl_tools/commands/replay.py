"""`dronerl replay`"""

from __future__ import annotations

import argparse
import csv
import math
import time
from pathlib import Path
from typing import Sequence

import numpy as np

from dronerl_core import __version__
from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import turned
from dronerl_core.estimation.estimator import Estimator
from dronerl_core.parameters.settings import Settings
from dronerl_tools.bags.flight import RecordedFlight, open_flight
from dronerl_tools.bags.foreign import add_topic_arguments
from dronerl_tools.common.outputs import writing
from dronerl_tools.common.overrides import add_override_arguments, overrides
from dronerl_tools.replay.comparison import Comparison
from dronerl_tools.replay.rerun import VELOCITY, Rerun, fly_along
from dronerl_tools.replay.sensor_check import SensorCheck

MOST_LISTED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", help="a rosbag2 folder, or a .mcap, .db3 or .bag file")
    parser.add_argument("--model", help="a name or an ONNX file, in place of the recorded one")
    add_override_arguments(parser, "parameters in place of the recorded ones")
    parser.add_argument("--tolerance", type=float, default=1e-4, help="in m, m/s and rad/s (default: %(default)g)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write each stage's outputs as CSV, and a picture")
    parser.add_argument(
        "--goal",
        type=float,
        nargs=3,
        metavar=("FORWARD", "LEFT", "UP"),
        help="for another stack's bag, from its first pose (default: where it ended)",
    )
    add_topic_arguments(parser)
    parser.epilog = "Exits with 0 if the commands match the recording, 1 if they differ, and 2 for bad input."


def run(arguments: argparse.Namespace) -> int:
    if not 0 <= arguments.tolerance < math.inf:
        raise InputError("--tolerance must be 0 or more")
    changes = {**overrides(arguments), **({"flight.model": arguments.model} if arguments.model else {})}
    began = time.perf_counter()
    with open_flight(arguments.bag, vars(arguments), changes) as flight:
        reading = time.perf_counter() - began
        settings = flight.changed_settings({"flight.provider": "cpu", **changes})
        for note in flight.notes:
            print(f"Note: {note}.")
        if flight.frame_times and flight.commands:
            if arguments.goal:
                raise InputError("--goal is for another stack's bag; this one holds its own goals")
            return _compare(flight, settings, arguments, reading)
        return _try_on_foreign(flight, settings, arguments)


def _compare(flight: RecordedFlight, settings: Settings, arguments: argparse.Namespace, reading: float) -> int:
    rerun = Rerun(flight, settings)
    began = time.perf_counter()
    stages = rerun.run()
    spent = reading + time.perf_counter() - began
    if not rerun.commands.times:
        raise InputError(f"{flight.bag.path} holds no command together with the depth frame that it came from")
    for line in [*_what_changed(flight, settings, rerun), *rerun.notes]:
        print(f"Note: {line}.")
    for gap in flight.gaps[:MOST_LISTED]:
        print(f"Gap at {gap.start - flight.start:.1f} s: {gap.text}. Commands may differ from there on.")
    seconds = rerun.commands.times[-1] - rerun.commands.times[0]
    print(f"Replayed {seconds:.1f} s of flight in {spent:.2f} s: {seconds / spent:.0f} times real time.")
    differing = [_tell(stage, arguments.tolerance, flight.start) for stage in stages]
    if arguments.out:
        _save(stages, arguments.out, flight.start)
    _refuse_bad_data(flight, rerun.sensors)
    print(f"The commands {'differ by more than' if any(differing) else 'match to'} {arguments.tolerance:g}.")
    return int(any(differing))


def _refuse_bad_data(flight: RecordedFlight, sensors: SensorCheck) -> None:
    refusal = sensors.refusal()
    if refusal:
        raise InputError(f"{flight.bag.path} holds data that a flight would refuse: {refusal}")


def _what_changed(flight: RecordedFlight, settings: Settings, rerun: Rerun) -> list[str]:
    recorded = flight.settings.values()
    lines = [
        f"{name} was {recorded[name]}, and is now {now}"
        for name, now in settings.values().items()
        if now != recorded[name]
    ]
    if flight.release not in ("", __version__):
        lines.insert(0, f"release {flight.release} flew this bag, and this is {__version__}")
    model = rerun.pipeline.policy.model
    digest = model.sha256 if model else ""
    if flight.model and flight.model.sha256 != digest:
        lines.append(
            f"the model's SHA-256 was {flight.model.sha256[:12] or 'none'}, and is now {digest[:12] or 'none'}"
        )
    return lines


def _tell(stage: Comparison, tolerance: float, start: float) -> bool:
    """Whether it differs."""
    errors, differences = stage.errors, stage.differences(tolerance)
    if not len(errors):
        print(f"  {stage.stage:<11} not compared: the bag lacks its inputs")
        return False
    beyond = np.count_nonzero((errors > tolerance).any(axis=1))
    print(f"  {stage.stage:<11} {beyond} of {len(errors)} outputs differ; the largest difference is {errors.max():.2g}")
    for each in differences[:MOST_LISTED]:
        when = f"{each.start - start:.2f} to {each.end - start:.2f} s"
        print(f"      {when}: at worst, {each.column} was {each.recorded:.4f} and is now {each.replayed:.4f}")
    if len(differences) > MOST_LISTED:
        print(f"      and {len(differences) - MOST_LISTED} more stretches")
    return bool(differences)


def _save(stages: Sequence[Comparison], folder: Path, start: float) -> None:
    from dronerl_tools.replay.picture import draw_comparisons  # Matplotlib takes longer to load than a replay to run.

    with writing(folder / "differences.png") as picture:
        draw_comparisons([stage for stage in stages if stage.times], start).savefig(picture)
        for stage in stages:
            stage.write_csv(folder / f"{stage.stage}.csv", start)
    print(f"Wrote {picture}, and each stage's outputs beside it.")


def _try_on_foreign(flight: RecordedFlight, settings: Settings, arguments: argparse.Namespace) -> int:
    lacks = flight.lacks("depth", "info", "odometry")
    if lacks:
        raise InputError("\n  - ".join([f"{flight.bag.path} opens, but a replay also needs:", *lacks]))
    print(
        "This bag holds no commands to compare with. Using",
        ", ".join(flight.topics.get(r, "") for r in ("depth", "info", "odometry")),
    )
    bodies = [body for body in map(Estimator(settings.camera).update, flight.odometry) if body]
    if not bodies:
        raise InputError(f"{flight.topics['odometry']} holds no valid pose")
    goal = (
        bodies[0].position + turned(np.array(arguments.goal), bodies[0].yaw) if arguments.goal else bodies[-1].position
    )
    sensors = SensorCheck(flight, settings)
    rows = [
        [round(command.time - flight.start, 3), *np.round([*command.velocity, command.yaw_rate, *allowed], 6), reason]
        for command, allowed, reason in fly_along(flight, settings, goal, sensors)
    ]
    if not rows:
        raise InputError("no depth frame has odometry near its stamp: are the two topics on one clock?")
    _refuse_bad_data(flight, sensors)
    limited = sum(bool(row[-1]) for row in rows)
    print(f"{settings.flight.model} gave {len(rows)} commands; the guard would have limited {limited}.")
    if arguments.out:
        with writing(arguments.out / "commands.csv") as path, path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(
                [["t", *VELOCITY, *(f"guarded_{axis}" for axis in VELOCITY[:3]), "limit"], *rows]
            )
        print(f"Wrote {path}.")
    return 0
