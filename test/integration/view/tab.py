"""The view in a browser's tab, worked by mouse or finger, and a radio link to put in front of it."""

import contextlib
import io
import socket
import socketserver
import threading
import time
from typing import NamedTuple

import numpy as np
from PIL import Image

PATIENCE = 60.0  # s


class Device(NamedTuple):
    name: str
    width: int
    height: int
    touch: bool
    scheme: str


LAPTOP, TABLET = Device("laptop", 1366, 660, False, "dark"), Device("tablet", 768, 950, True, "light")

_WHERE = """
const shown = document.getElementById(arguments[0]), box = shown.getBoundingClientRect();
const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
return document.elementFromPoint(x, y) === shown && !shown.matches(":disabled") ? [x, y, box.width, box.height] : null;
"""
_AWAIT_CLICK = """
const shown = document.getElementById(arguments[0]), controls = document.getElementById("controls");
window.clicked = false;
const kind = shown.type === "range" ? "input" : "click";  // A finger moves a slider without clicking it.
shown.addEventListener(kind, () => (window.clicked = shown.id !== "over" || !controls?.disabled), { once: true });
"""


class Tab:
    """`rest` is called to pass a moment while something is awaited."""

    def __init__(self, browser, address, device, rest=time.sleep):
        self.browser, self.device, self._rest = browser, device, rest
        browser.switch_to.new_window("tab")
        self._handle = browser.current_window_handle
        size = {"width": device.width, "height": device.height, "deviceScaleFactor": 1, "mobile": device.touch}
        # Gliding between poses would cost a software renderer a whole core.
        media = {"prefers-color-scheme": device.scheme, "prefers-reduced-motion": "reduce"}
        self._devtools("Emulation.setDeviceMetricsOverride", **size)
        self._devtools("Emulation.setTouchEmulationEnabled", enabled=device.touch)
        self._devtools("Emulation.setEmulatedMedia", features=[{"name": n, "value": v} for n, v in media.items()])
        browser.get(address)

    def close(self):
        if self._handle in self.browser.window_handles:
            self.browser.switch_to.window(self._handle)
            self.browser.close()
            self.browser.switch_to.window(self.browser.window_handles[0])

    def text(self, name):
        """Empty unless it is shown."""
        script = "const shown = document.getElementById(arguments[0]); return shown.offsetParent ? shown.innerText : ''"
        return self.browser.execute_script(script, name)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, self.browser.execute_script("return document.body.innerText")
            self._rest(0.1)
        return value

    def shows(self, name, words):
        self.until(lambda: words in self.text(name))
        return self.text(name)

    def reachable(self, name):
        """Its middle and size, if it is enabled, within the window and under nothing else."""
        return self.browser.execute_script(_WHERE, name)

    def press(self, name, right=0.0, down=0.0):
        """At its middle, or that share of its size from there.

        A stall of the machine rightly greys the controls for a moment, so a press that met them so is made again.
        """
        self.until(lambda: self._press_once(name, right, down))

    def _press_once(self, name, right, down):
        self.browser.execute_script(_AWAIT_CLICK, name)
        x, y, width, height = self.until(lambda: self.reachable(name))
        assert min(width, height) >= 44, f"{name} is too small for a finger"
        at = {"x": x + right * width, "y": y + down * height}
        if self.device.touch:
            self._devtools("Input.dispatchTouchEvent", type="touchStart", touchPoints=[at])
            self._devtools("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        else:
            for kind in ("mousePressed", "mouseReleased"):
                self._devtools("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)
        deadline = time.monotonic() + 3.0  # A tap becomes a click a little later.
        while not (clicked := self.browser.execute_script("return window.clicked")) and time.monotonic() < deadline:
            self._rest(0.05)
        return clicked

    def drag(self, name, right, down):
        """By so many pixels from its middle, with the mouse."""
        x, y, _, _ = self.until(lambda: self.reachable(name))
        for kind, share in (("mousePressed", 0), ("mouseMoved", 1), ("mouseReleased", 1)):
            at = {"x": x + share * right, "y": y + share * down}
            self._devtools("Input.dispatchMouseEvent", type=kind, button="left", buttons=1, **at)

    def load(self, file):
        self.browser.find_element("id", "file").send_keys(str(file))

    def scene(self):
        """Its pixels."""
        picture = Image.open(io.BytesIO(self.browser.find_element("id", "scene").screenshot_as_png))
        return np.asarray(picture.convert("RGB"), int)

    def photograph(self, folder, name):
        """And sees that nothing is cut off at the side."""
        cut = (
            "return [...document.querySelectorAll('header, aside, button')].filter(e => e.scrollWidth > e.clientWidth)"
        )
        assert not self.browser.execute_script(cut)
        self.browser.save_screenshot(folder / f"{self.device.name}-{name}.png")

    def _devtools(self, command, **parameters):
        self.browser.execute_cdp_cmd(command, parameters)


class Radio(socketserver.ThreadingTCPServer):
    """As a tunnel over a field radio: another port on loopback, 2 Mbit/s, and when it is out, silence and no error."""

    RATE = 250_000  # bytes a second, each way
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self.address, self._port = f"http://localhost:{self.server_address[1]}/", port
        self.up = threading.Event()
        self.up.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, near, _):
        with socket.create_connection(("127.0.0.1", self._port)) as far:
            threading.Thread(target=self._carry, args=(far, near), daemon=True).start()
            self._carry(near, far)

    def server_close(self):
        self.up.set()
        self.shutdown()
        super().server_close()

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(4096):
                self.up.wait()
                time.sleep(len(data) / self.RATE)
                sink.sendall(data)
        self.up.wait()
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
