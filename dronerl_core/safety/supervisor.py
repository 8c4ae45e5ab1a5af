"""The last filter before the aircraft: every command passes through it. It does no I/O and reads no clock."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from dronerl_core.common.frames import wrap
from dronerl_core.common.messages import BodyState, Command, Odometry, Perception
from dronerl_core.common.vectors import ZERO, vector_of
from dronerl_core.parameters.settings import Settings
from dronerl_core.perception.perceiver import warm_up_scene
from dronerl_core.safety.command_mux import CommandMux, DesiredVelocity, Terminals
from dronerl_core.safety.events import Event, in_order
from dronerl_core.safety.geofence.geofence import Corridor
from dronerl_core.safety.geofence.keeper import FenceKeeper
from dronerl_core.safety.guard.guard import Guard
from dronerl_core.safety.handback import Handback
from dronerl_core.safety.limiter import limit_velocity
from dronerl_core.safety.limits import turned
from dronerl_core.safety.manoeuvres import take_off_refusals
from dronerl_core.safety.messages import (
    NO_FENCE,
    AircraftState,
    FenceShape,
    OperatorInput,
    SafeCommand,
    State,
    Status,
    Zone,
)
from dronerl_core.safety.monitoring import Monitors
from dronerl_core.safety.monitors.aircraft import is_usable, may_send_last_zero
from dronerl_core.safety.monitors.depth import DepthMonitor
from dronerl_core.safety.monitors.standstill import Standstill
from dronerl_core.safety.state_machine import ENGAGED, FLYING, OPENING, StateMachine
from dronerl_core.safety.summary import summary
from dronerl_core.vehicle.link import NOTHING, Telemetry

REQUEST_LIFETIME = 1.0
STILL = DesiredVelocity(ZERO)


class Supervisor:
    """Takes every input, the policy's command and the operator's requests, and gives a `SafeCommand` on each step.

    Monitors name events, the state machine decides who flies, the command mux picks a velocity, and the guard checks
    it. It keeps the fence, and knows nothing of the policy.
    """

    def __init__(self, settings: Settings, sender: int = 0) -> None:
        self._settings, self._limits, self._sender = settings, settings.safety, sender
        self._shadow = settings.safety.shadow
        self._machine = StateMachine(settings.safety)
        self._keeper = FenceKeeper(settings.fence)
        self._terminals = Terminals(settings.safety.operator_timeout)
        self._mux = CommandMux(settings)
        self._guard = Guard(settings)
        self._monitors = monitors = Monitors(settings, self._guard.vehicle, self._keeper, self._terminals)
        self._inputs, self._bridge, self._consistency = monitors.inputs, monitors.bridge, monitors.consistency
        self._standstill = Standstill(settings.airframe.radius)
        self._handback = Handback()
        self._engagement = sender % 2**30  # counts up from here, so that a restart does not reuse an id
        self._sent = STILL
        self._sequence = 0
        self.direct = NOTHING  # what the last step asks of the supervisor's own link

    @property
    def state(self) -> State:
        return self._machine.state

    @property
    def engagement(self) -> int:
        return self._engagement if self._machine.state in (*FLYING, State.LANDING) else 0

    @property
    def map_fence(self) -> FenceShape:
        return self._keeper.shape

    @property
    def handing_back(self) -> bool:
        return self._handback.pending

    @property
    def _telemetry(self) -> Telemetry:
        return self._bridge.telemetry

    @property
    def _landing_wanted(self) -> bool:
        command = self._inputs.command
        return bool(command and command.land and command.engagement == self._engagement)

    def warm_up(self) -> None:
        """Before the first step: loading compiled code in flight would be a stall."""
        self._guard.warm_up()
        DepthMonitor(self._settings).warm_up(warm_up_scene(self._settings))

    def on_odometry(self, odometry: Odometry, now: float) -> None:
        self._monitors.on_odometry(odometry, self.state, now)

    def on_perception(self, perception: Perception, now: float) -> None:
        self._inputs.on_perception(perception, self._telemetry.height, now)
        if self._inputs.perception is perception:
            self._keeper.on_localization(perception.localization, perception.body.position)

    def on_command(self, command: Command, now: float) -> None:
        if not self._inputs.on_command(command, now):
            return
        seen, body = self._inputs.perception, self._inputs.body
        if seen and seen.sequence == command.perception_sequence:
            body = seen.body
        self._mux.on_command(command, body.yaw if body else 0.0)
        if command.engagement == self.engagement != 0:
            if command.returning and self._settings.home.on_lost_terminal:
                self._terminals.forget_lost(now)
            self._keeper.corridor = Corridor(
                command.leg_start.tolist(), command.leg_end.tolist(), self._settings.fence.corridor
            )

    def on_operator(self, operator: OperatorInput, now: float) -> None:
        self._terminals.on_input(operator, now)

    def on_publishers(self, duplicates: bool) -> None:
        """Whether a topic whose messages name no sender has several publishers."""
        self._monitors.duplicates = duplicates

    def on_aircraft(self, aircraft: AircraftState, now: float) -> None:
        if not self._bridge.accept(aircraft, now):
            return
        telemetry = aircraft.telemetry
        if not telemetry.in_control:
            self._handback.forgo_zero()
        if not is_usable(telemetry, self._limits):
            return
        self._guard.vehicle.on_telemetry(telemetry)
        self._consistency.on_telemetry(telemetry, aircraft.time - telemetry.age)
        if self._machine.state in ENGAGED or self._shadow:
            return
        if telemetry.in_control:
            self._handback.begin(zero_first=False)
        else:
            self._handback.confirm()
        if not telemetry.in_air:
            self._keeper.forget()
        elif self._keeper.fence is None and self._inputs.perception and np.isfinite(aircraft.fence_anchor).all():
            self._keeper.place(aircraft.fence_anchor.tolist())

    def on_handed_back(self) -> None:
        """The supervisor's own link shows that the pilot has control, which a dead bridge could not report."""
        self._handback.confirm()

    def engage(self, now: float, requested: float | None = None) -> list[str]:
        """The operator's request, made at `requested`. Returns every reason for refusing it."""
        return self._open(State.ENGAGING, self._refusals(self._events(now)), now, requested)

    def take_off(self, now: float, requested: float | None = None) -> list[str]:
        """As `engage`, from the ground. It starts the motors."""
        refusals = take_off_refusals(self._events(now), self._telemetry, self._inputs.perception, self._settings)
        return self._open(State.TAKING_OFF, refusals, now, requested)

    def release(self, now: float) -> None:
        self._monitors.momentary.append(Event.OPERATOR_RELEASED)

    def shut_down(self) -> None:
        """The next step releases, without counting on the bridge."""
        self._monitors.shutting_down = True

    def narrow_fence(self, zones: Sequence[Zone]) -> list[str]:
        """Add zones to the configured fence until the next call or release. Returns why not."""
        body = self._monitors.last_tracked
        if self._machine.state not in FLYING or not (body and self._keeper.fence):
            return ["engage first: the fence is placed about the engagement point"]
        refusal = self._keeper.narrow(zones, body.position.tolist())
        return [refusal] if refusal else []

    def step(self, now: float, steady: float | None = None) -> SafeCommand:
        """Call on each command, and every 50 ms without one. `steady` is a clock that cannot jump, if `now` can."""
        machine, monitors, before = self._machine, self._monitors, self.state
        elapsed, jump = monitors.tick(now, steady)
        if jump:
            self._guard.reset(self._sent.velocity)
        monitors.manoeuvre.update(before, self._telemetry, self._landing_wanted, elapsed)
        events = self._events(now)
        monitors.momentary.clear()
        tracked, body, guarded = monitors.trusted([*events, machine.stopping_for], before, now)
        self._standstill.update(
            body, self._telemetry, self._sent.velocity, self._guard.vehicle.model, elapsed, bool(machine.stopping_for)
        )
        # Zeros drift with the wind; the autopilot's hold does not.
        if before is State.HOLD and self._standstill.adrift:
            events.append(Event.HELD_TOO_LONG)
        seen, unopposed = self._inputs.perception, ZERO if body else self._guard.vehicle.wind
        machine.update(
            events,
            granted=self._telemetry.takes_velocities or self._shadow,
            elapsed=elapsed,
            may_hand_back=lambda: self._shadow or self._standstill.may_hand_back(guarded, seen, unopposed),
        )
        if self._landing_wanted and before is State.ACTIVE and self._standstill.stopped and not self._shadow:
            machine.land()

        desired = STILL
        if machine.state in FLYING:
            if before in OPENING:
                self._begin_flying()
            monitors.tracking.update(tracked, self._sent.yaw_rate, self._telemetry)
            desired = self._desired(body, now, elapsed) if body else STILL
            self._sent = self._limited(desired, guarded, now)
        elif machine.state is State.LANDING:
            self._sent = STILL
        elif machine.state not in ENGAGED and before in ENGAGED:
            self._end_engagement()
        alone = Event.BRIDGE_SILENT in events or Event.FROZE in events or monitors.shutting_down
        self.direct = self._handback.step(elapsed, alone)
        return self._safe_command(desired, now)

    def status(self, now: float) -> Status:
        machine, depth, fence = self._machine, self._inputs.depth, self._keeper.fence
        events = self._events(now)
        refusals = self._refusals(events)
        failed = self._inputs.perception.failed if self._inputs.perception else ()
        return Status(
            time=now,
            state=machine.state,
            engagement=self.engagement,
            summary=summary(machine, refusals, self._sent.note, self._handback.overdue, self._shadow, failed),
            events=tuple(event.name for event in in_order(events)),
            refusals=tuple(refusals),
            released_by=machine.released_by.name if machine.released_by else "",
            limit=self._sent.note,
            alarm=self._handback.overdue,
            shadow=self._shadow,
            hold_allowance=machine.allowance,
            depth_rate=1 / depth.period,
            depth_age=now - depth.stamp,
            fence=fence.shape if fence else NO_FENCE,
            map_fence=self._keeper.shape,
            fence_revision=self._keeper.revision,
        )

    def _events(self, now: float) -> list[Event]:
        return self._monitors.events(self.state, self._engagement, now)

    def _refusals(self, events: Sequence[Event]) -> list[str]:
        if self._machine.state in ENGAGED:
            return ["already engaged"]
        return [event.words for event in in_order(events)] + ([] if self._shadow else list(self._telemetry.refusals))

    def _open(self, state: State, refusals: list[str], now: float, requested: float | None) -> list[str]:
        if requested is not None and not abs(now - requested) <= REQUEST_LIFETIME:
            return [f"the request is {now - requested:.1f} s old: ask again, and check that both clocks agree"]
        if self._machine.state in ENGAGED:
            return ["already engaged"]
        if not refusals:
            self._engagement += 1
            self._bridge.on_engaging()
            self._terminals.forget_all()
            self._handback.confirm()
            self._machine.engage(state)
        return refusals

    def _begin_flying(self) -> None:
        body = self._monitors.last_tracked
        self._guard.reset(vector_of(body.velocity) if body else ZERO)
        self._mux.restart()

    def _end_engagement(self) -> None:
        self._sent, self._keeper.corridor = STILL, None
        self._monitors.tracking.restart()
        if self._shadow:
            self._keeper.forget()
        else:
            self._keeper.widen()
            self._handback.begin(self._telemetry.in_control and may_send_last_zero(self._machine.released_by))

    def _desired(self, body: BodyState, now: float, elapsed: float) -> DesiredVelocity:
        command = self._inputs.command
        if self._machine.state is State.HOLD or command is None:
            return self._mux.hold(body, elapsed)
        if command.engagement != self._engagement:  # it serves a goal from before this engagement
            return self._mux.hold(body, elapsed)._replace(note="waiting for the policy")
        return self._mux.fly(command, self._terminals.pressed(now), body, elapsed)

    def _limited(self, desired: DesiredVelocity, body: BodyState | None, now: float) -> DesiredVelocity:
        if body is None or self._inputs.perception is None:
            self._guard.note_sent(ZERO, now)
            return STILL
        position = body.position.tolist()
        if self._keeper.fence is None:
            self._keeper.place([*position, self._consistency.north])
        fence = self._keeper.fence
        assert fence
        limited = limit_velocity(
            desired,
            body,
            self._inputs,
            self._guard,
            lambda reach: fence.planes(position, reach, self._keeper.corridor),
            self._settings,
            self._telemetry.height,
            now,
            holding=self._machine.state is State.HOLD,
        )
        if limited is None:
            self._monitors.momentary.append(Event.SAFE_COMMAND_INVALID)
        return limited or STILL

    def _safe_command(self, desired: DesiredVelocity, now: float) -> SafeCommand:
        inputs, telemetry, north = self._inputs, self._telemetry, self._consistency.north
        # Odometry is older than telemetry. Taking the nose from telemetry too keeps a fast turn from swinging the
        # velocity away from the direction that the guard checked.
        if is_usable(telemetry, self._limits):
            heading = telemetry.heading
        else:
            heading = wrap(north - inputs.body.yaw) if inputs.body else 0.0
        to_nose = heading - self._consistency.true_north
        self._sequence += 1
        return SafeCommand(
            sequence=self._sequence,
            time=now,
            sender=self._sender,
            state=self._machine.state,
            engagement=self._engagement,
            bridge=self._bridge.engaged_sender,
            velocity=np.array(turned(self._sent.velocity, to_nose)),
            yaw_rate=self._sent.yaw_rate,
            heading=heading,
            wish=np.array(turned(desired.velocity, to_nose)),
            limit=self._sent.note,
            fence_anchor=self._keeper.anchor,
            capture_stamp=inputs.command.capture_stamp if inputs.command else 0.0,
            odometry_stamp=inputs.body.stamp if inputs.body else 0.0,
            perception_sequence=inputs.perception.sequence if inputs.perception else 0,
            command_sequence=inputs.command.sequence if inputs.command else 0,
            aircraft_sequence=self._bridge.aircraft.sequence if self._bridge.aircraft else 0,
            operator_sequence=self._terminals.keys.sequence if self._terminals.keys else 0,
        )
