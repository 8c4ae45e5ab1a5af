"""Starting the motors from the terminal: only after a question, and with the same keys to stop it as in flight."""

from __future__ import annotations

import select
import sys
from typing import TYPE_CHECKING

from dronerl_core.safety.messages import State
from dronerl_core.vehicle.link import TAKE_OFF_HEIGHT
from dronerl_tools.flying import piloting

if TYPE_CHECKING:
    from dronerl_nodes.operator.client import Client

QUESTION = (
    f"THE MOTORS WILL START, and the {{}} will climb up to {TAKE_OFF_HEIGHT:g} m where its camera cannot see.\n"
    "Is everyone clear, nothing overhead, and the pilot ready with every stick centred? Type yes: "
)


def take_off(client: Client) -> bool:
    """Whether the aircraft is now hovering under the computer's control."""
    from dronerl_nodes.ros import spinning

    if not _confirmed(client):
        print("Not confirmed: the motors stay off.", file=sys.stderr)
        return False
    keys: list[str] = []
    with piloting.present(client, keys.append) as presence:
        if refusals := client.take_off(confirmed=True):
            print(f"The {client.graph} did not take off:", *refusals, sep="\n  - ", file=sys.stderr)
            return False
        piloting.say("Taking off.")
        while client.status.state is State.TAKING_OFF:
            status = client.status
            heard = client.linger(lambda: client.status is not status, piloting.SILENCE)  # noqa: B023 (called at once)
            if not heard:
                piloting.say(piloting.SUPERVISOR_SILENT)
                return False
            if keys or presence.hung_up or spinning.interrupted(piloting.RELEASE_SIGNALS):
                piloting.release(client)
                return False
    if client.status.engagement:
        piloting.say(f"The computer has control of the {client.graph}.")
    else:
        piloting.say(
            piloting.BELL + client.status.summary, *(f"  - {why}" for why in client.aircraft().telemetry.refusals)
        )
    return bool(client.status.engagement)


def _confirmed(client: Client) -> bool:
    from dronerl_nodes.ros import spinning

    def answered() -> bool:
        return bool(select.select([sys.stdin], [], [], 0.0)[0])

    print(QUESTION.format(client.graph), end="", flush=True)
    while sys.stdin and not spinning.interrupted():
        if client.linger(answered, piloting.POLL):
            answer = sys.stdin.readline()
            if not sys.stdin.isatty():
                print(answer.strip(), flush=True)
            return answer.strip().lower() == "yes"
    return False
