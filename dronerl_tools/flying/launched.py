"""A launch file run as a child process, in a ROS domain of its own: for the demo and the tests."""

from __future__ import annotations

import contextlib
import fcntl
import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator, Mapping

import psutil

from dronerl_core.parameters.reference import as_text

DOMAINS = range(30, 101)  # above the ones that people choose, and below the ports that Linux hands out
STOP_TIME = 15.0


@contextlib.contextmanager
def private_domain() -> Iterator[int]:
    """Sets ROS_DOMAIN_ID to one that no other demo or test on this computer holds."""
    before = os.environ.get("ROS_DOMAIN_ID")
    for domain in random.sample(DOMAINS, len(DOMAINS)):
        with Path(tempfile.gettempdir(), f"dronerl-{os.getuid()}-domain-{domain}.lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            os.environ["ROS_DOMAIN_ID"] = str(domain)
            try:
                yield domain
            finally:
                del os.environ["ROS_DOMAIN_ID"]
                os.environ.update({} if before is None else {"ROS_DOMAIN_ID": before})
            return
    raise RuntimeError("every ROS domain is taken")


class Launched:
    """Its output goes to `log`. It is interrupted if this process dies, however that happens."""

    def __init__(self, file: str, arguments: Mapping[str, Any], log: Path) -> None:
        self.log = log
        words = [f"{name}:={as_text(value)}" for name, value in arguments.items()]
        command = ["setpriv", "--pdeathsig", "INT", sys.executable, "-u", "-m", "dronerl_nodes.launching", file, *words]
        with log.open("wb") as output:
            # A session of its own, so that Ctrl-C reaches only us, and we can release first.
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT, start_new_session=True
            )

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def node(self, executable: str) -> psutil.Process:
        """The process of `ros2 run dronerl EXECUTABLE`."""
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error):
                if any(word.endswith(f"/dronerl/{executable}") for word in child.cmdline()):
                    return child
        raise LookupError(f"{executable} is not running")

    def close(self) -> None:
        """As Ctrl-C would; whatever is still there afterwards is killed."""
        if self.running:
            self.process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_TIME)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
