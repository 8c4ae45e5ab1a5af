"""The supervisor's summary, with what the mission has to add."""

from __future__ import annotations

from dronerl_core.common.localization import Localization
from dronerl_core.common.messages import Phase, Progress
from dronerl_core.safety.events import Event
from dronerl_core.safety.messages import State, Status

RETURNING = "returning home"


def status_line(status: Status, progress: Progress, warning: str, localization: Localization) -> str:
    if not status.engagement or status.state is State.LANDING:
        return status.summary
    additions = []
    if progress.phase is Phase.BLOCKED:
        additions.append(f"Blocked: {progress.reason}")
    elif progress.returning and progress.phase is Phase.ARRIVED:
        additions.append(f"Home, {how_sure(localization)}")
    elif progress.returning and progress.phase is Phase.FLYING and progress.doing in ("", RETURNING):
        additions.append(f"Returning home {progress.returning}, {how_sure(localization)}")
    else:
        additions += [words[0].upper() + words[1:] for words in (progress.doing, warning) if words]
    return ". ".join([status.summary, *additions])


def how_sure(localization: Localization) -> str:
    return f"to within {localization.uncertainty:.1f} m by {localization.source}"


def outcome_of_release(status: Status) -> tuple[str, str]:
    """For the goal that was being flown, with the reason. A landing ends both the goal and the engagement."""
    if status.released_by == Event.LANDED.name:
        return "arrived", "on the ground, and the pilot has control"
    return "released", status.summary
