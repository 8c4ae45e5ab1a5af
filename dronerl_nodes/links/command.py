"""The command line that starts a link process."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from dronerl_core.common.errors import InputError
from dronerl_core.parameters.settings import Settings

MARGIN = 0.1  # the link's watchdog is the last to act, so that bridge or supervisor can say why
# All that ROS 1 may inherit: ROS 2's message packages have the same names as its own.
INHERITED_BY_ROS1 = ("HOME", "LANG", "ROS_MASTER_URI", "ROS_IP", "ROS_HOSTNAME", "ROS_HOME", "ROS_LOG_DIR")


def link_command(settings: Settings) -> list[str]:
    """For a child of this process, with autopilot:=osdk or mavlink."""
    hardware, safety = settings.hardware, settings.safety
    timeout = max(safety.input_timeout, safety.peer_timeout + MARGIN)
    module = ["-m", f"dronerl_nodes.links.{hardware.autopilot}", f"--name={hardware.link_name}"]
    module += [f"--timeout={timeout:g}", f"--parent={os.getpid()}", *(["--listen-only"] if safety.shadow else [])]
    if hardware.autopilot == "mavlink":
        return [sys.executable, *module, f"--url={hardware.mavlink_url}", f"--baud={hardware.mavlink_baud}"]

    setup = Path(hardware.ros1_setup or os.devnull).expanduser()
    if not setup.exists():
        raise InputError(f"hardware.ros1_setup: there is no file {setup}")
    if not shutil.which(hardware.ros1_python, path=os.defpath):
        raise InputError(f"hardware.ros1_python: there is no program {hardware.ros1_python}")
    inherited = [f"{name}={os.environ[name]}" for name in INHERITED_BY_ROS1 if name in os.environ]
    clean = ["env", "-i", f"PATH={os.defpath}", f"PYTHONPATH={Path(__file__).parents[2]}", *inherited]
    # catkin's setup.bash would take the shell's arguments for its own.
    script = 'setup=$1; command=("${@:2}"); set --; source "$setup" || exit 2; exec "${command[@]}"'
    return [*clean, "bash", "-c", script, "link", str(setup), hardware.ros1_python, *module]
