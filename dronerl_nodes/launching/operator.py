"""The processes beside the flight: the recorder, the visualizer, RViz and the view. The launch outlives any of them."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Mapping

from ament_index_python.packages import get_package_prefix, get_packages_with_prefixes
from launch import Action
from launch.actions import ExecuteProcess
from launch_ros.actions import Node

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.reference import typed
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.launching import common
from dronerl_nodes.ros import network, topics

# Following /clock would wake them at every step of a simulation.
_WALL_TIME = {"use_sim_time": False}
_LAST_IN_LINE = "nice -n 10"  # from their first import on, so that the flight is ready sooner


def actions(settings: Settings, arguments: Mapping[str, str]) -> list[Action]:
    simulated_time = arguments.get(common.SIMULATED_CLOCK) == "lockstep"
    recording = settings.recording
    recorder = common.node(
        "recorder",
        settings,
        images=recording.full_depth or bool(recording.colour_topic),
        own={**_WALL_TIME, "recorder.simulated_time": simulated_time},
        prefix="nice -n 5",
    )
    return [
        *[recorder] * recording.enabled,
        *viewers(settings, arguments, common.namespace_of(settings), simulated_time),
        *view(arguments, "--on=simulation" if settings.hardware.autopilot == "sim" else "--on=aircraft"),
    ]


def view(arguments: Mapping[str, str], *words: str) -> list[Action]:
    """`dronerl view WORDS`, if it is asked for."""
    port = arguments.get("view_port", "")
    if not is_true("view", arguments):
        return []
    if port and not (port.isdecimal() and int(port) <= 65535):
        raise InputError(f"view_port must be from 0 to 65535, not {port!r}")
    command = [str(Path(get_package_prefix("dronerl"), "bin", "dronerl")), "view", *[f"--port={port}"] * bool(port)]
    return [
        ExecuteProcess(cmd=[*command, *words], name="view", output="both", prefix=f"{common.tether()} {_LAST_IN_LINE}")
    ]


def is_true(name: str, arguments: Mapping[str, str]) -> bool:
    value = typed(name, arguments.get(name) or "false", False)
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return value


def viewers(settings: Settings, arguments: Mapping[str, str], namespace: str, simulated_time: bool) -> list[Action]:
    visualizer = common.node("visualizer", settings, own=_WALL_TIME, namespace=namespace, prefix=_LAST_IN_LINE)
    if not is_true("rviz", arguments):
        return [visualizer]
    if "rviz2" not in get_packages_with_prefixes():
        raise InputError("rviz:=true needs RViz, which this ROS 2 lacks: source one with the rviz2 package installed")
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        exec_name="rviz2",
        namespace=namespace,
        arguments=["-d", str(common.share("rviz", "flight.rviz"))],
        parameters=[{"use_sim_time": simulated_time}],
        remappings=[(topics.DEPTH.name, settings.hardware.depth_topic)],
        additional_env=network.confinement(os.environ),
        prefix=f"{common.tether()} {_LAST_IN_LINE}",
    )
    return [visualizer, rviz]
