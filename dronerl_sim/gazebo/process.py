"""Finds Gazebo, and keeps its server in a second process, since its bindings are for another Python than ROS's."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import subprocess
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Sequence

from dronerl_core.common.errors import InputError
from dronerl_sim.gazebo import server

VARIABLE = "DRONERL_GAZEBO"
INSTALL = (
    "micromamba create -p ~/gazebo -c conda-forge gz-sim=10 gz-sim-python gz-transport-python gz-msgs-python, "
    f"then export {VARIABLE}=~/gazebo"
)
OF_ROS = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH")
ACTIVATED = (
    'for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ -f "$script" ] && . "$script"; done; exec "$@"'
)


def installation() -> Path:
    """The folder that the variable names, or else the one that `gz` is run from."""
    on_path = shutil.which("gz")
    named = os.environ.get(VARIABLE) or (on_path and Path(on_path).parents[1])
    if not named:
        raise InputError(f"Gazebo was not found. Install it with: {INSTALL}")
    folder = Path(named).expanduser().resolve()
    if not (folder / "bin" / "python3").is_file():
        raise InputError(f"{folder} has no bin/python3, so it holds no Gazebo that can be used. Run: {INSTALL}")
    return folder


class GazeboProcess:
    """Takes a scene and its sensors' topics, and keeps the newest `state`. Gazebo's messages go to our own output."""

    def __init__(self, scene: Path, sensors: Sequence[str], gui: bool = False) -> None:
        self._folder = folder = installation()
        self._environment = {
            "GZ_PARTITION": f"dronerl-{secrets.token_hex(4)}",
            **{name: value for name, value in os.environ.items() if name not in OF_ROS},
            "GZ_IP": "127.0.0.1",
            "GZ_TRANSPORT_IMPLEMENTATION": "zeromq",  # the one that GZ_IP confines
            "CONDA_PREFIX": str(folder),
            "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
        }
        self._connection, theirs = Pipe()
        with theirs:
            command = ["python3", "-I", server.__file__, str(scene), str(theirs.fileno()), *sensors]
            self._processes = [self._start(command, pass_fds=[theirs.fileno()])]
        self.state = self._reply()
        if gui:
            self._processes.append(self._start(["gz", "sim", "-g"]))

    def fly(self, velocity: Sequence[float], yaw_rate: float, periods: int) -> None:
        with contextlib.suppress(ConnectionError):  # The missing reply says why.
            self._connection.send(([float(speed) for speed in velocity], float(yaw_rate), periods))
        self.state = self._reply()

    def close(self) -> None:
        self._connection.close()
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        """In a session of its own, so that after Ctrl-C the aircraft still flies while it is released."""
        tethered = ["setpriv", "--pdeathsig", "KILL", "bash", "-c", ACTIVATED, "bash", *command]
        return subprocess.Popen(
            tethered, env=self._environment, stdin=subprocess.DEVNULL, start_new_session=True, **options
        )

    def _reply(self) -> dict[str, Any]:
        try:
            return dict(self._connection.recv())
        except (EOFError, ConnectionError):
            status = self._processes[0].wait()
        if status == server.NO_BINDINGS:
            raise InputError(f"{self._folder} lacks the Python bindings of Gazebo 10. Run: {INSTALL}")
        raise InputError(f"Gazebo ended with status {status}; its own messages are above")
