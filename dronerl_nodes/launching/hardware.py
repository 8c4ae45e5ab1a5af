"""The processes that an aircraft needs and a simulation does not: camera, odometry mover and link process."""

from __future__ import annotations

import json
import subprocess
import sys
from typing import Collection, Mapping

from launch import Action
from launch.actions import ExecuteProcess

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings
from dronerl_nodes.launching import common
from dronerl_nodes.links.command import link_command
from dronerl_nodes.sensors import zed

MOUNT = tuple(f"camera.{name}" for name in ("forward", "left", "up", "roll", "pitch", "yaw"))


def resolved(settings: Settings, given: Collection[str]) -> Settings:
    """Fixes the mount before any node starts, so that all of them, and the recording, have the same one."""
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
    elif hardware.odometry_source:
        started.append(common.node("odometry", settings))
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
    command = [sys.executable, "-m", "dronerl_nodes.sensors.mount", hardware.mount_frame, hardware.info_topic]
    reader = subprocess.run(command, capture_output=True, text=True)
    if reader.returncode:
        raise InputError(f"hardware.mount_frame: {reader.stderr.strip()}")
    try:
        return settings.updated(json.loads(reader.stdout.splitlines()[-1]))
    except InputError as error:
        raise InputError(f"by the mount in TF, {error}") from None
