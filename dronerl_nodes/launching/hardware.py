"""The processes that an aircraft needs and a simulation does not: camera, converters and link process."""

from __future__ import annotations

import json
import shlex
import subprocess
import sys
from typing import Any, Collection, Mapping

from launch import Action
from launch.actions import ExecuteProcess

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.hardware import Hardware
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.launching import common
from dronerl_nodes.links.command import link_command
from dronerl_nodes.ros import topics
from dronerl_nodes.sensors import zed, zed_wrapper

MOUNT = tuple(f"camera.{name}" for name in ("forward", "left", "up", "roll", "pitch", "yaw"))
OF_THE_SOURCE = ("odometry_axes", "odometry_frame", "tracking_topic")


def resolved(settings: Settings, given: Collection[str]) -> Settings:
    """Settles what the drivers decide before any node starts, so that all of them, and the recording, have the same."""
    return _with_mount(_with_zed_wrapper(_with_sources(settings), given), given)


def _with_sources(settings: Settings) -> Settings:
    """Whatever needs converting goes through a node of its own first."""
    hardware = settings.hardware
    if hardware.depth_topic.endswith("/compressedDepth"):  # image_transport's own naming
        settings = settings.updated(
            {"hardware.depth_source": hardware.depth_topic, "hardware.depth_topic": topics.DEPTH.name}
        )
    idle = [name for name in OF_THE_SOURCE if getattr(hardware, name) != getattr(Hardware(), name)]
    if idle and (hardware.camera == "zed" or not hardware.odometry_source):
        raise InputError(
            f"hardware.{idle[0]} describes hardware.odometry_source: with camera:=topics, name the estimator's topic "
            "there, and say in hardware.odometry_of what it is the pose of"
        )
    return settings


def _with_zed_wrapper(settings: Settings, given: Collection[str]) -> Settings:
    node = settings.hardware.zed_wrapper
    if not node:
        return settings
    wrapper = _ask("hardware.zed_wrapper", "dronerl_nodes.ros.parameters", node)
    override_file = str(common.share("params", "drivers", "zed_ros2_wrapper.yaml"))
    try:
        implied = zed_wrapper.implied_settings(wrapper, settings.camera, override_file)
        # A delay that someone has measured is better than ours, but no range can be longer than the wrapper's.
        return settings.updated({k: v for k, v in implied.items() if k not in given or k == "camera.max_range"})
    except InputError as error:
        raise InputError(f"{node}: {error}") from None


def _with_mount(settings: Settings, given: Collection[str]) -> Settings:
    hardware = settings.hardware
    if hardware.mount_frame:
        clashes = [name for name in MOUNT if name in given]
        if hardware.camera != "topics" or clashes:
            raise InputError(
                f"hardware.mount_frame reads the mount from TF: remove {', '.join(clashes) or 'camera:=zed'}"
            )
        return _with_mount_from_tf(settings)
    if hardware.camera == "zed":
        # A preset says where the camera's middle is. Someone who measures their own mount measures to the left eye.
        values = settings.values()
        return settings.updated({name: values[name] + by for name, by in zed.LEFT_EYE.items() if name not in given})
    return settings


def actions(settings: Settings, arguments: Mapping[str, str]) -> list[Action]:
    hardware = settings.hardware
    started: list[Action] = []
    if hardware.camera == "zed":
        started.append(common.node("camera", settings, images=True))
    if hardware.camera == "topics" and hardware.odometry_source:
        started.append(common.node("odometry", settings))
    if hardware.camera == "topics" and hardware.depth_source:
        started.append(common.node("decompressor", settings, images=True))
    if hardware.external_vision:
        started.append(common.node("vision", settings, respawn=True))
    if hardware.autopilot in ("osdk", "mavlink") and hardware.start_link:
        # Nothing else can reach the aircraft, so a dead link is replaced at once. The new one only hands control back.
        link = ExecuteProcess(
            cmd=link_command(settings),
            name=f"{hardware.autopilot}_link",
            output="both",
            respawn=True,
            respawn_delay=0.05,
            on_exit=common.stop_on_bad_input,
        )
        started.append(link)
    return started


def _with_mount_from_tf(settings: Settings) -> Settings:
    hardware = settings.hardware
    mount = _ask("hardware.mount_frame", "dronerl_nodes.sensors.mount", hardware.mount_frame, hardware.info_topic)
    try:
        return settings.updated(mount)
    except InputError as error:
        raise InputError(f"by the mount in TF, {error}") from None


def _ask(parameter: str, module: str, *arguments: str) -> Any:
    """What a module prints after a look at the running drivers. Launch's own process never joins the graph."""
    command = [*shlex.split(common.tether()), sys.executable, "-m", module, *arguments]
    reader = subprocess.run(command, capture_output=True, text=True)
    if reader.returncode:
        raise InputError(f"{parameter}: {reader.stderr.strip()}")
    return json.loads(reader.stdout.splitlines()[-1])
