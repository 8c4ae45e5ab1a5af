"""From launch arguments to settings, and from settings to a node's process."""

from __future__ import annotations

import difflib
import os
import shlex
from pathlib import Path
from typing import Any, Iterable, Mapping

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.reference import declarations, typed
from dronerl_core.parameters.settings import Settings, read_parameter_files
from dronerl_core.parameters.simulator import Simulator
from dronerl_nodes.ros import network, topics
from dronerl_nodes.ros.runtime import ros_parameters

SHORT_NAMES = {
    "autopilot": "hardware.autopilot",
    "camera": "hardware.camera",
    "airframe": "airframe.name",
    "model": "flight.model",
    "speed": "flight.speed",
    "shadow": "safety.shadow",
    "record": "recording.enabled",
}
OTHER_ARGUMENTS = {
    "params_file": ("", "YAML files of parameters, separated by commas; a later one wins, and arguments win over all"),
    "rviz": ("false", "Open RViz"),
    "view": ("false", "Serve the flight to a browser, and print the page's address"),
    "view_port": ("", "The page's port, on loopback; the default is 8420, or any if that is taken"),
}
SIMULATOR_ARGUMENTS = {declared.name: (declared.default, declared.summary) for declared in declarations(Simulator())}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Otherwise glibc gives each frame's buffers back to the kernel, and the next frame pays for every page again.
KEEP_BUFFERS = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
BAD_INPUT = 2
SIMULATED_CLOCK = "dronerl_simulator_clock"  # set by sim.launch.py for flight.launch.py: lockstep or real


def share(*parts: str) -> Path:
    return Path(get_package_share_directory("dronerl"), *parts)


def flight_arguments() -> list[DeclareLaunchArgument]:
    """The short names are empty unless given, so that they do not hide what a parameter file says."""
    described = {declared.name: declared.summary for declared in declarations(Settings())}
    shorts = {short: ("", f"{described[name]} (parameter {name})") for short, name in SHORT_NAMES.items()}
    return declare({**shorts, **OTHER_ARGUMENTS})


def declare(arguments: Mapping[str, tuple[str, str]]) -> list[DeclareLaunchArgument]:
    return [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]


def given_values(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that files and arguments set. Any parameter can be an argument: `fence.radius:=80`."""
    defaults = Settings().values()
    _refuse_misspelt(arguments)
    values = read_parameter_files(arguments.get("params_file", ""))
    for written, text in arguments.items():
        name = SHORT_NAMES.get(written, written)
        if "." in name and text != "":
            values[name] = typed(name, text, defaults.get(name))
    return _with_simulated_hardware(values) if SIMULATED_CLOCK in arguments else values


def _with_simulated_hardware(values: Mapping[str, Any]) -> dict[str, Any]:
    """So that the aircraft's own parameter file can be rehearsed."""
    Settings.from_values(values)  # A mistake should show now, and not in the field.
    kept = {name: value for name, value in values.items() if not name.startswith("hardware.")}
    return {**kept, "hardware.autopilot": "sim", "hardware.camera": "topics"}


def _refuse_misspelt(names: Iterable[str]) -> None:
    """Launch ignores unknown arguments, so `shadw:=true` would fly. Unlike names may be an including file's own."""
    known = [*SHORT_NAMES, *OTHER_ARGUMENTS, *SIMULATOR_ARGUMENTS]
    for name in names:
        alike = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.8)
        if alike and name not in known and "." not in name:
            raise InputError(f"{name} is not an argument; did you mean {alike[0]}?")


def namespace_of(settings: Settings) -> str:
    return topics.SIMULATION if settings.hardware.autopilot == "sim" else topics.AIRCRAFT


def node(
    executable: str, settings: Settings, images: bool = False, own: Mapping[str, Any] | None = None, **options: Any
) -> Node:
    """One of our executables. `images` is for the two ends of the camera's topics; `own` adds its own parameters."""
    values = ros_parameters({**settings.values(), **(own or {})})
    # Launch would read the text "1" or "no" as YAML, and change its type.
    parameters = {
        key: ParameterValue(value, value_type=str) if isinstance(value, str) else value for key, value in values.items()
    }
    defaults = {
        "namespace": namespace_of(settings),
        "output": "both",
        "exec_name": executable,  # in the log, even behind a prefix
        "additional_env": {**ONE_THREAD, **KEEP_BUFFERS, **network.confinement(os.environ, shared_memory=images)},
        "on_exit": stop_on_bad_input,
    }
    options["parameters"] = [parameters, *options.get("parameters", ())]
    options["prefix"] = f"{tether()} {options.get('prefix', '')}"
    return Node(package="dronerl", executable=executable, **{**defaults, **options})


def tether() -> str:
    """A command prefix: the kernel sends the process SIGTERM when this one ends, however that happens.

    The shell covers a launch that had ended before the kernel was asked.
    """
    return shlex.join(["setpriv", "--pdeathsig", "TERM", "sh", "-c", f'[ $PPID = {os.getpid()} ] && exec "$@"', "sh"])


def stop_on_bad_input(event: Any, context: Any) -> None:
    """After any other death the rest stay up: they release the aircraft, and record and show what happened."""
    if event.returncode == BAD_INPUT and not context.is_shutdown:
        raise InputError(f"{event.process_name} refused to start; its reason is above")


def stop_with(event: Any, context: Any) -> None:
    """For a process that the others cannot go on without."""
    stop_on_bad_input(event, context)
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} died")
