"""The supervisor's summary, with what the mission has to add."""

from __future__ import annotations

from dronerl_core.common.localization import Localization
from dronerl_core.common.messages import Phase, Progress
from dronerl_core.safety.messages import Status


def status_line(status: Status, progress: Progress, warning: str, localization: Localization) -> str:
    if not status.engagement:
        return status.summary
    additions = []
    if progress.phase is Phase.BLOCKED:
        additions.append(f"Blocked: {progress.reason}")
    elif progress.returning and progress.phase is Phase.ARRIVED:
        additions.append(f"Home, {how_sure(localization)}")
    elif progress.returning and progress.phase is Phase.FLYING:
        additions.append(f"Returning home {progress.returning}, {how_sure(localization)}")
    elif warning:
        additions.append(warning[0].upper() + warning[1:])
    return ". ".join([status.summary, *additions])


def how_sure(localization: Localization) -> str:
    return f"to within {localization.uncertainty:.1f} m by {localization.source}"
