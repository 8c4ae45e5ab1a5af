"""Usage: ./run python scripts/record_animation.py BAG FILE.gif

Films `dronerl view BAG` in Chromium, at twice real time. It needs what the browser tests need.
"""

import io
import subprocess
import sys
import time
from pathlib import Path

from PIL import Image

sys.path[:0] = [str(Path(__file__).parents[1] / "test" / folder) for folder in ("support", "integration/view")]

from browser import chromium  # noqa: E402
from tab import Device, Tab  # noqa: E402

from dronerl_tools.view.server import address_in  # noqa: E402

SCREEN = Device("readme", 1000, 480, False, "dark")
STEP, SPEED_UP = 0.2, 2  # s of flight between frames
COLOURS = 96
SEEK = """
const [seconds, done] = arguments, time = document.getElementById("time"), take = WebSocket.prototype.send;
let answers = 0;
WebSocket.prototype.send = function (message) {
  take.call(this, message);
  if (++answers < 5) return;
  WebSocket.prototype.send = take;
  requestAnimationFrame(() => done());
};
time.value = seconds;
time.oninput();
"""  # A few updates later, the whole map has come.


def film(tab: Tab) -> list:
    browser, frames = tab.browser, []
    while "/" not in tab.text("clock") or "read to" in tab.text("clock"):
        time.sleep(0.5)
    browser.execute_async_script(SEEK, 3.0)
    tab.press("follow")
    tab.drag("over", 70, -12)  # which also stops it swinging with the nose
    for step in range(round(float(browser.find_element("id", "time").get_attribute("max")) / STEP)):
        browser.execute_async_script(SEEK, step * STEP)
        if tab.text("state") == "ACTIVE" and not tab.text("stale"):
            frames.append(Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB"))
    return frames


def main(bag: str, out: str) -> None:
    command = ["dronerl", "view", bag, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as view, chromium() as browser:
        try:
            frames = film(Tab(browser, address_in(view.stdout.readline()), SCREEN))
        finally:
            view.terminate()
    palette = frames[len(frames) // 2].quantize(COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(out, save_all=True, append_images=rest, duration=1000 * STEP / SPEED_UP, loop=0, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
