"""`dronerl teleop`"""

from __future__ import annotations

import argparse
import contextlib
import time
from typing import Callable

from dronerl_core.common.errors import InputError
from dronerl_core.planning.status_line import status_line
from dronerl_nodes.operator import terminal
from dronerl_nodes.operator.client import Client, connect
from dronerl_nodes.operator.presence import Presence
from dronerl_nodes.ros import spinning
from dronerl_tools.flying import piloting

HELP = (
    "w forward, s back, a left, d right, q and e turn, arrows climb and descend, space stops, h returns home, "
    "r or Ctrl-C releases"
)
FORWARD, LEFT, UP, TURN = range(4)
KEYS = {
    "w": (FORWARD, 1),
    "s": (FORWARD, -1),
    "a": (LEFT, 1),
    "d": (LEFT, -1),
    "q": (TURN, 1),
    "e": (TURN, -1),
    "\x1b[A": (UP, 1),
    "\x1bOA": (UP, 1),
    "\x1b[B": (UP, -1),
    "\x1bOB": (UP, -1),
}
TURN_RATE = 0.4
PRESS_TIME = 0.6  # a terminal reports no key going up, and a held key takes about half a second to repeat


class Keyboard:
    def __init__(self, speed: float, clock: Callable[[], float]) -> None:
        self._rates, self._clock = (speed, speed, speed, TURN_RATE), clock
        self._pressed: dict[int, tuple[int, float]] = {}
        self.wants_release = self.wants_home = self.pressed_any = False

    def press(self, key: str) -> None:
        key = key.lower() if len(key) == 1 else key
        if key in KEYS:
            axis, sign = KEYS[key]
            self._pressed[axis] = sign, self._clock() + PRESS_TIME
        else:  # whatever a startled hand hits
            self._pressed.clear()
        self.wants_release |= key == "r"
        self.wants_home, self.pressed_any = key == "h", True

    def steering(self) -> list[float]:
        signs = {axis: sign for axis, (sign, until) in self._pressed.items() if self._clock() < until}
        return [rate * signs.get(axis, 0) for axis, rate in enumerate(self._rates)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--speed", type=float, default=0.5, help="m/s, within the launch's speed cap (default 0.5)")
    parser.add_argument("--engage", action="store_true", help="ask for control first, if the pilot has it")
    piloting.add_graph_argument(parser)
    parser.epilog = f"Keys: {HELP}."


def run(arguments: argparse.Namespace) -> int:
    if not 0 < arguments.speed <= 10:
        raise InputError("--speed must be more than 0 and at most 10")
    if not terminal.in_foreground():
        raise InputError("the keys come from a terminal, and this is not one; over SSH, use ssh -t")
    with connect(arguments.on) as client:
        return piloting.with_control(client, arguments.engage, lambda: _steer(client, arguments.speed))


def _steer(client: Client, speed: float) -> int:
    print(HELP, flush=True)
    keyboard = Keyboard(speed, client.now)
    presence = Presence(client, keyboard.press, keyboard.steering)
    _show_until_done(client, keyboard, presence)
    keyboard.press(" ")
    if presence.hung_up:  # Nobody chose to release, so the supervisor holds, and says that the terminal is gone.
        presence.leave()
        return 1
    ended_here = bool(client.status.engagement)
    if not ended_here:
        with contextlib.suppress(OSError):  # the terminal may be gone
            print(piloting.BELL + client.status.summary)
    confirmed = piloting.release(client)
    presence.leave_and_wait()
    return 0 if ended_here and confirmed else 1


def _show_until_done(client: Client, keyboard: Keyboard, presence: Presence) -> None:
    heard, heard_at = client.status, time.monotonic()

    def done() -> bool:
        return keyboard.wants_release or spinning.interrupted() or presence.hung_up or not client.status.engagement

    with contextlib.closing(piloting.StatusLine()) as line:
        while not client.linger(done, 0.1) and time.monotonic() - heard_at < piloting.SILENCE:
            if client.status is not heard:
                heard, heard_at = client.status, time.monotonic()
            report = client.mission
            if keyboard.wants_home:
                client.return_home()
            elif keyboard.pressed_any and report and report.progress.returning:  # The operator overrides it.
                client.cancel()
            keyboard.wants_home = keyboard.pressed_any = False
            doing = (
                status_line(heard, report.progress, report.warning, report.localization) if report else heard.summary
            )
            forward, left, up, turn = keyboard.steering()
            asked = f"forward {forward:+.1f}, left {left:+.1f}, up {up:+.1f} m/s, turn {turn:+.1f} rad/s"
            line.show(f"{asked}. {doing}", heard.time)
