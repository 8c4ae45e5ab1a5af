"""Puts the supervisor's commands on the autopilot's link, and stops the aircraft by itself if they cease."""

from __future__ import annotations

import dataclasses
import math
from typing import Sequence

import numpy as np

from dronerl_core.parameters.settings import Settings
from dronerl_core.safety.events import Event, Response, in_order, strongest
from dronerl_core.safety.geofence.keeper import NO_ANCHOR
from dronerl_core.safety.limits import bounded, clamped
from dronerl_core.safety.manoeuvres import that_apply
from dronerl_core.safety.messages import AircraftState, SafeCommand, State
from dronerl_core.safety.monitors.aircraft import RELEASE_RETRY, UNHEARD, aircraft_events, is_usable, may_send_last_zero
from dronerl_core.safety.monitors.streams import Clock, Peer
from dronerl_core.safety.state_machine import ENGAGED, FLYING, OPENING
from dronerl_core.vehicle.link import NOTHING, STOP, LinkActions, Manoeuvre, NedSetpoint, Telemetry

SILENT = np.full(4, math.nan)
LONGEST_STOP = 10.0  # s of stopping, after which it no longer waits for the supervisor to release


def flu_to_ned(velocity: Sequence[float], yaw_rate: float, heading: float) -> NedSetpoint:
    """From forward, left, up and a counter-clockwise turn, for a compass heading that runs clockwise from north."""
    forward, left, up = velocity
    cos, sin = math.cos(heading), math.sin(heading)
    return NedSetpoint(forward * cos + left * sin, forward * sin - left * cos, -up, -yaw_rate)


class Bridge:
    """Takes safe commands and telemetry, keeps which engagement it serves, and gives what to put on the link.

    It applies the aircraft's own events itself, so that it does not depend on the supervisor to yield to the pilot.
    """

    def __init__(self, settings: Settings, sender: int = 0) -> None:
        self._settings, self._limits, self._sender = settings, settings.safety, sender
        self._clock = Clock()
        self._supervisor = Peer()
        self._telemetry = UNHEARD
        self._command: SafeCommand | None = None
        self._fence_anchor = NO_ANCHOR
        self._ground_altitude = math.nan
        self._sequence = 0
        self._setpoint: NedSetpoint | None = None
        self._shutting_down = False

        self._engagement = 0  # the last one opened; none is opened twice
        self._serving = False
        self._state = State.IDLE  # the supervisor's last within that engagement
        self._granted = False
        self._engaged_switch = 0
        self._ended: tuple[int, str] = (0, "")
        self._may_be_moving = True  # on a velocity of ours, or of a bridge that died before this one started
        self._since_release = math.inf
        self._stopping_time = 0.0

    @property
    def has_authority(self) -> bool:
        return (self._serving or self._telemetry.in_control) and not self._limits.shadow

    @property
    def news(self) -> tuple[bool, int]:
        """When this changes, the supervisor should hear at once."""
        return self._telemetry.in_control, self._ended[0]

    def on_telemetry(self, telemetry: Telemetry | None, now: float) -> None:
        """Call before every step: the telemetry's age is taken as it stands."""
        telemetry = telemetry or UNHEARD
        if not telemetry.in_air and is_usable(telemetry, self._limits):
            self._fence_anchor, self._ground_altitude = NO_ANCHOR, telemetry.altitude
        if math.isnan(telemetry.height):
            telemetry = dataclasses.replace(telemetry, height=telemetry.altitude - self._ground_altitude)
        self._telemetry = telemetry

    def on_command(self, command: SafeCommand, now: float) -> None:
        if self._supervisor.accept(command.sender, command.sequence, command.time, now):
            self._command = command
            if math.isfinite(command.fence_anchor[0]):
                self._fence_anchor = command.fence_anchor

    def shut_down(self) -> None:
        self._shutting_down = True

    def step(self, now: float, steady: float | None = None) -> LinkActions:
        """Call on each command and at 50 Hz. `steady` is a clock that cannot jump, if `now` can."""
        elapsed, jump = self._clock.tick(now, steady)
        if jump:
            self._supervisor.follow_jump(jump, now)
        self._since_release += elapsed
        actions = NOTHING if self._limits.shadow else self._decide(now, elapsed)
        self._setpoint = actions.setpoint
        return actions

    def state(self, now: float) -> AircraftState:
        self._sequence += 1
        return AircraftState(
            sequence=self._sequence,
            time=now,
            sender=self._sender,
            telemetry=self._telemetry,
            setpoint=SILENT if self._setpoint is None else np.array(self._setpoint),
            safe_sequence=self._command.sequence if self._command else 0,
            ended_engagement=self._ended[0],
            ended_by=self._ended[1],
            second_supervisor=self._supervisor.changed(now),
            fence_anchor=self._fence_anchor,
        )

    def _decide(self, now: float, elapsed: float) -> LinkActions:
        command = self._command
        if command is None:
            return self._keep_releasing()
        if self._serving:
            return self._serve(command, now, elapsed)
        if command.state in OPENING and command.bridge == self._sender and command.engagement != self._engagement:
            return self._open(command, now, elapsed)
        return self._keep_releasing()

    def _open(self, command: SafeCommand, now: float, elapsed: float) -> LinkActions:
        self._engagement, self._granted, self._state = command.engagement, False, command.state
        faults, self._stopping_time = self._faults(command, now, elapsed), 0.0
        if faults:
            self._ended = self._engagement, faults[0].name
            return self._keep_releasing()
        self._serving, self._engaged_switch = True, self._telemetry.mode_switch
        if command.state is State.TAKING_OFF:
            return LinkActions(begin=Manoeuvre.TAKE_OFF)
        return LinkActions(STOP, acquire=True)  # PX4 grants only to a stream that is already flowing

    def _serve(self, command: SafeCommand, now: float, elapsed: float) -> LinkActions:
        self._granted = self._granted or self._telemetry.takes_velocities
        faults = self._faults(command, now, elapsed)
        self._stopping_time = self._stopping_time + elapsed if faults else 0.0
        at_once = strongest(faults) is Response.RELEASE or self._stopping_time > LONGEST_STOP
        fault = faults[0] if at_once else None
        if fault:
            self._ended = self._engagement, fault.name
        if fault or command.state not in ENGAGED or command.engagement != self._engagement:
            return self._close(fault)
        before, self._state = self._state, command.state
        if command.state is State.LANDING and before is not State.LANDING:
            return LinkActions(STOP, begin=Manoeuvre.LAND)
        # A supervisor that is itself stopping the aircraft does it better than zeros, which drift with the wind.
        if command.state not in ((State.HOLD,) if faults else FLYING) or not self._granted:
            return LinkActions(STOP)
        airframe = self._settings.airframe
        velocity = bounded(command.velocity.tolist(), self._settings.flight.speed, airframe.vertical_speed)
        return LinkActions(flu_to_ned(velocity, clamped(command.yaw_rate, airframe.yaw_rate), command.heading))

    def _faults(self, command: SafeCommand, now: float, elapsed: float) -> list[Event]:
        switch = self._engaged_switch if self._serving else None
        events = aircraft_events(self._telemetry, self._limits, switch, self._granted)
        if self._shutting_down:
            events.append(Event.SHUTDOWN)
        if elapsed > self._limits.peer_timeout:
            events.append(Event.FROZE)
        if now - self._supervisor.stamp > self._limits.peer_timeout:
            events.append(Event.SUPERVISOR_SILENT)
        if self._supervisor.changed(now):
            events.append(Event.PEER_CHANGED)
        if not math.isfinite(math.hypot(*command.velocity.tolist(), command.yaw_rate, command.heading)):
            events.append(Event.SAFE_COMMAND_INVALID)
        return in_order(that_apply(events, self._state))

    def _close(self, fault: Event | None) -> LinkActions:
        telemetry = self._telemetry
        self._serving, self._since_release = False, 0.0
        self._may_be_moving = self._granted and telemetry.in_control and not telemetry.failsafe
        if self._granted and not (telemetry.in_control or telemetry.manoeuvre) and is_usable(telemetry, self._limits):
            return NOTHING  # the pilot already has control
        zero = self._may_be_moving and may_send_last_zero(fault) and telemetry.mode_switch == self._engaged_switch
        return LinkActions(STOP if zero else None, release=True)

    def _keep_releasing(self) -> LinkActions:
        """Outside an engagement, authority goes back: after a refused release, a late grant or a restart."""
        if not self._telemetry.in_control:
            self._may_be_moving = self._may_be_moving and math.isinf(self._telemetry.age)
            return NOTHING
        if self._since_release < RELEASE_RETRY - 1e-6:
            return NOTHING
        self._since_release = 0.0
        zero = self._may_be_moving and is_usable(self._telemetry, self._limits)
        return LinkActions(STOP if zero else None, release=True)
