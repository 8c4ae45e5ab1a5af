"""Two computers for a test, on one machine."""

import contextlib
import os
import shutil
import subprocess

import pytest

ONBOARD, STATION = "192.0.2.1", "192.0.2.2"


@contextlib.contextmanager
def two_hosts():
    """Two network namespaces joined by a cable, and to nothing else. Gives the prefix that runs a command on each."""
    names = {ONBOARD: f"dronerl-{os.getpid()}-a", STATION: f"dronerl-{os.getpid()}-b"}

    def ip(*words):
        subprocess.run(["ip", *words], check=True, capture_output=True)

    with contextlib.ExitStack() as cleanup:
        if not shutil.which("ip"):
            pytest.skip("needs iproute2")
        try:
            for name in names.values():
                ip("netns", "add", name)
                cleanup.callback(ip, "netns", "delete", name)
            ip("-n", names[ONBOARD], "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", names[STATION])
        except subprocess.CalledProcessError:
            pytest.skip("needs the right to make network namespaces")
        for address, name in names.items():
            ip("-n", name, "address", "add", f"{address}/24", "dev", "eth0")
            for device in ("lo", "eth0"):
                ip("-n", name, "link", "set", device, "up")
        yield {address: ["ip", "netns", "exec", name] for address, name in names.items()}
