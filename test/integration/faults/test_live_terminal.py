"""`dronerl teleop` and `goto` on a real pseudo-terminal, and Ctrl-C on the launch, in real time."""

import contextlib
import math
import os
import pty
import select
import signal
import termios

import pytest
from integration.faults.live import flying_field, moves
from integration.faults.test_live_processes import PATIENT

from dronerl_core.safety.messages import State
from dronerl_nodes.operator.terminal import ANSWER, QUESTION
from dronerl_tools.commands.teleop import Keyboard

pytestmark = [pytest.mark.faults, pytest.mark.graph]


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with flying_field(tmp_path_factory.mktemp("terminal"), **PATIENT) as live:
        yield live


class Window:
    """The far end of a terminal, which answers a request for its status as real ones do."""

    def __init__(self, live, *words):
        self.master, self.slave = pty.openpty()
        self.modes = termios.tcgetattr(self.slave)
        self.screen, self.held, self.connected = "", "", True
        self._live, self._timer = live, live.client.every_real(0.02, self._serve)
        self.process = live.start(
            ["setsid", "--ctty", "dronerl", *words], stdin=self.slave, stdout=self.slave, stderr=self.slave
        )

    def _serve(self):
        if self.connected:
            shown = os.read(self.master, 65536) if select.select([self.master], [], [], 0)[0] else b""
            self.screen += shown.decode(errors="replace")
            os.write(self.master, (ANSWER * shown.count(QUESTION) + self.held).encode())

    def hang_up(self):
        self.connected = False
        os.close(self.master)
        self.master = None

    def exit_code(self):
        self._live.graph.until(lambda: self.process.poll() is not None)
        self._live.graph.wait(0.1)
        return self.process.returncode

    def close(self):
        self._live.client.destroy_timer(self._timer)
        self.process.kill()
        for end in filter(None, (self.master, self.slave)):
            os.close(end)


@contextlib.contextmanager
def under_way(live, *words):
    live.hover()
    with contextlib.closing(Window(live, *words)) as window:
        window.held = "w" if "teleop" in words else ""
        live.graph.until(lambda: QUESTION.decode() in window.screen)
        live.graph.until(lambda: live.speed > 0.6 and moves(live.received[-1], 0.8) and "m/s" in window.screen)
        live.mark()
        yield window


def test_each_key_reaches_the_aircraft_with_the_right_sign_and_r_releases(live):
    def heard(axis, sign, size):
        return lambda: live.received[-1].joystick and live.received[-1].joystick[axis] * sign > size

    with under_way(live, "teleop", "--speed", "1") as window:
        live.graph.until(heard(0, 1, 0.8))  # the nose points north
        for key, axis, sign, size in (("\x1b[A", 2, 1, 0.3), ("\x1b[B", 2, -1, 0.3), ("q", 3, -1, 20), ("e", 3, 1, 20)):
            window.held = key
            live.graph.until(heard(axis, sign, size))
        window.held = "r"
        assert window.exit_code() == 0 and "The pilot has control" in window.screen
        assert termios.tcgetattr(window.slave) == window.modes
    live.assert_stays_released()


@pytest.mark.parametrize(
    ("command", "loss"), [("teleop", "hang-up"), ("teleop", "killed"), ("goto", "dropped link"), ("goto", "killed")]
)
def test_losing_the_terminal_stops_the_aircraft(live, command, loss):
    words = {"teleop": ("teleop", "--speed", "1"), "goto": ("goto", "100", "0", "0")}[command]
    with under_way(live, *words) as window:
        if loss == "hang-up":
            window.hang_up()
        elif loss == "killed":
            window.process.kill()
        else:
            window.connected = False
        live.reaction("stop")
        live.assert_stops_within(4.0)
        live.graph.until(lambda: live.client.status.state is not State.ACTIVE)


def test_teleop_without_a_terminal_says_so(live):
    code, output = live.graph.finish(live.graph.command("teleop"))
    assert code == 2 and "ssh -t" in output


def test_a_key_lapses_and_any_other_key_stops():
    now = [0.0]
    keyboard = Keyboard(0.5, lambda: now[0])
    for key in "Wad":
        keyboard.press(key)
    assert keyboard.steering() == [0.5, -0.5, 0, 0]
    now[0] = 0.7
    keyboard.press("s")
    assert keyboard.steering() == [-0.5, 0, 0, 0]
    keyboard.press("x")
    assert not any(keyboard.steering()) and not keyboard.wants_release


def test_ctrl_c_on_the_launch_stops_and_releases_first(live):
    """Last, since it ends the graph."""
    live.cruise()
    os.killpg(live.graph.launch.process.pid, signal.SIGINT)
    live.client.linger(lambda: not live.graph.launch.running, 30.0)
    release = next(entry for entry in live.since("release") if entry.authority)
    before = [entry for entry in live.since("joystick") if entry.time <= release.time]
    assert any(math.hypot(*entry.joystick) == 0 for entry in before) and not live.authority
    assert "Traceback" not in live.graph.launch.output()
