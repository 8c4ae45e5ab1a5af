"""`dronerl doctor`: the preflight check."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Iterator

from dronerl_core.common.errors import InputError
from dronerl_core.common.messages import FIRST_CAMERA, LIDAR
from dronerl_core.parameters.settings import Settings, read_parameter_files
from dronerl_nodes.ros import network
from dronerl_tools.doctor import agreement, computer, failsafes, streams
from dronerl_tools.doctor.findings import Finding, Level

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client

LONGEST_LISTEN = 120.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seconds", type=float, default=4.0, help="how long to listen (default 4)")
    parser.add_argument("--confirmed", action="store_true", help="the pilot has confirmed what cannot be read")
    parser.add_argument("--params-file", help="the parameters to check this computer for, if no launch is running")
    parser.add_argument("--draw-mask", type=Path, metavar="FILE.png", help="draw the propeller mask while hovering")
    parser.add_argument("--on", choices=("aircraft", "simulation"), help="needed only when both are running")


def run(arguments: argparse.Namespace) -> int:
    if not 1 <= arguments.seconds <= LONGEST_LISTEN:
        raise InputError(f"--seconds must be between 1 and {LONGEST_LISTEN:g}")
    if arguments.draw_mask:
        return _draw_mask(arguments)
    settings = Settings.from_values(read_parameter_files(arguments.params_file or ""))
    findings = []
    for finding in _examine(settings, arguments):
        print(finding, flush=True)
        findings.append(finding)

    failed = [finding for finding in findings if finding.level is Level.FAIL]
    questions = [finding for finding in findings if finding.level is Level.ASK and not arguments.confirmed]
    unconfirmed = [question for question in questions if failed or not _pilot_confirms(question)]
    for verdict, listed in (
        ("Failed", failed),
        ("Not confirmed by the pilot", unconfirmed),
        ("Not checked", [finding for finding in findings if finding.level is Level.SKIPPED]),
    ):
        if listed:
            print(f"{verdict}: {', '.join(dict.fromkeys(finding.subject for finding in listed))}.")
    print("Not ready to fly." if failed or unconfirmed else "Nothing failed.")
    return int(bool(failed or unconfirmed))


def _examine(settings: Settings, arguments: argparse.Namespace) -> Iterator[Finding]:
    versions = computer.check_versions(os.environ)
    yield from versions
    if any(finding.level is Level.FAIL for finding in versions):
        return  # the other checks need those packages
    from dronerl_nodes.operator.client import Unanswered
    from dronerl_tools.doctor import model

    try:
        with _connected(arguments.on) as client:
            settings = client.settings()
            yield from _examine_graph(client, settings, arguments.seconds)
    except Unanswered as error:
        yield Finding(
            Level.FAIL, "flight graph", str(error), "`./run launch flight.launch.py shadow:=true` is harmless"
        )
        yield model.check_model(settings)

    hardware = settings.hardware
    if hardware.camera == "zed":
        yield computer.check_pyzed()
    yield computer.check_usb(Path("/"), needs_zed=hardware.camera == "zed" and not hardware.zed_svo)
    yield computer.check_power_mode(Path("/"))
    if settings.recording.enabled:
        yield computer.check_disk(
            Path(settings.recording.directory or "~").expanduser(), settings.recording.keep_free * 1e6
        )


def _examine_graph(client: Client, settings: Settings, seconds: float) -> Iterator[Finding]:
    from dronerl_tools.doctor import listening, mavlink, model

    heard = listening.Listener(client, settings)
    heard.listen(seconds)
    findings = [finding for chain in heard.chains for finding in streams.check_chain(chain, seconds)]
    findings.append(streams.check_clock([*heard.measurements, heard.odometry], settings))
    for name in settings.sensors:
        if name in heard.unreadable and name == LIDAR:
            findings.append(Finding(Level.FAIL, "lidar points", heard.unreadable[name], "name the driver's own cloud"))
        elif name in heard.unreadable:
            fix = f"point {'hardware' if name == FIRST_CAMERA else name}.depth_topic at raw depth"
            findings.append(Finding(Level.FAIL, streams.subject_of(name, "depth units"), heard.unreadable[name], fix))
        elif heard.frames[name]:
            findings.append(streams.check_depth_units(heard.frames[name], heard.encodings[name], settings, name))
    if heard.scan:
        findings += streams.check_scan(heard.scan, settings.lidar)
    findings += model.check_running_model(heard.model, settings, heard.intrinsics)
    findings += streams.check_autopilot([state.telemetry for state in heard.states], settings)
    findings.append(streams.check_supervisor(client.status))
    yield from (*findings, agreement.check_velocity(heard.pairs()), agreement.check_tilt(heard.pairs(), settings))
    if settings.hardware.autopilot != "sim":
        facts = heard.aircraft_settings()
        yield from failsafes.check_failsafes(settings.hardware.autopilot, facts, settings.flight.speed)
        if settings.hardware.autopilot == "mavlink":
            yield from mavlink.check_mavlink(facts, settings)


@contextlib.contextmanager
def _connected(on: str | None) -> Iterator[Client]:
    from dronerl_nodes.operator.client import connect

    os.environ.update(network.confinement(os.environ, shared_memory=True))  # to hear depth as the depth node does
    with connect(on) as client:
        yield client


def _pilot_confirms(question: Finding) -> bool:
    if not sys.stdin.isatty():
        return False
    print(f"Pilot, is it true that {question.advice}? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _draw_mask(arguments: argparse.Namespace) -> int:
    from dronerl_tools.doctor import listening, propellers

    with _connected(arguments.on) as client:
        settings = client.settings()
        heard = listening.Listener(client, settings)
        heard.listen(arguments.seconds)
    mask = propellers.draw_mask(heard.frames[FIRST_CAMERA], settings)
    propellers.save_mask(mask, arguments.draw_mask)
    print(f"{(mask == 0).mean():.1%} of the view is the aircraft itself, drawn black.")
    print(f"Look at the picture, then set camera.mask_file to {arguments.draw_mask.absolute()}")
    return 0
