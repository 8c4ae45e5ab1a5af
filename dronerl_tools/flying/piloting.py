"""What the commands that fly share: their options, the live status line, and how a flight ends."""

from __future__ import annotations

import argparse
import contextlib
import shutil
import signal
import sys
from typing import TYPE_CHECKING, Callable, Iterator, Sequence

from dronerl_core.common.messages import Phase, Waypoint

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client, Goal

BELL = "\a"
POLL = 0.05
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


def in_control(client: Client, may_engage: bool) -> bool:
    """Whether the computer flies, after asking for that if it may. Says why not."""
    if may_engage and not engage(client):
        return False
    if not client.status.engagement:
        print("The pilot has control: run `dronerl engage` first, or add --engage.", file=sys.stderr)
    return bool(client.status.engagement)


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
    from dronerl_nodes.operator import terminal
    from dronerl_nodes.ros import spinning

    keys: list[str] = []
    stop_signals = (signal.SIGINT,) if unattended else spinning.STOP_SIGNALS
    has_keyboard = not unattended and terminal.in_foreground()
    engagement = client.status.engagement

    def told_to_release() -> bool:
        return "r" in keys or spinning.interrupted(stop_signals)

    def over() -> bool:
        while keys and not told_to_release():
            _press(keys.pop(0), client, goal)
        nobody_can_retry = not has_keyboard and _is_blocked(client, since=began)
        return told_to_release() or nobody_can_retry or client.status.engagement != engagement

    with contextlib.nullcontext() if unattended else _present(client, keys.append):
        goal = client.fly_to(waypoints)
        began = client.now()
        heard = watch(client, goal, over)
        if told_to_release():
            release(client)
        stuck = heard and not goal.outcome and client.status.engagement == engagement and not told_to_release()
        if stuck:
            goal.cancel()
            client.linger(lambda: goal.outcome, 1.0)
    with contextlib.suppress(OSError):
        if not heard:
            print(f"{BELL}The supervisor has fallen silent: take over with the mode switch.")
        elif not told_to_release():
            print(_ending(client, goal, engagement, stuck), file=sys.stderr if goal.outcome == "refused" else None)
    return 0 if goal.outcome == "arrived" else 1


@contextlib.contextmanager
def _present(client: Client, on_key: Callable[[str], None]) -> Iterator[None]:
    """Only an orderly end says goodbye: after an error, the supervisor stops the aircraft."""
    from dronerl_nodes.operator.presence import Presence
    from dronerl_nodes.ros import topics

    presence = Presence(client, on_key)
    introduced = client.now() + 0.15  # The supervisor must know of this terminal before the flight depends on it.
    name = topics.OPERATOR_INPUT.name
    client.wait_for(lambda: client.count_subscribers(name) and client.now() > introduced, "the supervisor")
    yield
    presence.leave()


def watch(client: Client, goal: Goal, give_up: Callable[[], object], silence: float = SILENCE) -> bool:
    """Until the goal has ended or `give_up()` is true. Returns False if the supervisor fell silent first."""
    with contextlib.closing(StatusLine()) as line:
        heard, waits = None, 0
        while not (goal.outcome or give_up()):
            if client.status is not heard:
                heard, waits = client.status, 0
                line.show(_progress(client), client.status.time)
            # Counted in waits, so that our own suspension is not taken for the supervisor's silence.
            waits += 1
            if waits * POLL > silence:
                return False
            client.linger(lambda: client.status is not heard, POLL)  # noqa: B023 (called before `heard` changes)
    return True


def _press(key: str, client: Client, goal: Goal) -> None:
    if key == " ":
        (client.resume if client.mission.progress.phase in (Phase.PAUSED, Phase.BLOCKED) else client.pause)()
    elif key == "c":
        goal.cancel()


def _progress(client: Client) -> str:
    progress, status = client.mission.progress, client.status
    if not progress.waypoints:
        return status.summary
    speed = float((client.mission.body.velocity**2).sum() ** 0.5)
    leg = f"waypoint {progress.waypoint + 1} of {progress.waypoints}, " if progress.waypoints > 1 else ""
    doing = {Phase.PAUSED: "Paused", Phase.BLOCKED: "No way through: space tries again"}.get(
        progress.phase, status.summary
    )
    return f"{leg}{progress.distance_left:5.1f} m to go, {speed:3.1f} m/s. {doing}"


def _is_blocked(client: Client, since: float) -> bool:
    """A report from before `since` may be about the previous goal."""
    return bool(client.mission.progress.phase is Phase.BLOCKED and client.mission.time > since + 1.0)


def _ending(client: Client, goal: Goal, engagement: int, stuck: bool) -> str:
    if goal.outcome == "released":
        return BELL + goal.reason
    if client.status.engagement != engagement:  # The mission node may have died, and cannot say so.
        return BELL + str(client.status.summary)
    if stuck:
        return f"{BELL}There is no way through what has been seen: hovering."
    return f"{goal.outcome.capitalize()}: {goal.reason}."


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
