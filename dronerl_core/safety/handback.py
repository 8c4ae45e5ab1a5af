"""The supervisor's own way to give authority back, for when the bridge cannot."""

from __future__ import annotations

import math

from dronerl_core.safety.monitors.aircraft import RELEASE_RETRY
from dronerl_core.vehicle.link import NOTHING, STOP, LinkActions

GRACE = 0.5  # for a live bridge to get authority back, before the supervisor joins in and raises the alarm


class Handback:
    """Keeps how long a release has gone unconfirmed, and gives what to send on the supervisor's own link."""

    _waited: float | None  # since authority should have gone back; None once it has

    def __init__(self) -> None:
        self.confirm()

    @property
    def pending(self) -> bool:
        return self._waited is not None

    @property
    def overdue(self) -> bool:
        return self._waited is not None and self._waited > GRACE

    def begin(self, zero_first: bool) -> None:
        if self._waited is None:
            self._waited, self._zero_first = 0.0, zero_first

    def forgo_zero(self) -> None:
        """Any sign that the pilot has had control is enough, even in telemetry too poor to confirm it."""
        self._zero_first = False

    def confirm(self) -> None:
        """Telemetry shows that the pilot has control."""
        self._waited = None
        self._zero_first = False
        self._since_request = math.inf

    def step(self, elapsed: float, alone: bool) -> LinkActions:
        """`alone`: the bridge cannot be counted on."""
        if self._waited is None:
            return NOTHING
        self._since_request += elapsed
        actions = NOTHING
        if (alone or self.overdue) and self._since_request >= RELEASE_RETRY - 1e-6:
            # Only one zero, and only at once: later the pilot may have control without our knowing.
            actions = LinkActions(STOP if self._zero_first and not self.overdue else None, release=True)
            self._zero_first, self._since_request = False, 0.0
        self._waited += elapsed
        return actions
