"""The serial cable between a stand-in DJI driver's process and the flight controller in the test's."""

import contextlib
import json
import socket


class Cable:
    def __init__(self, name, here, there):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(f"\0{name}/{here}")
        self._there = f"\0{name}/{there}"

    def send(self, **content):
        with contextlib.suppress(OSError):
            self.socket.sendto(json.dumps(content).encode(), socket.MSG_DONTWAIT, self._there)

    def wait(self):
        return json.loads(self.socket.recv(4096))

    def waiting(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                yield json.loads(self.socket.recv(4096, socket.MSG_DONTWAIT))
