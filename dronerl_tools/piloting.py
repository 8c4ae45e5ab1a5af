"""What the commands that fly share: their options, the live status line, and how a flight ends."""

from __future__ import annotations

import argparse
import contextlib
import shutil
import signal
import sys
import time
from typing import TYPE_CHECKING, Callable, Sequence

from dronerl_core.messages import Phase, Waypoint

if TYPE_CHECKING:
    from dronerl_nodes.client import Client, Goal

BELL = "\a"
SILENCE = 3.0  # real seconds without a status, after which the supervisor is taken to be gone


def add_graph_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--on", choices=("aircraft", "simulation"), help="needed only when both are running")


def add_flight_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--engage", action="store_true", help="ask for control first, if the pilot has it")
    parser.add_argument("--unattended", action="store_true", help="fly on if this terminal is lost")
    add_graph_argument(parser)


def engage(client: Client) -> bool:
    refusals = [] if client.status.engagement else client.engage()
    if refusals:
        print(f"The {client.graph} was not engaged:", *refusals, sep="\n  - ", file=sys.stderr)
    elif client.status.shadow:
        print("Engaged in shadow: nothing is sent, and the pilot still flies.")
    else:
        print(f"The computer has control of the {client.graph}.")
    return not refusals


def release(client: Client) -> bool:
    confirmed = client.release()
    with contextlib.suppress(OSError):  # the terminal may be gone
        if confirmed:
            print(f"The pilot has control of the {client.graph}.")
        else:
            print(f"{BELL}The {client.graph} has NOT confirmed the release: take over with the mode switch.")
    return confirmed


def fly(client: Client, waypoints: Sequence[Waypoint], unattended: bool = False) -> int:
    """Shows progress, and returns 0 on arrival. Space pauses and resumes, `c` cancels, `r` or Ctrl-C releases."""
    from dronerl_nodes import spinning, topics
    from dronerl_nodes.presence import Presence

    keys: list[str] = []
    presence = None if unattended else Presence(client, keys.append)
    stop_signals = (signal.SIGINT,) if unattended else spinning.STOP_SIGNALS
    if presence:  # The supervisor must know of this terminal before the flight can depend on it.
        introduced = client.now() + 0.15
        client.wait_for(
            lambda: client.count_subscribers(topics.OPERATOR_INPUT.name) and client.now() > introduced, "the supervisor"
        )
    goal = client.fly_to(waypoints)

    def obey() -> bool:
        while keys and keys[0] != "r":
            _press(keys.pop(0), client, goal)
        return bool(keys) or spinning.interrupted(stop_signals)

    watch(client, goal, obey)
    if not goal.outcome:
        release(client)
    if presence:
        presence.leave()
    with contextlib.suppress(OSError):
        _report(goal)
    return 0 if goal.outcome == "arrived" else 1


def watch(client: Client, goal: Goal, give_up: Callable[[], object], silence: float = SILENCE) -> None:
    """Returns when the goal has ended, `give_up()` is true, or the supervisor has fallen silent."""
    with contextlib.closing(StatusLine()) as line:
        heard, heard_at = None, time.monotonic()
        while not (goal.outcome or give_up()) and time.monotonic() - heard_at < silence:
            if client.status is not heard:
                heard, heard_at = client.status, time.monotonic()
                line.show(_progress(client), client.status.time)
            client.linger(lambda: client.status is not heard, 0.05)  # noqa: B023 (called before `heard` changes)


def _press(key: str, client: Client, goal: Goal) -> None:
    if key == " ":
        (client.resume if client.mission.progress.phase is Phase.PAUSED else client.pause)()
    elif key == "c":
        goal.cancel()


def _progress(client: Client) -> str:
    progress, status = client.mission.progress, client.status
    if not progress.waypoints:
        return status.summary
    speed = float((client.mission.body.velocity**2).sum() ** 0.5)
    leg = f"waypoint {progress.waypoint + 1} of {progress.waypoints}, " if progress.waypoints > 1 else ""
    doing = {Phase.PAUSED: "Paused", Phase.BLOCKED: "No way through: hovering"}.get(progress.phase, status.summary)
    return f"{leg}{progress.distance_left:5.1f} m to go, {speed:3.1f} m/s. {doing}"


def _report(goal: Goal) -> None:
    if goal.outcome == "released":
        print(f"{BELL}{goal.reason}")
    elif goal.outcome == "refused":
        print(f"Refused: {goal.reason}.", file=sys.stderr)
    elif goal.outcome:
        print(f"{goal.outcome.capitalize()}: {goal.reason}.")


class StatusLine:
    """One line that is rewritten on a terminal; elsewhere, a line every few seconds of flight."""

    LOG_PERIOD = 4.0

    def __init__(self) -> None:
        self._live = sys.stdout.isatty()
        self._shown_at = float("-inf")

    def show(self, text: str, now: float) -> None:
        if self._live:
            self._write(f"\r{text[: shutil.get_terminal_size().columns - 1]}\x1b[K")
        elif abs(now - self._shown_at) >= self.LOG_PERIOD:
            self._shown_at = now
            self._write(f"{text}\n")

    def close(self) -> None:
        if self._live:
            self._write("\r\x1b[K")

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):  # an unattended flight outlives its terminal
            print(text, end="", flush=True)
