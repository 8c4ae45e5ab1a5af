"""The processes that only listen: the recorder, the visualizer and RViz. The flight goes on if any of them dies."""

from __future__ import annotations

import os
from typing import Mapping

from ament_index_python.packages import get_packages_with_prefixes
from launch import Action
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
    ]


def viewers(settings: Settings, arguments: Mapping[str, str], namespace: str, simulated_time: bool) -> list[Action]:
    visualizer = common.node("visualizer", settings, own=_WALL_TIME, namespace=namespace, prefix=_LAST_IN_LINE)
    wanted = typed("rviz", arguments.get("rviz") or "false", False)
    if not isinstance(wanted, bool):
        raise InputError(f"rviz must be true or false, not {wanted!r}")
    if not wanted:
        return [visualizer]
    if "rviz2" not in get_packages_with_prefixes():
        raise InputError("rviz:=true needs RViz, which this ROS 2 lacks: source one with the rviz2 package installed")
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", str(common.share("rviz", "flight.rviz"))],
        parameters=[{"use_sim_time": simulated_time}],
        remappings=[(topics.DEPTH.name, settings.hardware.depth_topic)],
        additional_env=network.confinement(os.environ),
        prefix=f"{common.tether()} {_LAST_IN_LINE}",
    )
    return [visualizer, rviz]
