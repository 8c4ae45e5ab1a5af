"""What the commands that fly share: their options, the live status line, and how a flight ends."""

from __future__ import annotations

import argparse
import contextlib
import shutil
import signal
import sys
from typing import TYPE_CHECKING, Callable, Iterator, Protocol, Sequence

from dronerl_core.common.errors import InputError
from dronerl_core.common.frames import length
from dronerl_core.common.messages import Phase, Progress, Waypoint
from dronerl_core.planning.status_line import outcome_of_release, status_line

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client
    from dronerl_nodes.operator.presence import Presence

BELL = "\a"
POLL = 0.05
SILENCE = 3.0  # real seconds without a status, after which the supervisor is taken to be gone
RELEASE_SIGNALS = (signal.SIGINT, signal.SIGTERM)  # someone's decision, which a hang-up is not
SUPERVISOR_SILENT = f"{BELL}The supervisor has fallen silent: take over with the mode switch."
NOT_FLOWN_IN_SHADOW = "No progress, since in shadow only the pilot moves the aircraft"


class Refused(InputError):
    """The graph will not fly this, for the reason given."""


class Flown(Protocol):
    """A goal, a return or a mission."""

    @property
    def progress(self) -> Progress | None: ...

    @property
    def phase(self) -> Phase: ...

    @property
    def outcome(self) -> str: ...

    @property
    def reason(self) -> str: ...

    def cancel(self) -> None: ...


def add_graph_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--on", choices=("aircraft", "simulation"), help="needed only when both are running")


def add_flight_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--engage", action="store_true", help="ask for control first, if the pilot has it")
    parser.add_argument(
        "--unattended", action="store_true", help="fly on if this terminal is lost; Ctrl-C and SIGTERM still release"
    )
    add_graph_argument(parser)
    parser.epilog = (
        "In flight, space pauses and resumes, c cancels and hovers, h returns home, and r or Ctrl-C releases."
    )


def engage(client: Client) -> bool:
    refusals = [] if client.status.engagement else client.engage()
    if refusals:
        print(f"The {client.graph} was not engaged:", *refusals, sep="\n  - ", file=sys.stderr)
    elif client.status.shadow:
        print("Engaged in shadow: nothing is sent, and the pilot still flies.")
    else:
        print(f"The computer has control of the {client.graph}.")
    return not refusals


def with_control(
    client: Client, may_engage: bool, flight: Callable[[], int], take_control: Callable[[Client], bool] = engage
) -> int:
    """Runs `flight` once the computer has control, and returns its exit status.

    If it is refused or fails, control goes back to whoever had it before.
    """
    had_control = bool(client.status.engagement)
    if not (had_control or may_engage):
        print("The pilot has control: run `dronerl engage` first, or add --engage.", file=sys.stderr)
        return 1
    with contextlib.ExitStack() as undo:
        if not had_control:
            undo.callback(release, client)  # also if the request goes unanswered, and may yet be granted
        try:
            status = flight() if had_control or take_control(client) else 1
        except Refused as refusal:
            print(f"Refused: {refusal}.", file=sys.stderr, flush=True)
            return 1
        undo.pop_all()
    return status


def release(client: Client) -> bool:
    confirmed = client.release()
    with contextlib.suppress(OSError):  # the terminal may be gone
        if confirmed:
            print(f"The pilot has control of the {client.graph}.")
        else:
            print(f"{BELL}The {client.graph} has NOT confirmed the release: take over with the mode switch.")
    return confirmed


def fly(client: Client, waypoints: Sequence[Waypoint], unattended: bool = False) -> int:
    """Returns 0 on arrival, and raises `Refused`. The terminal's keys work, and it stays for a return that cuts in."""
    return attend(client, lambda: client.fly_to(waypoints), unattended)


def return_home(client: Client, unattended: bool = False, begun: bool = False) -> int:
    """As `fly`. If the return has `begun` by itself, it is only followed."""
    from dronerl_nodes.operator.client import Return

    return attend(client, lambda: Return(client) if begun else client.return_home(), unattended)


def attend(
    client: Client, begin: Callable[[], Flown], unattended: bool, poll: Callable[[], None] = lambda: None
) -> int:
    """As `fly`. `poll` is called many times a second meanwhile."""
    from dronerl_nodes.operator.client import Return

    keys: list[str] = []
    engagement = client.status.engagement
    with contextlib.nullcontext() if unattended else present(client, keys.append) as presence:
        goal = begin()
        ending = _follow(client, goal, engagement, presence, keys, poll)
        if goal.outcome != "refused":
            say(ending, _how_far(goal))
        if goal.outcome == "replaced" and client.linger(lambda: client.mission.progress.returning, 1.0):
            say(_follow(client, Return(client), engagement, presence, keys, poll))
    if goal.outcome == "refused":
        raise Refused(goal.reason)
    return 0 if goal.outcome == "arrived" else 1


def say(*lines: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone
        for line in filter(None, lines):
            print(line, flush=True)


def _follow(
    client: Client, goal: Flown, engagement: int, presence: Presence | None, keys: list[str], poll: Callable[[], None]
) -> str:
    """Shows progress and obeys keys and signals until the flight ends. Returns what is left to say of that."""
    from dronerl_nodes.ros import spinning

    has_keyboard = presence is not None and presence.has_keyboard

    def told_to_release() -> bool:
        return "r" in keys or spinning.interrupted(RELEASE_SIGNALS)

    def hung_up() -> bool:
        return presence is not None and presence.hung_up

    def over() -> bool:
        poll()
        while keys and not told_to_release():
            _press(keys.pop(0), client, goal)
        nobody_can_retry = not has_keyboard and goal.phase is Phase.BLOCKED
        return told_to_release() or hung_up() or nobody_can_retry or client.status.engagement != engagement

    heard = watch(client, goal, over)
    if told_to_release():
        release(client)
        return ""
    if not heard:
        return SUPERVISOR_SILENT
    if goal.outcome == "released":
        return BELL + goal.reason
    if client.status.engagement != engagement and outcome_of_release(client.status)[0] == "arrived":
        client.linger(lambda: goal.outcome, 2.0)  # It has landed, and the result is on its way.
    elif client.status.engagement != engagement:  # The mission node may have died, and cannot say so.
        return BELL + str(client.status.summary)
    if goal.outcome:
        return f"{goal.outcome.capitalize()}: {goal.reason}."
    if hung_up():
        client.pause()  # at once: the supervisor waits a second before it calls the terminal lost
        return "The terminal hung up: stopping."
    reason = goal.progress.reason if goal.progress else ""
    goal.cancel()
    client.linger(lambda: goal.outcome, 1.0)
    if client.status.shadow:
        return f"{BELL}{NOT_FLOWN_IN_SHADOW}: the goal is cancelled."
    return f"{BELL}Blocked, and hovering: {reason}."


@contextlib.contextmanager
def present(client: Client, on_key: Callable[[str], None]) -> Iterator[Presence]:
    """Only an orderly end says goodbye: after an error, the supervisor stops the aircraft."""
    from dronerl_nodes.operator.presence import Presence
    from dronerl_nodes.ros import topics

    presence = Presence(client, on_key)
    introduced = client.now() + 0.15  # The supervisor must know of this terminal before the flight depends on it.
    name = topics.OPERATOR_INPUT.name
    client.wait_for(lambda: client.count_subscribers(name) and client.now() > introduced, "the supervisor")
    yield presence
    presence.leave_and_wait()


def watch(client: Client, goal: Flown, give_up: Callable[[], object], silence: float = SILENCE) -> bool:
    """Until the goal has ended or `give_up()` is true. Returns False if the supervisor fell silent first."""
    with contextlib.closing(StatusLine()) as line:
        heard, waits = None, 0
        while not (goal.outcome or give_up()):
            if client.status is not heard:
                heard, waits = client.status, 0
                line.show(_progress(client, goal), client.status.time)
            # Counted in waits, so that our own suspension is not taken for the supervisor's silence.
            waits += 1
            if waits * POLL > silence:
                return False
            client.linger(lambda: client.status is not heard, POLL)  # noqa: B023 (called before `heard` changes)
    return True


def _press(key: str, client: Client, goal: Flown) -> None:
    if key == " ":
        (client.resume if goal.phase in (Phase.PAUSED, Phase.BLOCKED) else client.pause)()
    elif key == "c":
        goal.cancel()
    elif key == "h":
        client.return_home()


def _progress(client: Client, goal: Flown) -> str:
    progress, status = goal.progress, client.status
    if progress is None:
        return str(status.summary)
    speed = length(client.mission.body.velocity)
    numbered = progress.waypoints > 1 and not progress.returning
    leg = f"waypoint {progress.waypoint + 1} of {progress.waypoints}, " if numbered else ""
    flying = status_line(status, progress, client.mission.warning, client.mission.localization)
    blocked = f"{NOT_FLOWN_IN_SHADOW if status.shadow else f'Blocked ({progress.reason})'}: space tries again"
    doing = {Phase.PAUSED: "Paused", Phase.BLOCKED: blocked}.get(progress.phase, flying)
    return f"{leg}{progress.distance_left:5.1f} m to go, {speed:3.1f} m/s. {doing}"


def _how_far(goal: Flown) -> str:
    """The status line is gone by then."""
    progress = goal.progress
    if progress is None or goal.outcome == "arrived":
        return ""
    aim = f"waypoint {progress.waypoint + 1} of {progress.waypoints}" if progress.waypoints > 1 else "the goal"
    where = "home" if progress.returning else f"to {aim}"
    return f"It ended on the way {where}, with {progress.distance_left:.1f} m to go."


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
